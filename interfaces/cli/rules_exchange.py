"""`forge rules import` and `forge rules export`."""

import re
from pathlib import Path
from typing import Annotated, Literal

import typer

from ...core.errors import UsageError
from ...core.files import replace_file
from ...core.text import count
from .output import Json, print_result

Force = Annotated[bool, typer.Option("--force", help="Replace the output file if it exists.")]


def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .csv, .xlsx or .dmn file.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The .rules file to write.")],
    policy: Annotated[str, typer.Option(metavar="NAME", help="A plain sheet's hit policy, if not unique.")] = "",
    result: Annotated[
        list[str] | None, typer.Option(metavar="HEADER", help="A result column, if not the last. May be repeated.")
    ] = None,
    order: Annotated[str, typer.Option(metavar="A,B", help="The result's values, the strongest first.")] = "",
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Read only this sheet or decision. May be repeated.")
    ] = None,
    decimal: Annotated[Literal["point", "comma"] | None, typer.Option(help="How to read 1,250 and 1.250.")] = None,
    dates: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="How to read 01/02/2030.")] = None,
    empty: Annotated[
        Literal["any", "above"] | None, typer.Option(help="An empty cell is any value, or the one above.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Turn the decision tables of a spreadsheet or a DMN model into rules."""
    from ...rules.exchange import Options, import_rules
    from ...rules.load import load

    options = Options(
        policy=policy,
        results=result or (),
        order=order.split(",") if order else (),
        only=only or (),
        mark={"point": ".", "comma": ",", None: ""}[decimal],
        dates=dates or "",
        empty=empty or "",
    )
    imported = import_rules(file, options)
    operations = load(imported.text).operations
    _write(output, imported.text.encode(), file, force=force)
    listed = [{"name": each.name, "signature": each.signature, "rules": len(each.rules)} for each in operations]
    print_result(
        as_json,
        {"status": "done", "path": output.as_posix(), "operations": listed, "notes": imported.notes},
        *(f"{each.signature}: {count(len(each.rules), 'rule')}" for each in operations),
        *re.findall(r"(?m)^TYPE (.*)", imported.text),
        *(f"note: {note}" for note in imported.notes),
        f"Wrote {output}. Look for gaps and overlaps with `forge rules check {output}`.",
    )


def export(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .rules file.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The .xlsx, .csv or .dmn to write.")],
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write rules as a spreadsheet or a DMN model that imports as the same rules."""
    from ...rules.exchange import export_rules
    from ...rules.load import read

    _write(output, export_rules(read(file), output), file, force=force)
    print_result(as_json, {"status": "done", "path": output.as_posix()}, f"Wrote {output}.")


def _write(path: Path, content: bytes, source: Path, *, force: bool) -> None:
    """A file that exists may hold someone's edits."""
    try:
        if path.exists() and path.samefile(source):
            raise UsageError(f"{path} is the file that is read.", "Name another with --output.")
        if path.exists() and not force and path.read_bytes() != content:
            raise UsageError(f"{path} exists, and differs.", "Name another file, or pass --force to replace it.")
        with replace_file(path.resolve()) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.", "Name a file in a folder that exists.") from None
