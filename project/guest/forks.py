"""Run work in a child process that tells how far it is, and end the child when it goes quiet."""

from __future__ import annotations

import json
import os
import signal
import traceback
from contextlib import suppress
from multiprocessing.connection import Pipe
from typing import Any, Callable, NamedTuple, NoReturn

from .records import CRASHED, TIMEOUT


class Ending(NamedTuple):
    result: Any
    """What the child finished with, or else `TIMEOUT` or `CRASHED`."""
    steps: int
    """How many steps it began."""


class Child:
    """The child's end."""

    def __init__(self, connection: Any) -> None:
        self._connection, self._id = connection, os.getpid()

    def step(self, cpu: float, wall: float) -> None:
        """Begin a step that may take so many seconds. Processor time is what a busy machine does not stretch."""
        self._send({"wall": wall})
        signal.setitimer(signal.ITIMER_PROF, cpu)

    def finish(self, result: object) -> NoReturn:
        self._send({"result": result})
        os._exit(0)

    def _send(self, message: object) -> None:
        if os.getpid() != self._id:
            os._exit(0)
        self._connection.send_bytes(json.dumps(message).encode())


def in_child(work: Callable[[Child], object], wall: float) -> Ending:
    """`wall` is the time allowed before the first step."""
    ours, theirs = Pipe(duplex=False)
    child = os.fork()
    if not child:
        _be_child(work, Child(theirs))
    theirs.close()
    with ours:
        ending = _follow(ours, wall)
    for kill in (os.killpg, os.kill):
        with suppress(OSError):
            kill(child, signal.SIGKILL)
    status = os.waitpid(child, 0)[1]
    spent = os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGPROF
    return ending._replace(result=TIMEOUT) if spent and ending.result == CRASHED else ending


def _be_child(work: Callable[[Child], object], child: Child) -> NoReturn:
    try:
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        # Its own group, so that what it starts ends with it. Landlock's filter refuses; there the step's end does it.
        with suppress(PermissionError):
            os.setpgid(0, 0)
        child.finish(work(child))
    except BaseException:
        traceback.print_exc()
    os._exit(1)


def _follow(connection: Any, wall: float) -> Ending:
    steps = 0
    while connection.poll(wall):
        try:
            message = json.loads(connection.recv_bytes())
        except EOFError:
            return Ending(CRASHED, steps)
        if "result" in message:
            return Ending(message["result"], steps)
        steps, wall = steps + 1, message["wall"]
    return Ending(TIMEOUT, steps)
