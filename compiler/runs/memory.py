"""Decisions, and fixes that worked, kept for a project's later runs. Only the user shares one between projects."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ...core.errors import ServiceError, UsageError
from ...core.folders import home
from ...core.secrets import redacted
from ..words import words
from .journal import Journal, now

FORMAT = 1
OFFERED = 8
"""Notes that one run is shown."""
_LONGEST = 1200
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, project TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL,
    run TEXT NOT NULL, time TEXT NOT NULL, shared INTEGER NOT NULL DEFAULT 0, UNIQUE (project, text)
);
PRAGMA user_version = {FORMAT};
"""

Lesson = tuple[Literal["decision", "fix"], str]


class Note(BaseModel):
    id: int
    project: str
    kind: Literal["decision", "fix"]
    text: str
    run: str
    time: str
    shared: bool


def decisions_in(journal: Journal) -> list[Lesson]:
    """A person's answers and feedback. What was only assumed is left out."""
    answers = (each.value for each in journal.entries("answer") if not each.value["assumed"])
    feedback = filter(None, (each.value["feedback"] for each in journal.entries("decision")))
    said = [f"{each['question'].splitlines()[0]} {each['text']}" for each in answers]
    return [("decision", each) for each in (*said, *(f"The reviewer asked: {each}" for each in feedback))]


def keep(project: Path, run: str, lessons: Iterable[Lesson]) -> None:
    rows = [(str(project.resolve()), kind, redacted(text)[:_LONGEST], run, now()) for kind, text in lessons]
    with _database() as database:
        database.executemany(
            "INSERT OR IGNORE INTO notes (project, kind, text, run, time) VALUES (?, ?, ?, ?, ?)", rows
        )


def notes(projects: Iterable[Path] | None = None) -> list[Note]:
    """Those of `projects` and the shared ones, or with None all. The newest come first."""
    with _database() as database:
        found = [Note.model_validate(dict(row)) for row in database.execute("SELECT * FROM notes ORDER BY id DESC")]
    own = None if projects is None else {str(each.resolve()) for each in projects}
    return [note for note in found if own is None or note.shared or note.project in own]


def recall(projects: Iterable[Path], about: str) -> list[str]:
    """The notes that share most words with `about`. A fix that shares none is left out."""
    shared = {note.text: len(words(note.text) & words(about)) + (note.kind == "decision") for note in notes(projects)}
    return sorted(filter(shared.get, shared), key=lambda text: -shared[text])[:OFFERED]


def forget(ids: Iterable[int]) -> int:
    return _change("DELETE FROM notes WHERE id = ?", ids)


def share(ids: Iterable[int]) -> int:
    return _change("UPDATE notes SET shared = 1 WHERE id = ?", ids)


def _change(statement: str, ids: Iterable[int]) -> int:
    wanted = set(ids)
    if unknown := wanted - {note.id for note in notes()}:
        raise UsageError(f"There is no note {min(unknown)}.", "`forge memory list --all` lists them.")
    with _database() as database:
        database.executemany(statement, [(each,) for each in wanted])
    return len(wanted)


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    path = home() / "memory.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=30)) as database, database:
            database.row_factory = sqlite3.Row
            database.execute("PRAGMA secure_delete = ON")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise UsageError(f"{path} has format {version}, from a newer Forge.", "Upgrade Forge to open it.")
            if version == 0:
                database.executescript(_SCHEMA)
            yield database
    except sqlite3.Error as error:
        raise ServiceError(f"{path} cannot be used: {error}.", "Check the disk, or move the file away.") from error
