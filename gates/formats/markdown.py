"""Markdown, for a pull request's comment or a job's summary."""

import re
from collections.abc import Iterator, Sequence
from textwrap import indent

from ...core.findings import Finding
from ...core.text import count, markdown_block, markdown_code, markdown_text
from ...project.behaviour import Behaviour, worst_first
from ..results import BEHAVIOUR, GateResult, Report

_HEADINGS = {"passed": "passed", "blocked": "blocked", "error": "could not judge"}
_SIGNS = {"passed": "✅ passed", "failed": "❌ failed", "error": "❗ error"}
_SHARE = 5000
"""Characters for one gate's findings. GitHub refuses a comment of more than 65,536."""
_LONGEST = 600


def render(report: Report) -> str:
    against = f" Compared with {markdown_code(report.base[:12])}." if report.base else ""
    table = ["| Gate | Status | Blocking | Checked |", "| --- | --- | ---: | --- |", *map(_row, report.results)]
    blocks = [
        f"## Forge check: {_HEADINGS[report.verdict]}",
        _prose(report.reason) + against,
        *(f"> {_prose(note)}" for note in report.notes),
        "\n".join(table),
        *(block for gate in report.results if gate.blocking and gate.name != BEHAVIOUR for block in _section(gate)),
        *filter(None, [render_behaviour(report.behaviour)]),
    ]
    return "\n\n".join(blocks) + "\n"


def render_behaviour(entries: Sequence[Behaviour]) -> str:
    """A section on what a change does, or nothing if there are no entries."""
    blocks, room = ["### What the change does"], 3 * _SHARE
    for shown, item in enumerate(map(_behaviour_item, worst_first(entries))):
        room -= len(item)
        if room < 0:
            blocks.append(f"And {count(len(entries) - shown, 'more entry', 'more entries')}: run `forge check --all`.")
            break
        blocks.append(item)
    return "\n\n".join(blocks) if entries else ""


def _behaviour_item(entry: Behaviour) -> str:
    item = f"- **{entry.heading}** {markdown_code(entry.symbol)}: {_prose(entry.reason)}"
    lines = [line for each in entry.examples for line in map(_clipped, each.as_diff())]
    block = indent(markdown_block("\n".join(lines), "diff"), "  ", lambda _: True)
    return f"{item}\n\n{block}" if lines else item


def _row(gate: GateResult) -> str:
    status = _SIGNS.get(gate.status, gate.status.replace("_", " "))
    return f"| {gate.name} | {status} | {len(gate.blocking) or ''} | {_prose(gate.reason, cell=True)} |"


def _section(gate: GateResult) -> Iterator[str]:
    yield f"### {gate.name}"
    room = _SHARE
    for shown, item in enumerate(map(finding_item, gate.blocking)):
        room -= len(item)
        if room < 0:
            yield f"And {count(len(gate.blocking) - shown, 'more finding')}: run `forge check --all`."
            return
        yield item


def finding_item(finding: Finding) -> str:
    place = f" {markdown_code(finding.place)}" if finding.place else ""
    lines = [f"- **{markdown_text(finding.code)}**{place}: {_prose(finding.message)}"]
    lines += [f"  {_prose(words)}" for words in (finding.note, finding.help) if words]
    item, detail = "\\\n".join(lines), _clipped(finding.detail.rstrip())
    block = markdown_block(detail, "diff" if re.search("(?m)^[-+]", detail) else "text")
    return f"{item}\n\n{indent(block, '  ', lambda _: True)}" if detail else item


def _prose(text: str, *, cell: bool = False) -> str:
    """Forge's messages mark code with backticks. Nothing else in them is markup."""
    parts = re.split(r"(?<!`)`([^`]+)`(?!`)", " ".join(_clipped(text).split()))
    return "".join(markdown_code(part, cell=cell) if at % 2 else _spaced(part) for at, part in enumerate(parts))


def _spaced(text: str) -> str:
    return text.replace(text.strip(), markdown_text(text), 1)


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"
