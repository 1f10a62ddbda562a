"""`forge memory`."""

from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import UsageError
from ...core.text import count
from .output import Json, print_json, print_result, print_table

app = typer.Typer()

Project = Annotated[Path, typer.Option(help="The project's folder.")]


@app.command("list")
def list_(
    workdir: Project = Path(),
    every: Annotated[bool, typer.Option("--all", help="Those of every project.")] = False,
    as_json: Json = False,
) -> None:
    """List the notes that this project's runs are offered."""
    from ...compiler.runs import memory

    notes = memory.notes(None if every else [workdir])
    if as_json:
        print_json({"notes": [note.model_dump() for note in notes]})
        return
    rows = (
        (str(note.id), f"{note.kind}, shared" if note.shared else note.kind, note.project if every else "", note.text)
        for note in notes
    )
    print_table(("Id", "Kind", "Project", "Note"), rows, "Nothing is remembered here.")


@app.command()
def forget(
    ids: Annotated[list[int] | None, typer.Argument(help="From `forge memory list`.", show_default=False)] = None,
    project: Annotated[Path | None, typer.Option(metavar="DIR", help="Forget all of this project's notes.")] = None,
    as_json: Json = False,
) -> None:
    """Delete notes."""
    from ...compiler.runs import memory

    if not (ids or project):
        raise UsageError("Name the notes to forget.", "Give their ids, or --project DIR.")
    own = [note.id for note in memory.notes() if project and note.project == str(project.resolve())]
    _say("forgot", memory.forget([*(ids or ()), *own]), as_json)


@app.command()
def share(ids: Annotated[list[int], typer.Argument(help="From `forge memory list`.")], as_json: Json = False) -> None:
    """Offer notes to the runs of every project."""
    from ...compiler.runs import memory

    _say("shared", memory.share(ids), as_json)


def _say(verb: str, number: int, as_json: bool) -> None:
    print_result(as_json, {verb: number}, f"{verb.capitalize()} {count(number, 'note')}.")
