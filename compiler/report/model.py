"""Where a run stands and what it has shown so far: the JSON of `forge compile`, and what every view draws."""

from pathlib import PurePath
from typing import Any, Literal

from pydantic import BaseModel

from ...core.errors import Exit
from ...core.findings import Finding
from ...core.text import count
from ...gates.results import GateResult
from ...models.protocol import Request
from ...project.behaviour import Behaviour
from ...project.index.results import Impact
from ..design import Design
from ..dialogue import Question
from ..results import (
    Approval,
    Awaited,
    Difference,
    Evidence,
    MarkedRule,
    Node,
    OperationReport,
    Profile,
    RuleMutation,
    RuleReport,
    StoryReport,
)

CHECKED = {
    "proved": "No gap and no conflict: proved for all inputs.",
    "proved_bounded": "No gap and no conflict: proved within these limits.",
    "searched": "No gap or conflict was found by search. That is not a proof.",
    "described": "No rule says what it does. Only these examples are checked, so read its code yourself.",
}
"""What the solver's grades mean."""
EVIDENCE = "The evidence for the stories is tests, not proof, and a model wrote those tests. Read them."


class Assumption(BaseModel):
    question: str
    answer: str


class Step(BaseModel):
    name: str
    started: str
    seconds: float
    status: str
    summary: str


class EditReport(BaseModel):
    kind: str | None = None
    """`rename`, `move`, `extract`, `inline`, `behaviour`, `plan`, or `add` for `compile --into`."""
    summary: str = ""
    """What changes and what must not."""
    impact: Impact | None = None
    scope: dict[str, list[str]] = {}
    """The declared files, each with the symbols that may change in it. None are listed where all may."""
    outside: list[str] = []
    """What the plan or the diff touches beyond that."""
    losses: list[str] = []
    """The stored data that the edit's migration destroys."""
    delta: list[MarkedRule] = []
    delta_checks: list[str] = []
    delta_tests: str = ""
    """Where tests are the specification: their diff."""
    updated_tests: list[Difference] = []
    """Existing tests that pinned the old behaviour."""
    tests_before: int = 0
    tests_after: int = 0
    """How many passed."""
    diff: str = ""
    files: list[str] = []
    differences: list[Difference] = []
    unasked: list[str] = []
    """Differences that the specification does not ask for, or does not rule out."""
    evidence: list[Evidence] = []
    notes: list[str] = []
    undone: bool = False


class FreeFormReport(BaseModel):
    evidence: Literal["tests"] = "tests"
    spec: str = ""
    spec_version: int = 0
    size: str = ""
    stories: list[StoryReport] = []
    dependencies: list[str] = []
    """Approved, or waiting for approval: each requirement, with the model's reason."""
    pins: list[str] = []
    """All that they bring in."""
    advice: list[str] = []
    """A model's review. It passes nothing and blocks nothing."""
    notes: list[str] = []


class RunReport(BaseModel):
    version: Literal[1] = 1
    run: str
    started: str
    status: Literal["done", "waiting", "blocked", "error", "running", "queued"] = "running"
    exit: Exit = Exit.UNJUDGED
    message: str = ""
    help: str = ""

    waiting_for: Awaited | None = None
    ticket: str | None = None
    """The journal key under which the awaited answer is filed."""
    question: Question | None = None
    request: Request | None = None
    sha256: str | None = None
    """The hash of the rules or the tree that waits for approval."""

    intent: str = ""
    module: str | None = None
    workdir: str | None = None
    rules_path: str = ""
    source_path: str = ""
    """The page that `--from` named."""
    source_sha256: str = ""
    unused: list[str] = []
    """The page's sentences that no rule uses."""
    checked_text: str = ""
    """The rules as they were given. The lines of their problems count in this."""
    rules_text: str = ""
    """The rules as they are approved and shipped."""
    problems: list[dict[str, Any]] = []
    """As `forge rules check` gives them."""
    findings: list[Finding] = []
    """The rules' problems, or why a coder's best attempt failed."""
    declarations: list[str] = []
    """The module's types, errors and abbreviations."""
    design: Design | None = None
    operations: list[OperationReport] = []
    rules: list[RuleReport] = []
    rule_mutation: RuleMutation | None = None
    code: dict[str, str] = {}
    tests: dict[str, str] = {}
    gates: list[GateResult] = []
    behaviour: list[Behaviour] = []
    """For an edit: the entries that `forge check --base` gives."""
    assumptions: list[Assumption] = []
    approvals: list[Approval] = []
    profiles: list[Profile] = []
    timeline: list[Step] = []
    edit: EditReport | None = None
    free_form: FreeFormReport | None = None
    graph: list[Node] = []
    plan: str = ""
    """The Markdown that `forge plan` wrote."""

    sandbox: str | None = None
    models: list[str] = []
    model_calls: int = 0
    prompt_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0
    """US dollars at list prices. None if a model's price is not known."""

    @property
    def origin(self) -> str:
        """What the run was started from, on one line."""
        return " ".join((self.intent or self.rules_path or self.source_path).split())

    @property
    def source_name(self) -> str:
        """For documents that leave this machine."""
        return PurePath(self.source_path).name

    @property
    def usage(self) -> str:
        parts = [count(self.model_calls, "model call")]
        if self.output_tokens:
            parts.append(f"{self.prompt_tokens:,} tokens in and {self.output_tokens:,} out")
        if self.cost != 0:
            parts.append("at an unknown cost" if self.cost is None else f"${self.cost:.4f} at list prices")
        return f"{', '.join(parts)}."

    def operation(self, name: str) -> OperationReport:
        return next(operation for operation in self.operations if operation.name == name)
