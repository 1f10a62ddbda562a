"""The append-only, hash-chained SQLite record of one run. Every write is on disk before the call returns.

An entry is stored with placeholders for its secrets, and read back whole. Each secret is an encrypted entry of its own.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

from ...core.errors import ServiceError, UsageError
from ...core.hashing import digest
from ...core.masking import Mask
from . import vault

T = TypeVar("T")

FORMAT = 2
"""From 2 on there are placeholders, which a reader of 1 would write into the user's files."""

Kind = Literal[
    "job", "options", "model", "answer", "decision", "result", "report", "stage", "write", "queue", "graph", "turn",
    "secret",
]  # fmt: skip
_QUOTING = ("model", "result", "report", "turn")
"""These may quote code or output from anywhere."""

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


def _insert(database: sqlite3.Connection, kind: Kind, key: str | None, value: str) -> None:
    last = database.execute("SELECT hash FROM entries ORDER BY number DESC LIMIT 1").fetchone()
    row = (now(), kind, key, value)
    database.execute(
        "INSERT INTO entries (time, kind, key, value, hash) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        (*row, digest([last[0] if last else "", *row])),
    )


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._mask = Mask()
        self._stored: set[str] = set()
        """The placeholders that have their entry."""
        with self._connection() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version == 0:
                database.executescript(_SCHEMA)
            elif version > FORMAT:
                raise UsageError(f"{path} has format {version}, from a newer Forge.", "Upgrade Forge to open it.")
        self._is_unmasked = version == 1

    @property
    def mask(self) -> Mask:
        """It knows every secret that the journal holds. What it learns is kept out of the entries from then on."""
        with self._connection() as database:
            rows = database.execute("SELECT key, value FROM entries WHERE kind = 'secret'").fetchall()
            texts = {key: vault.decrypt(json.loads(value)) for key, value in rows if key not in self._stored}
        self._mask.adopt({key: text for key, text in texts.items() if text is not None})
        self._stored.update(texts)
        return self._mask

    def shown(self, value: T) -> T:
        """Something that was read from the journal, as it may be seen."""
        if self._is_unmasked:
            self.mask.notice(value)
        return self.mask.hide(value)

    def require_key(self) -> None:
        """Without it the entries can be shown, but no work can rest on them."""
        if not self.mask.used.keys() >= self._stored:
            raise UsageError(
                f"The journal holds secrets that were encrypted with another key than {vault.key_file()}.",
                "Bring that file along from where the journal was written, or start again.",
            )

    def append(self, kind: Kind, value: object, key: str | None = None) -> None:
        """Of two entries with one kind and key, the first stands."""
        mask = self.mask
        if kind in _QUOTING:
            mask.notice(value)
        text = json.dumps(mask.seal(value))
        new = {name: vault.encrypt(secret) for name, secret in mask.used.copy().items() if name not in self._stored}
        with self._connection() as database:
            database.execute("BEGIN IMMEDIATE")
            for placeholder, token in new.items():
                database.execute(f"PRAGMA user_version = {FORMAT}")
                _insert(database, "secret", placeholder, json.dumps(token))
            _insert(database, kind, key, text)
        self._stored.update(new)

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
            rows = database.execute(f"{_SELECT} WHERE {where}", values).fetchall()
            return [Entry(at, time, kind, key, self._read(value), link) for at, time, kind, key, value, link in rows]

    def _read(self, stored: str) -> Any:
        return self.mask.unseal(json.loads(stored)) if "[secret:" in stored else json.loads(stored)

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
