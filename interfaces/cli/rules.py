"""`forge rules check` and `forge rules fmt`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import Exit
from ...core.text import count, printable
from . import rule_tests
from .output import Json, console, print_json

if TYPE_CHECKING:
    from ...rules.diagnostics import Problem
    from ...rules.solver import Analysis

app = typer.Typer()

RulesFile = Annotated[Path, typer.Argument(metavar="FILE", help="A .rules file.")]
_GRADES = {
    "proved": "proved",
    "proved_bounded": "proved within bounds",
    "searched": "searched, not proved",
    "described": "examples only",
}


@dataclass(frozen=True)
class Checked:
    file: Path
    source: str
    problems: Sequence["Problem"]
    analysis: "Analysis | None" = None
    """None if the file does not load."""

    @property
    def blocking(self) -> int:
        return sum(problem.blocking for problem in self.problems)

    @property
    def grades(self) -> dict[str, str]:
        """Of the operations that have no blocking problem."""
        blocked = {problem.operation for problem in self.problems if problem.blocking}
        grades = self.analysis.grades if self.analysis else {}
        return {name: grade for name, grade in grades.items() if name not in blocked}

    def document(self) -> dict[str, Any]:
        document = {
            "status": "blocked" if self.blocking else "passed",
            "path": self.file.as_posix(),
            "problems": [problem.document() for problem in self.problems],
        }
        if not self.analysis:
            return document
        limits = {name: list(self.analysis.limits.get(name, ())) for name in self.grades}
        return document | {"grades": self.grades, "limits": limits, "doubts": [*map(asdict, self.analysis.doubts)]}


def checked(file: Path, text: str | None = None) -> Checked:
    """With `text`, the file is only a name."""
    from ...rules.diagnostics import RulesError
    from ...rules.load import load, read

    source = ""
    try:
        source = read(file) if text is None else text
        module = load(source)
    except RulesError as error:
        return Checked(file, source, error.problems)

    from ...rules.solver import analyse

    analysis = analyse(module)
    return Checked(file, source, analysis.problems, analysis)


@app.command()
def check(file: RulesFile, as_json: Json = False) -> None:
    """Find mistakes, gaps, conflicts, dead rules and broken invariants."""
    raise _report(checked(file), as_json)


@app.command()
def fmt(
    file: RulesFile,
    only_check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit 1 if the file would change.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Format a file in place. Comments stay, and so does the meaning."""
    from ...rules.diagnostics import RulesError
    from ...rules.files import read_as_saved, rewrite
    from ...rules.format import format_rules
    from ...rules.syntax.tokens import normalised

    source = ""
    try:
        source = read_as_saved(file)
        formatted = format_rules(source)
    except RulesError as error:
        raise _report(Checked(file, normalised(source), error.problems), as_json) from None
    changed = formatted != source
    blocked = changed and only_check
    if changed and not only_check:
        rewrite(file, formatted)
    if as_json:
        print_json(
            Checked(file, source, ()).document() | {"status": "blocked" if blocked else "passed", "changed": changed}
        )
    else:
        outcome = "would be reformatted" if blocked else "reformatted" if changed else "already formatted"
        console().print(printable(f"{file}: {outcome}."))
    raise typer.Exit(Exit.BLOCKED if blocked else Exit.DONE)


app.command()(rule_tests.tests)


def _report(found: Checked, as_json: bool) -> typer.Exit:
    if as_json:
        print_json(found.document())
    else:
        _show(found)
    return typer.Exit(Exit.BLOCKED if found.blocking else Exit.DONE)


def _show(found: Checked) -> None:
    from .diagnostics import diagnostic

    screen = console()
    for problem in found.problems:
        screen.print(diagnostic(problem.finding(str(found.file)), found.source), end="\n\n", soft_wrap=True)
    for line in _grade_lines(found, found.analysis) if found.analysis else ():
        screen.print(printable(line))
    notes = len(found.problems) - found.blocking
    summary = count(found.blocking, "blocking problem") if found.blocking else "no blocking problem found"
    screen.print(printable(f"{found.file}: {summary}" + f", {count(notes, 'note')}" * bool(notes) + "."))


def _grade_lines(found: Checked, analysis: "Analysis") -> Iterator[str]:
    for doubt in analysis.doubts:
        yield f"undecided: {found.file}:{doubt.line}: {doubt.message}"
    width = max(map(len, found.grades), default=0)
    for name, grade in found.grades.items():
        limits = "; ".join(analysis.limits.get(name, ()))
        yield f"{name:{width}}  {_GRADES[grade]}" + f" ({limits})" * bool(limits)
