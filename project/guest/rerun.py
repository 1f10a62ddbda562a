"""Step: run some tests several times, each time in a new session, with a new seed and on the folders as they were."""

from __future__ import annotations

from functools import partial
from importlib import import_module
from typing import Any, Iterator

from ...sandbox.guest.fork import Child, run_fork
from ...sandbox.guest.protocol import Guest
from ...sandbox.guest.pytest_plugin import Collector, hook
from .checkpoint import Checkpoint
from .records import Rerun, RerunJob
from .session import Selection, run_session
from .tracer import Tracer


def run(job: RerunJob, guest: Guest[Rerun]) -> None:
    checkpoint = Checkpoint(guest)
    import_module("pytest")  # Once, for every fork.
    for seed in range(job.rounds):
        run_fork(partial(_run_round, job, guest, seed), wall=job.timeout)
        checkpoint.restore()


def _run_round(job: RerunJob, guest: Guest[Rerun], seed: int, child: Child[None]) -> None:
    tracer = Tracer(job.suite, guest.tree, lenient=job.lenient) if job.trace else None
    plugins = _Round(job, guest, child, tracer), Selection(job.names, enabled=job.suite.enabled)
    if tracer:
        # Traces are compared with each other, so chance must fall the same way in all.
        run_session([*job.suite.arguments, "--assert=plain"], tracer, *plugins)
    else:
        run_session(job.suite.arguments, *plugins, seed=seed + 1)


class _Round(Collector):
    def __init__(self, job: RerunJob, guest: Guest[Rerun], child: Child[None], tracer: Tracer | None) -> None:
        super().__init__()
        self._job, self._guest, self._child, self._tracer = job, guest, child, tracer

    @hook(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self._child.step(cpu=0, wall=self._job.suite.limits.get(item.nodeid, self._job.timeout))
        self._guest.announce(item.nodeid)
        self._guest.emit(Rerun(item.nodeid))
        yield
        trace = self._tracer.take() if self._tracer else None
        self._guest.emit(Rerun(item.nodeid, self.take(item.nodeid).outcome, trace))
        self._guest.announce("")
