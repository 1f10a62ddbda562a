"""The fork supervisor: each piece of work runs in a child, so that one which hangs, crashes or exits costs no other.

Work is limited in CPU time, which a busy machine does not stretch. Work that waits uses none, so a child that has
been silent for long is stopped too.
"""

from __future__ import annotations

import faulthandler
import mmap
import os
import re
import signal
import struct
import tempfile
import time
import traceback
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Pipe, wait
from typing import Any, Callable, Generic, Iterable, NoReturn, TypeVar

from .deadlock import is_deadlocked
from .protocol import CRASHED, TIMEOUT

T = TypeVar("T")

_PROGRESS, _FINISHED, _RAISED = range(3)
_BEAT, _POLL = 0.02, 0.1
_STEP = struct.Struct("ddQ")
"""The present step's two limits, and its number. It is in shared memory, since a message would wake the parent."""
_FRAME = re.compile(r'File "(.*)", line (\d+) in')


@dataclass
class Ending(Generic[T]):
    result: T | None = None
    """What the child finished with, or else the last that it reported."""
    steps: int = 0
    """How many steps it began."""
    failure: str = CRASHED
    """`TIMEOUT` or `CRASHED`, or empty if it finished."""
    cause: str = ""
    """Why it did not finish, as a phrase such as "ran without end"."""
    stack: list[tuple[str, int]] = field(default_factory=list)
    """The files and lines at which a monitored child was stopped, from the innermost."""


class Child(Generic[T]):
    """The child's end."""

    def __init__(self, connection: Any, step: mmap.mmap) -> None:
        self._connection, self._step, self._id = connection, step, os.getpid()

    def step(self, cpu: float, wall: float, deadlocked: float | None = None) -> None:
        """Begin a step that may compute for `cpu` seconds, and be silent for `wall`, or in a deadlock for less."""
        self._end_if_forked()
        self._step[:] = _STEP.pack(wall, deadlocked or wall, _STEP.unpack(self._step)[2] + 1)
        limit_cpu(cpu)

    def report(self, result: T) -> None:
        """Give a result so far, which outlives the child's death."""
        self.send(_PROGRESS, result)

    def finish(self, result: T) -> NoReturn:
        self.send(_FINISHED, result)
        os._exit(0)

    def send(self, kind: int, value: object) -> None:
        self._end_if_forked()
        self._connection.send((kind, value))

    def _end_if_forked(self) -> None:
        if os.getpid() != self._id:  # The project's code has forked.
            os._exit(0)


def limit_cpu(seconds: float) -> None:
    """From now on the calling child may compute for this long, or with 0 without end."""
    signal.setitimer(signal.ITIMER_PROF, seconds)


def run_fork(work: Callable[[Child[T]], T], wall: float) -> Ending[T]:
    return run_forks([work], wall)[0]


def run_forks(
    works: Iterable[Callable[[Child[T]], T]], wall: float, *, width: int = 1, monitored: bool = False
) -> list[Ending[T]]:
    """Run `width` at a time. Until its first step, each may be silent for `wall` seconds.

    A `monitored` child is not silent while it computes, leaves its stack when it is stopped, and prints nothing. That
    takes its virtual timer and its signal wake-up, which a project's tests may need for themselves.
    """
    waiting, endings = deque(works), []
    running: list[_Fork[T]] = []
    while waiting or running:
        while waiting and len(running) < min(width, _cores()):
            running.append(_Fork(waiting.popleft(), wall, _Monitor() if monitored else None))
            endings.append(running[-1].ending)
        wait([fork.connection for fork in running], _POLL)
        running = [fork for fork in running if not fork.poll()]
    return endings


def _cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


class _Monitor:
    def __init__(self) -> None:
        self._beats, self._pulse = os.pipe()
        self._stack = tempfile.TemporaryFile()  # noqa: SIM115
        for end in (self._beats, self._pulse):
            os.set_blocking(end, False)

    def attach(self) -> None:
        """Called in the child."""
        void = os.open(os.devnull, os.O_WRONLY)
        os.dup2(void, 1)
        os.dup2(void, 2)
        faulthandler.register(signal.SIGPROF, self._stack, all_threads=False, chain=True)
        # The interpreter writes to the pipe on each signal, even amid native code. The handler is a built-in that
        # accepts two arguments and does nothing, since a Python one would be traced.
        signal.set_wakeup_fd(self._pulse, warn_on_full_buffer=False)
        signal.signal(signal.SIGVTALRM, slice)
        signal.setitimer(signal.ITIMER_VIRTUAL, _BEAT, _BEAT)

    def take_beats(self) -> bool:
        with suppress(BlockingIOError):
            return bool(os.read(self._beats, 1 << 16))
        return False

    def close(self) -> list[tuple[str, int]]:
        """Returns the stack that the child left."""
        os.close(self._beats)
        os.close(self._pulse)
        with self._stack:
            self._stack.seek(0)
            return [(file, int(line)) for file, line in _FRAME.findall(self._stack.read().decode(errors="replace"))]


