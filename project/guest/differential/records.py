"""What the differential steps and Forge tell each other. Journals store these, under the names of their fields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Collection, Iterable, Mapping, NamedTuple, Sequence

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

    @property
    def owner(self) -> str:
        """The dotted name of its class or module."""
        return str(self).rpartition(".")[0]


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


CALL, VALUE, NAME, SHAPE = "call", "value", "name", "shape"
"""What is observed of a subject: its calls, its value, that it is defined, or a class's bases and fields."""
TWICE, BY_NAME, THROWN, LIVE = "twice", "by name", "thrown", "live"
"""How a call is made: repeated, with keywords only, with an error in its `with` block, or by the test itself."""
RESULT = "result"
"""The aspect of an outcome that is the result or the error."""
UNDEFINED, ERRATIC = "is not defined", "(left to chance)"
CAUSE = "cause"
"""Among a subject's `types`, it says that a `raise … from` changed, so that the causes of errors count."""
REQUESTS = "what it sends to a server or a process"
CAPTURED = "what its closures hold"
"""A doubt that calls of those closures settle."""


class Span(NamedTuple):
    """The lines of a changed statement, without its blocks. A lambda's body has its line's negative."""

    path: str
    first: int
    last: int


@dataclass(frozen=True)
class Subject:
    """Something to observe, as one version has it."""

    key: str
    """The same in all versions."""
    function: Function
    kind: str = CALL
    spans: Sequence[Span] = ()
    literals: Sequence[object] = ()
    """The constants that are worth trying, the most promising first."""
    types: Sequence[str] = ()
    """The types that the changed code asks about, so that a value of one is no stray."""
    attributes: Sequence[str] = ()
    """Those that the function mentions, and that a caller can set directly or through a constructor."""
    closures: Sequence[str] = ()
    """The names of the functions that are defined within it in every version."""
    rows: Sequence[Mapping[str, str]] = ()
    """Arguments that a solver found, each as an expression."""
    asked: str = ""
    """A condition on the parameters, under which a difference is wanted."""
    is_tested: bool = True
    """If no test calls a method, it is tried on the receivers of the other methods of its class."""


class Edit(NamedTuple):
    slot: str
    """A keyword, or `*0` for the first positional argument."""
    source: str
    """The new value, in which `_` is the old one. Empty leaves the argument out, and a slot moves that one here."""
    attribute: str = ""
    """If given, this attribute of the argument gets the value."""


class Input(NamedTuple):
    """A call that any version can make again: where a test calls the subject, and what is varied there."""

    subject: str
    test: str
    site: str
    """A digest of the test's own arguments. It is empty for a call that is made after the tests."""
    edits: tuple[Edit, ...] = ()
    manner: str = ""
    is_stray: bool = False
    """An argument has a type that nothing says it may have."""


class Outcome(NamedTuple):
    """What one version did on one input."""

    input: Input
    call: str = ""
    failure: str = ""
    """Why nothing was observed, as a phrase such as "ran without end"."""
    aspects: Mapping[str, str] = {}
    """The result, and each effect by a phrase such as "prints" or "leaves self.total ="."""
    doubts: Mapping[str, str] = {}
    """Digests of what may differ between versions that behave alike, by a phrase that says what it is."""
    blind: str = ""
    """What the call did that could not be observed."""
    accident: str = ""
    """The type of the error, if no `raise` of the project's raised it."""
    shown: str = ""
    """The result as its own `repr` has it."""
    lines: Sequence[Span] = ()
    """The changed statements that ran."""
    labels: Mapping[str, str] = {}
    """The parameter's name for each slot. Aspects go by the slots, since a version may have other names."""
    size: int = 0
    """The length of the arguments that could be made shorter."""
    is_asked: bool = False
    """The subject's condition holds, or this version cannot take such arguments."""


@dataclass(frozen=True)
class ObserveJob(Job[Outcome]):
    step = ".observe"
    subjects: Sequence[Subject]
    tests: Sequence[str]
    arguments: Sequence[str]
    """For pytest."""
    test_files: Sequence[str]
    modules: Sequence[str]
    """Those that may be imported though no test does."""
    one_sided: Sequence[str]
    """The names that only one of the versions has."""
    secrets: Sequence[str]
    now: int
    seconds: float
    """The CPU time for a call that a test makes."""
    altered_tests: Collection[str] = ()
    """Those of `tests` that the change adds or alters."""
    inputs: Sequence[Input] = ()
    effort: int = 0
    """With any, inputs are searched for: about so many calls of each subject."""
    shrinks: bool = False
    """Smaller inputs are tried in place of `inputs`."""
    replays: bool = False
    """Each input gets processes of its own, and an aspect that chance decides is reported as such."""
