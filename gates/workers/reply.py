"""What passes between a gate and its worker."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...core.findings import Finding

Request = Mapping[str, Any]

UNREADABLE = "unreadable"
"""The code of a file that did not parse, which a newer Python may yet."""


@dataclass
class Reply:
    findings: list[Finding] = field(default_factory=list)
    suppressed: list[Finding] = field(default_factory=list)
    unchecked: list[Finding] = field(default_factory=list)
    examined: list[str] = field(default_factory=list)
    """The files that the tool went through to the end."""
    data: dict[str, Any] = field(default_factory=dict)

    def report(self, finding: Finding, *, silenced: bool) -> None:
        (self.suppressed if silenced else self.findings).append(finding)


def unanalysed(path: str, cause: str, line: int = 0) -> Finding:
    return Finding(
        code="unanalysed",
        message=f"The file was not analysed: {cause}.",
        help="Simplify the code that the tool trips over, or waive this finding with a reason.",
        path=path,
        line=line,
    )
