"""`forge rules check` and `forge rules fmt`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import Exit
from ...core.text import count, printable
from . import rule_tests
from .output import Json, console, print_json

if TYPE_CHECKING:
    from ...rules.problems import Problem
    from ...rules.solver import Analysis

app = typer.Typer()

RulesFile = Annotated[Path, typer.Argument(metavar="FILE", help="A .rules file.")]
_GRADES = {"proved": "proved", "proved_bounded": "proved within bounds", "searched": "searched, not proved"}


@app.command()
def check(file: RulesFile, as_json: Json = False) -> None:
    """Find mistakes, gaps, conflicts, dead rules and broken invariants."""
    from ...rules.load import load, read
    from ...rules.problems import RulesError

    source = ""
    try:
        source = read(file)
        module = load(source)
    except RulesError as error:
        raise _refuse(file, source, error.problems, as_json) from None

    from ...rules.solver import analyse

    analysis = analyse(module)
    blocked = {problem.operation for problem in analysis.problems if problem.blocking}
    grades = {name: grade for name, grade in analysis.grades.items() if name not in blocked}
    if as_json:
        limits = {name: list(analysis.limits.get(name, ())) for name in grades}
        doubts = [asdict(doubt) for doubt in analysis.doubts]
        print_json(_document(file, analysis.problems) | {"grades": grades, "limits": limits, "doubts": doubts})
    else:
        _show(file, source, analysis.problems)
        _show_grades(file, analysis, list(grades))
        console().print(_summary(file, analysis.problems))
    raise typer.Exit(Exit.BLOCKED if blocked else Exit.DONE)


@app.command()
def fmt(
    file: RulesFile,
    only_check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit 1 if the file would change.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Format a file in place. Comments stay, and so does the meaning."""
    from ...rules.files import read_as_saved, rewrite
    from ...rules.format import format_rules
    from ...rules.problems import RulesError
    from ...rules.syntax.tokens import normalised

    source = ""
    try:
        source = read_as_saved(file)
        formatted = format_rules(source)
    except RulesError as error:
        raise _refuse(file, normalised(source), error.problems, as_json) from None
    changed = formatted != source
    blocked = changed and only_check
    if changed and not only_check:
        rewrite(file, formatted)
    if as_json:
        print_json(_document(file, ()) | {"status": "blocked" if blocked else "passed", "changed": changed})
    else:
        outcome = "would be reformatted" if blocked else "reformatted" if changed else "already formatted"
        console().print(printable(f"{file}: {outcome}."))
    raise typer.Exit(Exit.BLOCKED if blocked else Exit.DONE)


app.command()(rule_tests.tests)


def _refuse(file: Path, source: str, problems: Sequence["Problem"], as_json: bool) -> typer.Exit:
    if as_json:
        print_json(_document(file, problems))
    else:
        _show(file, source, problems)
        console().print(_summary(file, problems))
    return typer.Exit(Exit.BLOCKED)


def _document(file: Path, problems: Sequence["Problem"]) -> dict[str, Any]:
    return {
        "status": "blocked" if any(problem.blocking for problem in problems) else "passed",
        "path": file.as_posix(),
        "problems": [problem.document() for problem in problems],
    }


def _show(file: Path, source: str, problems: Sequence["Problem"]) -> None:
    from .diagnostics import diagnostic

    for problem in problems:
        console().print(diagnostic(problem.finding(str(file)), source), end="\n\n", soft_wrap=True)


def _show_grades(file: Path, analysis: "Analysis", sound: Sequence[str]) -> None:
    for doubt in analysis.doubts:
        console().print(printable(f"undecided: {file}:{doubt.line}: {doubt.message}"))
    width = max(map(len, sound), default=0)
    for name in sound:
        limits = "; ".join(analysis.limits.get(name, ()))
        console().print(printable(f"{name:{width}}  {_GRADES[analysis.grades[name]]}" + f" ({limits})" * bool(limits)))


def _summary(file: Path, problems: Sequence["Problem"]) -> str:
    blocking = sum(problem.blocking for problem in problems)
    notes = len(problems) - blocking
    found = count(blocking, "blocking problem") if blocking else "no blocking problem found"
    return printable(f"{file}: {found}" + f", {count(notes, 'note')}" * bool(notes) + ".")
