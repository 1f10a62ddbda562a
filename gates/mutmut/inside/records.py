"""What the steps and the gate tell each other. In JSON a record is the list of its fields."""

from __future__ import annotations

from typing import NamedTuple

from ....project.guest.records import CRASHED, TIMEOUT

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


class Trial(NamedTuple):
    """One mutant to try. A set of tests is a hexadecimal bit mask over the suite."""

    mutant: str
    at_statement: str
    to_run: str


class Case(NamedTuple):
    """A survivor to compare with the original, through calls of `target`: its own function or one that calls it."""

    mutant: str
    target: str
    assumption: str = ""
    """Source that defines `assumed`, which takes the target's arguments and says whether they are allowed."""
