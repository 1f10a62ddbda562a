"""In a child process: try mutants of derived code one after another, which spares each a fork and cold caches.

Forge wrote those tests, and none depends on another. A mutant could still leave something behind, so a failure counts
only if the test passes again at once, with the code put back. Whatever is not caught so gets a fork of its own.
A property test stops here after its written-out examples, with which it always begins.
"""

from __future__ import annotations

import random
from contextlib import AbstractContextManager
from typing import Any, Callable, Optional, Sequence

from ....project.guest.hypothesis_adapter import only_examples
from ....project.guest.records import Test, members
from ....sandbox.guest.fork import Child
from ....sandbox.guest.pytest_plugin import hook
from .ranking import Ranking
from .records import Mutant, MutantTrial
from .replay import begin_step

Killers = Sequence[Optional[int]]
"""For each of the first trials, the test that caught it, if one did."""

_MOST_TESTS = 4
"""A survivor runs them again in its fork."""


class Sweep:
    def __init__(self, child: Child[Killers], tests: Sequence[Test], items: dict[int, Any], ranking: Ranking) -> None:
        self._child, self._tests, self._items, self._ranking = child, tests, items, ranking
        self._has_failed = False

    def run(
        self, session: Any, trials: Sequence[MutantTrial], placed: Callable[[Mutant], AbstractContextManager[None]]
    ) -> Killers:
        plugins = session.config.pluginmanager
        for name in ("hypothesispytest", "terminalreporter"):  # They only report.
            plugins.set_blocked(name)
        plugins.register(self)
        killers: list[int | None] = []
        for trial in trials:
            order = self._ranking.order(trial, members(trial.at_statement & trial.to_run))[:_MOST_TESTS]
            with placed(trial.mutant):
                killer = next(filter(self._fails, order), None)
            if killer is not None:
                if self._fails(killer):
                    break
                self._ranking.learn(trial.mutant, order[: order.index(killer)], killer)
            killers.append(killer)
            self._child.report(killers)
        return killers

    @hook(tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> None:
        """pytest is not told of a failure, since it would take long to describe. A skip is none."""
        if call.excinfo and call.excinfo.typename != "Skipped":
            self._has_failed, call.excinfo = True, None

    def _fails(self, test: int) -> bool:
        random.seed(0)
        begin_step(self._child, self._tests[test].cpu, self._tests[test].seconds)
        self._has_failed, item = False, self._items[test]
        with only_examples(getattr(item, "function", None)):
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)
        return self._has_failed
