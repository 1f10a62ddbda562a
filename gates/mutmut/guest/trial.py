"""Step: try a shard of mutants, each in a process of its own and on folders as the first one found them.

The tests are collected once, and each mutant is forked from there. In a `fresh` job each gets a whole new pytest
session instead, so that it is in place while the project is imported. Django's databases are made before the forks
too. Forks cannot share a thread or a connection to a server, so a job leaves out the mutants that would have to.

Derived code first gets a `sweep`, which catches most of its mutants.

A failure counts only if the same tests, in the same order, pass without the mutant.
"""

from __future__ import annotations

import compileall
import gc
from contextlib import AbstractContextManager
from functools import partial, reduce
from itertools import zip_longest
from operator import or_
from types import FunctionType
from typing import Any, Iterator, Sequence

from ....project.guest.checkpoint import Checkpoint
from ....project.guest.django_adapter import first_with_database, make_databases
from ....project.guest.hypothesis_adapter import warm_up
from ....project.guest.preparation import current
from ....project.guest.records import members
from ....project.guest.session import run_session
from ....sandbox.guest.fork import Child, run_fork
from ....sandbox.guest.protocol import TIMEOUT, Guest
from ....sandbox.guest.pytest_plugin import hook
from .ranking import Ranking
from .records import KILLED, SURVIVED, UNSTABLE, Mutant, MutantTrial, TrialJob, TrialResult
from .replay import Replay, items_of
from .swap import LiveFunctions, Source
from .sweep import Killers, Sweep

_PATIENCE = (1, 4, 16)
"""Multiples of the time limits, for when unmutated code comes near them too."""
_FORK = 0.1
"""Tests that take more seconds than this cost more to repeat than a further fork does."""
_BRIEF = 3
"""The first session takes about this many times as long to start as a later one, which finds bytecode."""
_SWEPT = 150
"""The most mutants that share a process."""


def run(job: TrialJob, guest: Guest[TrialResult]) -> None:
    shard = _Shard(job, guest)
    if job.fresh:
        shard.try_all(job.trials)
    else:
        # Forge's own tests do not depend on pytest's wording of a failed assertion, which takes long to prepare.
        run_session([*job.arguments, *(["--assert=plain"] if job.is_derived else [])], shard)


