"""A run's events, published to NATS from a thread of their own."""

import asyncio
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from queue import SimpleQueue
from typing import Any

import nats
from nats.errors import Error as NatsError

from ...core.events import Event, Finished, Listener, Notice, Started
from ...core.secrets import redacted
from ..report.model import RunReport
from ..runs.journal import now

FORMAT = 1
_SECONDS = 3
"""For connecting, for each confirmation, and for the last events at the end of a pass."""
_STATUS = {"status", "waiting_for", "exit", "message", "module"}

_Message = tuple[str, bytes]


@contextmanager
def publishing(url: str, report: Callable[[], RunReport], warn: Listener) -> Iterator[Listener]:
    queue: SimpleQueue[_Message | None] = SimpleQueue()
    run = report().run

    def put(kind: str, fields: dict[str, Any]) -> None:
        body = {"version": FORMAT, "run": run, "event": kind, "time": now()} | redacted(fields)
        queue.put((f"forge.runs.{run}.{kind}", json.dumps(body).encode()))

    def listener(event: Event) -> None:
        if isinstance(event, Started | Finished | Notice):
            put(type(event).__name__.lower(), asdict(event))

    def publish() -> None:
        try:
            asyncio.run(_publish(url, queue))
        except (OSError, NatsError, ValueError) as error:
            warn(Notice(redacted(f"The run goes on without NATS at {url}: {error or type(error).__name__}")))

    thread = threading.Thread(target=publish, daemon=True)
    thread.start()
    try:
        yield listener
    finally:
        put("status", report().model_dump(mode="json", include=_STATUS))
        queue.put(None)
        thread.join(_SECONDS + 1)
        if thread.is_alive():
            warn(Notice(redacted(f"NATS at {url} did not confirm the run's last events.")))


async def _publish(url: str, queue: SimpleQueue[_Message | None]) -> None:
    async def raised_elsewhere(_error: Exception) -> None:
        """Takes the place of the client's own, which logs a traceback."""

    client = await nats.connect(
        url,
        allow_reconnect=False,
        max_reconnect_attempts=1,  # These two also govern the first connection.
        reconnect_time_wait=0,
        connect_timeout=_SECONDS,
        error_cb=raised_elsewhere,
    )
    try:
        while message := await asyncio.to_thread(queue.get):
            await client.publish(*message)
            await client.flush(_SECONDS)
    finally:
        await client.close()
