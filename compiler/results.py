"""The values that stages return."""

from typing import Literal

from pydantic import BaseModel

Approvable = Literal["rules", "scope", "release"]
Awaited = Literal["interview", "rules", "scope", "release", "model"]
Mark = Literal["PRESERVE", "CHANGE", "NEW", "REMOVE"]


class Example(BaseModel):
    call: str
    given: str = ""
    """For a service: the tables that are not empty, the time and the caller."""
    outcome: str
    rules: list[str]


class OperationReport(BaseModel):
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


class RuleReport(BaseModel):
    id: str
    operation: str
    text: str
    because: str = ""
    test: str
    evidence: Literal["proved", "proved_bounded", "tested"] | None = None
    detail: str = ""


class Approval(BaseModel):
    of: Approvable
    sha256: str
    by: str
    at: str
    automatic: bool
    """Nobody looked, as with `--auto-approve`."""


class RuleMutation(BaseModel):
    killed: int
    total: int


class Profile(BaseModel):
    tool: str
    ran: bool
    advice: list[str]
    workload: str = ""
    stacks: dict[str, int] = {}
    """Frames joined by `;`, with py-spy's samples or memray's bytes at the peak."""


class Node(BaseModel):
    """One step of `forge new`."""

    name: str
    kind: Literal["orchestrator", "spec", "executor", "review gate"]
    after: list[str] = []
    status: Literal["pending", "running", "waiting", "done", "blocked", "failed"] = "pending"
    detail: str = ""


class MarkedRule(BaseModel):
    id: str
    function: str
    mark: Mark
    text: str
    was: str = ""
    """The earlier wording, if it differs."""
    test: str = ""


class Difference(BaseModel):
    call: str
    old: str
    new: str


class Evidence(BaseModel):
    """That a function or a rule behaves as before, outside the delta."""

    subject: str
    grade: Literal["proved", "proved_bounded", "resolved", "tested", "unchecked"]
    detail: str


class StoryReport(BaseModel):
    id: str
    title: str
    acceptance: list[str]
    tests: list[str] = []
    """Seen to fail before the story's code, and then locked."""
    passed: bool = False
