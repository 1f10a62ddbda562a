"""Step: run some tests several times, each time in a new session, with a new seed and on the folders as they were."""

from __future__ import annotations

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Iterator

from .forks import Child, in_child
from .outcomes import Outcome
from .records import Emit
from .selection import Selection
from .session import hook, run_pytest
from .tidy import Checkpoint
from .tracer import Tracer


def run(job: dict[str, Any], emit: Emit) -> None:
    """A test has a record when it starts and one when it ends, so one that ends the process has only the first."""
    # What is there before the project runs is the sandbox's: the folders that lead to its mounts.
    mounts = [str(entry) for folder in job["temporary"] for entry in Path(folder).iterdir()]
    folders = [str(Path.cwd()), str(Path.home()), *job["temporary"]]
    checkpoint = Checkpoint(folders, mounts, Path(job["private"], "backup"))
    import_module("pytest")
    for seed in range(job["rounds"]):
        in_child(partial(_run_round, job, emit, seed), wall=job["timeout"])
        checkpoint.restore()


def _run_round(job: dict[str, Any], emit: Emit, seed: int, child: Child) -> None:
    tracer = Tracer(job) if job["trace"] else None
    plugins = _Round(job, emit, child, tracer), Selection(job["names"], enabled=job["enabled"])
    if tracer:
        # Traces are compared with each other, so chance must fall the same way in all.
        run_pytest([*job["arguments"], "--assert=plain"], tracer, *plugins)
    else:
        run_pytest(job["arguments"], *plugins, seed=seed + 1)


class _Round:
    def __init__(self, job: dict[str, Any], emit: Emit, child: Child, tracer: Tracer | None) -> None:
        self._job, self._emit, self._child, self._tracer = job, emit, child, tracer
        self._outcome = Outcome()

    @hook(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self._outcome = Outcome()
        self._child.step(cpu=0, wall=self._job["limits"].get(item.nodeid, self._job["timeout"]))
        self._emit({"running": item.nodeid})
        yield
        trace = self._tracer and self._tracer.take()
        self._emit({"test": item.nodeid, "outcome": self._outcome.outcome, "trace": trace})

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._outcome.note(report)
