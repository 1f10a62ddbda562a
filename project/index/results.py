"""What a change to one symbol can reach: the JSON of `forge impact`."""

from typing import Literal

from pydantic import BaseModel


class Reference(BaseModel):
    path: str
    line: int
    kind: str
    within: str
    """The enclosing function, class or variable, or else the module."""
    text: str


class Uncertain(BaseModel):
    path: str
    line: int
    why: str
    within: str = ""
    text: str = ""
    likely: bool = False
    """A rename that goes on rewrites this place. It leaves the others."""


class Caller(BaseModel):
    symbol: str
    path: str
    line: int
    calls: str
    """Its parent in the tree."""
    certain: bool
    test: bool = False


class Impact(BaseModel):
    version: Literal[1] = 1
    symbol: str
    kind: str
    references: list[Reference]
    uncertain: list[Uncertain]
    callers: list[Caller]
    """Nearest first, each once."""
    tests: list[str]
