"""`forge chat`."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import Exit, ForgeError, UsageError
from ...core.text import printable
from ..shared import show_turns
from .output import Json, console, print_json, print_table
from .run_options import with_run_options

if TYPE_CHECKING:
    from rich.console import Console

    from ...apps.chat import Chat

app = typer.Typer()


@app.command()
@with_run_options
def chat(
    message: Annotated[str | None, typer.Argument(help="Send just this, and end.", show_default=False)] = None,
    workdir: Annotated[Path, typer.Option(help="The project's folder.")] = Path(),
    resume: Annotated[str | None, typer.Option(metavar="CHAT", help="Go on with a saved chat.")] = None,
    consent: Annotated[
        bool | None, typer.Option("--yes/--no", help="With --resume: decide the write that waits.")
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the saved chats.")] = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Talk about a project with a model that can read, search, run, check and, with your consent, patch it."""
    from ...apps.chat import Chat
    from .progress import show_progress

    if listing:
        return _list(Chat.all(), as_json)
    is_live = _is_live(message, resume, consent, as_json)
    with show_progress() as listener:
        opened = Chat(resume, listener, **settings) if resume else Chat.start(workdir, listener, **settings)
        with opened:
            if is_live:
                return _converse(opened)
            raise typer.Exit(_once(opened, message, consent, as_json))


def _is_live(message: str | None, resume: str | None, consent: bool | None, as_json: bool) -> bool:
    if consent is not None and (message is not None or not resume):
        raise UsageError(
            "--yes and --no decide a write that has been shown.", "Give them with --resume, and no message."
        )
    is_live = message is None and consent is None
    if is_live and (as_json or not sys.stdin.isatty()):
        raise UsageError("Without a terminal, a chat needs a message.", 'forge chat "MESSAGE"')
    return is_live


def _once(opened: "Chat", message: str | None, consent: bool | None, as_json: bool) -> Exit:
    start = len(opened.turns)
    opened.consent(given=consent) if consent is not None else opened.send(str(message))
    turns = opened.turns[start:]
    code = Exit.WAITING if opened.pending else Exit.BLOCKED if turns[-1].passed is False else Exit.DONE
    if as_json:
        print_json({"chat": opened.name, "status": code.name.lower(), "turns": [turn.model_dump() for turn in turns]})
    else:
        show_turns(console(), [turn for turn in turns if turn.kind != "user"])
        way_on = "--yes or --no" if opened.pending else '"MESSAGE"'
        console().print(f"next: forge chat --resume {opened.name} {way_on}", style="dim")
    return code


def _converse(opened: "Chat") -> None:
    screen = console()
    screen.print(printable(f"Chat {opened.name}, about {opened.folder}. Ctrl-D ends it.\n"), style="dim")
    show_turns(screen, opened.turns)
    with suppress(EOFError):
        while True:
            if opened.pending:
                is_given = input("Allow this? [y]es, [n]o: ").strip().lower() in ("y", "yes")
                _step(screen, opened, partial(opened.consent, given=is_given))
            elif text := input("> ").strip():
                _step(screen, opened, partial(opened.send, text))
    screen.print(f"\n`forge chat --resume {opened.name}` goes on.", style="dim")


def _step(screen: "Console", opened: "Chat", step: Callable[[], None]) -> None:
    start = len(opened.turns)
    try:
        step()
    except ForgeError as error:
        screen.print(printable(f"{error.message} {error.help}"), style="red")
    show_turns(screen, [turn for turn in opened.turns[start:] if turn.kind != "user"])


def _list(chats: Sequence["Chat"], as_json: bool) -> None:
    rows = [(each.name, str(each.folder), "".join(turn.text[:80] for turn in each.turns[:1])) for each in chats]
    if as_json:
        print_json({"chats": [dict(zip(("chat", "workdir", "first"), row, strict=True)) for row in rows]})
    else:
        print_table(("Chat", "Project", "First message"), rows, "No chats yet.")
