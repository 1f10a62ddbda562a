"""The frozen values that stages return and publish. `report.assemble` makes the run's report from them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel

from ..core.findings import Finding
from ..gates.results import GateResult, RuleEvidence
from ..project.behaviour import Behaviour
from .design import Design

if TYPE_CHECKING:
    from ..rules.model import Module

MUTATION_GATE = "mutmut"

Approvable = Literal["rules", "scope", "release"]
Awaited = Literal["interview", "rules", "scope", "release", "model"]
Mark = Literal["PRESERVE", "CHANGE", "NEW", "REMOVE"]


class Example(BaseModel, frozen=True):
    call: str
    given: str = ""
    """For a service: the tables that are not empty, the time and the caller."""
    outcome: str
    rules: list[str]


class OperationReport(BaseModel, frozen=True):
    name: str
    signature: str
    doc: str = ""
    lets: list[str] = []
    assumes: list[str] = []
    checked: str = ""
    """How the solver ruled out gaps and conflicts: `proved`, `proved_bounded` or `searched`. Or `described`."""
    limits: list[str] = []
    """What that grade takes for granted, and what the solver could neither show nor rule out."""
    examples: list[Example] = []
    written_by: Literal["rules", "model"] | None = None
    attempts: int = 0
    best_attempt: str | None = None
    """The closest that a coder came before its budget ran out. It is never shipped."""


class RuleReport(BaseModel, frozen=True):
    id: str
    operation: str
    text: str
    because: str = ""
    test: str
    evidence: Literal["proved", "proved_bounded", "tested"] | None = None
    detail: str = ""

    def is_among(self, failed: Collection[str]) -> bool:
        """Whether its test failed, or the whole file of it."""
        return self.test in failed or self.test.partition("::")[0] in failed


class Approval(BaseModel, frozen=True):
    of: Approvable
    sha256: str
    by: str
    at: str
    automatic: bool
    """Nobody looked, as with `--auto-approve`."""


class RuleMutation(BaseModel, frozen=True):
    killed: int
    total: int


class Profile(BaseModel, frozen=True):
    tool: str
    ran: bool
    advice: list[str]
    workload: str = ""
    stacks: dict[str, int] = {}
    """Frames joined by `;`, with py-spy's samples or memray's bytes at the peak."""


class Node(BaseModel, frozen=True):
    """One step of `forge new`."""

    name: str
    kind: Literal["orchestrator", "spec", "executor", "review gate"]
    after: list[str] = []
    status: Literal["pending", "running", "waiting", "done", "blocked", "failed"] = "pending"
    detail: str = ""


class MarkedRule(BaseModel, frozen=True):
    id: str
    function: str
    mark: Mark
    text: str
    was: str = ""
    """The earlier wording, if it differs."""
    test: str = ""

    @classmethod
    def of(cls, rule: RuleReport, was: str, *, is_changed: bool, is_tested: bool) -> Self:
        mark = ("CHANGE" if was else "NEW") if is_changed else "PRESERVE"
        was, test = "" if was == rule.text else was, rule.test if is_tested else ""
        return cls(id=rule.id, function=rule.operation, mark=mark, text=rule.text, was=was, test=test)


class Difference(BaseModel, frozen=True):
    call: str
    old: str
    new: str


class Evidence(BaseModel, frozen=True):
    """That a function or a rule behaves as before, outside the delta."""

    subject: str
    grade: Literal["proved", "proved_bounded", "resolved", "tested", "unchecked"]
    detail: str


class StoryReport(BaseModel, frozen=True):
    id: str
    title: str
    acceptance: list[str]
    tests: list[str] = []
    """Seen to fail before the story's code, and then locked."""
    passed: bool = False


@dataclass(frozen=True)
class Destination:
    workdir: str


@dataclass(frozen=True)
class RuleProblems:
    checked_text: str
    problems: Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class RulesFile:
    rules_path: str


