"""What the gate has found so far."""

from collections import Counter
from dataclasses import dataclass, field

from ...core.findings import Finding
from ...core.text import count
from ..results import RuleEvidence

_GRADES = {
    "proved": "proved",
    "proved_bounded": "proved within a bound",
    "tested": "only tested",
    "": "not shown to hold",
    "unaffected": "beyond the change's reach",
}


@dataclass
class Tally:
    findings: list[Finding] = field(default_factory=list)
    suppressed: list[Finding] = field(default_factory=list)
    unchecked: list[Finding] = field(default_factory=list)
    grades: dict[str, Counter[str]] = field(default_factory=lambda: {"rule": Counter(), "condition": Counter()})
    """How many earned each grade. The grade of one that failed or was not checked is empty."""
    evidence: dict[str, RuleEvidence] = field(default_factory=dict)
    conditions: list[dict[str, object]] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not (self.findings or self.suppressed or self.unchecked or any(self.grades.values()))

    @property
    def summary(self) -> str:
        parts = [
            f"{count(grades.total(), noun)}: "
            + ", ".join(f"{grades[at]:,} {_GRADES[at]}" for at in _GRADES if grades[at])
            for noun, grades in self.grades.items()
            if grades
        ]
        return "; ".join(parts) or "nothing could be proved"
