"""Step: run some tests on one version, and observe the subjects wherever those call them, and afterwards."""

from __future__ import annotations

import sys
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Iterator, NoReturn

from ....sandbox.guest.fork import Child, run_fork
from ....sandbox.guest.protocol import Guest
from ....sandbox.guest.pytest_plugin import hook
from ..preparation import current
from ..session import Selection, run_session
from .description import World
from .determinism import Determinism
from .hooks import Hooks
from .lookups import load
from .observer import Observer
from .planting import HOOK, plant_hooks, plant_lenient
from .records import CALL, Input, ObserveJob, Outcome, Subject
from .surroundings import watch_databases
from .visits import Abandoned, Visits

_RESTARTS = 4
_PATIENCE = 6
"""A test, without the calls that are tried in it, may compute for so many times the time of one call."""


def run(job: ObserveJob, guest: Guest[Outcome]) -> None:
    _plant(job, guest)
    if _needs_pytest(job):
        with suppress(Exception):  # A locked release may be too old for this Python. Then no test makes a call.
            import_module("pytest")  # Now, so that it keeps the real clock.
    _run_sessions(job, guest, _RESTARTS)


def _plant(job: ObserveJob, guest: Guest[Outcome]) -> None:
    by_file: dict[str, list[Subject]] = defaultdict(list)
    for subject in (each for each in job.subjects if each.kind == CALL):
        by_file[subject.function.path].append(subject)
    for path, subjects in by_file.items():
        plant_hooks(guest.tree.file(path), subjects)
    chosen = {Path(each.partition("::")[0]).absolute() for each in job.tests}
    for file in [each for each in _test_files(job, guest) if each in chosen or each.name == "conftest.py"]:
        plant_lenient(file)


def _run_sessions(job: ObserveJob, guest: Guest[Outcome], restarts: int) -> None:
    """After a test or an import that hangs or ends the process, a new process does the rest."""
    ending = run_fork(partial(_run_session, job, guest), wall=600)
    if not ending.failure:
        return
    begun = (ending.result or []) if restarts else []
    for subject in [each for each in job.subjects if not begun or each.key == begun[-1]]:
        guest.emit(Outcome(Input(subject.key, "", "session"), f"import {subject.function.module}", ending.cause))
    if begun:
        _run_sessions(_without(job, begun), guest, restarts - 1)


def _without(job: ObserveJob, begun: list[str]) -> ObserveJob:
    subjects = [each for each in job.subjects if each.key not in begun]
    return replace(job, tests=[each for each in job.tests if each not in begun], subjects=subjects)


def _test_files(job: ObserveJob, guest: Guest[Outcome]) -> set[Path]:
    return set(map(guest.tree.file, job.test_files))


def _needs_pytest(job: ObserveJob) -> bool:
    """Django's runner, or a conftest.py, may set up what a module needs to be imported."""
    is_set_up = current().manage or any(each.endswith("conftest.py") for each in job.test_files)
    return bool(job.tests or is_set_up)


def _run_session(job: ObserveJob, guest: Guest[Outcome], child: Child[list[str]]) -> NoReturn:
    session = _Session(job, guest, child)
    if "pytest" in sys.modules:
        arguments = [*job.arguments, "--assert=plain", "--tb=no", "-qq"]
        run_session(arguments, session, Selection(job.tests, enabled=()))
    else:
        sys.path.insert(0, str(Path.cwd()))
    session.finish()


class _Session:
    def __init__(self, job: ObserveJob, guest: Guest[Outcome], child: Child[list[str]]) -> None:
        self._job, self._guest, self._child = job, guest, child
        world = World([guest.tree.root], job.one_sided, map(str, _test_files(job, guest)))
        paths = {path for each in job.subjects for path in (each.function.path, *(span.path for span in each.spans))}
        files = {str(guest.tree.file(path)): path for path in paths}
        self._determinism = Determinism(job.now, world.roots)
        self._determinism.install()
        watch_databases()
        self._determinism.seed("")
        self._observer = Observer(world, self._determinism, guest.private, files, job.seconds)
        self._visits = Visits(job, self._observer, guest.emit)
        self._hooks = Hooks(self._observer, job.subjects, self._visit)
        setattr(sys, HOOK, self._hooks.make)
        self._begun: list[str] = []
        self._values = [each for each in job.subjects if each.kind != CALL]

    @hook(tryfirst=True)
    def pytest_collection(self, session: Any) -> None:
        session.config.args = list(dict.fromkeys(each.partition("::")[0] for each in self._job.tests))

    @hook(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        self._look_up_values()

    @hook(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self._begin(item.nodeid, item.nodeid)
        yield

    @hook(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        """While the settings and the databases are still there."""
        self.finish()

    def finish(self) -> NoReturn:
        self._look_up_values()
        for subject in [each for each in self._job.subjects if each.kind == CALL and self._visits.needs(each)]:
            self._begin("", subject.key)
            is_importable = subject.function.module in self._job.modules
            with suppress(Abandoned):
                if is_importable and (failed := load(subject, Input(subject.key, "", "import"))):
                    self._guest.emit(failed)
                    continue
                self._observer.is_busy = True
                self._visits.after_tests(subject, self._hooks.callees(subject))
            self._observer.is_busy = False
        self._child.finish([])

    def _look_up_values(self) -> None:
        while self._values:
            self._begin("", self._values[-1].key)
            self._visits.look_up(self._values.pop())

    def _begin(self, test: str, task: str) -> None:
        self._begun.append(task)
        self._child.report(self._begun)
        self._visits.test = test
        self._hooks.begin_test()
        self._determinism.seed(test)
        self._step()

    def _step(self) -> None:
        seconds = self._job.seconds * _PATIENCE
        self._child.step(cpu=seconds, wall=4 * seconds)

    def _visit(self, *site: Any) -> Any:
        self._step()
        with suppress(Exception):  # A test may have replaced what a fork needs, such as `os.fork` or `open`.
            return self._visits.at_call(*site)
        return None
