"""`forge bench`."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from ...core.text import printable
from .output import Json, console, print_json
from .run_options import with_run_options

app = typer.Typer()


class Only(StrEnum):
    BARE = "bare"
    FORGE = "forge"


@app.command()
@with_run_options
def bench(
    suite: Annotated[str, typer.Argument(help="intents, humaneval (every fourth task) or humaneval-all.")] = "intents",
    only: Annotated[Only | None, typer.Option(help="Just the bare model, or just the model inside Forge.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first so many tasks.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start again, and do not resume.")] = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Grade the model by hidden tests, bare and inside Forge."""
    from ...compiler.bench import run_bench
    from .progress import show_progress
    from .run_view import table

    arms: Any = [only.value] if only else ["bare", "forge"]
    with show_progress() as listener:
        found = run_bench(suite, arms=arms, limit=limit, fresh=fresh, listener=listener, **settings)
    if as_json:
        print_json(found.model_dump())
        return
    rows = (
        (
            f"{t.group}: {t.tasks}",
            t.arm,
            *(f"{n:,.0f}" for n in (t.right, t.stopped, t.wrong, t.seconds, t.prompt_tokens, t.output_tokens)),
        )
        for t in found.totals
    )
    console().print(table(("Tasks", "Model", "Right", "Stopped", "Shipped wrong", "Seconds", "Tokens in", "Out"), rows))
    console().print(printable(f"Model: {', '.join(found.models) or 'none was asked'}. --json has each task."))
