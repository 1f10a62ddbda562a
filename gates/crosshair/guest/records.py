"""What the steps and the gate tell each other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from ....sandbox.guest.protocol import Guest, Job, Tree
from .scan import Contract

R = TypeVar("R")
Item = TypeVar("Item")


class Request(NamedTuple):
    tree: Tree
    modules: Mapping[str, str]
    """For each source file in the copy, its module's name, which is empty for a script."""
    functions: frozenset[str] | None
    confined: bool
    width: int
    seconds: float

    @property
    def limit(self) -> float:
        """CrossHair looks at its clock only between steps, so a sound run may overshoot its `seconds`."""
        return 2 * self.seconds + 3

    def beside(self, path: str) -> str:
        """Where a file that Forge generated lies."""
        return str(Path(self.tree.root).parent / path)


class SourceLine(NamedTuple):
    file: str
    line: int
    text: str


class Check(NamedTuple):
    """One postcondition as CrossHair puts it to a function, or a contract that does not compile."""

    number: int
    symbol: str
    off: bool
    """A `# crosshair: off` comment covers it."""
    conditions: Sequence[SourceLine] = ()
    """The postcondition, and then the preconditions."""
    mistakes: Sequence[SourceLine] = ()
    misspelt: bool = False
    """The mistakes are unknown names, and not faults of syntax."""


class Facts(NamedTuple):
    """What one fork found out, as far as it got."""

    died: str = ""
    """Why it did not return, as a phrase."""
    stack: Sequence[tuple[str, int]] = ()
    checks: Sequence[Check] = ()
    """The checks of a file that was surveyed."""
    definition: tuple[str, int] | None = None
    """Where a rule's function is, once that is found."""
    missing: Sequence[str] = ()
    """The operations that the module lacks."""
    exercised: bool = False
    """The postcondition was evaluated."""
    verdict: str = "unknown"
    message: str = ""
    paths: int = 1
    call: str = ""
    """The counterexample."""
    outcome: str = ""
    """What the code does on a plain call of the counterexample."""
    not_finite: bool = False
    """The first counterexample held NaN or infinity."""
    refusal: str = ""
    """The name of an exception that was let pass."""
    confined: bool = False
    """The sandbox caused such an exception."""
    failure: str = ""
    """How a rule's test failed."""
    calls: Mapping[str, int] = {}
    """For each claim, how many plain calls of a trial it applied to."""
    faults: Mapping[str, str] = {}
    too_large: int = 0
    is_as_lifted: bool = False
    """What was imported is the code that the lifter read."""


class SurveyedFile(NamedTuple):
    path: str
    contracts: Sequence[Contract]
    facts: Facts


class ConditionItem(NamedTuple):
    file: str
    number: int
    symbol: str
    stateful: bool
    constants: Sequence[tuple[str, str]]


class ConditionFacts(NamedTuple):
    proof: Facts = Facts()
    trial: Facts = Facts()
    """Made if it is neither proved nor refuted."""


class Reference(NamedTuple):
    """As the linker's."""

    module: str
    name: str
    linked: str
    home: str
    line: int


class LinkedCode(NamedTuple):
    source: str
    references: Sequence[Reference]


class RuleItem(NamedTuple):
    module: str
    operation: str
    names: Sequence[str]
    """All of the module's operations."""
    attempts: Sequence[tuple[str, str]]
    """The file and function of each contract. They are tried in turn until one decides."""
    has_tables: bool
    stateful: bool
    folder: str
    test: str
    lifted: LinkedCode | None = None
    """The code that the lifter read, for the step to compare with what it imports."""


class TrialItem(NamedTuple):
    """An operation to try on plain calls. Inputs are Python source."""

    rule: RuleItem
    contracts: Mapping[str, str]
    """For each rule's label, its function in the folder's `contracts.py`."""
    shapes: Mapping[str, Sequence[Any]]
    records: Sequence[str]
    seeds: Sequence[str]
    bases: Sequence[str]
    examples: Mapping[str, str]
    others: Sequence[tuple[str, str]]
    constants: Sequence[tuple[str, str]]
    largest: float
    described: bool
    openers: Mapping[str, str]
    """In a long table, an input for each rule, which is put to that rule alone before the others begin."""


@dataclass(frozen=True)
class BatchJob(Job[R], Generic[R, Item]):
    """Its step has a function `run(request, items)`, which returns one record for each item."""

    items: Sequence[Item]
    request: Request

    def perform(self, guest: Guest[R]) -> None:
        for record in self.import_step().run(self.request, self.items):
            guest.emit(record)


class SurveyJob(BatchJob[SurveyedFile, None]):
    """It has no items, and gives a record for each file that may have contracts."""

    step = ".docstrings"


class ConditionsJob(BatchJob[ConditionFacts, ConditionItem]):
    step = ".docstrings"


class ProofsJob(BatchJob[Sequence[Facts], RuleItem]):
    step = ".proofs"


class TrialsJob(BatchJob[Facts, TrialItem]):
    step = ".ruletrial"


class RuleTestsJob(BatchJob[Facts, RuleItem]):
    step = ".ruletests"
