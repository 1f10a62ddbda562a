"""New text for a project's files, in which each character knows where it stood before."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from ....core.errors import BlockedError
from ....project.index.names import File, Site, Use
from ....sandbox.guest.source import decorators

Origin = tuple[str, int]
"""A path and an offset."""
Span = tuple[int, int]


def refusal(cause: str, advice: str = "") -> BlockedError:
    return BlockedError(cause, f"Nothing was changed. {advice}".strip())


def where(use: Use) -> str:
    return f"{use.source.path}:{use.line}"


def doubt(source: File, node: ast.stmt | ast.expr, why: str) -> Site:
    return Site(source, node.lineno, None, why=why)


@dataclass(frozen=True)
class Text:
    value: str = ""
    origins: tuple[Origin | None, ...] = ()

    @staticmethod
    def new(value: str, origin: Origin | None = None) -> "Text":
        """With an `origin`, it stands in for the name that is written there."""
        return Text(value, (origin,) * len(value))

    @staticmethod
    def copied(source: File, start: int, end: int) -> "Text":
        value = source.text[start:end]
        return Text(value, tuple((source.path, at) for at in range(start, start + len(value))))

    @staticmethod
    def join(*parts: "Text | str") -> "Text":
        texts = [Text.new(part) if isinstance(part, str) else part for part in parts]
        return Text("".join(each.value for each in texts), tuple(origin for each in texts for origin in each.origins))

    def __getitem__(self, part: slice) -> "Text":
        return Text(self.value[part], self.origins[part])

    def apply_edits(self, edits: Iterable[tuple[Span, "Text | str"]]) -> "Text":
        """An edit that lies within another is dropped."""
        parts: list[Text | str] = []
        done = 0
        for (start, end), new in sorted(edits, key=lambda edit: (edit[0][0], edit[0][0] != edit[0][1], -edit[0][1])):
            if start >= done:
                parts += [self[done:start], new]
            done = max(done, end)
        return Text.join(*parts, self[done:])


class Rewrite:
    """Edits of one file, by the offsets of its old text."""

    def __init__(self, source: File) -> None:
        self.source = source
        self._edits: list[tuple[Span, Text | str]] = []

    def replace(self, span: Span, new: Text | str) -> None:
        self._edits.append((span, new))

    def insert(self, offset: int, new: Text | str) -> None:
        self.replace((offset, offset), new)

    def part(self, span: Span) -> Text:
        """A span's text, with the edits that lie in it. What is inserted at its start comes before it."""
        start, end = span
        inside = [((a - start, b - start), new) for (a, b), new in self._edits if start <= a and start < b <= end]
        return Text.copied(self.source, start, end).apply_edits(inside)

    def text(self) -> Text:
        return Text.copied(self.source, 0, len(self.source.text)).apply_edits(self._edits)


@dataclass
class Proposal:
    texts: dict[str, Text]
    """By the path that the file has now."""
    moves: dict[str, str] = field(default_factory=dict)
    """The files that get another path."""
    doubts: list[Site] = field(default_factory=list)


def line_start(source: File, offset: int) -> int:
    return source.text.rfind("\n", 0, offset) + 1


def indentation(source: File, statement: ast.stmt) -> str | None:
    """None if something else stands before the statement on its line."""
    start = source.span(statement)[0]
    before = source.text[line_start(source, start) : start]
    return None if before.strip() else before


def lines_of(source: File, statement: ast.stmt) -> Span | None:
    """A statement with its decorators, last comment and line end. None if it shares a line with another."""
    start, end = source.span(statement)
    rest = re.compile(r"[ \t]*(#.*)?(\n|\Z)").match(source.text, end)
    if indentation(source, statement) is None or not rest:
        return None
    for decorator in decorators(statement)[:1]:
        start = source.text.rfind("@", 0, source.span(decorator)[0])
    return line_start(source, start), rest.end()


def block_of(source: File, statement: ast.stmt) -> Span | None:
    """A statement's lines, and the comments directly above them. Those that open the file are the file's."""
    if not (span := lines_of(source, statement)):
        return None
    start, comment = span[0], f"{indentation(source, statement)}#"
    while start and source.text.startswith(comment, above := line_start(source, start - 1)):
        start = above
    return start or span[0], span[1]


def siblings(statement: ast.AST, parent: ast.AST) -> list[ast.stmt]:
    return next(each for _, each in ast.iter_fields(parent) if isinstance(each, list) and statement in each)


def removal(source: File, statement: ast.stmt, parent: ast.AST, span: Span | None = None) -> tuple[Span, str]:
    """The edit that takes a statement out, with as many blank lines as leave the gap no larger than it was."""
    span, block = span or lines_of(source, statement), siblings(statement, parent)
    if not span or (len(block) == 1 and not isinstance(parent, ast.Module)):
        return (span, f"{indentation(source, statement)}pass\n") if span else (source.span(statement), "pass")
    start, end = span
    above = start - len(source.text[:start].rstrip("\n")) - 1
    below = len(source.text) - end - len(source.text[end:].lstrip("\n"))
    if not start or statement is block[0]:
        return (start, end + below), ""
    return (start - (above if statement is block[-1] else min(above, below)), end), ""
