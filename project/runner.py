"""Running the tests of one tree: all of them once, some of them again, or some under a tracer."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import guest
from .guest.records import FAILED, Assertion, Call, Trace
from .launch import EndedEarly
from .results import SuiteRun

_RESTARTS = 3
"""How many tests may hang or end the process before the suite counts as one that does not run."""
_SLACK, _SLOWDOWN = 60, 20
"""A test that takes so many seconds, plus so many times its time in an earlier revision, is taken never to end."""


def time_limits(earlier: SuiteRun) -> dict[str, float]:
    return {test.id: _SLACK + _SLOWDOWN * test.seconds for test in earlier.passed}


@dataclass(frozen=True, kw_only=True)
class SuiteRunner:
    launch: Callable[[str, Mapping[str, Any]], list[Any]]
    """Runs a step on a new, installed copy of the tree, and adds to its job the `places` of the files there."""
    code: Sequence[str]
    tests: Sequence[str]
    packages: Sequence[str]
    digests: Mapping[str, str]
    arguments: Sequence[str]
    """For pytest."""
    timeout: float
    limits: Mapping[str, float] = field(default_factory=dict)
    """Seconds for single tests."""
    enabled: Sequence[str] = ()
    """Tests that run even if they are marked to be skipped or to fail."""

    def run(self, files: Collection[str] | None = None) -> SuiteRun:
        """A test that hangs or ends the process has failed, and the suite is run again without it."""
        fatal: dict[str, tuple[str, float]] = {}
        while True:
            job = {"files": files and sorted(files), "fatal": fatal, "digests": self.digests}
            try:
                return SuiteRun(self._step("baseline_run", job)[-1])
            except EndedEarly as error:
                if not error.running or error.running in fatal or len(fatal) == _RESTARTS:
                    return SuiteRun({"aborted": error.message})
                limit = self.limits.get(error.running, 0)
                stalled = f"It did not end in {limit:.0f} s.", limit
                fatal[error.running] = stalled if error.stalled else (f"It ended the process. {error.message}", 0)

    def repeat(self, tests: Collection[str], rounds: int) -> dict[str, list[str]]:
        """Each test's outcomes in so many new sessions, as far as it was started."""
        outcomes: dict[str, list[str]] = defaultdict(list)
        for record in self._rerun(tests, rounds):
            if "running" in record:
                outcomes[record["running"]].append(FAILED)
            else:
                outcomes[record["test"]][-1] = record["outcome"]
        return outcomes

    def trace(self, tests: Collection[str], rounds: int = 1, *, lenient: bool = False) -> dict[str, list[Trace]]:
        """If `lenient`, a test goes on past a failing assertion, and its file past a name that cannot be imported."""
        traces: dict[str, list[Trace]] = defaultdict(list)
        for record in self._rerun(tests, rounds, trace=True, lenient=lenient):
            if "test" in record:
                traces[record["test"]].append(_trace(record["trace"]))
        return traces

    def _rerun(self, tests: Collection[str], rounds: int, **options: object) -> list[Any]:
        job = {"names": sorted(tests), "rounds": rounds, "timeout": self.timeout, "packages": self.packages}
        return self._step("rerun", {**job, "trace": False, **options})

    def _step(self, name: str, job: Mapping[str, Any]) -> list[Any]:
        common = {"watch": self.code, "tests": self.tests, "arguments": self.arguments}
        return self.launch(
            f"{guest.__name__}.{name}", {**common, "limits": self.limits, "enabled": self.enabled, **job}
        )


def _trace(record: Sequence[Any]) -> Trace:
    trace = Trace(*record)
    assertions = [each._replace(calls=_calls(each.calls)) for each in map(Assertion._make, trace.assertions)]
    return trace._replace(assertions=assertions, calls=_calls(trace.calls), last_calls=_calls(trace.last_calls))


def _calls(records: Sequence[Any]) -> list[Call]:
    return list(map(Call._make, records))
