"""What a check reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..core.findings import Finding
from ..project.behaviour import Behaviour, Example

Status = Literal["passed", "failed", "error", "not_applicable", "skipped"]
Verdict = Literal["passed", "blocked", "error"]
BEHAVIOUR, ENTRIES = "behaviour", "entries"
"""The check that says what a change does, and the key of its entries among its facts."""
CHANGED, UNCHECKED = "behaviour-changed", "behaviour-unchecked"


@dataclass(frozen=True)
class RuleEvidence:
    """How far the code was shown to keep one rule."""

    grade: Literal["proved", "proved_bounded", "tested"]
    detail: str


@dataclass(frozen=True, kw_only=True)
class GateResult:
    name: str
    status: Status
    reason: str
    """What was looked at, or why nothing was."""
    seconds: float = 0
    findings: tuple[Finding, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)
    """The gate's own measurements, as JSON values."""
    unchecked: tuple[Finding, ...] = ()
    """Those of `findings` that name something the gate could not look at."""
    cached: bool = False
    """The gate had already seen exactly this, and did not run again."""

    def __post_init__(self) -> None:
        # Here, so that the findings in a stored result know their gate too.
        for kind in ("findings", "unchecked"):
            object.__setattr__(self, kind, tuple(replace(each, gate=self.name) for each in getattr(self, kind)))

    @property
    def blocking(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.blocking)

    @property
    def evidence(self) -> dict[str, RuleEvidence]:
        """By the rule's label; by `module.label` where there are several rules files. It is stored among `facts`."""
        return {label: RuleEvidence(**fields) for label, fields in self.facts.get("evidence", {}).items()}


@dataclass(frozen=True, kw_only=True)
class Report:
    verdict: Verdict
    gates: tuple[GateResult, ...]
    tests: GateResult | None = None
    """The check beside the gates. It counts for the verdict as they do."""
    reason: str = ""
    """The verdict in a sentence."""
    base: str = ""
    """The commit that the project was compared with."""
    notes: tuple[str, ...] = ()
    """What the reader should know about the check as a whole."""
    warnings: tuple[Finding, ...] = ()
    """Findings of no gate, which never block. `notes` has their words too."""
    prefix: str = ""
    """The project's path in its repository, ending in `/`, for readers that count paths from there."""
    anchor: str = "pyproject.toml"
    """The file that stands for the project, where a format wants one for every finding."""
    behaviour_check: GateResult | None = None
    """The other check beside the gates. There is none without a base, unless it is asked for."""

    @property
    def behaviour(self) -> tuple[Behaviour, ...]:
        """What the change does."""
        stored = self.behaviour_check.facts.get(ENTRIES, ()) if self.behaviour_check else ()
        return tuple(
            Behaviour(**each | {"examples": tuple(Example(**one) for one in each["examples"])}) for each in stored
        )

    @property
    def results(self) -> tuple[GateResult, ...]:
        """The gates, and then the checks beside them."""
        return (*self.gates, *filter(None, [self.tests, self.behaviour_check]))

    @property
    def evidence(self) -> dict[str, RuleEvidence]:
        return {label: each for gate in self.gates for label, each in gate.evidence.items()}
