"""`forge compile`, and the commands that carry a run on."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import UsageError
from .output import Json
from .run_options import with_run_options

if TYPE_CHECKING:
    from ...compiler import Run

app = typer.Typer()

RunName = Annotated[str, typer.Argument(metavar="RUN", help="A run's name, or a part of it.", show_default=False)]
Workdir = Annotated[
    Path | None,
    typer.Option(help="A new or empty folder; by default one named for the module. Or the project to edit."),
]
AutoApprove = Annotated[bool, typer.Option("--auto-approve", help="Give both approvals and take suggested answers.")]
Answers = Annotated[list[str] | None, typer.Option(metavar="ANSWER", help="The next interview answer. Repeatable.")]
Detach = Annotated[bool, typer.Option("--detach", help="Queue the work for `forge worker`, and return.")]
Allow = Annotated[list[str] | None, typer.Option(metavar="PATH", help="Let an edit change this too. Repeatable.")]
AcceptUncertain = Annotated[bool, typer.Option("--accept-uncertain", help="Edit despite unresolved references.")]
AcceptFailing = Annotated[bool, typer.Option("--accept-failing", help="Edit although some tests already fail.")]


@app.command("compile")
@with_run_options
def compile_(
    intent: Annotated[str | None, typer.Argument(help="What the code should do.", show_default=False)] = None,
    source: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Start from a ticket or a policy page.")
    ] = None,
    rules: Annotated[Path | None, typer.Option(help="Start from this rules file. With --edit: the new rules.")] = None,
    edit: Annotated[
        str | None, typer.Option(metavar="CHANGE", help="Change the project in --workdir, or here.")
    ] = None,
    plan: Annotated[Path | None, typer.Option(help="Edit the project as this file from `forge plan` says.")] = None,
    into: Annotated[Path | None, typer.Option(metavar="DIR", help="Add the module to this project.")] = None,
    workdir: Workdir = None,
    auto_approve: AutoApprove = False,
    test_prompt: Answers = None,
    allow: Allow = None,
    accept_uncertain: AcceptUncertain = False,
    accept_failing: AcceptFailing = False,
    detach: Detach = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Build a tested, proved, gated project from an intent, a page or rules, or edit one."""
    from ...compiler import Run

    run = Run.start(
        intent,
        source=source,
        rules=rules,
        edit=edit,
        plan=plan,
        into=into,
        workdir=workdir,
        auto_approve=auto_approve,
        answers=test_prompt or (),
        allow=allow,
        accept_uncertain=accept_uncertain,
        accept_failing=accept_failing,
        **settings,
    )
    advance_run(run, as_json, detach)


@app.command("continue")
@with_run_options
def continue_(
    run: Annotated[str | None, typer.Argument(help="Default: the last unfinished run.", show_default=False)] = None,
    workdir: Workdir = None,
    allow: Allow = None,
    accept_uncertain: AcceptUncertain = False,
    accept_failing: AcceptFailing = False,
    detach: Detach = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Go on with a run that was stopped. Flags replace those that it was started with."""
    from ...compiler import Run

    chosen = Run.last_unfinished() if run is None else Run(run)
    chosen.configure(
        workdir=workdir,
        allow=allow,
        accept_uncertain=accept_uncertain,
        accept_failing=accept_failing,
        **settings,
    )
    advance_run(chosen, as_json, detach)


# An answer may be a negative number.
@app.command(context_settings={"ignore_unknown_options": True})
def answer(
    run: RunName,
    text: Annotated[str, typer.Argument(help="The answer, or - to read it from stdin.", show_default=False)],
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Answer a run's question, or its request for a model's reply."""
    if text.startswith("--") and " " not in text:
        raise UsageError(f"No such option: {text}", "Give such an answer on stdin, with `-`.")
    chosen = open_run(run)
    chosen.answer(sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape") if text == "-" else text)
    advance_run(chosen, as_json, detach)


@app.command()
def approve(
    run: RunName,
    sha256: Annotated[str | None, typer.Option(help="Approve only if this is the hash of what waits.")] = None,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Approve the rules or the code that a run waits with."""
    chosen = open_run(run)
    chosen.approve(sha256)
    advance_run(chosen, as_json, detach)


@app.command()
def reject(
    run: RunName,
    feedback: Annotated[str, typer.Argument(help="What to change. Without it the run ends.", show_default=False)] = "",
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Send the rules or the code back."""
    chosen = open_run(run)
    chosen.reject(feedback)
    advance_run(chosen, as_json, detach)


def open_run(name: str) -> "Run":
    from ...compiler import Run

    return Run(name)


def advance_run(run: "Run", as_json: bool, detach: bool) -> None:
    from . import interactive

    if not detach:
        raise typer.Exit(interactive.converse(run, as_json))
    interactive.detach(run, as_json)
