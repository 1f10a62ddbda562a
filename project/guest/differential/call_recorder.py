"""Step: run the project's tests, and note how they call the watched functions."""

from __future__ import annotations

import os
import pickle  # nosec B403: what is pickled here is only ever loaded in the sandbox
import sys
import threading
import traceback
from contextlib import suppress
from types import FrameType
from typing import Any, Iterator

from ....sandbox.guest.protocol import Guest
from ....sandbox.guest.pytest_plugin import FAILED, FINISHED, PASSED, Collector, hook
from ..session import run_session
from ..values import arguments_of
from .records import ABORTED, Pin, RecordCallsJob, Suite

_CALLS = 300
"""Distinct calls that are kept of one function, and beyond that one for each test."""
_LARGEST_CALL = 20_000


def run(job: RecordCallsJob, guest: Guest[Suite]) -> None:
    tree = guest.tree
    recorder = _Recorder({(str(tree.file(each.path)), each.name.rpartition(".")[2]): str(each) for each in job.watch})
    if job.watch:
        threading.setprofile(recorder.trace)
        sys.setprofile(recorder.trace)
    code = run_session(job.tests, recorder)
    sys.setprofile(None)
    paths = {str(tree.file(path)): path for path in tree.places}
    guest.emit(recorder.summary(paths, {} if code in FINISHED else {ABORTED: ""}))


class _Recorder(Collector):
    def __init__(self, watched: dict[tuple[str, str], str]) -> None:
        super().__init__()
        self._watched, self._names = watched, {name for _, name in watched}
        self._test = ""
        self._called: set[tuple[str, str]] = set()
        self._compared: tuple[Any, Any] | None = None
        self.calls: dict[str, dict[str, set[str]]] = {key: {} for key in watched.values()}
        self.callers: set[tuple[str, int]] = set()
        self.pins: dict[str, Pin] = {}

    def summary(self, paths: dict[str, str], more_failed: dict[str, str]) -> Suite:
        passed = sorted(test for test, result in self.results.items() if result.outcome == PASSED)
        failed = {test: result.reason[-1000:] for test, result in self.results.items() if result.outcome == FAILED}
        calls = {key: {blob: sorted(tests) for blob, tests in each.items()} for key, each in self.calls.items()}
        callers = sorted((paths[file], line) for file, line in self.callers if file in paths)
        return Suite(passed, {**failed, **more_failed}, calls, callers, self.pins)

    def trace(self, frame: FrameType, event: str, _argument: object) -> None:
        code = frame.f_code
        if event == "call" and code.co_name in self._names:
            key = self._watched.get((code.co_filename, code.co_name))
            if key and frame.f_back:
                self.callers.add((os.path.normpath(frame.f_back.f_code.co_filename), frame.f_back.f_lineno or 0))
                self._record(key, frame)

    def _record(self, key: str, frame: FrameType) -> None:
        if len(self.calls[key]) >= _CALLS and (key, self._test) in self._called:
            return
        self._called.add((key, self._test))
        with suppress(Exception):  # Not every argument can be kept.
            blob = pickle.dumps(arguments_of(frame))
            if len(blob) <= _LARGEST_CALL:
                self.calls[key].setdefault(blob.hex(), set()).add(self._test)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._test, self._compared = nodeid, None

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        self._compared = (left, right) if op in ("==", "is") else None

    @hook(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Iterator[None]:
        """Note where a comparison failed, and its two sides."""
        yield  # Only now does `call` hold the failure of a unittest case.
        is_assertion = call.excinfo and call.excinfo.errisinstance(AssertionError)
        frames = list(traceback.walk_tb(call.excinfo.tb)) if is_assertion else []
        lines = [line for frame, line in frames if frame.f_code.co_filename == str(item.path)]
        sides = self._compared or _unittest_sides(frames)
        if lines and sides:
            row = getattr(getattr(item, "callspec", None), "params", {})
            left, right = (repr(getattr(side, "expected", side)) for side in sides)
            self.pins[item.nodeid] = Pin(lines[-1], (left, right), {name: repr(value) for name, value in row.items()})


def _unittest_sides(frames: list[tuple[FrameType, int]]) -> tuple[Any, Any] | None:
    for frame, _ in frames:
        if frame.f_code.co_name in ("assertEqual", "assertAlmostEqual"):
            return frame.f_locals["first"], frame.f_locals["second"]
    return None
