"""Sharing this machine's cores and memory among gates and their jobs."""

import math
import os
import tempfile
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Semaphore, Thread
from typing import Any, TypeVar

from ..protocol import Context, Watch, Work

T = TypeVar("T")

_MEMORY_EACH = 1 << 30
_CGROUP = Path("/sys/fs/cgroup")


def capacity() -> int:
    """How many commands fit side by side. A container's quota counts, which the number of cores does not show."""
    import psutil

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limits = [cores, psutil.virtual_memory().available // _MEMORY_EACH]
    with suppress(OSError, ValueError):
        quota, period = map(int, (_CGROUP / "cpu.max").read_text().split())
        limits.append(math.ceil(quota / period))
    with suppress(OSError, ValueError):
        limits.append(int((_CGROUP / "memory.max").read_text()) // _MEMORY_EACH)
    return max(1, min(limits))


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
        self.slots = Semaphore(slots)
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
            with self.slots:
                drain()

        for _ in range(min(len(jobs), self.size) - 1):
            in_background(assist)
        drain()
        wait(futures)
        return [future.result() for future in futures]


def _in_own_folder(work: Work, context: Context, job: Any, watch: Watch) -> Any:
    with tempfile.TemporaryDirectory(dir=context.scratch, ignore_cleanup_errors=True) as folder:
        return work(replace(context, scratch=Path(folder)), job, watch)
