"""`forge worker`, `forge cancel` and `forge retry`."""

import time
from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import Exit, ForgeError
from ...core.events import Event, Listener, Notice
from ...core.text import printable
from .compile import Detach, RunName, Workdir, advance_run, open_run
from .output import Json, console, print_json, print_result
from .run_options import with_run_options

if TYPE_CHECKING:
    from ...compiler import Run

app = typer.Typer()

_IDLE_SECONDS = 2


@app.command()
def worker(
    once: Annotated[bool, typer.Option("--once", help="End when the queue is empty.")] = False, as_json: Json = False
) -> None:
    """Work through the runs that --detach has queued, and those that a worker left unfinished."""
    from ...compiler import Run
    from ...compiler.queue import MOST_CRASHES
    from .progress import show_progress

    worked: dict[str, dict[str, Any]] = {}
    failures: Counter[str] = Counter()
    with show_progress() as listener:
        while (queued := [run for run in Run.queued() if failures[run.name] < MOST_CRASHES]) or not once:
            if not queued:
                time.sleep(_IDLE_SECONDS)
                continue
            failures[queued[0].name] += not _work(queued[0], listener)
            report = queued[0].report()
            worked[report.run] = report.model_dump(
                mode="json", include={"run", "status", "waiting_for", "exit", "message"}
            )
            console(stderr=as_json).print(printable(f"{report.run} {report.status}: {report.message} {report.help}"))
    if as_json:
        print_json({"runs": list(worked.values())})
    raise typer.Exit(min(filter(None, (each["exit"] for each in worked.values())), default=Exit.DONE))


@app.command()
def cancel(run: RunName, as_json: Json = False) -> None:
    """Stop a run that is queued, working or waiting. `forge retry` takes it up again."""
    chosen = open_run(run)
    chosen.cancel()
    print_result(as_json, {"run": chosen.name, "cancelled": True}, f"Cancelled run {chosen.name}.")


@app.command()
@with_run_options
def retry(
    run: RunName, workdir: Workdir = None, detach: Detach = False, as_json: Json = False, **settings: Any
) -> None:
    """Take up a cancelled or failed run, or start a blocked one anew."""
    advance_run(open_run(run).retry(workdir=workdir, **settings), as_json, detach)


def _work(run: "Run", listener: Listener) -> bool:
    """In a child process, so that a run which crashes does not take the worker along. False if it did crash."""
    import asyncio

    from ..background import BackgroundTask

    async def relay(event: Event) -> None:
        listener(event)

    listener(Notice(f"run {run.name}"))
    try:
        asyncio.run(BackgroundTask("advance", run=run.name).run(relay))
    except ForgeError as error:
        listener(Notice("Cancelled." if run.is_cancelled else error.message))
        return run.is_cancelled
    return True
