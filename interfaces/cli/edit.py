"""`forge impact` and `forge undo`."""

from pathlib import Path
from typing import Annotated

import typer

from .compile import RunName, open_run
from .output import Json, print_blocks, print_json, print_result

app = typer.Typer()


@app.command()
def impact(
    symbol: Annotated[
        str, typer.Argument(help="A name, such as `get_user` or `app.users.Store.get`.", show_default=False)
    ],
    workdir: Annotated[Path, typer.Option(help="The project's folder.")] = Path(),
    whole: Annotated[bool, typer.Option("--all", help="Draw everything, however long. JSON always has it.")] = False,
    as_json: Json = False,
) -> None:
    """Show what a change to a symbol can reach: references, callers and tests."""
    from ...project.index import impact as measure

    found = measure(symbol, workdir)
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        from ...compiler.report.sections.impact import impact_tree

        print_blocks([impact_tree(found, whole=whole)])


@app.command()
def undo(run: RunName, as_json: Json = False) -> None:
    """Take back an edit that was applied."""
    report = open_run(run).undo()
    print_result(as_json, report.model_dump(mode="json"), report.message)
