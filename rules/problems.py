"""What the rule checker reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from ..core.errors import BlockedError
from ..core.findings import Finding
from .model import Arguments

Kind = Literal["syntax", "type", "gap", "conflict", "dead", "undefined", "invariant", "open"]


@dataclass(frozen=True, kw_only=True)
class Problem:
    kind: Kind
    message: str
    help: str = ""
    line: int = 0
    column: int = 0
    """From 1, in characters."""
    width: int = 0
    operation: str = ""
    rules: tuple[str, ...] = ()
    witness: Arguments | None = None

    @property
    def blocking(self) -> bool:
        return self.kind != "open"

    def document(self) -> dict[str, Any]:
        """As JSON."""
        from .values import to_json  # which needs the type checker, which needs this module

        return vars(self) | {"rules": list(self.rules), "witness": to_json(self.witness), "blocking": self.blocking}

    def finding(self, path: str) -> Finding:
        return Finding(
            code=f"rule-{self.kind}",
            message=self.message,
            help=self.help,
            path=path,
            line=self.line,
            column=self.column,
            width=self.width,
            blocking=self.blocking,
            symbol=self.operation,
        )


class RulesError(BlockedError):
    """The text is not a well-formed, well-typed rules file."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        first = self.problems[0]
        super().__init__(f"line {first.line}: {first.message}", first.help)
