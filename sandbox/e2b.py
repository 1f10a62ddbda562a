"""Running a project's code on E2B. Each command gets a new machine with no network, which ends with it."""

import io
import math
import os
import platform
import re
import shlex
import signal
import sys
import tarfile
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

import e2b

from ..core.errors import ForgeError, ServiceError, UsageError
from ..core.events import Listener, Notice
from ..core.secrets import redacted
from ..core.text import tail
from . import processes
from .access import SYSTEM, Access
from .command import Command, Completed, Sandbox
from .interpreters import Interpreter, describe
from .limits import limited
from .local import VARIABLES
from .parcels import MAX_RETURNED, Parcel, member_name
from .programs import fetch_package, fill_once

_USER = "user"
_HOME = "/forge/home"
_TRANSFER = 600
"""Seconds for the files to go each way. A machine that Forge fails to end lives this much longer than its command."""
_FREE_LIFETIME = 3600
"""The most seconds that E2B's free plan lets a machine live."""
_SENT_PYTHONS = "/forge/python"
_TIMED_OUT = (124, 128 + signal.SIGKILL)
_STREAMS = ("stdout", "stderr")


def open_e2b(local: Sandbox, listener: Listener) -> Sandbox:
    if not os.environ.get("E2B_API_KEY"):
        raise UsageError("There is no key for E2B.", "Put one in E2B_API_KEY, or leave out --sandbox.")
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise UsageError("E2B cannot run the packages that are installed for this machine.", "Use Linux on x86-64.")
    listener(Notice("The project's files are sent to E2B, where its code runs."))
    return E2BSandbox(local)


class E2BSandbox:
    name = "e2b"

    def __init__(self, local: Sandbox) -> None:
        self._local = local
        self._lock = threading.Lock()
        self._machines: set[e2b.Sandbox] = set()
        self._closed = False
        self._longest = math.inf
        """The seconds that the account's plan leaves for a command, once E2B has refused more."""

    def run(self, command: Command) -> Completed:
        if command.inert:
            return self._local.run(command)
        try:
            return self._run_within_plan(command)
        except Exception as error:  # The SDK lets the errors of three transport libraries through.
            if self._closed:
                raise processes.Cancelled from error
            if isinstance(error, ForgeError):
                raise
            cause = error.stderr if isinstance(error, e2b.CommandExitException) else f"{type(error).__name__}: {error}"
            raise ServiceError(
                redacted(f"E2B failed: {tail(cause, 3)}"), "Check E2B_API_KEY and E2B_TEMPLATE."
            ) from error

    def cancel(self) -> None:
        with self._lock:
            self._closed = True
            machines = list(self._machines)
        for machine in machines:
            _end(machine)
        self._local.cancel()

    def _run_within_plan(self, command: Command) -> Completed:
        seconds = min(command.timeout, self._longest)
        try:
            done = self._run(replace(command, timeout=seconds))
        except e2b.SandboxException as error:
            longest = _FREE_LIFETIME - 2 * _TRANSFER
            if seconds <= longest or not re.match(r"400: Timeout", str(error), re.IGNORECASE):
                raise
            self._longest = longest
            return self._run_within_plan(command)
        if done.timed_out and seconds < command.timeout:
            raise ServiceError(
                f"The command did not end in the {seconds:g} s that your E2B plan leaves for one.",
                "Use a plan whose machines live longer, or leave out --sandbox.",
            )
        return done

    def _run(self, command: Command) -> Completed:
        pythons = _interpreters(command)
        parcel = _parcel(command, pythons)
        with _packed(parcel, command.stdin) as upload, self._machine(command.timeout) as machine:
            for version in sorted({python.version for python in pythons}):
                _supply_python(machine, "{}.{}".format(*version))
            machine.files.write("/forge/in.tar.gz", upload, user="root")
            machine.commands.run(_preparation(parcel, pythons), user="root", timeout=_TRANSFER)
            started = time.monotonic()
            code = int(machine.commands.run(_execution(command), user=_USER, timeout=command.timeout + 60).stdout)
            timed_out = code in _TIMED_OUT and time.monotonic() - started >= command.timeout
            machine.commands.run(_collection(parcel), user="root", timeout=_TRANSFER)
            with _downloaded(machine) as archive:
                parcel.unpack(archive)
                return _completed(archive, code, timed_out)

    @contextmanager
    def _machine(self, timeout: float) -> Iterator[e2b.Sandbox]:
        if self._closed:
            raise processes.Cancelled
        template = os.environ.get("E2B_TEMPLATE")
        machine = e2b.Sandbox.create(template, timeout=int(timeout) + 2 * _TRANSFER, allow_internet_access=False)
        try:
            with self._lock:
                if self._closed:
                    raise processes.Cancelled
                self._machines.add(machine)
            yield machine
        finally:
            with self._lock:
                self._machines.discard(machine)
            _end(machine)


def _end(machine: e2b.Sandbox) -> None:
    with suppress(Exception):  # It then ends at its time limit.
        machine.kill()


def _interpreters(command: Command) -> list[Interpreter]:
    named = (path for path in command.readable if re.fullmatch(r"python3[.\d]*", path.name) and path.is_file())
    return list(dict.fromkeys(map(describe, named)))


