"""A report as a flat list, for the formats that know only findings. An empty list would read as a pass there."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ...core.findings import Finding
from ...core.hashing import digest
from ...core.text import printable
from ..results import Report

GATE_ERROR = "gate-error"


@dataclass(frozen=True)
class Entry:
    gate: str
    finding: Finding
    path: str
    """From the repository's root. Never empty, since code hosts drop a finding that has no file."""
    fingerprint: str
    """Unique in the report, and the same when lines move."""

    @property
    def rule(self) -> str:
        return printable(f"{self.gate}/{self.finding.code}")


def entries(report: Report) -> Iterator[Entry]:
    seen: Counter[tuple[str, ...]] = Counter()
    for gate, finding in _findings(report):
        key = (gate, finding.code, finding.path, finding.symbol, finding.message)
        seen[key] += 1
        yield Entry(gate, finding, report.prefix + (finding.path or report.anchor), digest([key, seen[key]]))


def _findings(report: Report) -> Iterator[tuple[str, Finding]]:
    for gate in report.results:
        if gate.status == "error" and not gate.blocking:
            yield gate.name, Finding(code=GATE_ERROR, message=f"{gate.name} could not judge. {gate.reason}")
        yield from ((gate.name, finding) for finding in gate.findings)
    yield from (("forge", finding) for finding in report.warnings)
    if has_own_error(report):
        yield "forge", Finding(code=GATE_ERROR, message=report.reason)


def has_own_error(report: Report) -> bool:
    """Whether the check is in error although no gate is."""
    return report.verdict == "error" and all(gate.status != "error" for gate in report.results)


def full_text(finding: Finding) -> str:
    return printable("\n".join(filter(None, [finding.message, finding.detail, finding.note, finding.help])))
