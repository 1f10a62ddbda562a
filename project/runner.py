"""Running the tests of one tree: all of them once, some of them again, or some under a tracer."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ..sandbox.guest.pytest_plugin import FAILED
from ..sandbox.launch import EndedEarly, Launcher, NotPrepared
from .guest.records import BaselineJob, Rerun, RerunJob, SuitePlan, SuiteRecord, Trace
from .launch import run_on_copy
from .model import Project
from .results import SuiteRun

_RESTARTS = 3
"""How many tests may hang or end the process before the suite counts as one that does not run."""
_SLACK, _SLOWDOWN = 60, 20
"""A test that takes so many seconds, plus so many times its time in an earlier revision, is taken never to end."""


def time_limits(earlier: SuiteRun) -> dict[str, float]:
    return {test.id: _SLACK + _SLOWDOWN * test.seconds for test in earlier.passed}


@dataclass(frozen=True)
class SuiteRunner:
    launcher: Launcher
    project: Project
    arguments: Sequence[str]
    """For pytest."""
    limits: Mapping[str, float] = field(default_factory=dict)
    enabled: Sequence[str] = ()

    def run(self, files: Collection[str] | None = None) -> SuiteRun:
        """A test that hangs or ends the process has failed, and the suite is run again without it."""
        fatal: dict[str, tuple[str, float]] = {}
        while True:
            job = BaselineJob(self._plan(), self.project.digests, None if files is None else sorted(files), fatal)
            try:
                return SuiteRun(run_on_copy(self.launcher, self.project, job).records[-1])
            except NotPrepared as error:
                return SuiteRun(SuiteRecord(aborted=error.message, way_out=error.help))
            except EndedEarly as error:
                if not error.running or error.running in fatal or len(fatal) == _RESTARTS:
                    return SuiteRun(SuiteRecord(aborted=error.message))
                limit = self.limits.get(error.running, 0)
                stalled = f"It did not end in {limit:.0f} s.", limit
                fatal[error.running] = stalled if error.stalled else (f"It ended the process. {error.message}", 0)

    def repeat(self, tests: Collection[str], rounds: int) -> dict[str, list[str]]:
        """Each test's outcomes in so many new sessions, as far as it was started."""
        outcomes: dict[str, list[str]] = defaultdict(list)
        for record in self._rerun(tests, rounds, trace=False, lenient=False):
            if record.outcome:
                outcomes[record.test][-1] = record.outcome
            else:
                outcomes[record.test].append(FAILED)
        return outcomes

    def trace(self, tests: Collection[str], rounds: int = 1, *, lenient: bool = False) -> dict[str, list[Trace]]:
        """If `lenient`, a test goes on past a failing assertion, and its file past a name that cannot be imported."""
        traces: dict[str, list[Trace]] = defaultdict(list)
        for record in self._rerun(tests, rounds, trace=True, lenient=lenient):
            if record.trace:
                traces[record.test].append(record.trace)
        return traces

    def _rerun(self, tests: Collection[str], rounds: int, *, trace: bool, lenient: bool) -> list[Rerun]:
        job = RerunJob(self._plan(), sorted(tests), rounds, self.launcher.timeout, trace, lenient)
        return run_on_copy(self.launcher, self.project, job).records

    def _plan(self) -> SuitePlan:
        code = [path for path in self.project.sources if path.endswith(".py")]
        packages = sorted({module.partition(".")[0] for module in self.project.modules.values()})
        return SuitePlan(code, self.project.tests, packages, self.arguments, self.limits, self.enabled)
