"""`forge rules tests`."""

from pathlib import Path
from typing import Annotated

import typer

from ...core.text import count, printable
from .output import Json, console, print_json

Folder = Annotated[Path, typer.Argument(metavar="[DIR]", help="The project, with its rules in rules/*.rules.")]


def tests(folder: Folder = Path(), as_json: Json = False) -> None:
    """Write one test for each rule of a project with hand-written code."""
    from ...compiler.rule_tests import write_tests

    # The other commands here take a rules file, so people will name one.
    is_file = folder.suffix == ".rules" and folder.is_file()
    files = write_tests(folder.absolute().parents[1] if is_file else folder)
    if as_json:
        rows = [{"path": file.path, "rules": file.rules, "written": file.text is not None} for file in files]
        print_json({"status": "done", "files": rows})
        return
    for file in files:
        state = "up to date" if file.text is None else "written"
        console().print(printable(f"{file.path}: {count(file.rules, 'test')}, {state}."))
    console().print("Add pytest and hypothesis to the development dependencies. `forge check` also tries proofs.")