@dataclass(frozen=True)
class CheckedRules:
    """Rules with no blocking problem, laid out for the person who approves them."""

    module: "Module"
    rules_text: str
    operations: Sequence[OperationReport] = ()
    rules: Sequence[RuleReport] = ()
    declarations: Sequence[str] = ()
    design: Design | None = None

    def operation(self, name: str) -> OperationReport:
        return next(each for each in self.operations if each.name == name)


@dataclass(frozen=True)
class UnusedSentences:
    unused: Sequence[str]


@dataclass(frozen=True)
class Findings:
    """Why the run cannot go on as it is."""

    findings: Sequence[Finding] = ()


@dataclass(frozen=True)
class Authorship:
    """Who wrote a function, and in how many attempts so far."""

    name: str
    written_by: Literal["rules", "model"] | None = None
    attempts: int = 0
    best_attempt: str | None = None


@dataclass(frozen=True)
class Listing:
    code: Mapping[str, str]
    tests: Mapping[str, str]


def blames_tests(finding: Finding) -> bool:
    """A surviving mutant shows that the tests are weak, not that the code is wrong."""
    return finding.gate == MUTATION_GATE


@dataclass(frozen=True)
class GateRun:
    gates: Sequence[GateResult]

    @property
    def failed(self) -> list[str]:
        return [gate.name for gate in self.gates if gate.status == "failed"]

    @property
    def passed(self) -> bool:
        return not any(gate.status in ("failed", "error") for gate in self.gates)

    @property
    def faults(self) -> list[Finding]:
        return [finding for gate in self.gates for finding in gate.blocking]

    @cached_property
    def evidence(self) -> dict[str, RuleEvidence]:
        return {rule: found for gate in self.gates for rule, found in gate.evidence.items()}

    @property
    def killing_inputs(self) -> list[dict[str, Any]]:
        """Inputs on which the rules refuse a surviving mutant."""
        return [each for gate in self.gates if gate.name == MUTATION_GATE for each in gate.facts.get("inputs", ())]


@dataclass(frozen=True)
class EditSummary:
    kind: str
    summary: str = ""


@dataclass(frozen=True)
class Scope:
    scope: Mapping[str, Sequence[str]]
    """By file: the symbols that may change in it. None are listed where all may."""


@dataclass(frozen=True)
class Overreach:
    """What a change touches beyond its declared scope, while that waits for approval."""

    outside: Sequence[str] = ()


@dataclass(frozen=True)
class DataLoss:
    losses: Sequence[str] = ()


@dataclass(frozen=True)
class MarkedDelta:
    delta: Sequence[MarkedRule]
    delta_checks: Sequence[str]
    delta_tests: str = ""
    """Where tests are the specification: their diff."""

    @property
    def red_tests(self) -> tuple[str, ...]:
        """The tests that the old code fails."""
        return tuple(rule.test for rule in self.delta if rule.test and rule.mark != "PRESERVE")


@dataclass(frozen=True)
class UpdatedTests:
    updated_tests: Sequence[Difference]


@dataclass(frozen=True)
class PassedTests:
    tests_before: int
    tests_after: int = 0


@dataclass(frozen=True)
class Diff:
    diff: str
    files: Sequence[str]


@dataclass(frozen=True)
class Comparison:
    """Old code beside new."""

    differences: Sequence[Difference]
    evidence: Sequence[Evidence] = ()
    unasked: Sequence[str] = ()
    """Differences that the specification does not ask for, or does not rule out."""


@dataclass(frozen=True)
class BehaviouralDiff:
    behaviour: Sequence[Behaviour]


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class FreeFormSpec:
    package: str
    spec: str
    spec_version: int
    size: str
    stories: Sequence[StoryReport]
    logic: CheckedRules | None
    """The rules of its pure logic."""


@dataclass(frozen=True)
class Dependencies:
    dependencies: Sequence[str]
    pins: Sequence[str]


@dataclass(frozen=True)
class Advice:
    advice: Sequence[str]


@dataclass(frozen=True)
class PlanDocument:
    plan: str


@dataclass(frozen=True)
class Applied:
    """An edit was written. This is the report that was stored with it, which no stage opens."""

    report: Mapping[str, Any]


@dataclass(frozen=True)
class Done:
    message: str
    help: str = ""
