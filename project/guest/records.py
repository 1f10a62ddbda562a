"""What the steps and Forge tell each other. In JSON a record is the list of its fields."""

from __future__ import annotations

import hashlib
from typing import Any, Callable, NamedTuple

Emit = Callable[[Any], None]

TIMEOUT = "timeout"
CRASHED = "crashed"

PASSED = "passed"
FAILED = "failed"
SKIPPED = "skipped"
XFAILED = "expected to fail"
"""Whether or not it does fail: it cannot fail the suite."""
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
    """Those that led up to it."""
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


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def members(mask: int) -> list[int]:
    return [index for index, bit in enumerate(reversed(f"{mask:b}")) if bit == "1"]
