"""The count of mutants, as it stands."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Literal

from ...core.findings import Finding
from .guest.records import CAUGHT, SURVIVED, Mutant

Excuse = Literal["error-text", "equivalent", "open-rules", "indistinguishable"]


@dataclass
class Tally:
    """The mutants and what became of each, by its name."""

    mutants: list[Mutant]
    verdicts: dict[str, str]
    threshold: float
    aside: dict[str, Excuse] = field(default_factory=dict)
    old: set[str] = field(default_factory=set)
    """Survivors that survive in the base too."""
    sampled: set[str] = field(default_factory=set)
    """Survivors that have not met the slow tests."""
    left_out: int = 0
    """How many further mutants there are, for which a sample among `mutants` stands."""
    compared: set[str] = field(default_factory=set)
    """Survivors that CrossHair has looked at."""
    remarks: dict[str, str] = field(default_factory=dict)
    told_apart: set[str] = field(default_factory=set)
    """Survivors for which CrossHair has an input."""
    without_test: dict[str, str] = field(default_factory=dict)
    """Why `--write-tests` has no test for a survivor."""
    inputs: list[dict[str, Any]] = field(default_factory=list)
    """Where a rule rejects a survivor, and so should be tested."""
    rule_scores: dict[str, float] = field(default_factory=dict)
    """The rule-mutation score of each operation that was judged by it."""
    by_rules: list[Finding] = field(default_factory=list)
    """The faults of operations that have no mutants."""
    caveat: str = ""
    written: set[str] | None = None
    """With a base, the mutants in the statements that the change adds or alters."""
    allowance: int = 0
    """How many survivors the changed code may have, whatever its score, if tests run each and it is in `edited`."""
    edited: set[str] = field(default_factory=set)
    """The keys of the functions that the base has too."""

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
    def score(self) -> float:
        return _percent(self.caught, self.counted)

    @property
    def raw_score(self) -> float:
        return _percent(self.caught, len(self.mutants))

    @property
    def changed_code(self) -> "Group":
        group = self._group([each for each in self.mutants if each.name in (self.written or ())])
        is_edit = all(self.verdicts[each.name] == SURVIVED and each.function in self.edited for each in group.survivors)
        return replace(group, allowance=self.allowance) if is_edit else group

    @property
    def groups(self) -> list["Group"]:
        """The groups that must each reach the threshold: the changed code, and the rest of each function."""
        if self.written is None:
            return [self._group(self.mutants)]
        others = defaultdict(list)
        for each in self.mutants:
            if each.name not in self.written:
                others[each.function].append(each)
        return [self.changed_code, *map(self._group, others.values())]

    @property
    def blamed(self) -> list[Mutant]:
        """The survivors that block."""
        return [each for group in self.groups if group.excess for each in group.survivors]

    @property
    def blocks(self) -> bool:
        return bool(self.blamed)

    def _group(self, mutants: list[Mutant]) -> "Group":
        uncaught = [each for each in mutants if self.verdicts[each.name] not in CAUGHT]
        survivors = [each for each in uncaught if each.name not in self.aside and each.name not in self.old]
        return Group(len(mutants) - len(uncaught), survivors, self.threshold)


@dataclass(frozen=True)
class Group:
    """Mutants that are scored together. Survivors that are set aside, or that the base has too, are left out."""

    caught: int
    survivors: list[Mutant]
    threshold: float
    allowance: int = 0

    @property
    def counted(self) -> int:
        return self.caught + len(self.survivors)

    @property
    def score(self) -> float:
        return _percent(self.caught, self.counted)

    @property
    def excess(self) -> int:
        """How many more survivors would have to be set aside for the group to pass."""
        if not self.threshold:
            return 0
        by_score = self.counted - math.floor(100 * self.caught / Fraction(str(self.threshold)))
        return max(0, min(by_score, len(self.survivors) - self.allowance))

    @property
    def passes_by_allowance(self) -> bool:
        return self.score < self.threshold and not self.excess


def _percent(part: int, whole: int) -> float:
    """Rounded down, so that a score under the threshold never shows as equal to it."""
    return 1000 * part // whole / 10 if whole else 100
