"""What an edit adds to a run's report."""

from typing import Literal

from pydantic import BaseModel

from ....project.index.results import Impact

Mark = Literal["PRESERVE", "CHANGE", "NEW", "REMOVE"]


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


class EditReport(BaseModel):
    kind: Literal["rename", "move", "extract", "inline", "behaviour", "plan"] | None = None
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
    updated_tests: list[Difference] = []
    """Existing tests that pinned the old behaviour."""
    tests_before: int = 0
    tests_after: int = 0
    """How many passed."""
    diff: str = ""
    files: list[str] = []
    differences: list[Difference] = []
    evidence: list[Evidence] = []
    notes: list[str] = []
    undone: bool = False
