"""In a child process: run chosen tests in a chosen order, and end at the first that fails."""

from __future__ import annotations

import random
from collections import defaultdict
from typing import Any, Iterable, NoReturn, Sequence

from ....project.guest.records import Test
from ....project.guest.session import run_session
from ....sandbox.guest.fork import Child
from ....sandbox.guest.pytest_plugin import hook
from .records import KILLED, SURVIVED

_SLOWDOWN = 10
"""A step that takes this many times its usual time, and the slack below, is taken never to end."""
_CPU_SLACK, _WALL_SLACK, _DEADLOCK_SLACK = 0.4, 2.0, 0.2


class Replay:
    """The first step is getting ready, and each later one is a test."""

    def __init__(self, tests: Sequence[Test]) -> None:
        self._tests = tests

    def begin(self, child: Child[str], order: list[int], patience: float) -> None:
        self._child, self._order, self._patience = child, order, patience

    def in_new_session(self, arguments: Sequence[str], startup: float, others: Iterable[int]) -> NoReturn:
        """The files of the `others` are collected too, so that a control run collects all that a mutant's does."""
        self._step(startup, startup)
        run_session(arguments, self, _OnlyFiles({_file(self._tests[each].id) for each in (*self._order, *others)}))
        # pytest gave up before the first test.
        self._child.finish(KILLED)

    def in_session(self, items: dict[int, Any]) -> NoReturn:
        """Of which this is a plugin already."""
        self._step(0, 0)
        self._run(items)

    @hook(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> None:
        self._run(items_of(session, self._tests))

    def pytest_collectreport(self, report: Any) -> None:
        self.pytest_runtest_logreport(report)

    @hook(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self._child.finish(KILLED)

    @hook(tryfirst=True)
    def pytest_report_teststatus(self) -> tuple[str, str, str]:
        """Nobody reads the progress dots, and writing one takes as long as a quick test."""
        return "", "", ""

    @hook(tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        """Hypothesis would go on to write a patch for its failing example, which takes longer than the test."""
        falsified = call.excinfo and call.excinfo.errisinstance(AssertionError)
        if falsified and item.get_closest_marker("hypothesis") and not item.get_closest_marker("xfail"):
            self._child.finish(KILLED)

    def _run(self, items: dict[int, Any]) -> NoReturn:
        random.seed(0)
        following = [*map(items.get, self._order[1:]), None]
        for position, index in enumerate(self._order):
            self._step(self._tests[index].cpu, self._tests[index].seconds)
            if index in items:
                items[index].config.hook.pytest_runtest_protocol(item=items[index], nextitem=following[position])
        self._child.finish(SURVIVED)

    def _step(self, cpu: float, wall: float) -> None:
        begin_step(self._child, cpu, wall, self._patience)


class _OnlyFiles:
    """Every test file is imported, for what it sets up. Only those that are wanted have their tests made."""

    def __init__(self, files: set[str]) -> None:
        self._files = files

    @hook(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any) -> list[Any] | None:
        return None if _file(collector.nodeid) in self._files else []


def begin_step(child: Child[Any], cpu: float, wall: float, patience: float = 1) -> None:
    """Of its usual times. Only a signal can end a deadlock, so one gets little more than the usual time."""
    limits = _CPU_SLACK + _SLOWDOWN * cpu, _WALL_SLACK + _SLOWDOWN * wall, _DEADLOCK_SLACK + wall
    child.step(*(patience * each for each in limits))


def items_of(session: Any, tests: Sequence[Test]) -> dict[int, Any]:
    """This session's item for each surveyed test: by name, or by position where a name holds a path or an address."""
    named = {item.nodeid: item for item in session.items}
    files: dict[str, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
    for index, test in enumerate(tests):
        files[_file(test.id)][0].append(index)
    for item in session.items:
        files[_file(item.nodeid)][1].append(item)
    placed = dict(pair for then, now in files.values() if len(then) == len(now) for pair in zip(then, now))
    return {**placed, **{index: named[test.id] for index, test in enumerate(tests) if test.id in named}}


def _file(test: str) -> str:
    return test.partition("::")[0]
