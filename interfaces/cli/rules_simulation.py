"""`forge rules eval` and `forge rules diff`."""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ...core.errors import Exit, UsageError
from ...core.files import replace_file
from ...core.text import count, printable, suggest
from .output import Json, console, print_result

if TYPE_CHECKING:
    from ...rules.diff import ModuleDiff
    from ...rules.exchange.notation import Notation
    from ...rules.model import Module
    from ...rules.simulation.runs import Run
    from ...rules.simulation.verdicts import Decider

Data = Annotated[Path | None, typer.Option(metavar="CSV", help="A file of inputs, with a column for each parameter.")]
Mark = Annotated[Literal["point", "comma"] | None, typer.Option(help="How to read 1,250 and 1.250.")]
Dates = Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="How to read 01/02/2030.")]

_STATUSES = {Exit.DONE: "done", Exit.BLOCKED: "blocked", Exit.USAGE: "error", Exit.UNJUDGED: "error"}
_VERDICTS = {"same": "proved the same", "different": "differs", "undecided": "not proved the same"}


def eval_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .rules file.")],
    operation: Annotated[str, typer.Argument(metavar="OPERATION", help="Needed if the file has several.")] = "",
    values: Annotated[list[str] | None, typer.Argument(metavar="[NAME=VALUE]...", help="The input.")] = None,
    data: Data = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="CSV", help="A new file for the rows.")
    ] = None,
    decimal: Mark = None,
    dates: Dates = None,
    as_json: Json = False,
) -> None:
    """Give the result for an input, or for each row of a CSV file, and the rules that decided it."""
    from ...rules.simulation.data_files import open_data
    from ...rules.simulation.runs import Run

    name, given = ("", [operation, *(values or ())]) if "=" in operation else (operation, values or [])
    decider, notation = _decider(_load(file), name, file), _notation(decimal, dates)
    if data is None:
        if output:
            raise UsageError("--output is for the rows of --data.", "Pass --data too, or leave it out.")
        raise typer.Exit(_evaluate(decider, given, notation, as_json))
    if given:
        raise UsageError("The input is given twice.", "Pass either NAME=VALUE or --data.")
    with open_data(data, [decider.operation], notation) as rows:
        raise typer.Exit(_evaluate_rows(Run(decider, rows), output, as_json))


def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A .rules file.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="Another version of it.")],
    operation: Annotated[str, typer.Option(metavar="NAME", help="Compare only this operation.")] = "",
    data: Data = None,
    decimal: Mark = None,
    dates: Dates = None,
    as_json: Json = False,
) -> None:
    """Prove two versions of rules the same, or show where they differ and what that does to real rows."""
    from ...rules.diff import diff_modules

    versions = [(path, _load(path)) for path in (old, new)]
    known = [each.name for _, module in versions for each in module.operations]
    if operation and operation not in known:
        raise UsageError(f"Neither file has an operation `{operation}`.", suggest(operation, known))
    found = diff_modules(versions[0][1], versions[1][1], operation)
    rows = _compare_data(versions, _fed_operation(found), data, _notation(decimal, dates)) if data else {}
    raise typer.Exit(_report_diff(found, rows, as_json))


def _compare_data(versions: list[tuple[Path, "Module"]], name: str, data: Path, notation: "Notation") -> dict[str, Any]:
    from ...rules.simulation.data_files import open_data
    from ...rules.simulation.runs import compare_rows

    old, new = (_decider(module, name, path) for path, module in versions)
    with open_data(data, [old.operation, new.operation], notation) as file:
        return {"operation": name, **compare_rows(old, new, file)}


def _report_diff(found: "ModuleDiff", rows: dict[str, Any], as_json: bool) -> Exit:
    verdict = "different" if rows.get("rows_changed") else found.status
    exit = {"same": Exit.DONE, "different": Exit.BLOCKED, "undecided": Exit.UNJUDGED}[verdict]
    exit = Exit.USAGE if rows.get("rows_invalid") else exit
    document = {"status": _STATUSES[exit], "verdict": verdict, "declarations": list(found.declarations)}
    document |= {"operations": [each.document() for each in found.operations], **rows}
    print_result(as_json, document, *_diff_lines(found), *(_change_lines(rows) if rows else ()))
    return exit


def _load(file: Path) -> "Module":
    from ...rules.diagnostics import RulesError
    from ...rules.load import load, read

    try:
        return load(read(file))
    except RulesError as error:
        raise UsageError(
            f"{file}, {error.message}", f"{error.help} `forge rules check` lists all problems.".strip()
        ) from None


def _decider(module: "Module", name: str, file: Path) -> "Decider":
    from ...rules.simulation.verdicts import Decider
    from ...rules.state import is_stateful

    names = [each.name for each in module.operations]
    if not name and names[1:]:
        raise UsageError(f"{file} has {len(names)} operations.", f"Name one of {', '.join(names)}.")
    if name and name not in names:
        raise UsageError(f"{file} has no operation `{name}`.", suggest(name, names))
    operation = module.operation(name or names[0])
    if is_stateful(module, operation):
        help = "Write a FLOW, which `forge rules check` walks."
        raise UsageError(f"`{operation.name}` depends on a service's state, which an input cannot give.", help)
    return Decider(module, operation)


def _notation(decimal: str | None, dates: str | None) -> "Notation":
    from ...rules.exchange.notation import Notation

    return Notation(",", {"point": ".", "comma": ","}.get(decimal or "", ""), dates or "")


