"""Sharing this machine's cores and memory among gates and their jobs."""

import tempfile
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any, TypeVar

from ...core.capacity import capacity
from ..protocol import Context, Watch, Work
from .slots import Slots

T = TypeVar("T")


def in_background(task: Callable[[], T]) -> "Future[T]":
    """On a daemon, because a thread cannot be ended, and one that hangs must not keep Forge alive."""
    future: Future[T] = Future()
    Thread(target=_settle, args=(future, task), daemon=True).start()
    return future


def _settle(future: "Future[T]", task: Callable[[], T]) -> None:
    try:
        future.set_result(task())
    except BaseException as error:  # Tools that run in this process may also call sys.exit.
        future.set_exception(error)


class LocalExecutor:
    """A gate holds one slot while it runs. Its jobs use that one, and any that other gates have left."""

    def __init__(self, *, isolated: bool) -> None:
        slots = capacity()
        self.slots = Slots(slots)
        # Without a sandbox, tests side by side would share ports and /tmp.
        self.size = slots if isolated else 1

    def map(self, work: Work, context: Context, jobs: Sequence[Any], watch: Watch) -> list[Any]:
        futures: list[Future[Any]] = [Future() for _ in jobs]
        pending = deque(zip(futures, jobs, strict=True))

        def drain() -> None:
            with suppress(IndexError):
                while True:
                    future, job = pending.popleft()
                    _settle(future, partial(_in_own_folder, work, context, job, watch))
                    # After a failure the rest are not started.
                    while future.exception():
                        pending.popleft()[0].set_result(None)

        def assist() -> None:
            self.slots.acquire()
            drain()
            self.slots.release()

        for _ in range(min(len(jobs), self.size) - 1):
            in_background(assist)
        drain()
        wait(futures)
        return [future.result() for future in futures]


def _in_own_folder(work: Work, context: Context, job: Any, watch: Watch) -> Any:
    with tempfile.TemporaryDirectory(dir=context.scratch, ignore_cleanup_errors=True) as folder:
        return work(replace(context, scratch=Path(folder)), job, watch)
