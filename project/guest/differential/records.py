"""What the differential steps and Forge tell each other. Journals store these, under the names of their fields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Sequence

from ....sandbox.guest.protocol import Job
from ....sandbox.guest.pytest_plugin import TestResult

OLD = "old"
"""The name of the version that the others are compared with."""


@dataclass(frozen=True)
class Function:
    path: str
    module: str
    name: str
    """Dotted, for a method."""

    def __str__(self) -> str:
        return f"{self.module}.{self.name}"


@dataclass(frozen=True)
class Pin:
    """A comparison that failed in a test."""

    line: int
    sides: tuple[str, str]
    row: dict[str, str]
    """The test's parameters."""


@dataclass(frozen=True)
class Claim:
    """A rule about one function, in Python expressions."""

    id: str
    when: str = "True"
    then: str = ""
    """A condition on `result`, and on `before`: what the old code returns."""
    raises: str = ""

    @property
    def outcome(self) -> str:
        return f"RAISES {self.raises}" if self.raises else self.then

    @property
    def text(self) -> str:
        return f"ALWAYS {self.outcome}" if self.when == "True" else f"IF {self.when} THEN {self.outcome}"


@dataclass(frozen=True)
class Observation:
    """What one version did on one input."""

    key: str
    """Equal for equal results, errors, changes to the arguments and printed text."""
    shown: str
    error: str
    kind: str
    """The name of the result's type."""
    source: str
    """The result as an expression, if there is one."""
    broken: list[str]


@dataclass(frozen=True)
class Trial:
    """One input, and what each version did on it."""

    call: str
    arguments: dict[str, str]
    """Each as an expression, or empty."""
    defaults: dict[str, str]
    origin: str
    tests: list[str]
    rules: list[str]
    """The claims that apply to the input."""
    outcomes: dict[str, Observation]
    steady: bool
    """The old code does the same when it is called again."""

    def differs(self, one: str, other: str) -> bool:
        return self.steady and self.outcomes[one].key != self.outcomes[other].key


class CallLog(NamedTuple):
    exit_code: int
    results: list[TestResult]
    calls: dict[str, dict[str, list[str]]]
    callers: list[tuple[str, int]]
    pins: dict[str, Pin]


@dataclass(frozen=True)
class RecordCallsJob(Job[CallLog]):
    step = ".call_recorder"
    watch: Sequence[Function]
    tests: Sequence[str]


class Target(NamedTuple):
    """A function to probe."""

    function: Function
    rules: Sequence[Claim] = ()
    header: str = ""
    explore: bool = True
    calls: Sequence[tuple[str, list[str]]] = ()
    """Pickled arguments, and the tests that passed them."""
    literals: Sequence[object] = ()


class ProbeResult(NamedTuple):
    trials: Sequence[Trial] = ()
    paths: int = 0
    proved: bool = False
    types: str = ""
    failure: str = ""


@dataclass(frozen=True)
class ProbeJob(Job[ProbeResult]):
    step = ".probe"
    targets: Sequence[Target]
    roots: dict[str, list[str]]
    """The folders from which each version is imported."""
    seconds: float
