"""The problems of a rules file, and how a pass points at one and goes on to find the others."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, Literal

from ..core.errors import BlockedError
from ..core.findings import Finding
from . import limits
from .model import Arguments
from .values import to_json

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
        """The problem as JSON."""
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


@dataclass(frozen=True, eq=False)
class Span:
    line: int
    column: int
    width: int


def span_of(node: ast.AST) -> Span:
    """A node that the parser did not make has no place, and gives line 0."""
    line, start = getattr(node, "lineno", 0), getattr(node, "col_offset", 0)
    on_one_line = getattr(node, "end_lineno", None) == line
    return Span(line, start + 1, getattr(node, "end_col_offset", start) - start if on_one_line else 1)


class Mistake(Exception):
    """Abandons one statement or expression."""

    def __init__(self, at: Span | ast.AST, message: str, help: str = "", kind: Kind = "type") -> None:
        super().__init__(message)
        place = at if isinstance(at, Span) else span_of(at)
        self.problem = Problem(
            kind=kind, message=message, help=help, line=place.line, column=place.column, width=place.width
        )


class Mistakes:
    """Collects mistakes, so that one run reports all."""

    def __init__(self) -> None:
        self._problems: dict[Problem, None] = {}
        self._operation = ""
        self._rules: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self._problems)

    def add(self, mistake: Mistake) -> None:
        self._problems[replace(mistake.problem, operation=self._operation, rules=self._rules)] = None
        if len(self._problems) >= limits.PROBLEMS:
            self.raise_any()

    @contextmanager
    def collect(self) -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            self.add(mistake)

    @contextmanager
    def within(self, operation: str, *rules: str) -> Iterator[None]:
        """Collects mistakes, and names the operation and the rules in what it finds."""
        outer = self._operation, self._rules
        self._operation, self._rules = operation, rules
        try:
            with self.collect():
                yield
        finally:
            self._operation, self._rules = outer

    def raise_any(self) -> None:
        if self._problems:
            raise RulesError(sorted(self._problems, key=lambda problem: (problem.line, problem.column)))


class Ignored(Mistakes):
    """Drops every mistake, for a module that was checked before, or changed on purpose since."""

    has_dropped = False

    def add(self, mistake: Mistake) -> None:
        del mistake
        self.has_dropped = True


def did_you_mean(word: str, known: Iterable[str], otherwise: str) -> str:
    by_lower_case = {name.lower(): name for name in sorted(known)}
    near = get_close_matches(word.lower()[:80], by_lower_case, n=1, cutoff=0.7)
    return f"Did you mean `{by_lower_case[near[0]]}`?" if near else otherwise


def quote(code: ast.AST | str) -> str:
    """A piece of the file, short enough for a message."""
    text = code if isinstance(code, str) else ast.unparse(code)
    return f"`{text}`" if len(text) <= 60 else f"`{text[:57]}...`"
