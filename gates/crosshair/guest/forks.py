"""Run each job in a fork of its own, so that one which hangs, crashes or exits costs no other its result.

Limits are in CPU time, which a busy machine does not change. A job that waits uses none, so each job beats on a
pipe as it computes, and one that has been silent for long is stopped too.
"""

from __future__ import annotations

import faulthandler
import multiprocessing
import os
import re
import signal
import tempfile
import time
from collections import deque
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any

Facts = dict[str, Any]
Report = Callable[..., None]
"""Records its keyword arguments as facts, which outlive the job's death."""
Job = Callable[[Report], None]

_BEAT = 0.02
_FRAME = re.compile(r'File "(.*)", line (\d+) in')


def allow(cpu_seconds: float) -> None:
    """From now on the calling job may compute for this long."""
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)


def run_all(jobs: Sequence[Job], request: Facts) -> list[Facts]:
    """Each job's facts. One that did not return has `died`, a phrase; if it was stopped, also its `stack`."""
    waiting = deque(_Fork(job) for job in jobs)
    results = [fork.facts for fork in waiting]
    running: list[_Fork] = []
    while waiting or running:
        while waiting and len(running) < min(request["width"], _cores()):
            running.append(waiting.popleft().start())
        wait([fork.process.sentinel for fork in running], timeout=0.25)
        running = [fork for fork in running if not fork.poll(request["patience"])]
    return results


def _cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


class _Fork:
    def __init__(self, job: Job) -> None:
        self.facts: Facts = {}
        self._job = job
        self._blocked = False

    def start(self) -> _Fork:
        self._reports, sender = multiprocessing.Pipe(duplex=False)
        self._beats, pulse = os.pipe()
        os.set_blocking(self._beats, False)
        self._stack = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = multiprocessing.get_context("fork").Process(target=self._work, args=(sender, pulse))
        self.process.start()
        sender.close()
        os.close(pulse)
        self._heard = time.monotonic()
        return self

    def poll(self, patience: float) -> bool:
        """Whether the job is over."""
        alive = self.process.is_alive()
        self._listen()
        if not alive:
            self._close()
        elif time.monotonic() - self._heard > patience and self.process.pid:
            os.kill(self.process.pid, signal.SIGKILL if self._blocked else signal.SIGPROF)
            self._blocked, self._heard = True, time.monotonic()
        return not alive

    def _work(self, sender: Connection, pulse: int) -> None:
        void = os.open(os.devnull, os.O_WRONLY)
        os.dup2(void, 1)
        os.dup2(void, 2)
        faulthandler.register(signal.SIGPROF, self._stack, all_threads=False, chain=True)
        # The interpreter writes to `pulse` on each signal, even amid native code. The handler is a built-in that
        # accepts two arguments and does nothing, since a Python one would be traced.
        os.set_blocking(pulse, False)
        signal.set_wakeup_fd(pulse, warn_on_full_buffer=False)
        signal.signal(signal.SIGVTALRM, slice)
        signal.setitimer(signal.ITIMER_VIRTUAL, _BEAT, _BEAT)
        try:
            self._job(lambda **facts: sender.send(facts))
            sender.send({"returned": True})
        except BaseException as error:
            sender.send({"died": f"raised {type(error).__name__}: {error}"[:500]})
        # Not waiting for threads or exit handlers that the checked code has left.
        os._exit(0)

    def _listen(self) -> None:
        try:
            if os.read(self._beats, 1 << 16):
                self._heard = time.monotonic()
        except BlockingIOError:
            pass
        try:
            while self._reports.poll():
                self.facts.update(self._reports.recv())
        except (EOFError, OSError):
            pass

    def _close(self) -> None:
        if not self.facts.pop("returned", False):
            self.facts.setdefault("died", self._cause())
            self._stack.seek(0)
            self.facts["stack"] = _FRAME.findall(self._stack.read().decode(errors="replace"))
        for resource in (self._stack, self._reports, self.process):
            resource.close()
        os.close(self._beats)

    def _cause(self) -> str:
        code = self.process.exitcode or 0
        if self._blocked:
            return "waited without end"
        if code == -signal.SIGPROF:
            return "ran without end"
        return f"ended the process with status {code}" if code >= 0 else f"crashed with signal {-code}"
