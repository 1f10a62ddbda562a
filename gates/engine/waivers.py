"""Findings that the project's settings let pass, with a reason and perhaps only until a date."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from pathspec import GitIgnoreSpec

from ...core.check_settings import Waiver
from ...core.findings import Finding
from ...sandbox.guest.source import word_pattern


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
        # As whole words, or a waiver of CVE-2024-1 would cover CVE-2024-12.
        and (not waiver.mentions or bool(word_pattern(waiver.mentions).search(f"{finding.message}\n{finding.detail}")))
        and (not waiver.path or GitIgnoreSpec.from_lines([waiver.path]).match_file(finding.path))
    )
