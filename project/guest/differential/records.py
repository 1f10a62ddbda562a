"""What the differential steps and Forge tell each other. Journals store these, under the names of their fields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterable, Sequence

from ....sandbox.guest.protocol import Job

OLD = "old"
"""The name of the version that the others are compared with."""
ABORTED = "pytest"
"""The name under which a suite has failed if pytest did not get to its end."""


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


@dataclass(frozen=True)
class Suite:
    passed: list[str]
    failed: dict[str, str]
    calls: dict[str, dict[str, list[str]]]
    """By watched function: its pickled arguments, which only the sandbox opens, and the tests that passed them."""
    callers: list[tuple[str, int]]
    """The lines that called a watched function."""
    pins: dict[str, Pin]


@dataclass(frozen=True)
class Probe:
    function: Function
    trials: Sequence[Trial] = ()
    paths: int = 0
    proved: bool = False
    """The trials stand for all inputs of these `types`."""
    types: str = ""
    failure: str = ""

    def under(self, label: str) -> list[Trial]:
        return [trial for trial in self.trials if label in trial.rules]

    def outside(self, claims: Iterable[Claim]) -> list[Trial]:
        labels = {claim.id for claim in claims}
        return [trial for trial in self.trials if labels.isdisjoint(trial.rules)]

    def breaking(self, label: str, version: str) -> list[Trial]:
        return [trial for trial in self.trials if label in trial.outcomes[version].broken]

    def holds(self, label: str, version: str) -> bool:
        """A rule that no input reached is not believed."""
        return bool(self.under(label)) and not self.breaking(label, version)

    def differing(self, version: str) -> list[Trial]:
        return [trial for trial in self.trials if trial.differs(OLD, version)]


@dataclass(frozen=True)
class Question:
    function: Function
    rules: Sequence[Claim] = ()
    header: str = ""
    """The `def` line, if it is to change."""
    explore: bool = True


@dataclass(frozen=True)
class RecordCallsJob(Job[Suite]):
    step = ".call_recorder"
    watch: Sequence[Function]
    tests: Sequence[str]


@dataclass(frozen=True)
class ProbeJob(Job[Probe]):
    step = ".probe"
    questions: Sequence[tuple[Question, Sequence[object]]]
    """Each with the literals that are worth trying."""
    suite: Suite
    roots: dict[str, list[str]]
    """The folders from which each version is imported."""
    seconds: float
