"""Commands that only look: at runs, and at a built project."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import Exit
from ...core.text import count, printable
from .compile import RunName
from .output import Json, console, print_json

app = typer.Typer()

_LISTED = {"run", "started", "status", "waiting_for", "module", "workdir", "intent", "rules_path"}


@app.command()
def runs(as_json: Json = False) -> None:
    """List runs, the one last worked on first."""
    from rich.table import Column, Table

    from ...compiler import Run

    reports = [run.report() for run in Run.all()]
    if as_json:
        print_json({"runs": [report.model_dump(mode="json", include=_LISTED) for report in reports]})
        return
    table = Table(*(Column(name, no_wrap=True) for name in ("Run", "Status")), "From", box=None, pad_edge=False)
    for report in reports:
        status = f"waiting for {report.waiting_for}" if report.waiting_for else report.status
        table.add_row(report.run, status, printable(" ".join((report.intent or report.rules_path).split())[:80]))
    console().print(table if reports else "No runs yet. `forge compile` starts one.")


@app.command()
def status(run: RunName, as_json: Json = False) -> None:
    """Show where a run stands. The exit code is the run's."""
    from ...compiler import Run
    from .run_view import outcome, show

    report = Run(run).report()
    if as_json:
        print_json(report.model_dump(mode="json"))
    else:
        show(console(), report)
        console().print(outcome(report))
    raise typer.Exit(report.exit)


@app.command()
def verify(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A built project.")] = Path(), as_json: Json = False
) -> None:
    """Check that a built project is still the one that was approved."""
    from ... import compiler
    from .diagnostics import diagnostic

    result, screen = compiler.verify(folder), console()
    if as_json:
        approvals = [approval.model_dump() for approval in result.approvals]
        print_json({"verdict": "passed" if result.verified else "blocked"} | asdict(result) | {"approvals": approvals})
    elif result.verified:
        screen.print(f"The {count(result.files, 'file')} are those of the attestation.")
        for approval in result.approvals:
            how = ", by --auto-approve" if approval.automatic else ""
            screen.print(printable(f"  {approval.of} {approval.sha256[:12]}: {approval.by}, {approval.at}{how}"))
        if result.journal_checked:
            screen.print(f"The journal of run {result.run} holds these approvals.")
        else:
            screen.print("Who approved was not checked: the attestation is unsigned, and its run is not here.")
    else:
        for finding in result.findings:
            screen.print(diagnostic(finding), end="\n\n")
        screen.print("This is not the approved project.", style="bold red")
    raise typer.Exit(Exit.DONE if result.verified else Exit.BLOCKED)
