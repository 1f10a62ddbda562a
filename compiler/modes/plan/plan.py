"""What a plan holds."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from ...coder.structured import Doubt, Line


class Existing(BaseModel, extra="forbid"):
    verdict: Literal["yes", "partly", "no"]
    why: Line
    evidence: list[Line] = Field(max_length=8)


class Decision(BaseModel, extra="forbid"):
    choice: Line
    why: Line
    evidence: list[Line] = Field(min_length=1, max_length=8)


class Change(BaseModel, extra="forbid"):
    path: Line
    is_new: bool = False
    code: Annotated[str, StringConstraints(min_length=1, max_length=20_000)]
    """A new file's text. For a file that exists, the definitions that replace or join its own."""


class Phase(BaseModel, extra="forbid"):
    title: Line
    paths: list[Line] = Field(max_length=20)
    verify: list[Line] = Field(min_length=1, max_length=5)


class Plan(BaseModel, extra="forbid"):
    exists: Existing
    decisions: list[Decision] = Field(max_length=12)
    changes: list[Change] = Field(max_length=20)
    risks: list[Line] = Field(max_length=12)
    phases: list[Phase] = Field(max_length=8)


class Drafted(BaseModel, extra="forbid"):
    read: list[Line] = Field([], max_length=10)
    questions: list[Doubt] = Field([], max_length=4)
    plan: Plan | None = None


class Improved(BaseModel, extra="forbid"):
    """A section that is left out stays as it is."""

    decisions: list[Decision] | None = Field(None, max_length=12)
    risks: list[Line] | None = Field(None, max_length=12)
