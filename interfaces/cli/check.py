"""`forge check`."""

import sys
from enum import StrEnum
from importlib import import_module
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import Exit, UsageError
from .output import Json, console

if TYPE_CHECKING:
    from ...gates.results import Report

app = typer.Typer()

EXITS = {"passed": Exit.DONE, "blocked": Exit.BLOCKED, "error": Exit.UNJUDGED}


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    SARIF = "sarif"
    JUNIT = "junit"
    GITLAB = "gitlab"
    MARKDOWN = "markdown"


Folder = Annotated[Path, typer.Argument(metavar="[DIR]", help="The project's folder.", show_default=False)]
Only = Annotated[list[str] | None, typer.Option(metavar="GATE,…", help="Run these gates and no others.")]
Skip = Annotated[list[str] | None, typer.Option(metavar="GATE,…", help="Leave these gates out.")]
Advisories = Annotated[Path | None, typer.Option(metavar="PATH", help="An OSV export, for use offline.")]
Strict = Annotated[bool, typer.Option("--strict", help="Also block on medium risks and on any advisory.")]


@app.command()
def check(
    folder: Folder = Path(),
    base: Annotated[str | None, typer.Option(metavar="REF", help="Block only what is new since this git ref.")] = None,
    only: Only = None,
    skip: Skip = None,
    advisories: Advisories = None,
    strict: Strict = False,
    trust_change: Annotated[
        bool, typer.Option("--trust-change", help="Take settings and suppressions from the change, not the base.")
    ] = False,
    format: Annotated[Format, typer.Option(help="How to write the report.")] = Format.TEXT,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the report here, and print text.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Show every finding, also those that do not block.")
    ] = False,
    json: Json = False,
) -> None:
    """Run the ten gates on a Python project."""
    from ... import gates
    from .progress import show_progress

    shown = _for_stdout(format, output, json)
    with show_progress() as listener:
        report = gates.check(
            folder,
            settings={"advisories": advisories, "strict": strict or None},
            base=base,
            only=gate_names(only),
            skip=gate_names(skip),
            trust_change=trust_change,
            listener=listener,
        )
    _show(report, shown, folder, everything)
    if output:
        _save(output, _rendered(report, format, folder))
    raise typer.Exit(EXITS[report.verdict])


def gate_names(options: list[str] | None) -> list[str]:
    return [name.strip() for option in options or () for name in option.strip(", ").split(",")]


def _for_stdout(format: Format, output: Path | None, json: bool) -> Format:
    """A report that could not be delivered is refused before the gates have run."""
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise UsageError(f"The report cannot be written to {output}.", "Name a file in a folder that exists.")
    shown = Format.TEXT if output else format
    if json and shown not in (Format.TEXT, Format.JSON):
        raise UsageError(f"--json and --format {format} both want stdout.", "Add --output FILE.")
    return Format.JSON if json else shown


def _show(report: "Report", format: Format, folder: Path, everything: bool) -> None:
    from .gate_table import print_report

    if format is Format.TEXT:
        print_report(console(), report, folder, everything=everything)
    else:
        sys.stdout.write(_rendered(report, format, folder))


def _rendered(report: "Report", format: Format, folder: Path) -> str:
    from rich.console import Console

    from .gate_table import print_report

    if format is not Format.TEXT:
        return import_module(f"...gates.formats.{format}", __package__).render(report)
    text = StringIO()
    print_report(Console(file=text, width=120, color_system=None, soft_wrap=True), report, folder, everything=True)
    return text.getvalue()


def _save(output: Path, text: str) -> None:
    try:
        output.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"The report cannot be written to {output}: {error.strerror}.", "Choose another.") from error
