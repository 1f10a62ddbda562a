"""What a fork shares with the process that it came from: files, connections and other processes.

A call in a fork may change files, which are put back. It is stopped before it does what cannot be undone.
"""

from __future__ import annotations

import fcntl
import os
import pickle  # nosec B403: only what this sandbox pickled is loaded
import re
import shutil
import socket
import stat
import sys
import tempfile
from collections import deque
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple, NoReturn

from .description import World

SERVER, PROCESS = "talks to a server", "starts a process"
OUTSIDE = {
    **dict.fromkeys(("socket.connect", "socket.bind", "socket.sendto", "socket.getaddrinfo"), SERVER),
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork"), PROCESS),
    **dict.fromkeys(("os.kill", "os.killpg"), "signals a process"),
}
"""Audit events, and what each says of a call."""
_PATHS = {
    **dict.fromkeys(("os.remove", "os.mkdir", "os.rmdir", "os.truncate", "os.chmod", "shutil.rmtree"), (0,)),
    **{"os.rename": (0, 1), "os.link": (1,), "os.symlink": (1,), "sqlite3.connect": (0,)},
}
"""Audit events, and which of their arguments are paths that change."""
_EVENTS = frozenset(("open", "os.putenv", "os.unsetenv", "os.chdir", *OUTSIDE, *_PATHS))
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_DESCRIPTORS, _LARGEST_FILE = 256, 8 << 20
_BOOKKEEPING = ("sqlite_", "django_", "auth_", "alembic_")
_SQLITE = b"SQLite format 3"
listeners: list[Callable[[str, tuple[Any, ...]], None]] = []
"""The last one hears each audit event."""
_connections: deque[Any] = deque(maxlen=16)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    """It is called for every `id` and every traced call too, so those must cost little."""
    if event in _EVENTS and listeners:
        listeners[-1](event, arguments)


sys.addaudithook(_audit)


class _OpenFile(NamedTuple):
    descriptor: int
    offset: int
    content: bytes | None
    """None if the file is only read."""

    def now(self) -> _OpenFile:
        content = None if self.content is None else _read(self.descriptor)
        return _OpenFile(self.descriptor, os.lseek(self.descriptor, 0, os.SEEK_CUR), content)

    def put_back(self) -> None:
        if self.content is not None and self.content != _read(self.descriptor):
            os.ftruncate(self.descriptor, 0)
            os.pwrite(self.descriptor, self.content, 0)
        os.lseek(self.descriptor, self.offset, os.SEEK_SET)


