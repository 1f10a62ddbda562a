"""Turning `forge cancel` into a Ctrl-C for the process that is working on the run."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ...compiler import Run
from ...core.errors import ForgeError

_SECONDS = 0.5


@contextmanager
def watch_for_cancel(run: Run, number: signal.Signals) -> Iterator[None]:
    """`number` is a signal that this process turns into KeyboardInterrupt."""
    ended = threading.Event()

    def watch() -> None:
        with suppress(ForgeError):
            while not ended.wait(_SECONDS):
                if run.is_cancelled:
                    signal.pthread_kill(threading.main_thread().ident or 0, number)
                    return

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
