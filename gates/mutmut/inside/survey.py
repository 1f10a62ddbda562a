"""Step: run the suite once, unmutated, and learn which tests pass, how long they take and what they reach."""

from __future__ import annotations

import os
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any, Iterator

from .probes import Probes
from .records import Emit, Test
from .session import hook, run_pytest
from .signatures import Signatures

_FINISHED = (0, 1, 5)
"""pytest's exit codes for a suite that passed, failed or is empty."""


def run(job: dict[str, Any], emit: Emit) -> None:
    places = job["places"]
    survey = _Survey(Probes(Path(job["private"], "probes"), {path: places[path] for path in job["watch"]}), emit)
    data = {str(Path(place).absolute()): path for path, place in places.items() if not path.endswith(".py")}
    signatures = Signatures(job["tests"], places, job["digests"])
    sys.addaudithook(lambda event, details: survey.note_opened(data, details[0]) if event == "open" else None)
    code = run_pytest(job["arguments"], survey)
    if code not in _FINISHED:
        raise SystemExit(code)
    survey.sign(signatures)
    emit(survey.results())


class _Survey:
    def __init__(self, probes: Probes, emit: Emit) -> None:
        self._probes, self._emit = probes, emit
        self._items: list[Any] = []
        self._tests: list[Test] = []
        self._uncollected: list[Test] = []
        self._failure = ""
        self._reach: dict[int, int] = defaultdict(int)
        self._lasting: set[int] = set()
        self._on_import: set[int] = set()
        self._opened: dict[str, set[str]] = defaultdict(set)
        self._began, self._startup = time.perf_counter(), 0.0
        self._running = ""
        """The test, or the file that is being collected."""

    def note_opened(self, data: dict[str, str], file: object) -> None:
        if isinstance(file, (str, os.PathLike)):
            path = data.get(os.path.realpath(file))
            if path:
                self._opened[self._running].add(path)

    def sign(self, signatures: Signatures) -> None:
        signed = signatures.of(self._items, self._opened)
        self._tests = [test._replace(signature=signed[index]) for index, test in enumerate(self._tests)]

    def results(self) -> dict[str, Any]:
        sites = self._probes.sites
        return {
            "startup": self._startup,
            "tests": self._tests,
            "uncollected": self._uncollected,
            "reach": [[*sites[probe], f"{mask:x}"] for probe, mask in self._reach.items()],
            "on_import": [sites[probe] for probe in self._on_import],
            "lasting": [sites[probe] for probe in self._lasting],
        }

    def pytest_collectstart(self, collector: Any) -> None:
        file = collector.nodeid.partition("::")[0]
        self._running = file if file.endswith(".py") else ""

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._uncollected.append(Test(report.nodeid, report.fspath, 0, 0, 0, _cause(report), ""))

    def pytest_collection_finish(self, session: Any) -> None:
        self._on_import.update(self._probes.take())
        self._startup = time.perf_counter() - self._began
        self._emit({"total": len(session.items)})

    @hook(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self._running, self._failure = item.nodeid, ""
        self._emit({"running": item.nodeid})
        wall, cpu = time.perf_counter(), _cpu()
        yield
        wall, cpu = time.perf_counter() - wall, _cpu() - cpu
        self._credit()
        path, line = item.location[:2]
        self._items.append(item)
        self._tests.append(Test(item.nodeid, path, 0 if line is None else line + 1, wall, cpu, self._failure, ""))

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
        if report.failed:
            self._failure = self._failure or _cause(report)

    def _credit(self) -> list[int]:
        passed, bit = self._probes.take(), 1 << len(self._tests)
        for probe in passed:
            self._reach[probe] |= bit
        return passed


def _cpu() -> float:
    children = os.times()
    return time.process_time() + children.children_user + children.children_system


def _cause(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else report.longrepr)[-2000:] or "failed"