class _Fork(Generic[T]):
    def __init__(self, work: Callable[[Child[T]], T], wall: float, monitor: _Monitor | None) -> None:
        self.ending: Ending[T] = Ending()
        self._wall = self._deadlocked = wall
        self._monitor, self._stalled = monitor, False
        self.connection, theirs = Pipe(duplex=False)
        self._step = mmap.mmap(-1, _STEP.size)
        self._step[:] = _STEP.pack(wall, wall, 0)
        self._id = os.fork()
        if not self._id:
            self._be_child(work, Child(theirs, self._step))
        theirs.close()
        self._heard = time.monotonic()

    def poll(self) -> bool:
        """Take in what the child has said, and end it if it is over or overdue. Returns whether it has ended."""
        exited, status = os.waitpid(self._id, os.WNOHANG)
        self._note_step()
        if not (self._listen() or exited or self._is_given_up()):
            return False
        with suppress(OSError):
            os.killpg(self._id, signal.SIGKILL)
        if not exited:
            os.kill(self._id, signal.SIGKILL)
            status = os.waitpid(self._id, 0)[1]
        self._note_step()
        self._step.close()
        self.connection.close()
        stack = self._monitor.close() if self._monitor else []
        if self.ending.failure:
            self._explain(status, stack)
        return True

    def _be_child(self, work: Callable[[Child[T]], T], child: Child[T]) -> NoReturn:
        try:
            signal.signal(signal.SIGPROF, signal.SIG_DFL)
            # Its own group, so that what it starts ends with it. Landlock's filter refuses; there the step's end does.
            with suppress(PermissionError):
                os.setpgid(0, 0)
            if self._monitor:
                self._monitor.attach()
            child.finish(work(child))
        except BaseException as error:
            child.send(_RAISED, f"raised {type(error).__name__}: {error}"[:500])
            traceback.print_exc()
        finally:
            os._exit(1)

    def _listen(self) -> bool:
        """Returns whether the child has no more to say."""
        if self._monitor and self._monitor.take_beats():
            self._heard = time.monotonic()
        with suppress(EOFError, OSError):
            while self.ending.failure and self.connection.poll():
                self._note(*self.connection.recv())
            return not self.ending.failure
        return True

    def _note_step(self) -> None:
        self._wall, self._deadlocked, steps = _STEP.unpack(self._step)
        if steps != self.ending.steps:
            self.ending.steps, self._heard = steps, time.monotonic()

    def _note(self, kind: int, value: Any) -> None:
        self._heard = time.monotonic()
        if kind == _RAISED:
            self.ending.cause = value
        else:
            self.ending.result, self.ending.failure = value, "" if kind == _FINISHED else CRASHED

    def _is_given_up(self) -> bool:
        """A monitored child is first asked for its stack, and given as long again to end by that."""
        silent = time.monotonic() - self._heard
        if silent <= self._wall and not (silent > self._deadlocked and is_deadlocked(self._id)):
            return False
        is_last = self._stalled or not self._monitor
        self._stalled, self._heard = True, time.monotonic()
        if not is_last:
            os.kill(self._id, signal.SIGPROF)
        return is_last

    def _explain(self, status: int, stack: list[tuple[str, int]]) -> None:
        number = os.WTERMSIG(status) if os.WIFSIGNALED(status) else 0
        if self._stalled or number == signal.SIGPROF:
            self.ending.failure, cause = TIMEOUT, "waited without end" if self._stalled else "ran without end"
        elif number:
            cause = f"crashed with signal {number}"
        else:
            cause = f"ended the process with status {os.WEXITSTATUS(status)}"
        self.ending.cause, self.ending.stack = self.ending.cause or cause, stack
