"""Running the gates side by side, so that none can take the others down or outlast its time."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from threading import Thread

from ..core.errors import ForgeError
from ..core.events import Finished, Started
from ..sandbox.choose import open_sandbox
from .baseline import Baseline
from .execution import OutOfTime, TimedSandbox, run_on
from .judgement import judge
from .protocol import NotApplicable
from .results import GateResult
from .toolchain import once
from .workspace import Workspace

_GRACE = 3
"""Seconds for a gate whose commands were ended to stop writing, before its folder is removed."""


def run_gates(names: Sequence[str], workspace: Workspace, baseline: Baseline) -> dict[str, GateResult]:
    allowed, listener = workspace.settings.gate_timeout, workspace.request.listener
    began = time.monotonic()
    sandbox = TimedSandbox(once(lambda: open_sandbox(workspace.settings, listener)), began + allowed, allowed)
    results: dict[str, GateResult] = {}
    waiting = dict.fromkeys(names, True)

    def finish(result: GateResult) -> None:
        # Of a late gate and the scheduler that gave up on it, only the first is heard.
        if waiting.pop(result.name, False):
            results[result.name] = result = replace(result, seconds=time.monotonic() - began)
            listener(Finished("gate", result.name, result.status, result.seconds))

    def work(name: str) -> None:
        listener(Started("gate", name))
        finish(_guarded(name, workspace, baseline, sandbox))

    # Daemons, because a thread cannot be ended, and one that hangs must not keep Forge alive.
    threads = [Thread(target=work, args=(name,), name=name, daemon=True) for name in names]
    try:
        for thread in threads:
            thread.start()
        _join(threads, sandbox.deadline)
        for name in names:
            finish(_error(name, OutOfTime(allowed)))
    finally:
        waiting.clear()
        _stop([thread for thread in threads if thread.is_alive()], sandbox)
    return results


def _guarded(name: str, workspace: Workspace, baseline: Baseline, sandbox: TimedSandbox) -> GateResult:
    try:
        return judge(name, workspace, baseline, lambda tree: run_on(name, tree, workspace, sandbox))
    except NotApplicable as reason:
        return GateResult(name=name, status="not_applicable", reason=str(reason) or "nothing to check")
    except ForgeError as error:
        return _error(name, error)
    except BaseException as error:  # Tools that run in this process may also call sys.exit.
        return GateResult(name=name, status="error", reason=f"The gate crashed: {type(error).__name__}: {error}")


def _error(name: str, error: ForgeError) -> GateResult:
    return GateResult(name=name, status="error", reason=f"{error.message}\n{error.help}".strip())


def _join(threads: Sequence[Thread], deadline: float) -> None:
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))


def _stop(threads: Sequence[Thread], sandbox: TimedSandbox) -> None:
    if threads:
        with suppress(ForgeError):
            sandbox.cancel()
        _join(threads, time.monotonic() + _GRACE)
