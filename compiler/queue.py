"""A run's place in the queue, and its cancelling. Both are entries of its own journal, so a crash loses neither."""

from typing import Literal

from ..core.errors import Exit
from .report.model import RunReport
from .runs.journal import Journal

Word = Literal["queued", "cancelled", "released"]

MOST_CRASHES = 3
"""A run that takes its worker down so often is left alone."""


def say(journal: Journal, word: Word) -> None:
    journal.append("queue", word)


def is_cancelled(journal: Journal) -> bool:
    entry = journal.latest("queue")
    return entry is not None and entry.value == "cancelled"


def queued_at(journal: Journal) -> str | None:
    """When it joined the queue, if no pass has come to an end since."""
    entry = journal.latest("queue")
    if entry is None or entry.value != "queued":
        return None
    since = [each.value["status"] for each in journal.entries("report") if each.number > entry.number]
    return entry.time if set(since) <= {"running"} and len(since) < MOST_CRASHES else None


def overlay(journal: Journal, report: RunReport) -> RunReport:
    """The report of a run that no process is working on."""
    idle = {"waiting_for": None, "ticket": None, "question": None, "request": None}
    if is_cancelled(journal) and report.status != "done":
        state = {"status": "blocked", "exit": Exit.BLOCKED, "message": "The run was cancelled."}
        return report.model_copy(update=idle | state | {"help": f"`forge retry {report.run}` takes it up again."})
    if queued_at(journal):
        state = {"status": "queued", "exit": Exit.UNJUDGED, "message": "Nothing has been judged yet."}
        return report.model_copy(update=idle | state | {"help": "`forge worker` works through the queue."})
    return report
