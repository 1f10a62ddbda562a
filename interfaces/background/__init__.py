"""Slow work for the terminal UI and the MCP server. It runs in a child process, where a cancel is a Ctrl-C."""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable
from typing import Any

from ...core import events
from ...core.errors import Exit, ForgeError, ServiceError

AsyncListener = Callable[[events.Event], Awaitable[None]]

_LONGEST_MESSAGE = 2**28


class BackgroundTask:
    """One call to a function in `child.JOBS`. Its arguments and its result are JSON values."""

    def __init__(self, job: str, **arguments: Any) -> None:
        self._request = json.dumps({"job": job, "arguments": arguments}, default=str)
        self._lifeline: asyncio.StreamWriter | None = None
        self._cancelled = False

    async def run(self, listener: AsyncListener) -> Any:
        """Raises the job's ForgeError. That of a cancelled job has the exit INTERRUPTED."""
        pipe = asyncio.subprocess.PIPE
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", f"{__name__}.child"),
            stdin=pipe,
            stdout=pipe,
            stderr=asyncio.subprocess.DEVNULL,
            limit=_LONGEST_MESSAGE,
            start_new_session=True,
        )
        assert child.stdin and child.stdout, "both are pipes"
        self._lifeline = child.stdin
        try:
            child.stdin.write(f"{self._request}\n".encode())
            if self._cancelled:
                self.cancel()
            last = await _relay(child.stdout, listener)
            code = await child.wait()
        finally:
            child.stdin.close()
        if "result" in last:
            return last["result"]
        raise self._failure(last, code)

    def cancel(self) -> None:
        """The child stops when its stdin ends, and so also when this process dies."""
        self._cancelled = True
        if self._lifeline:
            self._lifeline.close()

    def _failure(self, last: dict[str, Any], code: int) -> ForgeError:
        if self._cancelled:
            last = {"message": "Cancelled.", "help": "", "exit": Exit.INTERRUPTED}
        if "message" not in last:
            return ServiceError(f"Forge's worker ended with code {code}.", "Try again. It may have run out of memory.")
        error = ForgeError(last["message"], last["help"])
        error.exit = Exit(last["exit"])
        return error


async def _relay(output: asyncio.StreamReader, listener: AsyncListener) -> dict[str, Any]:
    """The one message that is not an event, if there is one."""
    last = {}
    async for line in output:
        message = json.loads(line) if line.endswith(b"\n") else {}
        if kind := message.pop("event", None):
            await listener(getattr(events, kind)(**message))
        else:
            last = message
    return last
