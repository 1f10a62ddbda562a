"""Findings that the project's settings let pass, with a reason and perhaps only until a date."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from pathspec import GitIgnoreSpec

from ...core.check_settings import Waiver
from ...core.findings import Finding
from ...sandbox.guest.source import word_pattern


class _OuterWaiver(Waiver):
    folder: str
    """Where findings' paths start, seen from where the pattern does."""


def hand_down(waivers: Sequence[Waiver], gate: str, folder: str) -> Sequence[Waiver]:
    """Those of a repository's `waivers` that hold for `gate`, as the member in `folder` can apply them."""
    own = (waiver for waiver in waivers if waiver.gate in ("", gate))
    return [_OuterWaiver.model_validate(dict(each, gate=gate, folder=folder)) for each in own]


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
    path = finding.path and posixpath.join(getattr(waiver, "folder", ""), finding.path)
    return (
        waiver.gate in ("", gate)
        and waiver.code in ("", finding.code)
        and waiver.symbol in ("", finding.symbol)
        # As whole words, or a waiver of CVE-2024-1 would cover CVE-2024-12.
        and (not waiver.mentions or bool(word_pattern(waiver.mentions).search(f"{finding.message}\n{finding.detail}")))
        and (not waiver.path or GitIgnoreSpec.from_lines([waiver.path]).match_file(path))
    )
