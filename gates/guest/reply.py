"""What passes between a static gate and its step in the sandbox."""

import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

from ...core.findings import Finding
from ...sandbox.guest.protocol import Guest, Job

D = TypeVar("D")

UNREADABLE = "unreadable"
"""The code of a file that did not parse, which a newer Python may yet."""


@dataclass
class Reply(Generic[D]):
    findings: list[Finding] = field(default_factory=list)
    suppressed: list[Finding] = field(default_factory=list)
    unchecked: list[Finding] = field(default_factory=list)
    examined: list[str] = field(default_factory=list)
    """The files that the tool went through to the end."""
    data: dict[str, D] = field(default_factory=dict)
    """What else the gate needs to know, usually by file."""

    def report(self, finding: Finding, *, silenced: bool) -> None:
        (self.suppressed if silenced else self.findings).append(finding)


@dataclass(frozen=True, kw_only=True)
class StaticJob(Job[Reply[D]]):
    """A job whose step has a function `analyse(job)`, which returns one reply. `D` is the type of the reply's data."""

    inert = True
    tool: ClassVar[str] = ""
    """The distribution that the step imports. It is installed for a newer Python if the code needs one."""
    root: str = ""
    files: Sequence[str] = ()
    """`gates.analysis` fills in these two."""

    @classmethod
    def record_type(cls) -> Any:
        return Reply[super().record_type()]

    def perform(self, guest: Guest[Reply[D]]) -> None:
        analyse = self.import_step().analyse
        # The tools recurse once for each term of an expression, and generated code has long ones.
        sys.setrecursionlimit(20_000)
        threading.stack_size(256 << 20)
        with ThreadPoolExecutor(1) as pool:
            guest.emit(pool.submit(analyse, self).result())


def unanalysed(path: str, cause: str, line: int = 0) -> Finding:
    return Finding(
        code="unanalysed",
        message=f"The file was not analysed: {cause}.",
        help="Simplify the code that the tool trips over, or waive this finding with a reason.",
        path=path,
        line=line,
    )
