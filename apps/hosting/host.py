"""What Forge needs of a code host."""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from ...core.errors import UsageError

LONGEST_BODY = 65_000
"""GitHub refuses a comment or a description of more than 65,536 characters."""


class PullRefused(UsageError):
    """The repository lets this token push a branch, but not open a request for it."""


@dataclass(frozen=True)
class User:
    id: int
    name: str


@dataclass(frozen=True)
class Issue:
    title: str
    body: str
    author: User
    labels: frozenset[str]
    is_open: bool


@dataclass(frozen=True)
class Comment:
    id: int
    author: User
    body: str
    updated: datetime


@dataclass(frozen=True)
class Labelling:
    by: User
    at: datetime


class Host(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def address(self) -> str:
        """The repository's, in the API."""
        ...

    @property
    def starts_ci(self) -> bool:
        """Whether a request that this token opens is checked without anyone's help."""
        ...

    def is_me(self, user: User) -> bool: ...

    def can_write(self, user: User) -> bool: ...

    def issue(self, number: int) -> Issue: ...

    def comments(self, number: int) -> list[Comment]:
        """What people wrote for all to see, oldest first."""
        ...

    def labellings(self, number: int, label: str) -> list[Labelling]:
        """Each time that the label was added."""
        ...

    def add_comment(self, number: int, body: str) -> None: ...

    def edit_comment(self, number: int, comment: Comment, body: str, /) -> None: ...

    def default_branch(self) -> str: ...

    def protects(self, branch: str) -> bool:
        """Whether a branch of this name would be protected. It need not exist."""
        ...

    def find_pull(self, branch: str) -> str | None:
        """The address of a request from this repository's branch, whether open, merged or closed."""
        ...

    def open_pull(self, branch: str, base: str, title: str, body: str) -> str: ...
