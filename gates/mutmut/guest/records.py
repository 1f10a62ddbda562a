"""What the steps and the gate tell each other. In JSON a record is the list of its fields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping, NamedTuple, Sequence

from ....project.guest.records import Test
from ....sandbox.guest.protocol import CRASHED, TIMEOUT, Job

KILLED = "killed"
SURVIVED = "survived"
UNREACHED = "unreached"
"""Tests call the function, but none gets to the mutant's statement."""
UNTESTED = "untested"
UNTRIED = "untried"
"""Only an import, a shared fixture or a cache gets to the mutant's statement, so it takes a second look."""
UNSTABLE = "unstable"
"""A test failed, and failed without the mutant too."""
CAUGHT = (KILLED, TIMEOUT, CRASHED)


class Function(NamedTuple):
    """A function or method that is not inside another function."""

    key: str
    """mutmut's name for it, such as `shop.fees.x_fee`."""
    module: str
    path: str
    symbol: str
    start: int
    """The line of its first decorator, or else of `def`."""
    line: int
    end: int
    fingerprint: str
    """The same wherever it stands, whatever its name, layout, comments and docstrings."""
    memoised: bool
    typed: bool
    """Whether its parameters are annotated."""
    uses: list[str]
    """The names in its body."""
    statements: list[tuple[int, int, str]]
    raises: list[str]
    """What each `raise` in it names."""
    has_logic: bool
    """Whether it decides, repeats or computes, and does more than pass values on."""
    stores: bool
    """Whether it may put a value somewhere other than in its own variables."""
    defers: bool
    """Whether some of its code may run after it has returned, as that of a closure or a generator does."""

    @property
    def name(self) -> str:
        return self.symbol.rpartition(".")[2]


class Mutant(NamedTuple):
    name: str
    function: str
    line: int
    before: str
    """Whole lines, from `line` on."""
    after: str
    statement: int
    """The first line of the statement that must run for the mutant to matter."""
    kind: str
    site: str
    """The same for the same change to the same statement, in any revision."""
    error_text: bool
    pragma: bool

    def applied(self, lines: list[str]) -> list[str]:
        head, tail = lines[: self.line - 1], lines[self.line + self.before.count("\n") :]
        return [*head, *self.after.split("\n"), *tail]


class MutantTrial(NamedTuple):
    """One mutant to try. A set of tests is a bit mask over the suite."""

    mutant: Mutant
    function: Function
    at_statement: int
    to_run: int
    in_session_fixture: bool


class Case(NamedTuple):
    """A survivor to compare with the original, through calls of `target`: its own function or one that calls it."""

    mutant: str
    target: str
    assumption: str = ""
    """Source that defines `assumed`, which takes the target's arguments and says whether they are allowed."""


class FileFunctions(NamedTuple):
    path: str
    functions: Sequence[Function] = ()
    error: str = ""
    """Why the file could not be read, at `line`."""
    line: int = 0


@dataclass(frozen=True)
class InventoryJob(Job[FileFunctions]):
    step = ".inventory"
    modules: Mapping[str, str]


class FunctionMutants(NamedTuple):
    function: str
    mutants: Sequence[Mutant] = ()
    error: str = ""


@dataclass(frozen=True)
class GenerateJob(Job[FunctionMutants]):
    step = ".generate"
    functions: Sequence[Function]


class TrialResult(NamedTuple):
    mutant: str
    verdict: str
    killer: str
    """The test that caught it, if one did."""


@dataclass(frozen=True)
class TrialJob(Job[TrialResult]):
    step = ".trial"
    trials: Sequence[MutantTrial]
    tests: Sequence[Test]
    footprints: Sequence[int]
    """How many statements each test gets to."""
    arguments: Sequence[str]
    startup: float
    fresh: bool
    is_derived: bool = False
    """Forge wrote all the code and all the tests."""
    is_brief: bool = False
    """A mutant meets only as many tests as take the time of a new session, so that it survives says nothing."""


class Behaviour(NamedTuple):
    """What the original or the mutant did on one input. Values are as `rules.values.from_json` reads them."""

    result: Any
    errors: list[str]
    """The class of what it raised, and that class's bases."""
    changes_arguments: bool
    shown: str


class Difference(NamedTuple):
    arguments: dict[str, Any]
    shown: str
    original: Behaviour
    mutant: Behaviour


class Comparison(NamedTuple):
    case: Case
    same: bool = False
    paths: int = 0
    differences: Sequence[Difference] = ()


@dataclass(frozen=True)
class CompareJob(Job[Comparison]):
    step = ".compare"
    cases: Sequence[Case]
    mutants: Sequence[Mutant]
    functions: Sequence[Function]
    needed: int | None
    """Without it, every case is tried. With it, only until so many are the same, or no longer can be."""
    seconds: float
    budget: float
    """CPU seconds for all the cases together."""
