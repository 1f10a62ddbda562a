"""A pytest plugin that records, for each test, the calls that it makes into the project and what it asserts."""

from __future__ import annotations

import builtins
import sys
import threading
import traceback
from importlib.machinery import SourceFileLoader
from inspect import CO_OPTIMIZED
from pathlib import Path
from types import FrameType
from typing import Any, Iterator

from ...sandbox.guest.protocol import Tree
from ...sandbox.guest.pytest_plugin import hook
from .assertions import Evaluation, Recorder
from .hypothesis_adapter import is_property_test
from .instrumentation import RECORDER, Site, instrument
from .records import Assertion, Call, SuitePlan, Trace, digest
from .values import Describer, arguments_of, is_plain

_MOST = 5000
"""Calls, and likewise assertions, that are kept of one test."""
_LEADING = 20
"""Calls that are kept of those that lead up to one assertion."""
_CONTROL_FLOW = (StopIteration, StopAsyncIteration, GeneratorExit)


class Tracer:
    def __init__(self, suite: SuitePlan, tree: Tree, *, lenient: bool) -> None:
        self._tests, self._code = ({str(tree.file(path)): path for path in role} for role in (suite.tests, suite.code))
        self._values = Describer(set(suite.packages))
        self._muted = 0
        self._is_property = False
        self._reset()
        self._rewrite_tests(lenient=lenient)

    def take(self) -> Trace:
        caught = [type(each).__name__ for each in self._caught]
        trace = Trace(self._assertions, self._calls, caught, self._error, self._error_in_code, self._leading)
        self._reset()
        return trace

    @hook(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        # Hypothesis draws other values once a test's code changes, so those say nothing.
        self._is_property = is_property_test(item)
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)
        yield
        sys.settrace(None)

    @hook(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        """A shared fixture runs for whichever test comes first."""
        shared = fixturedef.scope != "function"
        self._muted += shared
        yield
        self._muted -= shared

    @hook(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Iterator[None]:
        yield  # Only now does `call` hold the failure of a unittest case.
        if (failure := call.excinfo) and not self._error:
            self._error = failure.typename
            files = {frame.f_code.co_filename for frame, _ in traceback.walk_tb(failure.tb)}
            self._error_in_code = not files.isdisjoint(self._code)

    def _reset(self) -> None:
        self._assertions: list[Assertion] = []
        self._calls: list[Call] = []
        self._leading: list[Call] = []
        self._caught: list[BaseException] = []
        self._error, self._error_in_code, self._asserted = "", False, False

    def _rewrite_tests(self, *, lenient: bool) -> None:
        sites: list[Site] = []
        original = SourceFileLoader.get_code

        def get_code(loader: Any, name: str) -> Any:
            path = self._tests.get(str(Path(loader.path).absolute()))
            return instrument(Path(loader.path), path, sites, lenient=lenient) if path else original(loader, name)

        loader: Any = SourceFileLoader
        loader.get_code = get_code
        setattr(builtins, RECORDER, Recorder(sites, self._record, lenient=lenient))

    def _on_call(self, frame: FrameType, _event: str, _argument: object) -> Any:
        file = frame.f_code.co_filename
        if file in self._tests:
            frame.f_trace_lines = False
            return self._on_event
        if file in self._code and self._is_entry(frame):
            if self._asserted:
                self._leading, self._asserted = [], False
            self._calls.append(self._call(frame))
            self._leading = [*self._leading[-_LEADING:], self._calls[-1]]
        return None

    def _on_event(self, _frame: FrameType, event: str, argument: Any) -> Any:
        if event == "exception" and not isinstance(argument[1], _CONTROL_FLOW) and argument[1] not in self._caught:
            self._caught.append(argument[1])
        return self._on_event

    def _is_entry(self, frame: FrameType) -> bool:
        if self._muted or self._is_property or len(self._calls) >= _MOST or not frame.f_code.co_flags & CO_OPTIMIZED:
            return False
        caller = frame.f_back
        while caller and caller.f_code.co_filename not in self._tests:
            if caller.f_code.co_filename in self._code:
                return False
            caller = caller.f_back
        return frame.f_code.co_name not in ("__repr__", "__eq__", "__hash__", "__del__")

    def _call(self, frame: FrameType) -> Call:
        values = arguments_of(frame)
        shown = ", ".join(self._values.describe(value, foreign=False) for value in values.values())
        given = [value for name, value in values.items() if name not in ("self", "cls")]
        return Call(frame.f_code.co_name, shown, bool(given) and is_plain(given))

    def _record(self, site: Site, evaluation: Evaluation) -> None:
        if evaluation.kind == "raises" and evaluation.held:
            self._caught = [each for each in self._caught if type(each).__name__ not in evaluation.operands]
        repeated = self._is_property and any(
            (each.site, each.held) == (site.place, evaluation.held) for each in self._assertions
        )
        if self._muted or repeated or len(self._assertions) >= _MOST:
            return
        self._muted += 1
        self._assertions.append(self._assertion(site, evaluation))
        self._muted -= 1
        self._asserted = True

    def _assertion(self, site: Site, evaluation: Evaluation) -> Assertion:
        self._values.slack = 0
        operands = list(map(self._values.describe, evaluation.operands))
        slack = evaluation.slack + self._values.slack
        return Assertion(
            site=site.place,
            source=site.source,
            shape=site.shape,
            kind=evaluation.kind,
            slack=slack,
            pattern=evaluation.pattern,
            operands=[] if self._is_property else operands,
            terms=digest(site.code, None if self._is_property else self._named(site)),
            calls=self._leading,
            held=evaluation.held,
        )

    def _named(self, site: Site) -> list[str]:
        frame: Any = sys._getframe()
        while frame.f_back and frame.f_code.co_filename not in self._tests:
            frame = frame.f_back
        values = (frame.f_locals.get(name, frame.f_globals.get(name)) for name in site.names)
        return [self._values.describe(each) for each in values if not (callable(each) or type(each) is type(sys))]
