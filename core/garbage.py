"""Pausing the collection of garbage in cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_pauses: list[None] = []


@contextmanager
def uncollected() -> Iterator[None]:
    """It goes on when no thread has it paused."""
    _pauses.append(None)
    gc.disable()
    try:
        yield
    finally:
        _pauses.pop()
        if not _pauses:
            gc.enable()
