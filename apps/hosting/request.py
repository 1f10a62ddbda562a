"""What an issue asks for, as its author and the repository's writers have put it."""

import re
from contextlib import suppress
from dataclasses import dataclass

from ...compiler.stages.request.parse import Refactoring, read_refactoring
from ...core.errors import UsageError
from ...core.hashing import sha256

RULES_BLOCK = re.compile(r"^(`{3,})rules[ \t]*\n(.*?)^\1`*[ \t]*$", re.MULTILINE | re.DOTALL)

_TAG = re.compile(r"^(?:\[[^\]]*\]|\w+(?:\([^)]*\))?:) +")
"""Such as `[refactor]` or `chore(cart):` before a title."""


@dataclass(frozen=True)
class IssueRequest:
    parts: tuple[str, ...]
    """The title, the body and the comments, less those that answer Forge."""
    choice: str = ""
    """A reply such as `edit` or `into libs/shop`."""

    @property
    def text(self) -> str:
        return "\n\n".join(filter(str.strip, self.parts))

    @property
    def rules(self) -> str | None:
        """The last rules that a person wrote out."""
        return next((block[2] for block in reversed(list(RULES_BLOCK.finditer(self.text)))), None)

    @property
    def sha256(self) -> str:
        """Of all that a draft is made from."""
        return sha256((self.rules or self.text) + self.choice)

    def first_sentence(self, part: int) -> str:
        return _TAG.sub("", re.split(r"(?<=[.!])\s|\n", self.parts[part].strip(), maxsplit=1)[0])

    def refactorings(self) -> dict[int, Refactoring]:
        """By the part that begins with one."""
        found: dict[int, Refactoring] = {}
        for part in range(len(self.parts)):
            with suppress(UsageError):
                if refactoring := read_refactoring(self.first_sentence(part)[:1000]):
                    found[part] = refactoring
        return found
