"""GitLab's Code Quality report."""

import json
from typing import Any

from ...core.text import printable
from ..results import Report
from .entries import GATE_ERROR, Entry, entries


def render(report: Report) -> str:
    """The format cannot mark a finding as accepted, so those are left out."""
    return json.dumps([_issue(entry) for entry in entries(report) if not entry.finding.excuse], indent=2) + "\n"


def _issue(entry: Entry) -> dict[str, Any]:
    finding = entry.finding
    return {
        "type": "issue",
        "check_name": entry.rule,
        "description": printable(f"{finding.message} {finding.help}".strip()),
        "severity": "blocker" if finding.code == GATE_ERROR else "critical" if finding.blocking else "info",
        "fingerprint": entry.fingerprint,
        "location": {"path": printable(entry.path), "lines": {"begin": max(finding.line, 1)}},
    }
