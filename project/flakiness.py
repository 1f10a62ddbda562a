"""Whether a failure is the change's doing, or chance's. Only tests that fail are run again."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..sandbox.guest.pytest_plugin import PASSED
from .guest.records import Test
from .results import SuiteRun
from .runner import SuiteRunner

Cause = Literal["change", "old", "chance"]

_ROUNDS, _CONTROL_ROUNDS, _IN_ORDER_ROUNDS = 6, 2, 3
_CLEAN_ROUNDS = 12
"""A test that now fails only at times must pass so often in the base before the change is blamed."""
_SECONDS = 120
"""Slow tests get fewer rounds: as many as fit in this, and one at least."""


class Rate(NamedTuple):
    failures: int
    runs: int

    @property
    def always(self) -> bool:
        """Also if it could not be run again: nothing then speaks against the first failure."""
        return self.failures == self.runs

    @property
    def never(self) -> bool:
        return not self.failures


@dataclass(frozen=True)
class Revision:
    runner: SuiteRunner
    run: SuiteRun

    def measure_rates(self, tests: Collection[str], rounds: int, *, in_order: bool) -> dict[str, Rate]:
        """`in_order` runs the tests before them too, for those that depend on what others leave behind."""
        if not tests:
            return {}
        chosen = self._chosen(tests, in_order)
        affordable = int(_SECONDS / (0.1 + self.run.startup + sum(test.seconds for test in chosen)))
        outcomes = self.runner.repeat([test.id for test in chosen], max(1, min(rounds, affordable)))
        return {test: Rate(len(outcomes[test]) - outcomes[test].count(PASSED), len(outcomes[test])) for test in tests}

    def _chosen(self, tests: Collection[str], in_order: bool) -> list[Test]:
        last = max((at for at, test in enumerate(self.run.tests) if test.id in tests), default=-1)
        return [test for test in self.run.tests[: last + 1] if test.id in tests or (in_order and not test.failed)]


def find_causes(tests: Mapping[str, str | None], after: Revision, before: Revision | None) -> dict[str, Cause]:
    """`tests` failed in `after`. Each comes with its id in `before`, if it passed there."""
    now = after.measure_rates(tests, _ROUNDS, in_order=False)
    now |= after.measure_rates([test for test in tests if now[test].never], _IN_ORDER_ROUNDS, in_order=True)
    constant = {test: tests[test] for test, rate in now.items() if rate.always}
    frequent = {test: tests[test] for test, rate in now.items() if _is_frequent(rate) and tests[test]}
    causes: dict[str, Cause] = dict.fromkeys(tests, "chance")
    causes.update(dict.fromkeys(constant, "change"))
    if before:
        causes |= _run_control(constant, _CONTROL_ROUNDS, before)
        causes |= dict.fromkeys(_clean_before(frequent, before), "change")
    return causes


def _is_frequent(rate: Rate) -> bool:
    return not rate.always and rate.runs == _ROUNDS and 2 * rate.failures >= rate.runs


def _run_control(tests: Mapping[str, str | None], rounds: int, before: Revision) -> dict[str, Cause]:
    """The base's run may come from the cache, from before a date went by or the machine changed."""
    earlier = {test: old for test, old in tests.items() if old}
    then = before.measure_rates(set(earlier.values()), rounds, in_order=False)
    then |= before.measure_rates([test for test, rate in then.items() if not rate.never], rounds, in_order=True)
    return {test: _cause(then[old]) for test, old in earlier.items()}


def _cause(before: Rate) -> Cause:
    if before.never:
        return "change"
    return "old" if before.always else "chance"


def _clean_before(tests: Mapping[str, str | None], before: Revision) -> list[str]:
    then = before.measure_rates({old for old in tests.values() if old}, _CLEAN_ROUNDS, in_order=False)
    return [test for test, old in tests.items() if old and then[old] == Rate(0, _CLEAN_ROUNDS)]
