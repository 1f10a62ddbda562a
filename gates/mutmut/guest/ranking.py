"""The order in which a mutant meets its tests: the best chance of a kill for its cost comes first."""

from __future__ import annotations

from collections import Counter, defaultdict
from itertools import accumulate
from typing import Iterable, Sequence

from ....project.guest.records import Test
from .records import Mutant, MutantTrial

_LEAST_COST = 0.005
"""Seconds that any test takes in a new fork. Among tests that are quicker, the chance alone decides."""
_WAITING = 0.125
"""How much of a test's wall time counts. Most of it may be the machine's load."""
_SAME_STATEMENT, _SAME_FUNCTION, _NAMESAKE = 4, 1, 0.5
"""What a kill adds to a test's chance, and what it adds to be named after the function."""


class Ranking:
    def __init__(self, tests: Sequence[Test], footprints: Sequence[int]) -> None:
        """A test's footprint is the number of statements that it gets to."""
        self._footprints = footprints
        self._costs = [_LEAST_COST + max(test.cpu, _WAITING * test.seconds) for test in tests]
        self._names = [_letters(test.function) for test in tests]
        self._kills: dict[object, Counter[int]] = defaultdict(Counter)
        self._misses: dict[str, Counter[int]] = defaultdict(Counter)

    def order(self, trial: MutantTrial, tests: Iterable[int]) -> list[int]:
        mutant, name = trial.mutant, _letters(trial.function.name)
        here, nearby = self._kills[mutant.function, mutant.statement], self._kills[mutant.function]

        def worth(test: int, place: int) -> float:
            chance = _SAME_FUNCTION * nearby[test] + _NAMESAKE * (name in self._names[test]) + 1 / place
            return (
                (_SAME_STATEMENT * here[test] + chance) / (1 + self._misses[mutant.function][test]) / self._costs[test]
            )

        worths = {test: worth(test, place) for place, test in enumerate(self._by_focus(tests), 1)}
        return sorted(worths, key=worths.__getitem__, reverse=True)

    def seconds(self, tests: Iterable[int]) -> float:
        return sum(self._costs[test] for test in tests)

    def first(self, tests: Sequence[int], seconds: float) -> list[int]:
        """Those that start within that time."""
        starts = accumulate((self._costs[test] for test in tests), initial=0)
        return [test for test, start in zip(tests, starts) if start <= seconds]

    def learn(self, mutant: Mutant, passed: Sequence[int], killer: int) -> None:
        self._kills[mutant.function, mutant.statement][killer] += 1
        self._kills[mutant.function][killer] += 1
        self._misses[mutant.function].update(passed)

    def _by_focus(self, tests: Iterable[int]) -> list[int]:
        """The smallest footprint first. A test's cases are much alike, so the tests take turns."""
        seen: Counter[str] = Counter()
        turns = {}
        for test in sorted(tests, key=self._footprints.__getitem__):
            turns[test] = seen[self._names[test]]
            seen[self._names[test]] += 1
        return sorted(turns, key=turns.__getitem__)


def _letters(name: str) -> str:
    return name.replace("_", "").lower()