def _supply_python(machine: e2b.Sandbox, version: str) -> None:
    """E2B's default template has only 3.11. conda-forge's builds bring their libraries, so they run on any template."""
    if machine.commands.run(f"command -v python{version} || true", user="root").stdout:
        return
    packed = fill_once(f"e2b-python-{version}", partial(_pack_python, version)) / "python.tar.gz"
    with packed.open("rb") as file:
        machine.files.write("/forge/python.tar.gz", file, user="root")
    folder = f"{_SENT_PYTHONS}{version}"
    unpack = f"mkdir {folder} && tar --no-same-owner -xzf /forge/python.tar.gz -C {folder} && chmod -R a+rX {folder}"
    machine.commands.run(unpack, user="root", timeout=_TRANSFER)


def _pack_python(version: str, folder: Path) -> None:
    prefix = fetch_package(f"python={version}")
    with tarfile.open(folder / "python.tar.gz", "w:gz", compresslevel=1) as archive:
        for part in (f"bin/python{version}", "lib"):
            archive.add(prefix / part, part)


def _parcel(command: Command, pythons: list[Interpreter]) -> Parcel:
    """The machine has its own system and its own Python."""
    access = Access.of(command, Path(os.devnull))
    theirs = {spelling for path in SYSTEM for spelling in (path, path.resolve())}
    theirs.update(spelling for python in pythons for path in python.readable for spelling in (path, path.resolve()))
    return Parcel((path for path in access.readable if path not in theirs), access.writable)


@contextmanager
def _packed(parcel: Parcel, stdin: bytes) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as file:
        with tarfile.open(fileobj=file, mode="w:gz", compresslevel=1) as archive:
            parcel.pack(archive, _USER)
            member = tarfile.TarInfo("forge/stdin")
            member.size = len(stdin)
            archive.addfile(member, io.BytesIO(stdin))
        file.seek(0)
        yield file


@contextmanager
def _downloaded(machine: e2b.Sandbox) -> Iterator[tarfile.TarFile]:
    with tempfile.TemporaryFile() as file:
        for chunk in machine.files.read("/forge/out.tar.gz", format="stream", user="root"):
            file.write(chunk)
            if file.tell() > MAX_RETURNED:
                raise ServiceError(f"The command left more than {MAX_RETURNED >> 30} GiB.", "Have it write less.")
        file.seek(0)
        with tarfile.open(fileobj=file, mode="r:gz") as archive:
            yield archive


def _words(*words: str | Path) -> str:
    return shlex.join(map(str, words))


def _stand_in(python: Interpreter) -> str:
    """Environments name this machine's Python by its path. There, that path leads to one of the same version."""
    version = "{}.{}".format(*python.version)
    name, here, library = f"python{version}", python.executable, python.prefix / "lib"
    return f"""
        found=$(readlink -f "$(command -v {name} || echo {_SENT_PYTHONS}{version}/bin/{name})")
        mkdir -p {_words(here.parent, python.prefix)}
        [ -e {_words(here)} ] || ln -s "$found" {_words(here)}
        [ -e {_words(library)} ] || ln -s "${{found%/*/*}}/lib" {_words(library)}
        [ -e {_words(library / name)} ] || ln -s "${{found%/*/*}}/lib/{name}" {_words(library / name)}
    """


def _preparation(parcel: Parcel, pythons: list[Interpreter]) -> str:
    paths = (*parcel.roots, *(python.executable for python in pythons))
    above = sorted({parent for path in paths for parent in path.parents})
    return f"""
        set -e
        {"".join(map(_stand_in, pythons))}
        tar -xzf /forge/in.tar.gz -C /
        install -d -o {_USER} {_HOME} /forge/out
        find {_words(*above)} -maxdepth 0 ! -perm -o+x -exec chmod o+x {{}} +
    """


def _execution(command: Command) -> str:
    """Prints the exit status. The streams go to files, since a process left behind would hold a pipe open."""
    variables = VARIABLES | {"HOME": _HOME, "TMPDIR": _HOME, **command.env}
    clean = ("env", "-i", *(f"{name}={value}" for name, value in variables.items()))
    line = _words("timeout", "--kill-after=1", f"{command.timeout:f}", *clean, *limited(command.memory), *command.argv)
    streams = "</forge/stdin >/forge/out/stdout 2>/forge/out/stderr"
    return f"cd {_words(command.cwd.absolute())} && {{ {line} {streams}; echo $?; }}"


def _collection(parcel: Parcel) -> str:
    """tar exits with 1 where a process left behind still writes."""
    names = _words(*(f"forge/{stream}" for stream in _STREAMS), *map(member_name, parcel.writable))
    return f"""
        for each in {_words(*_STREAMS)}; do head -c {processes.MAX_OUTPUT + 1} /forge/out/$each >/forge/$each; done
        tar --hard-dereference --ignore-failed-read --no-unquote -I "gzip -1" -cf /forge/out.tar.gz -C / -- {names}
        [ $? -le 1 ]
    """


def _completed(archive: tarfile.TarFile, code: int, timed_out: bool) -> Completed:
    outputs = [(archive.extractfile(f"forge/{stream}") or io.BytesIO()).read() for stream in _STREAMS]
    stdout, stderr = (output[: processes.MAX_OUTPUT].decode(errors="replace") for output in outputs)
    if max(map(len, outputs)) > processes.MAX_OUTPUT:
        note = f"Forge refused the command's output: it printed more than {processes.MAX_OUTPUT >> 20} MiB."
        return Completed(-signal.SIGKILL, stdout, f"{stderr}\n{note}")
    return Completed(code, stdout, stderr, timed_out)
