"""Forge's own JSON."""

import json
from dataclasses import asdict
from typing import Any

from ...core.findings import Finding
from ..results import GateResult, Report

VERSION = 1


def render(report: Report) -> str:
    return json.dumps(document(report), indent=2) + "\n"


def document(report: Report) -> dict[str, Any]:
    return {
        "version": VERSION,
        "verdict": report.verdict,
        "reason": report.reason,
        "base": report.base or None,
        "notes": list(report.notes),
        "warnings": [_finding(finding) for finding in report.warnings],
        "gates": [_gate(gate) for gate in report.gates],
        "tests": report.tests and _gate(report.tests),
        "behaviour": [asdict(each) | {"examples": list(map(asdict, each.examples))} for each in report.behaviour],
        "behaviour_check": report.behaviour_check and _gate(report.behaviour_check) | {"facts": {}},
    }


def _gate(gate: GateResult) -> dict[str, Any]:
    return {
        "name": gate.name,
        "status": gate.status,
        "reason": gate.reason,
        "seconds": round(gate.seconds, 2),
        "cached": gate.cached,
        "findings": [_finding(finding) | {"unchecked": finding in gate.unchecked} for finding in gate.findings],
        "facts": dict(gate.facts),
    }


def _finding(finding: Finding) -> dict[str, Any]:
    """A secret's identity is derived from its value, and so stays inside Forge."""
    return {name: value for name, value in asdict(finding).items() if name not in ("identity", "gate", "excuse")}
