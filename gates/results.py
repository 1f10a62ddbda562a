"""What a check reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ..core.findings import Finding

Status = Literal["passed", "failed", "error", "not_applicable", "skipped"]
Verdict = Literal["passed", "blocked", "error"]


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


@dataclass(frozen=True, kw_only=True)
class Report:
    verdict: Verdict
    gates: tuple[GateResult, ...]
