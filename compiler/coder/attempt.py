"""The checks on one attempt: the function's tests first, then types, complexity and proofs."""

from dataclasses import dataclass, field
from typing import Any, Self

from ...core.findings import Finding
from ...gates.results import Report
from ...rules import emit
from ...rules.model import Operation
from ..build import Build
from ..runs.session import Session
from ..stages.gate import checked
from ..stages.package import code_and_tests
from ..testing import Verdict, run_tests
from .extract import defined_names

_GATES = ("pyright", "radon", "crosshair")
"""The rest wait for the whole project: they are slow, or say little about one function."""


@dataclass(frozen=True)
class Task:
    operation: Operation
    previous: str = ""
    """The accepted code that is being rewritten."""
    findings: tuple[tuple[str, Finding], ...] = ()
    """Each with its gate's name."""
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

    @property
    def score(self) -> tuple[bool, int, int]:
        return bool(self.source), self.tests_passed, -len(self.faults)

    @classmethod
    def restored(cls, data: dict[str, Any]) -> Self:
        return cls(
            data["source"], tuple(Finding(**fault) for fault in data["faults"]), data["tests_passed"], data["files"]
        )


def judge(session: Session, build: Build, operation: Operation, source: str) -> Attempt:
    rules = {emit.test_id(build.module, operation, rule): rule.label for rule in operation.rules}
    with session.staged(code_and_tests(session, build, {operation.name: source})) as root:
        verdicts = run_tests(session, root, list(rules))
        failed = {rules[test]: verdict for test, verdict in verdicts.items() if verdict.status != "passed"}
        if failed:
            faults = tuple(dict.fromkeys(_fault(label, verdict) for label, verdict in failed.items()))
            return Attempt(source, faults, len(rules) - len(failed))
        report = checked(session, root, only=_GATES, functions=frozenset({operation.name}))
    return Attempt(source, tuple(finding for _, finding in blocking_in(report, source)), len(rules))


def blocking_in(report: Report, source: str) -> tuple[tuple[str, Finding], ...]:
    """The findings against the functions that `source` defines, each with its gate's name."""
    own = defined_names(source)
    return tuple(
        (gate.name, finding)
        for gate in report.gates
        for finding in gate.findings
        if finding.blocking and finding.symbol.partition(".")[0] in own
    )


def _fault(label: str, verdict: Verdict) -> Finding:
    if verdict.status == "timed_out":
        return Finding(code="timed-out", message=f"{verdict.text}, so the code is far too slow or never ends")
    if verdict.status == "not_run":
        return Finding(code="crashed", message="the code crashed the test run", detail=verdict.text)
    lines = [line for line in verdict.result.explanation.splitlines() if line.strip()]
    detail = "\n".join(line[:200] for line in lines[:8])
    return Finding(code="test-failed", message=f"the code breaks {label}", detail=detail)
