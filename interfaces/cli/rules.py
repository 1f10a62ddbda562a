"""`forge rules`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import Exit, UsageError
from ...core.text import count, printable
from .output import Json, console, print_json, print_result
from .rules_exchange import export, import_
from .rules_extract import extract
from .rules_simulation import diff, eval_

if TYPE_CHECKING:
    from ..rules_check import RulesCheck

app = typer.Typer()

RulesFile = Annotated[Path, typer.Argument(metavar="FILE", help="A .rules file.")]
Folder = Annotated[Path, typer.Argument(metavar="[DIR]", help="The project, with its rules in rules/*.rules.")]
_GRADES = {
    "proved": "proved",
    "proved_bounded": "proved within bounds",
    "searched": "searched, not proved",
    "described": "examples only",
}


@app.command()
def check(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .rules file, or a folder of them.")],
    as_json: Json = False,
) -> None:
    """Find mistakes, gaps, conflicts, dead rules and broken invariants."""
    from ..rules_check import check_rules

    raise _report_folder(file, as_json) if file.is_dir() else _report(check_rules(file), as_json)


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
    from ..rules_check import RulesCheck

    source = ""
    try:
        source = read_as_saved(file)
        formatted = format_rules(source)
    except RulesError as error:
        raise _report(RulesCheck(file, normalised(source), error.problems), as_json) from None
    changed = formatted != source
    blocked = changed and only_check
    if changed and not only_check:
        rewrite(file, formatted)
    document = RulesCheck(file, source, ()).document() | {"status": "blocked" if blocked else "passed"}
    outcome = "would be reformatted" if blocked else "reformatted" if changed else "already formatted"
    print_result(as_json, document | {"changed": changed}, f"{file}: {outcome}.")
    raise typer.Exit(Exit.BLOCKED if blocked else Exit.DONE)


@app.command()
def tests(folder: Folder = Path(), as_json: Json = False) -> None:
    """Write one test for each rule of a project with hand-written code."""
    from ...compiler.rule_tests import write_tests

    # The other commands here take a rules file, so people will name one.
    is_file = folder.suffix == ".rules" and folder.is_file()
    files = write_tests(folder.absolute().parents[1] if is_file else folder)
    rows = [{"path": file.path, "rules": file.rules, "written": file.text is not None} for file in files]
    lines = (f"{f.path}: {count(f.rules, 'test')}, {'up to date' if f.text is None else 'written'}." for f in files)
    way_on = "Add pytest and hypothesis to the development dependencies. `forge check` also tries proofs."
    print_result(as_json, {"status": "done", "files": rows}, *lines, way_on)


app.command("import")(import_)
app.command()(export)
app.command("eval")(eval_)
app.command()(diff)
app.command()(extract)


def _report(found: "RulesCheck", as_json: bool) -> typer.Exit:
    if as_json:
        print_json(found.document())
    else:
        _show(found)
    return typer.Exit(Exit.BLOCKED if found.blocking else Exit.DONE)


def _report_folder(folder: Path, as_json: bool) -> typer.Exit:
    from ..rules_check import check_rules

    if not (files := sorted([*folder.glob("*.rules"), *folder.glob("rules/*.rules")])):
        raise UsageError(f"There is no *.rules or rules/*.rules in {folder}.", "Give the path of a .rules file.")
    checks = list(map(check_rules, files))
    is_blocked = any(each.blocking for each in checks)
    if as_json:
        print_json({"status": "blocked" if is_blocked else "passed", "files": [each.document() for each in checks]})
    else:
        for each in checks:
            _show(each)
    return typer.Exit(Exit.BLOCKED if is_blocked else Exit.DONE)


def _show(found: "RulesCheck") -> None:
    from ...core.terminal import diagnostic

    screen, source = console(), found.quotable
    for problem in found.problems:
        screen.print(diagnostic(found.mask.erase(problem.finding(str(found.file))), source), end="\n\n", soft_wrap=True)
    for line in _grade_lines(found.document()):
        screen.print(printable(line))
    summary = count(found.blocking, "blocking problem") if found.blocking else "no blocking problem found"
    if notes := len(found.problems) - found.blocking:
        summary += f", {count(notes, 'note')}"
    screen.print(printable(f"{found.file}: {summary}."))


def _grade_lines(document: dict[str, Any]) -> Iterator[str]:
    for doubt in document.get("doubts", ()):
        yield f"undecided: {document['path']}:{doubt['line']}: {doubt['message']}"
    grades = document.get("grades", {})
    width = max(map(len, grades), default=0)
    for name, grade in grades.items():
        limits = "; ".join(document["limits"][name])
        yield f"{name:{width}}  {_GRADES[grade]}" + (f" ({limits})" if limits else "")
