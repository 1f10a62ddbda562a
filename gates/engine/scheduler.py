"""Running the gates side by side, longest first, so that none can take the others down or outlast its time."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from dataclasses import replace

from ...core.errors import ForgeError
from ...core.events import Finished, Started
from ...core.extras import require_extra
from ..protocol import Executor, NotApplicable
from ..registry import REGISTRY
from ..results import GateResult
from ..shared_work import SharedWork
from .baseline import Baseline
from .execution import Execution, OutOfTime, TimedSandbox
from .local_executor import LocalExecutor, in_background
from .slots import Slots
from .verdict import judge
from .workspace import Workspace

_GRACE = 3
"""Seconds for a gate whose commands were ended to stop writing, before its folder is removed."""


def run_gates(names: Sequence[str], workspace: Workspace, baseline: Baseline) -> dict[str, GateResult]:
    schedule, results = _Schedule(workspace, baseline), {}
    try:
        with _open_executor(workspace, names) as (executor, slots):
            for name in sorted(names, key=lambda name: -REGISTRY[name].effort):
                slots.acquire()
                results[name] = schedule.start(name, executor, slots)
            return {name: results[name].result() for name in names}
    finally:
        schedule.stop()


@contextmanager
def _open_executor(workspace: Workspace, names: Sequence[str]) -> Iterator[tuple[Executor, Slots]]:
    """What runs the gates' jobs, and a slot for each gate that may run at one time."""
    if address := workspace.request.scheduler:
        require_extra("cluster", "distributed", "--scheduler")
        from .cluster.client import connect

        with connect(address) as cluster:
            yield cluster, Slots(len(names))
    else:
        local = LocalExecutor(isolated=workspace.settings.isolation != "none")
        yield local, local.slots


class _Schedule:
    def __init__(self, workspace: Workspace, baseline: Baseline) -> None:
        self._workspace, self._baseline = workspace, baseline
        self._listener = workspace.request.listener
        self._sandbox = workspace.sandbox
        self._shared = SharedWork(workspace.cache.within("shared"), workspace.scratch)
        # Futures and not threads: after a Ctrl-C during `join`, a thread that is running claims to have ended.
        self._running: list[Future[GateResult]] = []
        self._stopped = False

    def start(self, name: str, executor: Executor, slots: Slots) -> "Future[GateResult]":
        """The gate's time starts now, so one that hangs uses up no other's. Its slot is given back at the end."""
        began, allowed = time.monotonic(), self._workspace.settings.gate_timeout
        sandbox = TimedSandbox(self._sandbox, began + allowed, allowed)
        execution = Execution(name, self._workspace, sandbox, executor, replace(self._shared, waiting=slots.lent))
        self._listener(Started("gate", name))
        attempt = in_background(lambda: judge(name, self._workspace, self._baseline, execution.run_on))
        self._running.append(attempt)

        def supervise() -> GateResult:
            error = attempt.exception() if wait([attempt], allowed).done else OutOfTime(allowed)
            result = _result_of_error(name, error) if error else attempt.result()
            result = replace(result, seconds=time.monotonic() - began, cached=execution.cached)
            try:
                if not self._stopped:
                    self._listener(Finished("gate", name, result.status, result.seconds))
            finally:
                slots.release()
            return result

        return in_background(supervise)

    def stop(self) -> None:
        self._stopped = True
        if not all(attempt.done() for attempt in self._running):
            with suppress(ForgeError):
                self._sandbox().cancel()
            wait(self._running, _GRACE)
        self._workspace.cache.trim()


def _result_of_error(name: str, error: BaseException) -> GateResult:
    if isinstance(error, NotApplicable):
        return GateResult(name=name, status="not_applicable", reason=str(error))
    if isinstance(error, ForgeError):
        return GateResult(name=name, status="error", reason=f"{error.message}\n{error.help}".strip())
    return GateResult(name=name, status="error", reason=f"The gate crashed: {type(error).__name__}: {error}")
