"""The append-only, hash-chained SQLite record of one run. Every write is on disk before the call returns."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from ...core.errors import ServiceError, UsageError
from ...core.hashing import digest

FORMAT = 1

Kind = Literal[
    "job", "options", "model", "answer", "decision", "result", "report", "stage", "write", "queue", "graph", "turn"
]

_SCHEMA = f"""
BEGIN;
CREATE TABLE entries (
    number INTEGER PRIMARY KEY, time TEXT NOT NULL, kind TEXT NOT NULL, key TEXT, value TEXT NOT NULL,
    hash TEXT NOT NULL, UNIQUE (kind, key)
);
CREATE TRIGGER no_update BEFORE UPDATE ON entries BEGIN SELECT RAISE(ABORT, 'append only'); END;
CREATE TRIGGER no_delete BEFORE DELETE ON entries BEGIN SELECT RAISE(ABORT, 'append only'); END;
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_SELECT = "SELECT number, time, kind, key, value, hash FROM entries"


@dataclass(frozen=True)
class Entry:
    number: int
    time: str
    kind: Kind
    key: str | None
    value: Any
    hash: str


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._connection() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version == 0:
                database.executescript(_SCHEMA)
            elif version > FORMAT:
                raise UsageError(f"{path} has format {version}, from a newer Forge.", "Upgrade Forge to open it.")

    def append(self, kind: Kind, value: object, key: str | None = None) -> None:
        """Of two entries with one kind and key, the first stands."""
        with self._connection() as database:
            database.execute("BEGIN IMMEDIATE")
            last = database.execute("SELECT hash FROM entries ORDER BY number DESC LIMIT 1").fetchone()
            row = (now(), kind, key, json.dumps(value))
            database.execute(
                "INSERT INTO entries (time, kind, key, value, hash) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                (*row, digest([last[0] if last else "", *row])),
            )

    def record_write(self, action: str, target: str) -> None:
        """Something outside the run was changed: a folder, a branch, a comment."""
        self.append("write", {"action": action, "target": target})

    def broken_at(self) -> int | None:
        """The number of the first entry whose hash does not follow from it and the one before."""
        previous = ""
        with self._connection() as database:
            for number, *row, link in database.execute(f"{_SELECT} ORDER BY number"):
                if link != digest([previous, *row]):
                    return number
                previous = link
        return None

    def everything(self) -> list[Entry]:
        return self._select("TRUE ORDER BY number")

    def find(self, kind: Kind, key: str) -> Entry | None:
        return next(iter(self._select("kind = ? AND key = ?", kind, key)), None)

    def entries(self, kind: Kind) -> list[Entry]:
        return self._select("kind = ? ORDER BY number", kind)

    def latest(self, kind: Kind) -> Entry | None:
        return next(iter(self._select("kind = ? ORDER BY number DESC LIMIT 1", kind)), None)

    def _select(self, where: str, *values: str) -> list[Entry]:
        with self._connection() as database:
            rows = database.execute(f"{_SELECT} WHERE {where}", values)
            return [Entry(at, time, kind, key, json.loads(value), link) for at, time, kind, key, value, link in rows]

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=30)) as database, database:
                yield database
        except (sqlite3.Error, json.JSONDecodeError) as error:
            raise ServiceError(
                f"The journal {self.path} cannot be used: {error}.",
                "Check the disk's space and permissions. If the file is damaged, start a new run.",
            ) from error
