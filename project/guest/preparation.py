"""What the tests need before they start: servers, variables, and the project's own commands."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

from ...sandbox.guest.protocol import Guest, Setup, SetupError
from .prepared_files import PreparedFiles
from .servers import SERVERS, Server, ServerError, Service, connected_ports

_REFERENCE = re.compile(r"\$(\$?)\{(\w+)\}")
_ERROR = re.compile(r"[\w.]+(Error|Exception|Configured|NotFound|NotReady)\b|(\S.*)?(error|ERROR|FATAL):")


@dataclass
class Preparation(Setup):
    runner: str = "pytest"
    manage: str = ""
    """Django's manage.py, if there is one."""
    services: Sequence[Service] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    """They are set only in here: outside, one such as LD_PRELOAD would reach the program that confines."""
    commands: Sequence[str] = ()
    readable: Sequence[str] = ()
    writable: Sequence[str] = ()
    """A folder in which the steps on one tree share what was prepared, or none."""
    servers: list[Server] = field(default_factory=list)

    @contextmanager
    def enter(self, guest: Guest[Any]) -> Iterator[None]:
        _entered.append(self)
        self.manage = guest.tree.places.get(self.manage, self.manage)
        try:
            files = PreparedFiles(self.writable[0], guest) if self.writable else None
            if files and files.are_kept:
                files.restore()
                self._start(are_created=True)
            else:
                self._start(are_created=False)
                self._run_commands(files)
            yield
        finally:
            for server in self.servers:
                server.stop(save=False)

    @contextmanager
    def stop_servers(self, *, save: bool) -> Iterator[None]:
        """While they are stopped, their files can be copied or put back."""
        for server in self.servers:
            server.stop(save=save)
        yield
        for server in self.servers:
            with _explain(server):
                server.start()

    def is_connected(self) -> bool:
        """Whether this process holds a connection to a server."""
        return bool(self.servers) and not connected_ports().isdisjoint(server.port for server in self.servers)

    def _start(self, *, are_created: bool) -> None:
        for service in self.services:
            self._start_server(service, is_created=are_created)
        self._set_variables()

    def _run_commands(self, files: PreparedFiles | None) -> None:
        for command in self.commands:
            _run(command)
        if files and not files.left_a_process:
            with self.stop_servers(save=True):
                files.keep()

    def _start_server(self, service: Service, *, is_created: bool) -> None:
        server = SERVERS[service.name](service, Path.home() / f".{service.name}-server", self.variables)
        self.servers.append(server)
        with _explain(server):
            if not is_created:
                server.create()
            server.start()
        python, *others = os.environ["PATH"].split(os.pathsep)
        os.environ.update(server.variables(), PATH=os.pathsep.join([python, service.programs, *others]))

    def _set_variables(self) -> None:
        os.environ["PWD"] = str(Path.cwd())
        served = {name for server in self.servers for name in server.variables() if not name.endswith("_URL")}
        for name, value in self.variables.items():
            if name not in served:
                os.environ[name] = _REFERENCE.sub(_look_up, value)
        # This process has read these two already.
        time.tzset()
        if "PYTHONPATH" in self.variables:
            sys.path[:0] = [str(Path(each).absolute()) for each in os.environ["PYTHONPATH"].split(os.pathsep) if each]


_entered = [Preparation()]


def current() -> Preparation:
    """That of this process."""
    return _entered[-1]


def _look_up(reference: re.Match[str]) -> str:
    is_escaped, name = reference.groups()
    if is_escaped:
        return f"${{{name}}}"
    if name not in os.environ:
        help = (
            "None of your own variables is passed on. Give it a value earlier in `test-env`, or write `$${` for `${`."
        )
        raise SetupError(f"`test-env` refers to ${{{name}}}, which is not set in the sandbox.", help, False)
    return os.environ[name]


def _run(command: str) -> None:
    # A file, since a process that the command leaves running for the tests would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        code = subprocess.call(["/bin/sh", "-ec", command], stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        if code:
            output.seek(0)
            said = output.read().decode(errors="replace").strip() or f"Its exit code was {code}."
            help = (
                "Mend it, or correct `test-prepare`. It runs with no network, and gets `test-env` and `test-services`."
            )
            raise SetupError(_describe(f"The preparation step `{command}` failed", said), help, True)


@contextmanager
def _explain(server: Server) -> Iterator[None]:
    try:
        yield
    except (ServerError, OSError, subprocess.SubprocessError) as error:
        message = _describe(f"The test service {server.service.name} did not start", str(error))
        help = f"Mend its programs in {server.service.programs}, or take it out of `test-services`."
        raise SetupError(message, help, False) from error


def _describe(what: str, output: str) -> str:
    lines = [line[:300] for line in output.splitlines() if line.strip()]
    return "\n".join([f"{what}: {find_cause(output)}", *(lines[-12:] if lines[1:] else ())])


def find_cause(output: str) -> str:
    """The last line that names an error, or else the very last."""
    lines = [re.sub(r"^(E |INTERNALERROR>)\s*", "", line)[:300] for line in output.splitlines() if line.strip()]
    errors = [line for line in lines if _ERROR.match(line)]
    return (errors or lines or ["it did not say why"])[-1].strip()