class Surroundings:
    """Made in the paused process, which calls `restore` after each fork. The fork calls the rest."""

    def __init__(self, world: World, private: Path) -> None:
        self._world, self._undo = world, private / "undo"
        self._writable = (*world.roots, f"{os.path.realpath(tempfile.gettempdir())}/", f"{Path.home().resolve()}/")
        self._files: list[_OpenFile] = []
        self._outputs: list[int] = []
        self._connections: list[int] = []
        self._saved: dict[Path, Path] = {}
        self._settings: dict[str, str] = {}
        self._trap: socket.socket | None = None
        self._sort_descriptors(private)
        self._databases = [(each, each.total_changes, _rows(each)) for each in _databases()]

    @property
    def stored(self) -> list[str]:
        """The rows of the databases, without those that frameworks keep for themselves."""
        return sorted(row for _, _, rows in self._databases for row in rows if not row.startswith(_BOOKKEEPING))

    def restore(self) -> None:
        for file in self._files:
            with suppress(OSError):
                file.put_back()
        if self._undo.exists():
            for entry in sorted(self._undo.glob("*.path"), reverse=True):
                _put_back(pickle.loads(entry.read_bytes()), entry.with_suffix(""))  # nosec B301
            shutil.rmtree(self._undo, ignore_errors=True)

    @contextmanager
    def undoing(self, stop: Callable[[str], NoReturn]) -> Iterator[Surroundings]:
        """For a call in this very process."""
        self._stop = stop
        listeners.append(self.hear)
        try:
            yield self
        finally:
            listeners.pop()
            self.restore()
            self._saved, self._settings = {}, {}

    def confine(self, stop: Callable[[str], NoReturn]) -> None:
        """What is printed past `sys.stdout` goes nowhere, and what is sent to a connection goes to a trap."""
        self._stop = stop
        self._trap, bait = socket.socketpair()
        self._trap.shutdown(socket.SHUT_WR)
        self._trap.setblocking(False)
        void = os.open(os.devnull, os.O_RDWR)
        for descriptor in (*self._outputs, *self._connections):
            os.dup2(void if descriptor in self._outputs else bait.fileno(), descriptor)
        self._bait = bait

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in OUTSIDE:
            self._stop(OUTSIDE[event])
        elif event in ("os.putenv", "os.unsetenv"):
            self._settings[f"sets ${os.fsdecode(arguments[0])} to"] = repr(os.fsdecode([*arguments, b""][1]))
        elif event == "os.chdir":
            self._settings["goes to"] = str(arguments[0])
        for path in changed_paths(event, arguments):
            self._save(path)

    def effects(self) -> tuple[dict[str, str], bool]:
        """What a call did, and whether the fork is used up by that."""
        self._check_trap()
        moved = [(was, now) for was in self._files if (now := _now(was)) != was]
        effects = {**self._settings, **dict(self._written()), **dict(self._stored())}
        if texts := [_news(was.content, now.content) for was, now in moved if _is_rewritten(was, now)]:
            effects["writes"] = ", ".join(texts)
        steady = self._world.steady
        return {steady(kind): steady(text) for kind, text in effects.items()}, bool(effects or moved or self._saved)

    def _check_trap(self) -> None:
        with suppress(BlockingIOError):
            if self._trap and self._trap.recv(1):
                self._stop(SERVER)

    def _sort_descriptors(self, private: Path) -> None:
        statuses = dict(_statuses())
        silent = {_identity(statuses[each]) for each in (0, 1, 2) if each in statuses}
        silent.update(_identity(each.stat()) for each in private.iterdir())
        for descriptor, status in statuses.items():
            if _identity(status) in silent:
                self._outputs.append(descriptor)
            elif stat.S_ISREG(status.st_mode) and (file := _keep(descriptor, status)):
                self._files.append(file)
            elif not (stat.S_ISDIR(status.st_mode) or stat.S_ISCHR(status.st_mode)):
                self._connections.append(descriptor)

    def _save(self, path: Path) -> None:
        if path in self._saved or str(path) == os.devnull or not self._saved.keys().isdisjoint(path.parents):
            return
        if not str(path).startswith(self._writable) or self._undo.parent in (path, *path.parents):
            self._stop("writes outside the project")
        listeners.append(lambda *_: None)
        try:
            self._saved[path] = copy = self._undo / f"{len(self._saved):06}"
            self._undo.mkdir(exist_ok=True)
            _copy(path, copy)
            copy.with_suffix(".path").write_bytes(pickle.dumps(path))
        except OSError:
            self._stop("changes a file that cannot be put back")
        finally:
            listeners.pop()

    def _written(self) -> Iterator[tuple[str, str]]:
        for path, copy in self._saved.items():
            before, after = _contents(copy), _contents(path)
            for name in {**before, **after}:
                if before.get(name) != after.get(name):
                    text = _news(before.get(name), after[name]) if name in after else "nothing"
                    yield f"leaves in {path / name}", text

    def _stored(self) -> Iterator[tuple[str, str]]:
        for number, (database, changes, before) in enumerate(self._databases):
            with suppress(sys.modules["sqlite3"].Error):
                if database.total_changes != changes:
                    after = _rows(database)
                    rows = [*sorted(after - before), *(f"no {row}" for row in sorted(before - after))]
                    yield f"leaves in database {number + 1}", " ".join(rows) or "what it held"


