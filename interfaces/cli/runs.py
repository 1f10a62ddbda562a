"""Commands that look at runs."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...core.errors import Exit, UsageError
from ...core.text import count, printable
from ..shared import LISTED, save_report
from .compile import RunName, open_run
from .output import Json, console, print_blocks, print_json, print_table

if TYPE_CHECKING:
    from ...compiler.runs.audit import Audit

app = typer.Typer()

Format = Literal["text", "json", "markdown", "html"]
_NO_RUNS = "No runs yet. `forge compile` starts one."


@app.command()
def runs(as_json: Json = False) -> None:
    """List runs, the one last worked on first."""
    from ...compiler import Run
    from ...compiler.report.description import state

    reports = [run.report() for run in Run.all()]
    if as_json:
        print_json({"runs": [report.model_dump(mode="json", include=LISTED) for report in reports]})
        return
    print_table(("Run", "Status", "From"), ((each.run, state(each), each.origin[:80]) for each in reports), _NO_RUNS)


@app.command()
def status(run: RunName, as_json: Json = False) -> None:
    """Show where a run stands. The exit code is the run's."""
    from ...compiler.report.description import brief, outcome

    report = open_run(run).report()
    if as_json:
        print_json(report.model_dump(mode="json"))
    else:
        print_blocks(brief(report))
        print_blocks(outcome(report))
    raise typer.Exit(report.exit)


@app.command()
def report(
    run: RunName,
    format: Annotated[Format, typer.Option(help="How to write it.")] = "text",
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Write it here.")] = None,
    as_json: Json = False,
) -> None:
    """Write a run's report: each rule, its test and its evidence."""
    from ...compiler import report as reports

    if as_json and not output and format not in ("text", "json"):
        raise UsageError(f"--json and --format {format} both want stdout.", "Add --output FILE.")
    found = open_run(run).report()
    document = found.model_dump_json(indent=2) + "\n"
    writers = {"text": reports.text, "markdown": reports.markdown, "html": reports.html, "json": lambda _: document}
    if output:
        save_report(output, writers[format](found))
    if as_json or not output:
        sys.stdout.buffer.write((document if as_json else writers[format](found)).encode())


@app.command()
def audit(
    run: Annotated[str | None, typer.Argument(help="Default: every run and chat.", show_default=False)] = None,
    as_json: Json = False,
) -> None:
    """List approvals, model calls and outside writes."""
    from ...apps.chat import Chat
    from ...compiler import Run

    audits = [each.audit() for each in ([Run(run)] if run else [*Run.all(strict=True), *Chat.all()])]
    broken = any(each.broken_at is not None for each in audits)
    if as_json:
        print_json({"verdict": "blocked" if broken else "passed", "runs": [each.model_dump() for each in audits]})
    elif not audits:
        console().print(_NO_RUNS)
    else:
        for each in audits:
            _print_audit(each)
    raise typer.Exit(Exit.BLOCKED if broken else Exit.DONE)


def _print_audit(audit: "Audit") -> None:
    screen = console()
    screen.print(f"run {audit.run}", style="bold")
    for event in audit.events:
        screen.print(printable(f"  {event.time}  {event.kind:8}  {' '.join(event.summary.split())}"))
    if audit.broken_at is None:
        screen.print(f"  The chain of {count(audit.entries, 'entry', 'entries')} is whole. It ends in {audit.head}.\n")
    else:
        screen.print(f"  The journal was altered: its chain breaks at entry {audit.broken_at}.\n", style="bold red")
