"""What a comparison says of each thing that a change touches."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

Status = Literal["changed", "unchecked", "same"]


@dataclass(frozen=True)
class Example:
    call: str
    before: str
    after: str
    test: str = ""
    """The test whose call this is, or was varied from. It has the receiver and whatever else the call needs."""
    asked: bool = False
    """The caller's condition for a wanted difference holds."""

    def as_diff(self) -> tuple[str, str, str]:
        origin = f"  # in {self.test}" if self.test and "<" in self.call else ""
        return f"  {self.call}{origin}", f"- {self.before}", f"+ {self.after}"


@dataclass(frozen=True, kw_only=True)
class Behaviour:
    symbol: str
    """Dotted, with its module. It is a module's name for the code at its top level, and a path for any other file."""
    path: str = ""
    line: int = 0
    kind: str = "call"
    """What was compared: a function's `call`s, a `value`, that a `name` is defined, a class's `shape`, or no `code`."""
    status: Status
    grade: Literal["proved", "tested", ""] = ""
    reason: str = ""
    """What the status rests on, or why there is none."""
    calls: int = 0
    """How many were compared."""
    preserved: int = 0
    """For how many of those the caller's condition for a wanted difference did not hold."""
    doubt: str = ""
    """Where only wanted differences are shown: why some other call could not be called the same."""
    examples: tuple[Example, ...] = ()

    @property
    def heading(self) -> str:
        return f"same, {self.grade}" if self.status == "same" else self.status


def worst_first(entries: Iterable[Behaviour]) -> list[Behaviour]:
    """Among equals, a function's calls come first."""
    return sorted(entries, key=lambda each: (get_args(Status).index(each.status), each.kind != "call"))
