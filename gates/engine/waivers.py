"""Findings that the project's settings let pass, with a reason and perhaps only until a date."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from pathspec import GitIgnoreSpec

from ...core.check_settings import Waiver
from ...core.findings import Finding


def waive(gate: str, finding: Finding, waivers: Sequence[Waiver]) -> Finding:
    matching = [waiver for waiver in waivers if _covers(waiver, gate, finding)]
    if not (finding.blocking and matching):
        return finding
    waiver = max(matching, key=lambda waiver: waiver.expires or date.max)
    if waiver.expires and waiver.expires < date.today():
        return replace(finding, note=f"its waiver expired on {waiver.expires}: {waiver.reason}")
    until = f" until {waiver.expires}" if waiver.expires else ""
    return finding.excused("waiver", f"{until}: {waiver.reason}")


def _covers(waiver: Waiver, gate: str, finding: Finding) -> bool:
    return (
        waiver.gate in ("", gate)
        and waiver.code in ("", finding.code)
        and waiver.symbol in ("", finding.symbol)
        and _mentions(finding, waiver.mentions)
        and (not waiver.path or GitIgnoreSpec.from_lines([waiver.path]).match_file(finding.path))
    )


def _mentions(finding: Finding, text: str) -> bool:
    """As whole words, or a waiver of CVE-2024-1 would cover CVE-2024-12."""
    return not text or bool(re.search(rf"(?<!\w){re.escape(text)}(?!\w)", f"{finding.message}\n{finding.detail}"))