class _Shard:
    def __init__(self, job: TrialJob, guest: Guest[TrialResult]) -> None:
        self._job, self._guest, self._tests = job, guest, job.tests
        self._green = [index for index, test in enumerate(job.tests) if not test.failed]
        self._ranking = Ranking(job.tests, job.footprints)
        functions = {trial.function.key: trial.function for trial in job.trials}
        self._sources = {key: Source(each, guest.tree.file(each.path)) for key, each in functions.items()}
        self._wanted = reduce(or_, (trial.to_run for trial in job.trials), 0)
        self._controls: dict[object, tuple[str, int]] = {}
        self._flaky: set[int] = set()
        self._culprit: int | None = None
        """The test that failed in the last control run, if one did."""
        self._session: Any = None
        self._replay = Replay(job.tests)

    @hook(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        if current().is_connected():
            return True
        warm_up()
        self._session, self._items = session, items_of(session, self._tests)
        if len(self._items) < len(self._tests):
            raise RuntimeError("pytest collects different tests from one run to the next")
        session.config.pluginmanager.register(self._replay)  # Here, since it takes as long as a quick test.
        try:
            self._try_in_session()
        finally:
            session.config.pluginmanager.unregister(self._replay)
        return True

    def _try_in_session(self) -> None:
        """The test databases are made once, after the mutants that could change how they are made."""
        later = [trial for trial in self._job.trials if not trial.in_session_fixture]
        if not (item := first_with_database(self._items_for(later))):
            self.try_all(self._job.trials)
            return
        self.try_all([trial for trial in self._job.trials if trial.in_session_fixture])
        if make_databases(item) and not current().is_connected():
            self.try_all(later)

    def _items_for(self, trials: list[MutantTrial]) -> list[Any]:
        return [self._items[test] for test in sorted({test for trial in trials for test in members(trial.to_run)})]

    def try_all(self, trials: Sequence[MutantTrial]) -> None:
        if not trials:
            return
        for file in {each.file for each in self._sources.values()}:  # Or a late import would do so in every fork.
            compileall.compile_file(file, quiet=2)
        self._folders = Checkpoint(self._guest)
        if self._job.fresh and trials[1:]:
            self._compile_all()
        gc.unfreeze()  # Frozen objects are not listed.
        self._live = LiveFunctions() if self._session else None
        # Otherwise each child's first garbage collection would copy the whole heap.
        gc.freeze()
        for trial in self._sweep(trials) if self._job.is_derived and self._session else trials:
            self._killer = ""
            self._guest.emit(TrialResult(trial.mutant.name, self._try(trial), self._killer))

    def _compile_all(self) -> None:
        """Else each new session would compile the project and rewrite its tests, which takes most of its time."""
        self._run(None, [], _PATIENCE[0], keep_bytecode=True)
        self._folders = Checkpoint(self._guest)

    def _sweep(self, trials: Sequence[MutantTrial]) -> Iterator[MutantTrial]:
        """Reports those that are caught in a shared process, and yields the others."""
        while trials:
            batch = trials[:_SWEPT]
            killers = run_fork(partial(self._try_together, batch), wall=60).result or ()
            self._folders.restore()
            tried = batch[: len(killers) + 1]  # With the one that ended the process, if one did.
            for trial, killer in zip_longest(tried, killers):
                if killer is None:
                    yield trial
                else:
                    self._ranking.learn(trial.mutant, [], killer)
                    self._guest.emit(TrialResult(trial.mutant.name, KILLED, self._tests[killer].id))
            trials = trials[len(tried) :]

    def _try_together(self, trials: Sequence[MutantTrial], child: Child[Killers]) -> Killers:
        def placed(mutant: Mutant) -> AbstractContextManager[None]:
            source = self._sources[mutant.function]
            return source.swapped(self._live_functions(source), mutant)

        self._session.config.pluginmanager.unregister(self._replay)
        return Sweep(child, self._tests, self._items, self._ranking).run(self._session, trials, placed)

    def _try(self, trial: MutantTrial) -> str:
        """A test that fails without the mutant, even in the suite's own order, is flaky. The others judge alone."""
        mutant, near = trial.mutant, set(members(trial.at_statement)).intersection(self._green)
        while not (near and near <= self._flaky):
            tests = [test for test in members(trial.to_run) if test not in self._flaky]
            self._culprit = None
            for order in self._orders(trial, near, tests) if tests else ():
                verdict = self._judge(mutant, order)
                if verdict != UNSTABLE:
                    return verdict
            if self._culprit is None:
                break
            self._flaky.add(self._culprit)
        return UNSTABLE

    def _orders(self, trial: MutantTrial, near: set[int], tests: list[int]) -> Iterator[list[int]]:
        """The likeliest killer first. Then, for tests that rely on the ones before them, the suite's own order."""
        likely = self._ranking.order(trial, filter(near.__contains__, tests))
        if self._job.is_brief:
            yield self._ranking.first(likely, self._job.startup / _BRIEF)
            return
        yield [*likely, *(test for test in tests if test not in near)]
        self._culprit = None
        yield [test for test in self._green if test <= tests[-1] and test not in self._flaky]

    def _judge(self, mutant: Mutant, order: list[int]) -> str:
        for patience in _PATIENCE:
            verdict, steps = self._run(mutant, order, patience)
            if verdict == SURVIVED or not steps:
                return verdict if steps else UNSTABLE
            ran = order[: steps - 1]
            if self._catches_alone(mutant, ran, verdict, patience):
                return self._credit_killer(mutant, ran, verdict)
            control = self._control(ran, patience)
            if control not in (SURVIVED, TIMEOUT):
                break
            # A stall or a crash can be the machine's doing, so it must happen twice.
            if control == SURVIVED and (verdict == KILLED or self._run(mutant, ran, patience)[0] != SURVIVED):
                return self._credit_killer(mutant, ran, verdict)
        return UNSTABLE

    def _catches_alone(self, mutant: Mutant, ran: list[int], verdict: str, patience: int) -> bool:
        """If the last test does, the slow ones before it need no control run."""
        if self._ranking.seconds(ran[:-1]) <= _FORK:
            return False
        is_steady, self._culprit = self._control(ran[-1:], patience) == SURVIVED, None
        return is_steady and self._run(mutant, ran[-1:], patience) == (verdict, 2)

    def _credit_killer(self, mutant: Mutant, ran: list[int], verdict: str) -> str:
        if ran:
            self._ranking.learn(mutant, ran[:-1], ran[-1])
            self._killer = self._tests[ran[-1]].id
        return verdict

    def _control(self, order: list[int], patience: int) -> object:
        """It has half the time, so that a test that is merely near its limit is not taken to hang."""
        key = (patience, *order)
        if key not in self._controls:
            self._controls[key] = self._run(None, order, patience / 2)
        result, steps = self._controls[key]
        for length in range(1, len(order)) if result == SURVIVED else ():  # Its beginnings have passed with it.
            self._controls[key[: length + 1]] = SURVIVED, length + 1
        if result == KILLED and steps > 1:
            self._culprit = order[steps - 2]
        return result

    def _run(
        self, mutant: Mutant | None, order: list[int], patience: float, *, keep_bytecode: bool = False
    ) -> tuple[str, int]:
        """Returns the verdict, and how many steps were begun."""

        def work(child: Child[str]) -> str:
            if mutant:
                self._place(mutant)
            self._replay.begin(child, order, patience)
            if self._session is None:
                self._replay.in_new_session(self._job.arguments, self._job.startup, members(self._wanted))
            self._replay.in_session(self._items)

        ending = run_fork(work, wall=60)
        self._folders.restore(keep_bytecode=keep_bytecode)
        return ending.result or ending.failure, ending.steps

    def _place(self, mutant: Mutant) -> None:
        source = self._sources[mutant.function]
        source.write(mutant)
        for live in self._live_functions(source):
            source.swap(live, mutant)

    def _live_functions(self, source: Source) -> list[FunctionType]:
        return self._live.of(source.function, source.file) if self._live else []
