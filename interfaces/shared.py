"""What more than one interface needs."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import UsageError
from ..core.events import Finished, Started
from ..core.text import printable

if TYPE_CHECKING:
    from rich.console import Console

    from ..apps.chat import Turn

LISTED = {"run", "started", "status", "waiting_for", "module", "workdir", "intent", "rules_path", "source_path"}
"""The fields of a report that a list of runs gives."""
_TURN_STYLES = {"user": "bold", "answer": "", "facts": "yellow", "consent": "cyan"}


def label(event: Started | Finished) -> str:
    """The name of a stage, or indented, that of something within one."""
    return printable(event.name if event.kind == "stage" else f"  {event.name}")


def show_turns(screen: "Console", turns: Sequence["Turn"]) -> None:
    for turn in turns:
        if turn.kind in _TURN_STYLES:
            lead = {"user": "> ", "facts": "Forge: "}.get(turn.kind, "")
            screen.print(printable(f"{lead}{turn.text}\n"), style=_TURN_STYLES[turn.kind])


def save_report(output: Path, text: str) -> None:
    try:
        output.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"The report cannot be written to {output}: {error.strerror}.", "Choose another.") from error
