"""Resource limits, set by a shell in the sandbox just before it becomes the command."""

import resource
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .processes import Job

MAX_FILE_SIZE = 256 << 20
MAX_OPEN_FILES = 4096
MAX_TASKS = 1024
LIMITS_ADDRESS_SPACE = sys.platform == "linux"


def limited(memory: int | None) -> list[str]:
    """What to put before a command line. CPU time is left alone: a hard limit makes mutmut count false kills."""
    steps = [
        "ulimit -c 0",
        f"ulimit -f {_within(resource.RLIMIT_FSIZE, MAX_FILE_SIZE) // 512}",
        f"ulimit -n {_within(resource.RLIMIT_NOFILE, MAX_OPEN_FILES)}",
    ]
    if sys.platform == "linux":
        tasks = _within(resource.RLIMIT_NPROC, MAX_TASKS + _running_tasks())
        steps.append(f"{{ ulimit -u {tasks} 2>/dev/null || ulimit -p {tasks}; }}")  # dash calls it -p
    if memory and LIMITS_ADDRESS_SPACE:
        steps.append(f"ulimit -v {_within(resource.RLIMIT_AS, memory) >> 10}")
    return ["/bin/sh", "-c", " && ".join([*steps, 'exec "$@"']), "forge-sandbox"]


@contextmanager
def memory_watched(job: Job, memory: int | None) -> Iterator[None]:
    """Where the kernel does not limit address space, end the job once one of its processes holds too much."""
    done = threading.Event()
    if memory and not LIMITS_ADDRESS_SPACE:
        threading.Thread(target=_watch, args=(job, memory, done), daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _watch(job: Job, memory: int, done: threading.Event) -> None:
    import psutil

    while not done.wait(0.2):
        with suppress(psutil.Error):
            leader = psutil.Process(job.process.pid)
            if any(process.memory_info().rss > memory for process in (leader, *leader.children(recursive=True))):
                job.stop_for(f"it used more than {memory >> 20} MiB of memory")


def _within(kind: int, wanted: int) -> int:
    hard = resource.getrlimit(kind)[1]
    return wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)


def _running_tasks() -> int:
    """The task limit also counts what the user runs outside. The machine's total is a cheap bound on that."""
    return int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
