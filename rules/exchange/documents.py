"""Rules text in pieces that remember where they came from, so that a mistake is reported at its cell."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate

from ...core.errors import UsageError
from ..diagnostics import Problem, RulesError, quote
from ..format import cell_text, format_rules
from ..load import load
from ..syntax.parser import parse
from ..syntax.statements import TableSyntax
from ..syntax.tokens import tokenize

_MOST_PROBLEMS = 5


class Unreadable(UsageError):
    """A cell, or a part of a model, that cannot be turned into rules."""

    def __init__(self, place: str, message: str, help: str = "") -> None:
        super().__init__(f"{place}: {message}", help)


@dataclass(frozen=True)
class Piece:
    """A line of rules, or one cell of a table's row."""

    text: str
    place: str = field(default="", compare=False)


@dataclass
class Row:
    cells: list[Piece]
    comment: str = ""
    above: list[Piece] = field(default_factory=list)
    """Lines of comment."""
    key: str = ""
    """What the other format knows the row by."""


@dataclass
class Table:
    start: Piece
    """The TABLE line."""
    rows: list[Row]
    """The header comes first."""
    operation: str = ""


Document = list[Piece | Table]


@dataclass(frozen=True)
class Imported:
    text: str
    """Formatted rules that load."""
    notes: tuple[str, ...] = ()
    """What was left out or decided, and should be looked at."""


def tables_in(document: Document) -> list[Table]:
    return [part for part in document if isinstance(part, Table)]


def assemble(document: Document) -> str:
    """Formatted rules that load. Raises Unreadable."""
    with located(document) as text:
        load(text)
        return format_rules(text)


@contextmanager
def located(document: Document) -> Iterator[str]:
    """Gives the text, and reports a RulesError about it at the places that it came from."""
    lines = [line for part in document for line in _lines(part)]
    try:
        yield "".join(f"{_text(line)}\n" for line in lines)
    except RulesError as error:
        found = list(dict.fromkeys(f"{_place(lines, each)}: {each.message}" for each in error.problems))
        more = [f"There are {len(found) - _MOST_PROBLEMS} more."] if found[_MOST_PROBLEMS:] else []
        raise UsageError("\n".join([*found[:_MOST_PROBLEMS], *more]), error.help) from None


def _lines(part: Piece | Table) -> Iterator[Piece | Row]:
    if isinstance(part, Piece):
        yield from (Piece(line, part.place) for line in part.text.replace("\r\n", "\n").replace("\r", "\n").split("\n"))
        return
    yield from _lines(part.start)
    for row in part.rows:
        yield from (line for comment in row.above for line in _lines(comment))
        yield row


def _text(line: Piece | Row) -> str:
    if isinstance(line, Piece):
        return line.text
    for cell in line.cells:
        _check_is_one_cell(cell)
    return "".join(f"| {cell.text} " for cell in line.cells) + "| " + " ".join(line.comment.splitlines())


def _check_is_one_cell(cell: Piece) -> None:
    for token in tokenize(cell.text):
        if token.kind in ("comment", "unclosed") or token.text == "|" or "\n" in token.text:
            raise Unreadable(cell.place, f"{quote(cell.text)} cannot be read.", "If it is text, put it in quotes.")


def _place(lines: Sequence[Piece | Row], problem: Problem) -> str:
    line = lines[min(max(problem.line, 1), len(lines)) - 1]
    if isinstance(line, Piece):
        return line.place
    ends = accumulate(len(cell.text) + 3 for cell in line.cells)
    return next(
        (cell for cell, end in zip(line.cells, ends, strict=True) if problem.column <= end), line.cells[-1]
    ).place


def take_apart(text: str, place: str) -> Document:
    """`text` is formatted."""
    file, lines = parse(text), [Piece(line, place) for line in text.removesuffix("\n").split("\n")]
    comments = {token.line: token.text for token in file.tokens if token.kind == "comment"}
    document: Document = [*lines]
    for operation in reversed(file.operations):
        if table := operation.table:
            first = table.word.line - 1
            rows = list(_rows(table, lines, comments))
            document[first : max(table.spellings)] = [Table(lines[first], rows, operation.name.text)]
    return document


def _rows(table: TableSyntax, lines: list[Piece], comments: dict[int, str]) -> Iterator[Row]:
    before = table.word.line
    for line, spellings in table.spellings.items():
        cells = [Piece(cell_text(each), lines[0].place) for each in spellings]
        yield Row(cells, comments.get(line, ""), lines[before : line - 1], cells[0].text)
        before = line
