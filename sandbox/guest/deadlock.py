"""Whether every thread of a process waits for a lock, and without a time limit. Only Linux tells."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

_FUTEX = {"x86_64": "202", "aarch64": "98"}.get(os.uname().machine)
_PRIVATE = 128
"""The flag of a lock that no other process can release."""


def is_deadlocked(process: int) -> bool:
    """The threads are read one by one, so none may have run between two readings."""
    with suppress(OSError):
        first = _read_threads(process)
        return (
            bool(first) and all(_waits_for_ever(*call.split()) for call, _ in first) and _read_threads(process) == first
        )
    return False


def _read_threads(process: int) -> list[tuple[str, str]]:
    """The system call that each is in, and its status, which counts how often it has stopped running."""
    threads = sorted(Path(f"/proc/{process}/task").iterdir())
    return [((each / "syscall").read_text(), (each / "status").read_text()) for each in threads]


def _waits_for_ever(number: str, *arguments: str) -> bool:
    return number == _FUTEX and bool(int(arguments[1], 16) & _PRIVATE) and arguments[3] == "0x0"