def changed_paths(event: str, arguments: tuple[Any, ...]) -> list[Path]:
    places = (0,) if event == "open" and arguments[2] & _WRITING else _PATHS.get(event, ())
    # `shutil.rmtree` goes on by names within open folders, and was heard with the whole path before.
    if event in ("os.remove", "os.rmdir") and arguments[1] not in (-1, None):
        return []
    named = [os.fsdecode(arguments[at]) for at in places if isinstance(arguments[at], (str, bytes, os.PathLike))]
    return [
        _locate(Path(each), follows=event == "open") for each in named if not re.search(":memory:|mode=memory", each)
    ]


def _locate(path: Path, *, follows: bool) -> Path:
    """Writing follows a link, and removing or renaming does not."""
    return path.resolve() if follows or path.name == ".." else path.parent.resolve() / path.name


def _statuses() -> Iterator[tuple[int, os.stat_result]]:
    for descriptor in range(_DESCRIPTORS):
        try:
            yield descriptor, os.fstat(descriptor)
        except OSError:
            continue


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _keep(descriptor: int, status: os.stat_result) -> _OpenFile | None:
    is_written = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_WRONLY | os.O_RDWR)
    with suppress(OSError):
        if not is_written or status.st_size <= _LARGEST_FILE:
            return _OpenFile(descriptor, 0, b"" if is_written else None).now()
    return None


def _now(file: _OpenFile) -> _OpenFile:
    with suppress(OSError):
        return file.now()
    return _OpenFile(-1, 0, file.content)


def _is_rewritten(was: _OpenFile, now: _OpenFile) -> bool:
    """A database is compared by its rows."""
    return was.content != now.content and not (now.content or b"").startswith(_SQLITE)


def _read(descriptor: int) -> bytes:
    if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_RDWR:
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0)
    return Path(f"/dev/fd/{descriptor}").read_bytes()


def _news(before: bytes | None, after: bytes | None) -> str:
    after = after or b""
    if before and after.startswith(before):
        return f"… + {after[len(before) :].decode(errors='backslashreplace')!r}"
    return repr(after.decode(errors="backslashreplace"))


def _contents(path: Path) -> dict[str, bytes]:
    """By the path within, which is `.` for a file."""
    if not os.path.lexists(path):
        return {}
    found = [path, *path.rglob("*")] if path.is_dir() else [path]
    return {str(each.relative_to(path)): each.read_bytes() if each.is_file() else b"(a folder)" for each in found}


def _copy(source: Path, target: Path) -> None:
    if source.is_dir() and not source.is_symlink():
        shutil.copytree(source, target, symlinks=True)
    elif os.path.lexists(source):
        shutil.copy2(source, target, follow_symlinks=False)


def _put_back(path: Path, copy: Path) -> None:
    """A file is written in place, since the paused process may have it open."""
    with suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif os.path.lexists(path) and (path.is_symlink() or copy.is_symlink() or not copy.is_file()):
            path.unlink()
        _copy(copy, path)


def watch_databases() -> None:
    """From now on, the rows of each SQLite database that is opened are compared."""
    with suppress(ImportError):
        modules = [import_module(each) for each in ("sqlite3", "sqlite3.dbapi2")]
        real = modules[0].connect

        def connect(*arguments: object, **keywords: object) -> object:
            _connections.append(real(*arguments, **keywords))
            return _connections[-1]

        for module in modules:
            module.__dict__.update(connect=connect)


def _databases() -> Iterator[Any]:
    for each in list(_connections):
        with suppress(Exception):  # It may be closed, or another thread's.
            each.execute("SELECT 1")
            yield each


def _rows(database: Any) -> set[str]:
    cursor = sys.modules["sqlite3"].Cursor(database)
    cursor.row_factory = None
    rows: set[str] = set()
    for (table,) in cursor.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        with suppress(Exception):
            quoted = table.replace('"', '""')
            rows.update(f"{table}{row!r}" for row in cursor.execute(f'SELECT * FROM "{quoted}"'))  # nosec B608
    return rows
