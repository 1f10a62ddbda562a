"""What `forge new` adds to a run's report."""

from typing import Literal

from pydantic import BaseModel

SPEC = "SPEC.md"
EVIDENCE = "The evidence for the stories is tests, not proof, and a model wrote those tests. Read them."


class StoryReport(BaseModel):
    id: str
    title: str
    acceptance: list[str]
    tests: list[str] = []
    """Seen to fail before the story's code, and then locked."""
    passed: bool = False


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
