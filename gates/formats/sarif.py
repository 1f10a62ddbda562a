"""SARIF 2.1.0, for code scanning."""

import json
from dataclasses import asdict
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from ...core.findings import Finding
from ...core.text import printable
from ..results import Report
from .entries import Entry, entries, full_text


def render(report: Report) -> str:
    """Code scanning ignores SARIF's suppressions and would open an alert for each, so what is excused is left out."""
    found = [entry for entry in entries(report) if not entry.finding.excuse]
    rules = [{"id": rule, "shortDescription": {"text": rule}} for rule in sorted({entry.rule for entry in found})]
    run = {
        "tool": {"driver": {"name": "Forge", "version": version("forge-compiler"), "rules": rules}},
        "invocations": [_invocation(report)],
        "columnKind": "unicodeCodePoints",
        "results": [_result(entry) for entry in found],
        "properties": {
            "verdict": report.verdict,
            "gates": {gate.name: gate.status for gate in report.gates},
            "tests": report.tests and report.tests.status,
            "behaviour": list(map(asdict, report.behaviour)),
        },
    }
    schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _invocation(report: Report) -> dict[str, Any]:
    errors = [f"{gate.name}: {gate.reason}" for gate in report.results if gate.status == "error"]
    return {
        "executionSuccessful": report.verdict != "error" and not errors,
        "toolExecutionNotifications": [{"level": "error", "message": _message(text)} for text in errors],
    }


def _result(entry: Entry) -> dict[str, Any]:
    finding = entry.finding
    artifact = {"uri": quote(entry.path, errors="surrogateescape"), "uriBaseId": "%SRCROOT%"}
    return {
        "ruleId": entry.rule,
        "level": "error" if finding.blocking else "note",
        "message": _message(full_text(finding)),
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": _region(finding)}}],
        # GitHub reads only the second.
        "partialFingerprints": dict.fromkeys(("forge/v1", "primaryLocationLineHash"), entry.fingerprint),
    }


def _region(finding: Finding) -> dict[str, int]:
    region = {"startLine": max(finding.line, 1)}
    if finding.line and finding.column:
        region |= {"startColumn": finding.column, "endColumn": finding.column + max(finding.width, 1)}
    return region


def _message(text: str) -> dict[str, str]:
    """SARIF reads `[text](target)` as a link, and `{0}` as a placeholder."""
    return {"text": printable(text).replace("](", "\\](").replace("{", "{{").replace("}", "}}")}
