"""Throw-away servers for the tests. They run beside the tests, in the same sandbox, and so they end with it."""

from __future__ import annotations

import ctypes
import os
import pwd
import re
import secrets
import signal
import socket
import stat
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Mapping, NamedTuple
from urllib.parse import quote

_HOST = "127.0.0.1"
_SECONDS = 120
_READY = re.compile(rb"(?i)ready to accept connections")
_CLONE_NEWUSER = 0x10000000


class Service(NamedTuple):
    name: str
    programs: str
    """The folder of its programs."""
    is_exposed: bool
    """The sandbox has no network of its own, so the server needs a free port and a password."""


class ServerError(Exception):
    """A server did not start. The argument is its own account."""


class Server:
    """All its state is in `folder`, so a copy of that, taken while the server is stopped, is a snapshot."""

    USUAL_PORT: int
    SAVE_AND_STOP: int
    STOP_AT_ONCE: int

    def __init__(self, service: Service, folder: Path, given: Mapping[str, str]) -> None:
        """`given` are the project's own variables."""
        self.service, self.folder, self._given = service, folder, given
        self.port = _free_port() if service.is_exposed else self.USUAL_PORT
        self._password = secrets.token_hex(16) if service.is_exposed else ""
        self._process: subprocess.Popen[bytes] | None = None
        self._log = folder / "log"

    def create(self) -> None:
        self.folder.mkdir(mode=0o700)

    def variables(self) -> dict[str, str]:
        raise NotImplementedError

    def start(self) -> None:
        self._process = process = self._spawn(self._command(), subprocess.DEVNULL)
        deadline = time.monotonic() + _SECONDS
        # By its own log, since whatever answers at the port may be another server.
        while not _READY.search(self._log.read_bytes()):
            if process.poll() is not None or time.monotonic() > deadline:
                raise ServerError(self._log.read_text(errors="replace") or "It did not say why.")
            time.sleep(0.005)

    def stop(self, *, save: bool) -> None:
        if self._process:
            self._process.send_signal(self.SAVE_AND_STOP if save else self.STOP_AT_ONCE)
            self._process.wait(_SECONDS)

    def _command(self) -> list[str]:
        raise NotImplementedError

    def _spawn(self, command: list[str], stdin: int, **options: Any) -> subprocess.Popen[Any]:
        with self._log.open("wb") as log:
            return subprocess.Popen(
                [str(Path(self.service.programs, command[0])), *command[1:]],
                cwd=self.folder,
                env={"PATH": os.defpath, "LC_ALL": "C"},
                stdin=stdin,
                stdout=log,
                stderr=log,
                **options,
            )


