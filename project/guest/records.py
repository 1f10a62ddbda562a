"""What the steps and Forge tell each other. In JSON a record is the list of its fields."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import Mapping, NamedTuple, Sequence

from ...sandbox.guest.protocol import Job
from ...sandbox.guest.pytest_plugin import FAILED, PASSED, SKIPPED

DESELECTED = "deselected"

PYTEST_SETTINGS = (
    *("pyproject.toml", "setup.cfg", "tox.ini"),
    *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
)


class Test(NamedTuple):
    """One case of a test, or a whole file that failed or was skipped while it was collected."""

    id: str
    path: str
    """The file that it was collected from, as the project names it."""
    line: int = 0
    outcome: str = SKIPPED
    reason: str = ""
    """Why it did not pass."""
    seconds: float = 0
    cpu: float = 0
    signature: str = ""
    """Changes when the test, or a helper, fixture or data file of it, does."""
    body: str = ""
    """Changes only when its own code does, and not with its name or place."""
    fixtures: str = ""
    """Their names, with spaces between."""
    doctest: str = ""
    """The text, if it is a doctest."""

    @property
    def failed(self) -> bool:
        return self.outcome == FAILED

    @property
    def passed(self) -> bool:
        return self.outcome == PASSED

    @property
    def file(self) -> str:
        return self.id.partition("::")[0]

    @property
    def function(self) -> str:
        """Such as `TestCart::test_total`, without the file and the parameters."""
        return self.id.partition("::")[2].partition("[")[0]

    @property
    def case(self) -> str:
        return self.id.partition("::")[2].partition("[")[2]


class Call(NamedTuple):
    """A call into the project's code, from outside it."""

    function: str
    arguments: str
    plain: bool
    """Whether the arguments are only numbers, text and lists of those."""


class Assertion(NamedTuple):
    """One evaluation of an assertion."""

    site: str
    source: str
    shape: str
    """The same for two assertions that differ only in their constants."""
    kind: str
    """An operator, `truth`, `raises`, `vague`, or the name of an assertion function."""
    slack: float
    """How much it lets pass, among those of its kind: a tolerance, or a number of alternatives."""
    pattern: str
    """The text that it looks for in a longer one."""
    operands: list[str]
    terms: str
    """A digest of its code and of the values of the names in it."""
    calls: list[Call]
    """The calls that led up to it."""
    held: bool


class Trace(NamedTuple):
    """What one test did."""

    assertions: list[Assertion]
    calls: list[Call]
    caught: list[str]
    """The types of the exceptions that reached the test's own code, and that no assertion expected."""
    error: str
    """The type of the exception that ended the test, if one did."""
    error_in_code: bool
    """It was raised under the project's code, and not by the test's failing to call that."""
    last_calls: list[Call]


class SuitePlan(NamedTuple):
    """How to run a tree's tests."""

    code: Sequence[str]
    tests: Sequence[str]
    packages: Sequence[str]
    arguments: Sequence[str]
    """For pytest."""
    limits: Mapping[str, float]
    """Seconds for single tests."""
    enabled: Sequence[str]
    """Tests that run even if they are marked to be skipped or to fail."""


class Outline(NamedTuple):
    """The parts of a test's signature, to tell a test that has only grown from one that was altered."""

    frame: str
    """Of all that it depends on but its statements and its cases."""
    steps: Sequence[str]
    cases: Sequence[str]

    def extends(self, old: Outline) -> bool:
        """Whether it does all that `old` did, before anything else and with the same cases among its own."""
        return self.frame == old.frame and self.steps[: len(old.steps)] == old.steps and {*old.cases} <= {*self.cases}


class SuiteRecord(NamedTuple):
    """What `SuiteRun` is made from. A set of tests is a hexadecimal bit mask over `tests`."""

    aborted: str = ""
    way_out: str = ""
    """Given if it was the preparation that failed, so that pytest never started."""
    startup: float = 0
    tests: Sequence[Test] = ()
    unrun: Sequence[Test] = ()
    reach: Sequence[tuple[str, int, str]] = ()
    on_import: Sequence[tuple[str, int]] = ()
    lasting: Sequence[tuple[str, int]] = ()
    opened: Mapping[str, list[str]] = {}
    opened_by_code: Sequence[str] = ()
    loaded: Sequence[str] = ()
    """The names of the native libraries that the tests' process loaded from the project."""
    in_session_fixtures: Sequence[tuple[str, int]] = ()
    outlines: Mapping[str, Outline] = {}
    """By signature."""


@dataclass(frozen=True)
class BaselineJob(Job[SuiteRecord]):
    step = ".baseline_run"
    suite: SuitePlan
    digests: Mapping[str, str]
    files: Sequence[str] | None
    """The test files to run, or None for all."""
    fatal: Mapping[str, tuple[str, float]]
    """Tests that hung or ended an earlier process, with the reason and their seconds. They fail without being run."""


class Rerun(NamedTuple):
    """A test has one with no outcome when it starts, so one that ends the process has only that."""

    test: str
    outcome: str = ""
    trace: Trace | None = None


@dataclass(frozen=True)
class RerunJob(Job[Rerun]):
    step = ".rerun"
    suite: SuitePlan
    names: Sequence[str]
    rounds: int
    timeout: float
    trace: bool
    lenient: bool


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def members(mask: int) -> list[int]:
    return [index for index, bit in enumerate(reversed(f"{mask:b}")) if bit == "1"]
