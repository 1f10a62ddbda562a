"""`forge bench`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ...core.text import count, printable
from .output import Json, console, print_json, print_table
from .run_options import with_run_options

if TYPE_CHECKING:
    from ...apps.bench.results import Results, Total

app = typer.Typer()


Only = Literal["bare", "forge"]


@app.command()
@with_run_options
def bench(
    suite: Annotated[
        str, typer.Argument(help="A TOML file, or intents, policies, humaneval (every fourth task) or humaneval-all.")
    ] = "intents",
    only: Annotated[Only | None, typer.Option(help="Just the bare model, or just the model inside Forge.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first so many tasks.")] = None,
    answers: Annotated[int, typer.Option(min=0, help="Questions that a task's reference may answer.")] = 3,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start again, and do not resume.")] = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Grade the model by hidden tests, bare and inside Forge."""
    from ...apps.bench import run_bench
    from .progress import show_progress

    arms: Any = [only] if only else ["bare", "forge"]
    with show_progress() as listener:
        found = run_bench(suite, arms=arms, limit=limit, answers=answers, fresh=fresh, listener=listener, **settings)
    if as_json:
        print_json(found.model_dump())
    else:
        _show(found)


def _show(found: "Results") -> None:
    screen, medians = console(), found.medians
    rows = (_row(t, t.right, t.stopped, t.wrong, t.seconds, t.prompt_tokens, t.output_tokens) for t in found.totals)
    print_table(("Tasks", "Model", "Right", "Stopped", "Shipped wrong", "Seconds", "Tokens in", "Out"), rows)
    if any(total.answers for total in found.totals):
        screen.print(
            f"\nThat is unattended. With up to {count(found.max_answers, 'answer')} from each task's reference:"
        )
        rows = (
            _row(t, t.right_with_answers, t.stopped_with_answers, t.wrong_with_answers, t.answers)
            for t in found.totals
            if t.arm == "forge"
        )
        print_table(("Tasks", "Model", "Right", "Stopped", "Shipped wrong", "Answers"), rows)
    screen.print()
    if medians.ratio is not None:
        screen.print(
            f"The median interview took {medians.interview_seconds:.1f} s, which is {medians.ratio:.1f} times "
            f"the median bare request of {medians.request_seconds:.1f} s."
        )
    screen.print(printable(f"Model: {', '.join(found.models) or 'none was asked'}. --json has each task."))


def _row(total: "Total", *numbers: float) -> tuple[str, ...]:
    return f"{total.group}: {total.tasks}", total.arm, *(f"{number:,.0f}" for number in numbers)