class PostgreSQL(Server):
    USUAL_PORT, SAVE_AND_STOP, STOP_AT_ONCE = 5432, signal.SIGINT, signal.SIGQUIT
    _OPTIONS = (
        *(f"listen_addresses={_HOST}", "unix_socket_directories=", "dynamic_shared_memory_type=mmap"),
        *("fsync=off", "synchronous_commit=off", "full_page_writes=off", "autovacuum=off", "jit=off"),
        *("shared_buffers=16MB", "timezone=UTC", "log_min_messages=log"),
    )

    def create(self) -> None:
        super().create()
        named = self.variables()
        (self.folder / "password").write_text(named["PGPASSWORD"], encoding="utf-8")
        access = ["--auth=scram-sha-256", "--pwfile=password"] if self.service.is_exposed else ["--auth=trust"]
        locale = "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8"
        options = ["--no-sync", "--wal-segsize=1", "--encoding=UTF8", f"--locale={locale}", "--lc-messages=C"]
        self._run(["initdb", "-D", "data", f"--username={named['PGUSER']}", *options, *access])
        if named["PGDATABASE"] != "postgres":
            statement = 'CREATE DATABASE "{}"\n'.format(named["PGDATABASE"].replace('"', '""'))
            self._run(["postgres", "--single", "-F", "-D", "data", "-c", "exit_on_error=on", "postgres"], statement)

    def variables(self) -> dict[str, str]:
        user, database = self._given.get("PGUSER", "postgres"), self._given.get("PGDATABASE", "test")
        password = self._password or self._given.get("PGPASSWORD", "postgres")
        parts = [quote(each, safe="") for each in (user, password, database)]
        return {
            "PGHOST": _HOST,
            "PGPORT": str(self.port),
            "PGUSER": user,
            "PGPASSWORD": password,
            "PGDATABASE": database,
            "DATABASE_URL": f"postgresql://{parts[0]}:{parts[1]}@{_HOST}:{self.port}/{parts[2]}",
        }

    def _command(self) -> list[str]:
        return ["postgres", "-D", "data", "-p", str(self.port), *(f"--{option}" for option in self._OPTIONS)]

    def _run(self, command: list[str], text: str = "") -> None:
        process = self._spawn(command, subprocess.PIPE)
        process.communicate(text.encode(), _SECONDS)
        if process.returncode:
            raise ServerError(self._log.read_text(errors="replace") or "It did not say why.")

    def _spawn(self, command: list[str], stdin: int, **options: Any) -> subprocess.Popen[Any]:
        """PostgreSQL does not run as root."""
        if os.geteuid() == 0:
            options["preexec_fn"] = self._hand_to_nobody() if self.service.is_exposed else _enter_user_namespace
        return super()._spawn(command, stdin, **options)

    def _hand_to_nobody(self) -> Any:
        """Returns what makes a new process that user's."""
        nobody = pwd.getpwnam("nobody")
        for path in (self.folder, *self.folder.rglob("*")):
            os.lchown(path, nobody.pw_uid, nobody.pw_gid)
        # The sandbox's home, and the private folder that holds it.
        for folder in list(self.folder.parents)[:2]:
            folder.chmod(0o711)

        def switch() -> None:
            os.setgroups([])
            os.setgid(nobody.pw_gid)
            os.setuid(nobody.pw_uid)

        return switch


class Redis(Server):
    USUAL_PORT, SAVE_AND_STOP, STOP_AT_ONCE = 6379, signal.SIGTERM, signal.SIGKILL

    def variables(self) -> dict[str, str]:
        access = f"default:{self._password}@" if self._password else ""
        return {
            "REDIS_HOST": _HOST,
            "REDIS_PORT": str(self.port),
            "REDIS_PASSWORD": self._password,
            "REDIS_URL": f"redis://{access}{_HOST}:{self.port}/0",
        }

    def create(self) -> None:
        super().create()
        # With a save point, however distant, it saves when it is told to stop.
        lines = [f"bind {_HOST}", f"port {self.port}", "save 1000000 1", f'requirepass "{self._password}"']
        (self.folder / "redis.conf").write_text("\n".join(lines))

    def _command(self) -> list[str]:
        return ["redis-server", "./redis.conf"]


SERVERS: Mapping[str, type[Server]] = {"postgresql": PostgreSQL, "redis": Redis}


def connected_ports() -> set[int]:
    """The ports that this process has an open connection to."""
    ports = set()
    for descriptor in (int(entry.name) for entry in Path("/dev/fd").iterdir()):
        with suppress(OSError):
            if stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                with socket.socket(fileno=os.dup(descriptor)) as opened:
                    ports.update(opened.getpeername()[1:2] if opened.family == socket.AF_INET else ())
    return ports


def _free_port() -> int:
    with socket.create_server((_HOST, 0)) as probe:
        return probe.getsockname()[1]


def _enter_user_namespace() -> None:
    """The sandbox's root has no privilege, not even to become another user. In a new namespace it is `nobody`."""
    if ctypes.CDLL(None).unshare(_CLONE_NEWUSER):
        os.write(2, b"Forge runs as root, and this machine allows no user namespace inside another.\n")
        os._exit(1)