def _evaluate(decider: "Decider", given: list[str], notation: "Notation", as_json: bool) -> Exit:
    from ...rules.format import rule_text
    from ...rules.simulation.inputs import typed_arguments
    from ...rules.values import describe, to_json

    name = decider.operation.name
    arguments = typed_arguments(decider.evaluator, decider.operation, given, notation)
    verdict = decider.decide(arguments)
    exit = Exit.DONE if verdict.is_decided else Exit.BLOCKED
    rules = [{"id": rule.label, "text": rule_text(rule), "because": rule.because} for rule in verdict.rules]
    document = {"status": _STATUSES[exit], "operation": name, "input": to_json(arguments), **verdict.document()}
    said = {"result": f" == {verdict.text}", "error": f" raises {verdict.error}."}.get(verdict.kind, " has no result.")
    reasons = (
        f"  {rule['id']}: {rule['text']}" + (f"\n    {rule['because']}" if rule["because"] else "") for rule in rules
    )
    first = f"{name}({describe(arguments)}){said} {verdict.message}".strip()
    print_result(as_json, document | {"rules": rules}, first, *reasons)
    return exit


def _evaluate_rows(run: "Run", output: Path | None, as_json: bool) -> Exit:
    from ...rules.simulation.runs import write_csv

    if output:
        _write_file(run, output)
    elif as_json:
        _print_rows(run)
    else:
        write_csv(run, _Terminal() if sys.stdout.isatty() else sys.stdout)
    document = _summary(run)
    lines = [*_problem_lines(document), f"{count(run.rows, 'row')} read." + (f" Wrote {output}." if output else "")]
    if output:
        print_result(as_json, document | {"path": output.as_posix()}, *lines)
    elif not as_json:
        console(stderr=True).print(printable("\n".join(lines)))
    return _exit_of(run)


def _exit_of(run: "Run") -> Exit:
    return Exit.USAGE if run.problems.invalid else Exit.BLOCKED if run.problems.undecided else Exit.DONE


def _summary(run: "Run") -> dict[str, Any]:
    return {"status": _STATUSES[_exit_of(run)], **run.document()}


class _Terminal:
    def write(self, text: str) -> None:
        sys.stdout.write(printable(text))


def _write_file(run: "Run", output: Path) -> None:
    from ...rules.simulation.runs import write_csv

    if output.exists():
        raise UsageError(f"{output} exists.", "Name a new file, or remove that one.")
    try:
        with replace_file(output) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
            write_csv(run, file)
    except OSError as error:
        raise UsageError(f"Cannot write {output}: {error.strerror}.", "Name a file in a folder that exists.") from None


def _print_rows(run: "Run") -> None:
    """The rows wait in a file, so that a fault far down the data still gives one whole JSON object."""
    with TemporaryFile("w+", encoding="utf-8") as rows:
        for number, _, verdict in run:
            rows.write(("\n    " if run.rows == 1 else ",\n    ") + json.dumps({"row": number, **verdict.document()}))
        rows.seek(0)
        sys.stdout.write(json.dumps(_summary(run), indent=2).removesuffix("\n}") + ',\n  "results": [')
        shutil.copyfileobj(rows, sys.stdout)
        sys.stdout.write("\n  ]\n}\n")


def _problem_lines(document: dict[str, Any]) -> Iterator[str]:
    yield from (each["message"] for each in document["problems"])
    if invalid := document["rows_invalid"]:
        yield f"{count(invalid, 'row')} could not be read. Correct the data, and run this again."
    if undecided := document["rows_undecided"]:
        yield f"The rules do not decide {count(undecided, 'row')}."


def _fed_operation(found: "ModuleDiff") -> str:
    """The one that the data is for."""
    shared = [each for each in found.operations if each.status not in ("added", "removed")]
    names = [each.name for each in shared if each.status != "same"] or [each.name for each in shared]
    if len(names) != 1:
        help = f"Pass --operation with one of {', '.join(names)}." if names else "Give the operation one name in both."
        raise UsageError("Forge cannot tell which operation the data is for.", help)
    return names[0]


def _diff_lines(found: "ModuleDiff") -> Iterator[str]:
    yield from found.declarations
    for each in found.operations:
        yield f"{each.name}: {_VERDICTS.get(each.status, each.status)}"
        yield from (f"  {line}" for line in each.lines())


def _change_lines(rows: dict[str, Any]) -> Iterator[str]:
    yield f"\n{rows['rows_changed']:,} of {count(rows['rows'], 'row')} changed."
    for each in rows["changes"]:
        cells = ", ".join(f"{header}={cell}" for header, cell in each["cells"].items())
        yield f"  Row {each['row']} ({cells[:100]}): was {_outcome(each['before'])}, now {_outcome(each['after'])}"
    if unlisted := rows["rows_changed"] - len(rows["changes"]):
        yield f"  … and {unlisted:,} more"
    if rows["totals"]:
        yield f"Totals of {count(rows['rows_changed'] + rows['rows_unchanged'], 'row')}:"
    for title, total in rows["totals"].items():
        sign = "" if total["change"].startswith("-") else "+"
        yield f"  {title}: was {total['before']}, now {total['after']} ({sign}{total['change']})"
    yield from _problem_lines(rows)


def _outcome(verdict: dict[str, Any]) -> str:
    result = verdict["result"]
    shown = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
    return shown if verdict["outcome"] == "result" else verdict["error"] or verdict["outcome"]
