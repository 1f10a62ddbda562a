"""The one door through which anything on the host is changed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from ...compiler import Run

T = TypeVar("T")


@dataclass(frozen=True)
class Write:
    action: str
    target: str
    text: str = ""


@dataclass
class WriteLog:
    allowed: bool
    """False for a dry run."""
    listed: list[Write] = field(default_factory=list)

    def make(self, run: Run | None, write: Write, act: Callable[[], T]) -> T | None:
        self.listed.append(write)
        if not self.allowed:
            return None
        result = act()
        if run:
            run.record_write(write.action, write.target)
        return result
