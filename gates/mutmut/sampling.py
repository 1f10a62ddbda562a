"""A stratified sample of the mutants in the code that Forge puts around every service's operations.

That code and its tests are much the same in each build, and the user edits neither. Every line gets a mutant tried.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ...core.hashing import digest
from .guest.records import CAUGHT, Mutant

_FEWEST = 200
"""Fewer mutants are all tried."""
_STRATUM = 6
"""The most mutants that one stands for."""
_RISK = 1e-6
"""The chance that a sample passes where all the mutants would not."""


@dataclass(frozen=True)
class Sample:
    weights: Mapping[str, int]
    """For each mutant that was drawn, how many it stands for, with itself."""
    left_out: frozenset[str]

    def suffices(self, verdicts: Mapping[str, str], threshold: float) -> bool:
        """Whether all the mutants reach the threshold, by Hoeffding's bound. `verdicts` has all but those left out."""
        estimate = sum(self.weights.get(name, 1) for name, verdict in verdicts.items() if verdict in CAUGHT)
        spread = sum(weight**2 for weight in self.weights.values() if weight > 1)
        least = estimate - math.sqrt(spread * math.log(1 / _RISK) / 2)
        return 100 * least >= threshold * (len(verdicts) + len(self.left_out))


def draw(mutants: Sequence[Mutant]) -> Sample:
    """By a hash of the change, so that the same code gets the same sample, and no kind of mutant is favoured."""
    strata = list(_strata(mutants)) if len(mutants) >= _FEWEST else [[each] for each in mutants]
    weights = {min(some, key=lambda each: digest([each.site, each.after])).name: len(some) for some in strata}
    return Sample(weights, frozenset(each.name for each in mutants).difference(weights))


def _strata(mutants: Iterable[Mutant]) -> Iterable[list[Mutant]]:
    lines = defaultdict[tuple[str, int], list[Mutant]](list)
    for mutant in mutants:
        lines[mutant.function, mutant.line].append(mutant)
    for some in lines.values():
        parts = math.ceil(len(some) / _STRATUM)
        yield from (some[at::parts] for at in range(parts))
