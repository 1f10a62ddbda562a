"""Step: try a shard of mutants, each in a process of its own and on folders as the first one found them.

The tests are collected once, and each mutant is forked from there. In a `fresh` job each gets a whole new pytest
session instead, so that it is in place while the project is imported.

A failure counts only if the same tests, in the same order, pass without the mutant.
"""

from __future__ import annotations

import gc
import sys
from collections import Counter, defaultdict
from importlib import import_module
from pathlib import Path
from typing import Any, Iterator

from ....project.guest.forks import Child, Ending, in_child
from ....project.guest.records import TIMEOUT, Emit, Test, members
from ....project.guest.session import hook, run_pytest
from ....project.guest.tidy import Checkpoint
from .records import KILLED, SURVIVED, UNSTABLE, Function, Mutant, Trial
from .replay import Replay, items_of
from .swap import LiveFunctions, Source

_PATIENCE = (1, 4, 16)
"""Multiples of the time limits, for when unmutated code comes near them too."""
_SLOW = 0.05
"""Tests that take more seconds than this are left for last."""


def run(job: dict[str, Any], emit: Emit) -> None:
    shard = _Shard(job, emit)
    if job["fresh"]:
        shard.try_all()
    else:
        run_pytest(job["arguments"], shard)


class _Shard:
    def __init__(self, job: dict[str, Any], emit: Emit) -> None:
        self._job, self._emit = job, emit
        self._tests = [Test(*each) for each in job["tests"]]
        self._green = [index for index, test in enumerate(self._tests) if not test.failed]
        self._mutants = {mutant.name: mutant for mutant in map(Mutant._make, job["mutants"])}
        functions = map(Function._make, job["functions"])
        self._sources = {each.key: Source(each, Path(job["places"][each.path]).absolute()) for each in functions}
        self._kills: dict[str, Counter[int]] = defaultdict(Counter)
        self._controls: dict[object, Ending] = {}
        self._flaky: set[int] = set()
        self._culprit: int | None = None
        """The test that failed in the last control run, if one did."""
        self._session: Any = None
        # What is there before the project runs is the sandbox's: the folders that lead to its mounts.
        self._mounts = [str(entry) for folder in job["temporary"] for entry in Path(folder).iterdir()]

    @hook(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        _warm_up()
        self._session, self._items, self._live = session, items_of(session, self._tests), LiveFunctions()
        if len(self._items) < len(self._tests):
            raise RuntimeError("pytest collects different tests from one run to the next")
        self.try_all()
        return True

    def try_all(self) -> None:
        folders = [str(Path.cwd()), str(Path.home()), *self._job["temporary"]]
        self._folders = Checkpoint(folders, self._mounts, Path(self._job["private"], "backup"))
        # Otherwise each child's first garbage collection would copy the whole heap.
        gc.freeze()
        for trial in map(Trial._make, self._job["trials"]):
            self._killer = ""
            self._emit({"mutant": trial.mutant, "verdict": self._verdict(trial), "test": self._killer})

    def _verdict(self, trial: Trial) -> str:
        """A test that fails without the mutant, even in the suite's own order, is flaky. The others judge alone."""
        mutant = self._mutants[trial.mutant]
        near = set(members(int(trial.at_statement, 16))).intersection(self._green)
        while not (near and near <= self._flaky):
            tests = [test for test in members(int(trial.to_run, 16)) if test not in self._flaky]
            self._culprit = None
            for order in self._orders(near, tests, self._kills[mutant.function]) if tests else ():
                verdict = self._judge(mutant, order)
                if verdict != UNSTABLE:
                    return verdict
            if self._culprit is None:
                break
            self._flaky.add(self._culprit)
        return UNSTABLE

    def _orders(self, near: set[int], tests: list[int], kills: Counter[int]) -> Iterator[list[int]]:
        """The likeliest killer first. Then, for tests that rely on the ones before them, the suite's own order."""
        yield sorted(tests, key=lambda test: (test not in near, self._tests[test].seconds > _SLOW, -kills[test]))
        self._culprit = None
        yield [test for test in self._green if test <= tests[-1] and test not in self._flaky]

    def _judge(self, mutant: Mutant, order: list[int]) -> str:
        for patience in _PATIENCE:
            verdict, steps = self._run(mutant, order, patience)
            if verdict == SURVIVED or not steps:
                return verdict if steps else UNSTABLE
            ran = order[: steps - 1]
            control = self._control(ran, patience)
            if control not in (SURVIVED, TIMEOUT):
                break
            # A stall or a crash can be the machine's doing, so it must happen twice.
            if control == SURVIVED and (verdict == KILLED or self._run(mutant, ran, patience).result != SURVIVED):
                self._kills[mutant.function].update(ran[-1:])
                self._killer = self._tests[ran[-1]].id if ran else ""
                return verdict
        return UNSTABLE

    def _control(self, order: list[int], patience: int) -> object:
        """It has half the time, so that a test that is merely near its limit is not taken to hang."""
        key = (patience, *order)
        if key not in self._controls:
            self._controls[key] = self._run(None, order, patience / 2)
        result, steps = self._controls[key]
        if result == KILLED and steps > 1:
            self._culprit = order[steps - 2]
        return result

    def _run(self, mutant: Mutant | None, order: list[int], patience: float) -> Ending:
        def work(child: Child) -> None:
            if mutant:
                self._place(mutant)
            replay = Replay(child, self._tests, order, patience)
            if self._session is None:
                replay.in_new_session(self._job["arguments"], self._job["startup"])
            replay.in_session(self._session, self._items)

        ending = in_child(work, wall=60)
        self._folders.restore()
        return ending

    def _place(self, mutant: Mutant) -> None:
        source = self._sources[mutant.function]
        source.write(mutant)
        for live in self._live.of(source.function, source.file) if self._session else ():
            source.swap(live, mutant)


def _warm_up() -> None:
    """Hypothesis loads much on its first run. Better once here than in every child."""
    if "hypothesis" in sys.modules:
        hypothesis, strategies = import_module("hypothesis"), import_module("hypothesis.strategies")
        quick = hypothesis.settings(database=None, deadline=None, suppress_health_check=list(hypothesis.HealthCheck))
        hypothesis.settings(quick, max_examples=5)(hypothesis.given(strategies.integers())(lambda _: None))()
