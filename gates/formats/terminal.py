"""A check's report as the terminal shows it."""

from collections.abc import Sequence
from importlib.util import decode_source
from io import StringIO
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ...core.findings import Finding
from ...core.terminal import diagnostic, status_colour
from ...core.text import count, printable
from ...project.behaviour import Behaviour, worst_first
from ..engine.redaction import SCANNER, mask_source
from ..results import BEHAVIOUR, GateResult, Report

_BEHAVIOUR_COLOURS = {"changed": "yellow", "same": "green", "unchecked": "magenta"}
_IN_FULL = 5
_AS_LINES = 20
"""Of one gate's blocking findings, how many are shown in full, and how many more get a line each."""


def render(report: Report, folder: Path) -> str:
    text = StringIO()
    print_report(Console(file=text, width=120, color_system=None, soft_wrap=True), report, folder, everything=True)
    return text.getvalue()


def print_report(console: Console, report: Report, folder: Path, *, everything: bool = False) -> None:
    _print_findings(console, report, folder, everything=everything)
    _print_behaviour(console, report.behaviour, everything=everything)
    console.print(_table(report.results))
    console.print()
    for note in report.notes:
        console.print(Text(printable(note), "yellow"))
    against = f" Compared with {report.base[:12]}." if report.base else ""
    cached = sum(gate.cached for gate in report.results)
    reused = f" {count(cached, 'result')} from the cache." if cached else ""
    console.print(Text.assemble((report.reason, f"bold {status_colour(report.verdict)}"), against, (reused, "dim")))


def _table(gates: Sequence[GateResult]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("gate", style="bold", no_wrap=True)
    table.add_column("status", no_wrap=True)
    table.add_column("blocking", justify="right", no_wrap=True)
    table.add_column("checked", overflow="fold")
    for gate in gates:
        status = Text(gate.status.replace("_", " "), status_colour(gate.status))
        reason = Text(printable(gate.reason.partition("\n")[0]), "dim" if gate.status == "skipped" else "")
        table.add_row(gate.name, status, f"{len(gate.blocking):,}" if gate.blocking else "", reason)
    return table


def _print_findings(console: Console, report: Report, folder: Path, *, everything: bool = False) -> None:
    """What blocks, gate by gate. `everything` lifts the limits, and adds the findings that do not block."""
    for gate in _without_entries(report):
        findings = gate.findings if everything else gate.blocking
        if findings or gate.status == "error":
            console.print(_heading(gate), end="\n\n")
        if gate.status == "error" and not gate.blocking:
            console.print(Text(printable(gate.reason)), end="\n\n")
        in_full = len(findings) if everything else _IN_FULL
        for finding in findings[:in_full]:
            console.print(diagnostic(finding, quotable(report, folder, finding.path)), end="\n\n")
        _print_briefly(console, findings[in_full:])


def _without_entries(report: Report) -> list[GateResult]:
    """The entries of `behaviour` say all that its findings do."""
    return [gate for gate in report.results if not (gate.name == BEHAVIOUR and report.behaviour)]


def _print_behaviour(console: Console, entries: Sequence[Behaviour], *, everything: bool) -> None:
    if not entries:
        return
    console.print(Text("What the change does", "bold underline"), end="\n\n")
    for entry in worst_first(entries)[: None if everything else _AS_LINES]:
        place = printable(f"{entry.path}:{entry.line}" if entry.line else entry.path)
        heading = (entry.heading, _BEHAVIOUR_COLOURS[entry.status])
        console.print(Text.assemble(heading, " ", (printable(entry.symbol), "bold"), " ", (place, "blue")))
        console.print(Text(f"  {printable(entry.reason)}", "dim"))
        for example in entry.examples:
            for line, colour in zip(example.as_diff(), ("", "red", "green"), strict=True):
                console.print(Text(f"  {printable(line)}", colour))
    if not everything and entries[_AS_LINES:]:
        console.print(Text(f"and {len(entries) - _AS_LINES:,} more; --all shows every one", "dim"))
    console.print()


def _heading(gate: GateResult) -> Text:
    if gate.status == "error":
        return Text(f"{gate.name}: could not judge", "bold underline")
    return Text(f"{gate.name}: {count(len(gate.blocking), 'blocking finding')}", "bold underline")


def _print_briefly(console: Console, findings: Sequence[Finding]) -> None:
    for finding in findings[:_AS_LINES]:
        message = printable(finding.message.partition("\n")[0])
        console.print(
            Text.assemble((printable(finding.place), "blue"), " ", (printable(finding.code), "red"), " ", message)
        )
    if hidden := findings[_AS_LINES:]:
        files = count(len({finding.path for finding in hidden}), "file")
        console.print(Text(f"and {len(hidden):,} more in {files}; --all shows every one", "dim"))
    if findings:
        console.print()


def quotable(report: Report, folder: Path, path: str) -> str:
    """The file's text, but only where the secret scan has read it and found none."""
    scan = next((gate for gate in report.gates if gate.name == SCANNER), None)
    if not scan or scan.status not in ("passed", "failed") or any(finding.path == path for finding in scan.findings):
        return ""
    try:
        return mask_source(decode_source((folder / path).read_bytes()), {folder / each.path for each in scan.findings})
    except (OSError, SyntaxError, ValueError):
        return ""
