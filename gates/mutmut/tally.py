"""The count of mutants, as it stands."""

import math
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

from ...core.findings import Finding
from .inside.records import CAUGHT, Mutant

Excuse = Literal["error-text", "equivalent", "open-rules", "indistinguishable"]


@dataclass
class Tally:
    """Keys are mutants' names."""

    mutants: list[Mutant]
    verdicts: dict[str, str]
    threshold: float
    aside: dict[str, Excuse] = field(default_factory=dict)
    old: set[str] = field(default_factory=set)
    """Survivors that survive in the base too."""
    compared: set[str] = field(default_factory=set)
    """Survivors that CrossHair has looked at."""
    remarks: dict[str, str] = field(default_factory=dict)
    inputs: list[dict[str, Any]] = field(default_factory=list)
    """Where a rule rejects a survivor, and so should be tested."""
    rule_scores: dict[str, float] = field(default_factory=dict)
    """The rule-mutation score of each operation that was judged by it."""
    by_rules: list[Finding] = field(default_factory=list)
    """The faults of operations that have no mutants."""
    caveat: str = ""

    @property
    def counts(self) -> Counter[str]:
        return Counter(self.verdicts.values())

    @property
    def caught(self) -> int:
        return sum(verdict in CAUGHT for verdict in self.verdicts.values())

    @property
    def counted(self) -> int:
        return len(self.mutants) - len(self.aside)

    @property
    def survivors(self) -> list[Mutant]:
        return [each for each in self.mutants if self.verdicts[each.name] not in CAUGHT and each.name not in self.aside]

    @property
    def new_survivors(self) -> list[Mutant]:
        return [each for each in self.survivors if each.name not in self.old]

    @property
    def score(self) -> float:
        return _percent(self.caught, self.counted)

    @property
    def raw_score(self) -> float:
        return _percent(self.caught, len(self.mutants))

    @property
    def excess(self) -> int:
        """How many more survivors would have to be set aside for the score to reach the threshold."""
        if not self.threshold:
            return 0
        return max(0, self.counted - math.floor(100 * self.caught / Fraction(str(self.threshold))))

    @property
    def blocks(self) -> bool:
        return bool(self.excess and self.new_survivors)


def _percent(part: int, whole: int) -> float:
    """Rounded down, so that a score under the threshold never shows as equal to it."""
    return 1000 * part // whole / 10 if whole else 100
