"""Records that are kept in the cache as they come, so that a run which is interrupted goes on where it stopped."""

import time
from collections.abc import Callable
from threading import Lock
from typing import Any, Generic, TypeVar

from ...core.cache import Cache
from ...sandbox.launch import decode
from .guest.records import UNSTABLE

T = TypeVar("T", bound=tuple[Any, ...])

_SAVE_EVERY = 5
"""Seconds. It is all the work that a process loses if it is killed outright."""


class Store(Generic[T]):
    """One entry of the cache, whose records are named by their first field."""

    def __init__(self, cache: Cache, entry: object, kind: type[T]) -> None:
        self._cache, self._entry = cache, entry
        self._known: dict[str, T] = {record[0]: decode(kind, record) for record in cache.get(entry) or ()}
        self._lock, self._saved = Lock(), time.monotonic()

    def fetch(self, keys: list[str], compute: Callable[[list[str]], list[T]]) -> list[T]:
        """Only the records that the cache lacks are computed."""
        if missing := [key for key in keys if key not in self._known]:
            try:
                self._known |= {record[0]: record for record in compute(missing)}
            finally:
                self._save()
        return [self._known[key] for key in keys]

    def add(self, record: T) -> None:
        """Take a record while others are still being computed."""
        self._known[record[0]] = record
        if time.monotonic() - self._saved >= _SAVE_EVERY:
            self._save()

    def _save(self) -> None:
        with self._lock:
            self._saved, records = time.monotonic(), list(self._known.values())
            self._cache.put(self._entry, [each for each in records if getattr(each, "verdict", "") != UNSTABLE])
