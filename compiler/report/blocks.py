"""The parts of a description. Their text is never markup: each writer makes it inert in its own way."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeAlias

from ...core.findings import Finding
from ...core.terminal import Colour, status_colour


@dataclass(frozen=True)
class Span:
    text: str
    style: Colour | Literal["plain", "code", "bold"] = "plain"


Line: TypeAlias = str | Span | tuple[str | Span, ...]
"""Spans, with a space between each two."""


def spans(line: Line) -> list[Span]:
    """The spans of `line` that have text."""
    parts = line if isinstance(line, tuple) else (line,)
    return [span for span in (Span(each) if isinstance(each, str) else each for each in parts) if span.text]


code = partial(Span, style="code")
bold = partial(Span, style="bold")
dim = partial(Span, style="dim")


def status(word: str) -> Span:
    """A status or a grade, in its colour."""
    return Span(word.replace("_bounded", ", bounded").replace("_", " "), status_colour(word))


@dataclass(frozen=True)
class Title:
    line: Line
    level: int = 0


@dataclass(frozen=True)
class Paragraph:
    line: Line


@dataclass(frozen=True)
class Quote:
    """Someone's words, with their line breaks."""

    text: str


@dataclass(frozen=True)
class Alert:
    """A warning. No writer folds, shortens or omits one."""

    text: str
    items: Sequence[Line] = ()


@dataclass(frozen=True)
class Code:
    text: str
    language: Literal["python", "diff", "markdown", "text"] = "python"
    """The terminal typesets Markdown, and leaves text exactly as it is."""


@dataclass(frozen=True)
class Diagnostic:
    finding: Finding
    source: str = ""
    """The text of the finding's file, if it may be quoted."""


@dataclass(frozen=True)
class Tree:
    """With no label, a list of its branches."""

    label: Line
    branches: Sequence["Tree"] = ()


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[Line]]
    bars: Sequence[float] = ()
    """How long each row lasted, for a writer that can draw a timeline."""

    def filled(self) -> "Table":
        """This table without its empty columns."""
        kept = [at for at in range(len(self.headings)) if any(spans(row[at]) for row in self.rows)]
        rows = [[row[at] for at in kept] for row in self.rows]
        return Table([self.headings[at] for at in kept], rows, self.bars)


@dataclass(frozen=True)
class Boxes:
    """Small tables side by side, by their titles."""

    tables: Mapping[str, Table]


@dataclass(frozen=True)
class Trace:
    """A table of four columns, each of whose rows unfolds to what backs it."""

    table: Table
    details: Sequence[Sequence["Block"]]

    def flattened(self) -> list["Block"]:
        """The same, for a writer whose rows cannot unfold."""
        pairs = zip(self.table.rows, self.details, strict=True)
        return pruned([self.table, *(Section(row[0], blocks, folded=True, brief=False) for row, blocks in pairs)])


@dataclass(frozen=True)
class FlameGraph:
    """A picture of what the text beside it says. Only a page draws it."""

    stacks: Mapping[str, int]


@dataclass(frozen=True)
class Section:
    title: Line
    blocks: Sequence["Block"]
    folded: bool = False
    """A page shows only the title until the reader opens it."""
    brief: bool = True
    """It bears on what happens next, so the terminal shows it unasked."""


Block = Title | Paragraph | Quote | Alert | Code | Diagnostic | Tree | Table | Boxes | Trace | FlameGraph | Section


def pruned(blocks: Iterable[Block], *, brief: bool = False) -> list[Block]:
    """`blocks` without empty ones and empty columns. With `brief`, only what the terminal shows unasked."""
    return [block for block in (_pruned(each, brief) for each in blocks) if _has_content(block)]


def _pruned(block: Block, brief: bool) -> Block:
    match block:
        case Section():
            return replace(block, blocks=pruned(block.blocks, brief=brief) if block.brief or not brief else ())
        case Trace():
            return block.table.filled() if brief else replace(block, details=list(map(pruned, block.details)))
        case Table():
            return block.filled()
    return block


def _has_content(block: Block) -> bool:
    match block:
        case Paragraph(line):
            return bool(spans(line))
        case Quote(text) | Code(text):
            return bool(text.strip())
        case Tree(_, parts) | Table(_, parts) | Trace(_, parts) | Section(_, parts) | FlameGraph(parts):
            return bool(parts)
    return True


def bullets(lines: Iterable[Line]) -> Tree:
    return Tree("", [Tree(line) for line in lines])
