"""Work that several gates of one check need, done by whichever asks first."""

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from ..core.cache import Cache

T = TypeVar("T")


@dataclass(frozen=True)
class SharedWork:
    cache: Cache = field(default_factory=Cache)
    """For later checks. Its keys depend on no gate."""
    folder: Path | None = None
    """For files. It is removed after the check."""
    waiting: Callable[[], AbstractContextManager[object]] = nullcontext
    """Entered by whoever waits for another's work."""
    _locks: dict[Hashable, Any] = field(default_factory=dict)
    _made: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """Others wait for the first. If that one fails, as when its gate is out of time, the next tries for itself."""
        if (lock := self._locks.setdefault(key, Lock())).locked():
            with self.waiting(), lock:
                pass
        with lock:
            if key not in self._made:
                self._made[key] = make()
            return self._made[key]
