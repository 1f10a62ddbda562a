"""`forge init`, `forge baseline` and `forge explain`: taking the gates into an existing project."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...core.errors import Exit
from ...core.text import count, printable
from .gate_options import Advisories, Folder, Only, Skip, Strict, gate_names
from .output import Json, console, print_json, print_result

if TYPE_CHECKING:
    from ...gates.engine.record_baseline import BaselineUpdate

app = typer.Typer()

Host = Annotated[
    Literal["github", "gitlab", "none"] | None, typer.Option(help="Where the job runs. By default, a guess.")
]
Source = Annotated[str | None, typer.Option(metavar="URL", help="The git URL or wheel that CI installs Forge from.")]
Kind = Annotated[
    bool | None,
    typer.Option("--application/--library", help="An application has no public API to guard. By default, a guess."),
]
Trial = Annotated[bool, typer.Option(help="Run the tests in the sandbox, to see which settings they need.")]


@app.command()
def init(
    folder: Folder = Path(),
    ci: Host = None,
    source: Source = None,
    application: Kind = None,
    trial: Trial = True,
    as_json: Json = False,
) -> None:
    """Add Forge's settings and a CI job to a project."""
    from ...gates.adoption import initialise
    from .progress import show_progress

    with show_progress() as listener:
        steps = initialise(folder, ci, source, is_application=application, tries=trial, listener=listener)
    rows = [
        {"path": os.path.relpath(step.path, folder), "written": step.written, "advice": step.advice} for step in steps
    ]
    lines = (
        (f"Wrote {row['path']}. {row['advice']}" if row["written"] else f"Left {row['path']} as it is. {row['advice']}")
        for row in rows
    )
    way_on = "Next: `forge check --base main` for a change, or `forge baseline` to accept today's findings."
    print_result(as_json, {"files": rows}, *map(str.strip, lines), way_on)


@app.command()
def baseline(
    folder: Folder = Path(),
    accept_new: Annotated[
        bool, typer.Option("--accept-new", help="Also add findings to an existing baseline.")
    ] = False,
    only: Only = None,
    skip: Skip = None,
    advisories: Advisories = None,
    strict: Strict = False,
    as_json: Json = False,
) -> None:
    """Record today's findings, or strike out those that were fixed."""
    from ...gates.engine.baseline import FILE
    from ...gates.engine.record_baseline import record_baseline
    from ...gates.engine.workspace import CheckRequest
    from .progress import show_progress

    with show_progress() as listener:
        flags = {"advisories": advisories, "strict": strict or None}
        request = CheckRequest(
            folder=folder, settings=flags, only=gate_names(only), skip=gate_names(skip), listener=listener
        )
        done = record_baseline(request, accept_new=accept_new)
    if as_json:
        print_json({"file": FILE, **vars(done)})
    else:
        _print_update(FILE, done)
    raise typer.Exit(Exit.UNJUDGED if done.incomplete else Exit.DONE)


def _print_update(file: str, done: "BaselineUpdate") -> None:
    screen = console()
    screen.print(
        f"{file} holds {count(done.kept + done.added, 'finding')}: {done.added} added, {done.removed} removed."
    )
    if done.secrets:
        screen.print(f"It accepts {count(done.secrets, 'secret')}, by digest only. Revoke each real one.")
    if done.left_out:
        screen.print(f"{count(done.left_out, 'new finding')} left out, to go on blocking. --accept-new adds them.")
    for gate, reason in done.incomplete.items():
        screen.print(
            printable(f"{gate} did not see everything, and will not pass until it does: {reason}"), style="red"
        )


@app.command()
def explain(
    code: Annotated[str, typer.Argument(help="A finding's code, such as B602, or a gate's name.")],
    as_json: Json = False,
) -> None:
    """Say what a finding means, and what to do about it."""
    from ...gates.explanations import find_explanations

    found = find_explanations(code)
    if as_json:
        print_json({"explanations": [vars(each) for each in found]})
        return
    screen = console()
    for each in found:
        screen.print(printable(f"{each.code} ({', '.join(each.gates)})"), style="bold")
        screen.print(printable(each.text), end="\n" if each is found[-1] else "\n\n")
