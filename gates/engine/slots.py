"""Places for work on this machine, one for each command that fits beside the others."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition


class Slots:
    """A semaphore whose holder can lend its place while it only waits."""

    def __init__(self, count: int) -> None:
        self._free, self._changed = count, Condition()

    def acquire(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._free > 0)
            self._free -= 1

    def release(self) -> None:
        with self._changed:
            self._free += 1
            self._changed.notify()

    @contextmanager
    def lent(self) -> Iterator[None]:
        """The lender goes on at once afterwards, since its time is running. No other starts until there is room."""
        self.release()
        try:
            yield
        finally:
            with self._changed:
                self._free -= 1
