"""Work that outlasts a call. Clients give up on a call after as little as a minute, so the agent polls instead."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from mcp.server.mcpserver import Context

from ...core.errors import Exit, ForgeError, UsageError
from ...core.events import Advanced, Event, Finished, Notice, Started, Streamed
from ..background import BackgroundTask

Result = dict[str, Any]

_KEPT = 50
"""Finished jobs whose results can still be fetched."""
_PAUSE = 1.0
"""Seconds between two messages on a download, a gate's count or a model's reply."""


class Job:
    def __init__(self, name: str, task: BackgroundTask, describe: Callable[[Any], Result], *, is_run: bool) -> None:
        """`describe` makes the agent's result of the task's."""
        self.name = name
        self._task, self._describe, self._is_run = task, describe, is_run
        self._progress, self._said_at = "starting", 0.0
        self._callers: dict[object, tuple[Context, count[int]]] = {}
        self._work = asyncio.create_task(task.run(self._hear))

    @property
    def is_running(self) -> bool:
        return not self._work.done()

    def state(self) -> Result:
        """Of work that has not ended. Nothing in it can be taken for a verdict."""
        status = "running" if self.is_running else "cancelled"
        way_on = "Call `resume` to go on with it." if self._is_run else "Nothing was judged."
        return {
            "status": status,
            "job": self.name,
            **({"run": self.name, "waiting_for": None} if self._is_run else {}),
            "progress": self._progress,
            "next": "Call `wait` with this `job` until it ends, or `cancel`." if self.is_running else way_on,
        }

    async def wait(self, context: Context, seconds: float) -> Result:
        caller = object()
        self._callers[caller] = context, count(1)
        try:
            await asyncio.wait([self._work], timeout=seconds)
        finally:
            del self._callers[caller]
        if self.is_running:
            return self.state()
        try:
            return self._describe(self._work.result())
        except ForgeError as error:
            if error.exit == Exit.INTERRUPTED:
                return self.state()
            raise

    def cancel(self) -> None:
        self._task.cancel()

    async def _hear(self, event: Event) -> None:
        now = asyncio.get_running_loop().time()
        self._progress = _describe_event(event)
        if not isinstance(event, Advanced | Streamed) or now - self._said_at >= _PAUSE:
            self._said_at = now
            calls = [context.report_progress(next(n), message=self._progress) for context, n in self._callers.values()]
            await asyncio.gather(*calls, return_exceptions=True)  # A caller that has left does not stop the work.


def _describe_event(event: Event) -> str:
    match event:
        case Started(_, name):
            return f"{name} ..."
        case Finished(_, name, status):
            return f"{name} {status}"
        case Advanced(name, done, total, unit):
            return f"{name}: {done:,} of {total:,} {unit}"
        case Streamed(role):
            return f"the {role} is writing"
        case Notice(text):
            return text


@dataclass
class Jobs:
    patience: float
    """Seconds after which a call returns, whether or not its work has ended."""
    _jobs: dict[str, Job] = field(default_factory=dict)
    _numbers: "count[int]" = field(default_factory=lambda: count(1))

    def running(self, name: str) -> Job | None:
        job = self._jobs.get(name)
        return job if job and job.is_running else None

    def find(self, name: str) -> Job:
        if name not in self._jobs:
            raise UsageError(f"This server has no job `{name}`.", "Call `resume` for a run, or start the work again.")
        return self._jobs[name]

    def start(self, kind: str, task: BackgroundTask, describe: Callable[[Any], Result], run: str = "") -> Job:
        """A run's job has the run's name."""
        name = run or f"{kind}-{next(self._numbers)}"
        for ended in [name for name, job in self._jobs.items() if not job.is_running][:-_KEPT]:
            del self._jobs[ended]
        self._jobs.pop(name, None)
        self._jobs[name] = Job(name, task, describe, is_run=bool(run))
        return self._jobs[name]

    async def wait(self, job: Job, context: Context) -> Result:
        """The work goes on if the call is cancelled."""
        return await job.wait(context, self.patience)

    async def attend(self, job: Job, context: Context) -> Result:
        """For the call that started the job. If it is cancelled, so is work whose name the agent has not heard."""
        try:
            return await self.wait(job, context)
        except asyncio.CancelledError:
            job.cancel()
            raise
