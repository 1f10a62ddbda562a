"""`forge check`, and the commands around it."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...core.errors import Exit, ForgeError, UsageError
from ...core.text import printable
from ..shared import save_report
from . import adopt, doctor
from .advisories import app as advisories_app
from .gate_options import Advisories, Folder, Only, Skip, Strict, gate_names
from .output import Json, console

if TYPE_CHECKING:
    from ...gates.results import Report

app = typer.Typer()
app.add_typer(adopt.app)
app.add_typer(doctor.app)
app.add_typer(advisories_app, name="advisories", help="Keep a copy of the OSV database, for use offline.")

EXITS = {"passed": Exit.DONE, "blocked": Exit.BLOCKED, "error": Exit.UNJUDGED}


Format = Literal["text", "json", "sarif", "junit", "gitlab", "markdown", "html"]
Base = Annotated[str | None, typer.Option(metavar="REF", help="Block only what is new since this git ref.")]
Trust = Annotated[
    bool, typer.Option("--trust-change", help="Accept the change's settings, suppressions and lost tests.")
]
Same = Annotated[
    bool, typer.Option("--same-behaviour", help="Block any change of behaviour since the base, as for a refactoring.")
]
Output = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the report here, and print it as text.")]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither reuse nor keep results.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Spread the work over this Dask cluster.")]
Remote = Annotated[bool, typer.Option("--sandbox", help="Run code on E2B, not in the local sandbox.")]
WriteTests = Annotated[
    bool,
    typer.Option("--write-tests", help="Write tests for surviving mutants. They pin what the code does now."),
]
Everything = Annotated[bool, typer.Option("--all", help="Show every finding, also those that do not block.")]


@app.command()
def check(
    folder: Folder = Path(),
    base: Base = None,
    only: Only = None,
    skip: Skip = None,
    advisories: Advisories = None,
    strict: Strict = False,
    trust_change: Trust = False,
    write_tests: WriteTests = False,
    same_behaviour: Same = False,
    format: Annotated[Format, typer.Option(help="How to write the report.")] = "text",
    output: Output = None,
    everything: Everything = False,
    no_cache: NoCache = False,
    scheduler: Scheduler = None,
    sandbox: Remote = False,
    as_json: Json = False,
) -> None:
    """Run a Python project's tests and the ten gates."""
    from ...gates.engine import runner
    from ...gates.formats import render
    from .progress import show_progress

    shown = _for_stdout(format, output, as_json)
    try:
        with show_progress() as listener:
            report = runner.check(
                folder,
                settings={"advisories": advisories, "strict": strict or None, "isolation": "e2b" if sandbox else None},
                base=base,
                only=gate_names(only),
                skip=gate_names(skip),
                trust_change=trust_change,
                same_behaviour=same_behaviour,
                listener=listener,
                cache=not no_cache,
                scheduler=scheduler,
                output=output,
                write_tests=write_tests,
            )
    except ForgeError as error:
        report, code = runner.error_report(error), error.exit
        print(printable(f"error: {error.message}\nhelp: {error.help}"), file=sys.stderr)
        shown = None if shown == "text" else shown
    else:
        code = EXITS[report.verdict]
    if output:
        save_report(output, render(report, format, folder))
    _show(report, shown, folder, everything)
    raise typer.Exit(code)


def _for_stdout(format: Format, output: Path | None, as_json: bool) -> Format:
    """A report that could not be delivered is refused before the gates have run."""
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise UsageError(f"The report cannot be written to {output}.", "Name a file in a folder that exists.")
    shown = "text" if output else format
    if as_json and shown not in ("text", "json"):
        raise UsageError(f"--json and --format {format} both want stdout.", "Add --output FILE.")
    return "json" if as_json else shown


def _show(report: "Report", format: Format | None, folder: Path, everything: bool) -> None:
    from ...gates.formats import render
    from ...gates.formats.terminal import print_report

    if format == "text":
        print_report(console(), report, folder, everything=everything)
    elif format:
        sys.stdout.buffer.write(render(report, format, folder).encode())
