"""`forge new` and `forge plan`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .compile import Answers, AutoApprove, Detach, advance_run
from .output import Json
from .run_options import with_run_options

app = typer.Typer()


@app.command()
@with_run_options
def new(
    idea: Annotated[str, typer.Argument(help="What to build.", show_default=False)],
    path: Annotated[
        list[Path] | None, typer.Option(help="A file to show the model, such as a sample. Repeatable.")
    ] = None,
    repo: Annotated[list[Path] | None, typer.Option(help="A folder whose outline the model is shown.")] = None,
    workdir: Annotated[
        Path | None, typer.Option(help="A new or empty folder; by default one named for the package.")
    ] = None,
    auto_approve: AutoApprove = False,
    test_prompt: Answers = None,
    detach: Detach = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Build a project that rules cannot fully describe: a spec, tests first, and the ten gates."""
    from ...compiler import Run

    context = [*(path or ()), *(repo or ())]
    options = {"workdir": workdir, "auto_approve": auto_approve, "answers": test_prompt or ()}
    advance_run(Run.start_new(idea, context=context, **options, **settings), as_json, detach)


@app.command()
@with_run_options
def plan(
    change: Annotated[str, typer.Argument(help="What should change.", show_default=False)],
    workdir: Annotated[Path | None, typer.Option(help="The project's folder. Default: this one.")] = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the plan in this new file.")] = None,
    auto_approve: AutoApprove = False,
    test_prompt: Answers = None,
    detach: Detach = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Plan a change to an existing project, and change nothing."""
    from ...compiler import Run

    options = {"workdir": workdir, "auto_approve": auto_approve, "answers": test_prompt or ()}
    advance_run(Run.start_plan(change, output=output, **options, **settings), as_json, detach)
