"""Step: run the suite once, and learn what becomes of each test, how long it takes and what it reaches."""

from __future__ import annotations

import faulthandler
import os
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any, Iterator

from .coverage import Probes
from .outcomes import Outcome, cause, skip_reason
from .records import DESELECTED, FAILED, SKIPPED, Emit, Test
from .selection import Selection
from .session import hook, run_pytest
from .signatures import Signatures

_FINISHED = (0, 1, 5)
"""pytest's exit codes for a suite that passed, failed or is empty."""


def run(job: dict[str, Any], emit: Emit) -> None:
    places = job["places"]
    survey = _Survey(job, emit)
    signatures = Signatures(job["tests"], places, job["digests"])
    sys.addaudithook(lambda event, details: survey.note_opened(details[0]) if event == "open" else None)
    code = run_pytest(job["arguments"], survey, Selection(job["files"], enabled=job["enabled"]))
    if code not in _FINISHED:
        raise SystemExit(code)
    survey.sign(signatures)
    emit(survey.results())


class _Survey:
    def __init__(self, job: dict[str, Any], emit: Emit) -> None:
        places = job["places"]
        self._job, self._emit = job, emit
        self._paths = {place: path for path, place in places.items()}
        self._data = {str(Path(place).absolute()): path for path, place in places.items() if not path.endswith(".py")}
        self._code = {str(Path(places[path]).absolute()) for path in job["watch"]}
        self._probes = Probes(Path(job["private"], "probes"), {path: places[path] for path in job["watch"]})
        self._stalls = os.open(Path(job["private"], "stall"), os.O_WRONLY | os.O_CREAT)
        self._items: list[Any] = []
        self._tests: list[Test] = []
        self._unrun: dict[str, Test] = {}
        self._outcome = Outcome()
        self._reach: dict[int, int] = defaultdict(int)
        self._lasting: set[int] = set()
        self._on_import: set[int] = set()
        self._opened: dict[str, set[str]] = defaultdict(set)
        self._opened_by_code: set[str] = set()
        self._began, self._startup = time.perf_counter(), 0.0
        self._running = ""
        """The test, or the file that is being collected."""

    def note_opened(self, file: object) -> None:
        path = isinstance(file, (str, os.PathLike)) and self._data.get(os.path.realpath(file))
        if path:
            self._opened[self._running].add(path)
            frame = sys._getframe()
            while frame and frame.f_code.co_filename not in self._code:
                frame = frame.f_back
            if frame:
                self._opened_by_code.add(path)

    def sign(self, signatures: Signatures) -> None:
        signed = signatures.of(self._items, self._opened)
        self._tests = [
            test._replace(signature=signed[index], body=signatures.body(self._items[index]))
            for index, test in enumerate(self._tests)
        ]

    def results(self) -> dict[str, Any]:
        sites = self._probes.sites
        return {
            "startup": self._startup,
            "tests": self._tests,
            "unrun": list(self._unrun.values()),
            "reach": [[*sites[probe], f"{mask:x}"] for probe, mask in self._reach.items()],
            "on_import": [sites[probe] for probe in self._on_import],
            "lasting": [sites[probe] for probe in self._lasting],
            "opened": {opener: sorted(paths) for opener, paths in self._opened.items() if paths},
            "opened_by_code": sorted(self._opened_by_code),
        }

    def pytest_collectstart(self, collector: Any) -> None:
        file = collector.nodeid.partition("::")[0]
        self._running = file if file.endswith(".py") else ""

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            outcome, reason = (FAILED, cause(report)) if report.failed else (SKIPPED, skip_reason(report))
            self._unrun[report.nodeid] = Test(report.nodeid, self._path(report.nodeid), 0, outcome, reason)

    def pytest_itemcollected(self, item: Any) -> None:
        """Until it runs. A hook can drop a test without telling pytest."""
        self._unrun[item.nodeid] = self._record(item)._replace(outcome=DESELECTED)

    def pytest_collection_finish(self) -> None:
        self._on_import.update(self._probes.take())
        self._startup = time.perf_counter() - self._began

    @hook(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self._running, self._outcome = item.nodeid, Outcome()
        self._emit({"running": item.nodeid})
        limit = self._job["limits"].get(item.nodeid)
        if limit:
            faulthandler.dump_traceback_later(limit, exit=True, file=self._stalls)
        wall, cpu = time.perf_counter(), _cpu()
        yield
        wall, cpu = time.perf_counter() - wall, _cpu() - cpu
        faulthandler.cancel_dump_traceback_later()
        self._credit()
        test = self._record(item)._replace(
            outcome=self._outcome.outcome, reason=self._outcome.reason, seconds=wall, cpu=cpu
        )
        if item.nodeid in self._job["fatal"]:
            reason, seconds = self._job["fatal"][item.nodeid]
            test = test._replace(outcome=FAILED, reason=reason, seconds=seconds)
        self._items.append(item)
        self._tests.append(test)
        self._unrun.pop(item.nodeid, None)
        self._emit({"running": ""})

    @hook(tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> None:
        if item.nodeid in self._job["fatal"]:
            sys.modules["pytest"].skip()

    @hook(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        """What a shared fixture computes is used by later tests that never run the code themselves."""
        shared = fixturedef.scope != "function"
        if shared:
            self._credit()
        yield
        if shared:
            self._lasting.update(self._credit())

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._outcome.note(report)

    def _path(self, nodeid: str) -> str:
        file = nodeid.partition("::")[0]
        return self._paths.get(file, file)

    def _record(self, item: Any) -> Test:
        file, line = item.location[:2]
        # An inherited test has its line in another file.
        is_here = file == item.nodeid.partition("::")[0]
        return Test(
            item.nodeid,
            self._path(item.nodeid),
            line + 1 if is_here and line is not None else 0,
            fixtures=" ".join(getattr(item, "fixturenames", ())),
            doctest=getattr(getattr(item, "dtest", None), "docstring", None) or "",
        )

    def _credit(self) -> list[int]:
        passed, bit = self._probes.take(), 1 << len(self._tests)
        for probe in passed:
            self._reach[probe] |= bit
        return passed


def _cpu() -> float:
    children = os.times()
    return time.process_time() + children.children_user + children.children_system
