"""Step: run the suite once, and learn what becomes of each test, how long it takes and what it reaches."""

from __future__ import annotations

import faulthandler
import os
import re
import sys
import time
from collections import defaultdict
from pathlib import PurePosixPath
from typing import Any, Iterator

from ...sandbox.guest.protocol import STALL_FILE, Guest
from ...sandbox.guest.pytest_plugin import FAILED, FINISHED, Collector, hook
from .coverage import Probes
from .libraries import loaded_libraries
from .records import DESELECTED, BaselineJob, Outline, SuiteRecord, Test
from .session import Selection, run_session
from .signatures import Signatures

_SPAWNS = {"subprocess.Popen": 3, "os.system": 1, "os.posix_spawn": 2}
"""The audit events that start a program, and how many of their details are its command and its folder."""


def run(job: BaselineJob, guest: Guest[SuiteRecord]) -> None:
    survey = _Survey(job, guest)
    signatures = Signatures(job.suite.tests, guest.tree.places, job.digests)
    sys.addaudithook(survey.audit)
    code = run_session(job.suite.arguments, survey, Selection(job.files, enabled=job.suite.enabled))
    if code not in FINISHED:
        raise SystemExit(code)
    survey.sign(signatures)
    guest.emit(survey.summary())


class _Survey(Collector):
    def __init__(self, job: BaselineJob, guest: Guest[SuiteRecord]) -> None:
        super().__init__()
        self._job, self._guest, tree = job, guest, guest.tree
        self._paths = {place: path for path, place in tree.places.items()}
        self._data = {str(tree.file(path)): path for path in tree.places if not path.endswith(".py")}
        self._code = {str(tree.file(path)) for path in job.suite.code}
        self._probes = Probes(guest.private / "probes", {path: tree.places[path] for path in job.suite.code})
        self._stalls = os.open(guest.private / STALL_FILE, os.O_WRONLY | os.O_CREAT)
        self._items: list[Any] = []
        self._tests: list[Test] = []
        self._unrun: dict[str, Test] = {}
        self._reach: dict[int, int] = defaultdict(int)
        self._lasting: set[int] = set()
        self._in_session_fixtures: set[int] = set()
        self._on_import: set[int] = set()
        self._outlines: dict[str, Outline] = {}
        self._opened: dict[str, set[str]] = defaultdict(set)
        self._opened_by_code: set[str] = set()
        self._loaded: set[str] = set()
        self._commands: dict[str, set[str]] = defaultdict(set)
        self._began, self._startup = time.perf_counter(), 0.0
        self._running = ""
        """The test, or the file that is being collected."""

    def audit(self, event: str, details: Any) -> None:
        if event == "open" and isinstance(details[0], (str, os.PathLike)):
            self._note_opened(os.path.realpath(details[0]))
        elif event == "exec":
            self._loaded.add(getattr(details[0], "co_filename", ""))
        elif event in _SPAWNS:
            self._commands[self._running].update(re.findall(r"[\w-]+", str(details[: _SPAWNS[event]])))

    def _note_opened(self, file: str) -> None:
        self._loaded.add(file)
        path = self._data.get(file)
        if path:
            self._opened[self._running].add(path)
            frame = sys._getframe()
            while frame and frame.f_code.co_filename not in self._code:
                frame = frame.f_back
            if frame:
                self._opened_by_code.add(path)

    def sign(self, signatures: Signatures) -> None:
        loaded = set(map(os.path.realpath, [*self._loaded]))
        scripts = {path for path in self._job.suite.tests if str(self._guest.tree.file(path)) not in loaded}
        used = defaultdict(set, self._opened)
        for runner, words in self._commands.items():
            used[runner] = used[runner] | {path for path in scripts if _is_named(PurePosixPath(path), words)}
        signed = signatures.of(self._items, used, scripts)
        self._tests = [
            test._replace(signature=signed[index], body=signatures.body(self._items[index]))
            for index, test in enumerate(self._tests)
        ]
        self._outlines = signatures.outlines

    def summary(self) -> SuiteRecord:
        sites = self._probes.sites
        files = (each for each in self.results.values() if each.phase == "collect")
        uncollected = {each.id: Test(each.id, self._path(each.id), 0, each.outcome, each.reason) for each in files}
        return SuiteRecord(
            startup=self._startup,
            tests=self._tests,
            unrun=list({**uncollected, **self._unrun}.values()),
            reach=[(*sites[probe], f"{mask:x}") for probe, mask in self._reach.items()],
            on_import=[sites[probe] for probe in self._on_import],
            lasting=[sites[probe] for probe in self._lasting],
            opened={opener: sorted(paths) for opener, paths in self._opened.items() if paths},
            opened_by_code=sorted(self._opened_by_code),
            loaded=loaded_libraries(self._guest.tree.root),
            in_session_fixtures=[sites[probe] for probe in self._in_session_fixtures],
            outlines=self._outlines,
        )

    def pytest_collectstart(self, collector: Any) -> None:
        file = collector.nodeid.partition("::")[0]
        self._running = file if file.endswith(".py") else ""

    def pytest_itemcollected(self, item: Any) -> None:
        """A test counts as deselected until it runs, since a hook can drop a test without telling pytest."""
        self._unrun[item.nodeid] = self._record(item)._replace(outcome=DESELECTED)

    def pytest_collection_finish(self) -> None:
        self._on_import.update(self._probes.take())
        self._startup = time.perf_counter() - self._began

    @hook(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self._running = item.nodeid
        self._guest.announce(item.nodeid)
        limit = self._job.suite.limits.get(item.nodeid)
        if limit:
            faulthandler.dump_traceback_later(limit, exit=True, file=self._stalls)
        wall, cpu = time.perf_counter(), _cpu()
        yield
        wall, cpu = time.perf_counter() - wall, _cpu() - cpu
        faulthandler.cancel_dump_traceback_later()
        self._credit()
        result = self.take(item.nodeid)
        test = self._record(item)._replace(outcome=result.outcome, reason=result.reason, seconds=wall, cpu=cpu)
        if item.nodeid in self._job.fatal:
            reason, seconds = self._job.fatal[item.nodeid]
            test = test._replace(outcome=FAILED, reason=reason, seconds=seconds)
        self._items.append(item)
        self._tests.append(test)
        self._unrun.pop(item.nodeid, None)
        self._guest.announce("")

    @hook(tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> None:
        if item.nodeid in self._job.fatal:
            sys.modules["pytest"].skip()

    @hook(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        """What a shared fixture computes is used by later tests that never run the code themselves."""
        shared = fixturedef.scope != "function"
        if shared:
            self._credit()
        yield
        if shared:
            self._lasting.update(passed := self._credit())
            self._in_session_fixtures.update(passed if fixturedef.scope == "session" else ())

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


def _is_named(script: PurePosixPath, words: set[str]) -> bool:
    return script.stem in words or script.parent.name in words


def _cpu() -> float:
    children = os.times()
    return time.process_time() + children.children_user + children.children_system
