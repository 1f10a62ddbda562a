"""How much work this machine can do at once."""

import math
import os
from contextlib import suppress
from pathlib import Path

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
