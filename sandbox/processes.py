"""Run a program as a process group that ends with its time, its output limit, its caller or Forge itself."""

import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from ..core.errors import ForgeError, ServiceError
from .command import Completed

MAX_OUTPUT = 64 << 20
"""Bytes on each of stdout and stderr."""

# The second `read` returns when Forge's end of the pipe closes, which even kill -9 brings about.
# A process that is being killed may still write, and a test may have left a folder that cannot be written.
_WATCHDOG = """read group; read _; [ -z "$group" ] || kill -s KILL -- "-$group"
[ -z "$1" ] || rm -rf -- "$1" || { sleep 1; chmod -R u+rwx -- "$1"; rm -rf -- "$1"; }"""


class Cancelled(ForgeError):
    """Not a ServiceError, so that no caller takes it as a reason to try another way."""

    def __init__(self) -> None:
        super().__init__("The command was cancelled.")


class Job:
    """One running process group."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self.process = process
        self.cancelled = False
        self._timed_out = False
        self._exceeded = ""

    def kill(self) -> None:
        # macOS answers EPERM for a group of which only zombies are left.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def stop_for(self, limit: str) -> None:
        self._exceeded = limit
        self.kill()

    def finish(self, timeout: float) -> Completed:
        outputs = (bytearray(), bytearray())
        pipes = (self.process.stdout, self.process.stderr)
        readers = [
            threading.Thread(target=self._drain, args=at, daemon=True) for at in zip(pipes, outputs, strict=True)
        ]
        alarm = threading.Timer(min(timeout, threading.TIMEOUT_MAX), self._time_out)
        try:
            for thread in (*readers, alarm):
                thread.start()
            code = self.process.wait()
        finally:
            alarm.cancel()
            self.kill()
        for reader in readers:
            # Only a process that left the group, which takes `isolation: none`, still holds a pipe open.
            reader.join(5)
        stdout, stderr = (output.decode(errors="replace") for output in outputs)
        if self._exceeded:
            return Completed(-signal.SIGKILL, stdout, f"{stderr}\nForge ended the command: {self._exceeded}.")
        return Completed(code, stdout, stderr, self._timed_out and code != 0)

    def _time_out(self) -> None:
        self._timed_out = True
        self.kill()

    def _drain(self, pipe: IO[bytes], output: bytearray) -> None:
        with pipe:
            while chunk := os.read(pipe.fileno(), 1 << 16):
                if len(output) + len(chunk) > MAX_OUTPUT:
                    self.stop_for(f"it printed more than {MAX_OUTPUT >> 20} MiB")
                    return
                output += chunk


class Jobs:
    """The running jobs of one owner, who can end them all from another thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: set[Job] = set()
        self._closed = False

    @contextmanager
    def start(
        self, argv: Sequence[str | Path], *, cwd: Path, env: Mapping[str, str], stdin: bytes = b"", litter: str = ""
    ) -> Iterator[Job]:
        """`litter` is a folder to remove when the job is over, even if Forge is killed."""
        with _watchdog(litter) as lifeline:
            with self._lock:
                if self._closed:
                    raise Cancelled
                job = Job(_spawn(argv, cwd, env, stdin))
                lifeline.write(b"%d\n" % job.process.pid)
                self._running.add(job)
            try:
                yield job
            finally:
                job.kill()
                job.process.wait()
                with self._lock:
                    self._running.discard(job)
        if job.cancelled:
            raise Cancelled

    def cancel(self, *, close: bool) -> None:
        with self._lock:
            self._closed |= close
            for job in self._running:
                job.cancelled = True
                job.kill()


@contextmanager
def temporary_folder(prefix: str, parent: Path | None = None) -> Iterator[Path]:
    """It is removed afterwards, even if Forge is killed."""
    folder = tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True)
    with _watchdog(folder.name), folder as name:
        yield Path(name).resolve()


@contextmanager
def _watchdog(litter: str) -> Iterator[IO[bytes]]:
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, "forge-watchdog", litter],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        env={"PATH": os.defpath},
        start_new_session=True,
    ) as watchdog:
        assert watchdog.stdin
        yield watchdog.stdin


def _spawn(argv: Sequence[str | Path], cwd: Path, env: Mapping[str, str], stdin: bytes) -> "subprocess.Popen[bytes]":
    with tempfile.TemporaryFile() as source:
        source.write(stdin)
        source.seek(0)
        try:
            # A session of its own has no terminal to read from or to push keystrokes into.
            return subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            raise ServiceError(f"{argv[0]} could not be started: {error}") from error
