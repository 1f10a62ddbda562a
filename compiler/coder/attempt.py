"""One attempt of a model at some code, and what is wrong with it."""

from dataclasses import dataclass, field
from typing import Any, Self

from ...core.findings import Finding
from ...rules.model import Operation
from ..testing import Verdict


@dataclass(frozen=True)
class Task:
    operation: Operation
    previous: str = ""
    """The accepted code that is being rewritten."""
    findings: tuple[Finding, ...] = ()
    may_stay: bool = False
    """The feedback may be about another function, so unchanged code is an answer."""


@dataclass(frozen=True)
class Attempt:
    source: str
    """Empty if the reply held no usable function."""
    faults: tuple[Finding, ...]
    tests_passed: int = 0
    files: dict[str, Any] = field(default_factory=dict)
    """Where the code spans files: those that it changes. `source` is then how they are shown."""
    blamed: tuple[str, ...] = ()
    """The files that the faults point to."""
    dependencies: tuple[dict[str, str], ...] = ()
    """The approved requirements that the code was tested with."""
    remark: str = ""
    """What the model says beside its code, or instead of it."""

    @property
    def score(self) -> tuple[bool, int, int]:
        return bool(self.source), self.tests_passed, -len(self.faults)

    @classmethod
    def from_journal(cls, data: dict[str, Any]) -> Self:
        """An earlier Forge kept the dependencies among the files, and the blamed files in the faults' paths."""
        faults, files = tuple(Finding(**fault) for fault in data["faults"]), dict(data["files"])
        blamed = data.get("blamed", [path for fault in faults for path in fault.path.split()])
        dependencies = files.pop("dependencies", data.get("dependencies", ()))
        return cls(
            data["source"],
            faults,
            data["tests_passed"],
            files,
            tuple(blamed),
            tuple(dependencies),
            data.get("remark", ""),
        )


def failure_of(label: str, verdict: Verdict) -> Finding:
    if verdict.status == "timed_out":
        return Finding(code="timed-out", message=f"{verdict.text}, so the code is far too slow or never ends")
    if verdict.status == "not_run":
        return Finding(code="crashed", message="the code crashed the test run", detail=verdict.text)
    lines = [line for line in verdict.result.explanation.splitlines() if line.strip()]
    detail = "\n".join(line[:200] for line in lines[:8])
    return Finding(code="test-failed", message=f"the code breaks {label}", detail=detail)
