"""What the search for examples and the gate tell each other.

In source, `_["shop.cart:Cart"]` stands for a name that must be imported, and `_["asyncio:"]` for a module.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Mapping, NamedTuple, Sequence

from .....sandbox.guest.protocol import Job
from ..records import Function, Mutant

IMPORTED = "_"
RESULT, ERROR, OUTPUT = "result", "error", "output"
"""The variables that hold what a call returned, raised and printed."""
EQUAL, SAME, NEAR = "==", "is", "approx"

NO_INPUT = "no input was found on which it returns, raises, prints or leaves anything else"
NO_CALL = "no call that gets there could be written as source"
FAULTY = "every call that gets there ends in an error that does not look meant"
OPEN = (NO_INPUT, NO_CALL, FAULTY)
"""The reasons for having no example that a better input would lift."""
_REFERENCE = re.compile(r"""_\[["'](?:[\w.]+:(\w+)|([\w.]+):)["']\]""")


class Check(NamedTuple):
    subject: str
    relation: str
    expected: str
    is_detail: bool = False
    """It is asserted only for a mutant that nothing plainer tells from the code."""


class Example(NamedTuple):
    """One call, and what the code does with it now."""

    path: str
    symbol: str
    arguments: dict[str, str]
    setup: list[str]
    call: str
    error: str
    """The class of what it raises, if it does."""
    checks: list[Check]
    lines: list[int]
    """Those of `path` that the call runs."""
    mutants: list[str]

    @property
    def sources(self) -> list[str]:
        return [*self.setup, self.call, self.error, *(f"{each.subject}, {each.expected}" for each in self.checks)]


class Found(NamedTuple):
    """For the mutants of one module."""

    module: str
    examples: Sequence[Example] = ()
    reasons: Mapping[str, str] = {}
    """Why each of the other mutants has no example."""
    homes: Mapping[str, list[str]] = {}
    """For each imported name, the modules that have it, from the outermost package to its own."""


class Wanted(NamedTuple):
    """The survivors of one module."""

    module: str
    mutants: Sequence[Mutant]
    functions: Sequence[Function]
    """Theirs, and those that call the private ones."""
    tests: Sequence[str]
    """The tests whose calls the search starts from."""
    suggestions: Sequence[tuple[str, str]] = ()
    """A function's key and keyword arguments for it. If there are any, no other input is tried."""


@dataclass(frozen=True)
class SearchJob(Job[Found]):
    step = ".search"
    wanted: Sequence[Wanted]
    arguments: Sequence[str]
    """For pytest."""
    code: Sequence[str]
    """The project's files that are not tests."""
    tainted: Mapping[str, Mapping[int, str]]
    """By file, the lines that no written test may run, each with what it depends on."""
    secrets: Sequence[str]


def readable(source: str) -> str:
    """`source` with plain names for what is imported."""
    return _REFERENCE.sub(lambda match: match[1] or match[2], source)
