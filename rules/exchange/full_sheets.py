"""A whole rules file as sheets: each line in a row's first cell, and each table spread over the columns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import dropwhile

from ..decision_tables import column_types
from ..diagnostics import Mistakes, quote
from ..syntax.parser import parse
from ..syntax.statements import HeaderSyntax
from ..syntax.tokens import tokenize
from ..typecheck.declarations import declare
from ..types import Type
from .documents import Document, Piece, Row, Table, located, tables_in
from .names import Labels
from .notation import Notation
from .options import Options, fill_empty
from .sheet_cells import Column, kind_of, sure_values
from .sheets import Cell, Rows, Sheet

_START = re.compile(r"\s*(?:FORMAT [0-9]|MODULE \w|#)")


def is_full(sheets: Sequence[Sheet]) -> bool:
    return any(re.match(r"MODULE \w", row[0].text) and _is_line(row) for sheet in sheets for row in sheet.rows if row)


def _is_line(row: Sequence[Cell]) -> bool:
    return all(not cell.text or cell == row[0] for cell in row[1:])


@dataclass
class _Found:
    """A table whose cells are not yet read, since that takes the types of its columns."""

    table: Table
    rows: list[list[Cell]] = field(default_factory=list)


def read_full(sheets: Sequence[Sheet], options: Options) -> Document:
    rows = [*dropwhile(_is_title, (row for sheet in sheets for row in sheet.rows if row))]
    document, found = _group(rows)
    notation = Notation(sheets[0].delimiter, options.mark, options.dates)
    columns = _columns(document, notation)
    notation = notation.shown_by(value for each in found for value in _sure_values(each, columns[each.table.operation]))
    labels = Labels(re.split(r"\W", row[0].text)[0] for row in rows)
    for each in found:
        _read_rows(each, [replace(its, notation=notation) for its in columns[each.table.operation]], labels, options)
    return document


def _is_title(row: Sequence[Cell]) -> bool:
    return not (_START.match(row[0].text) and _is_line(row))


def _sure_values(found: _Found, columns: Sequence[Column]) -> Iterator[str]:
    for row in found.rows:
        for cell, column in zip(row[1:], columns, strict=False):
            if column.kind in ("number", "date", "datetime"):
                yield from sure_values(cell, column.notation, is_input=column.is_input)


def _group(rows: Sequence[list[Cell]]) -> tuple[Document, list[_Found]]:
    document: Document = []
    found: list[_Found] = []
    for row in rows:
        if _is_line(row):
            document.append(row[0].piece(row[0].raw))
            continue
        above = _take_comments(document)
        last = document[-1] if document else None
        if isinstance(last, Piece) and last.text.upper().split()[:1] == ["TABLE"]:
            found.append(_Found(Table(last, [])))
            document[-1] = found[-1].table
        elif not isinstance(last, Table):
            cell = next(cell for cell in row[1:] if cell.text)
            help = "Keep a table's rows together below its TABLE line, and other lines in the first column alone."
            raise cell.unreadable(f"{quote(cell.text)} stands outside a table.", help)
        _add_row(found[-1], row, above)
    return document, found


def _take_comments(document: Document) -> list[Piece]:
    """Removes the comments and the empty rows at the end, and gives the comments."""
    taken: list[Piece] = []
    while document and isinstance(last := document[-1], Piece) and last.text.strip()[:1] in ("", "#"):
        taken.insert(0, last)
        document.pop()
    return [piece for piece in taken if piece.text.strip()]


def _add_row(found: _Found, row: list[Cell], above: list[Piece]) -> None:
    rows = found.table.rows
    if rows:
        header = rows[0].cells
        found.rows.append([replace(cell, header=top.text) for cell, top in zip(row, header, strict=False)])
        rows.append(Row([], _comment(row[len(header) :]), above))
    else:
        width = max(at for at, cell in enumerate(row, 1) if cell.text[:1] not in ("", "#") or at == 1)
        rows.append(Row([cell.piece(cell.text) for cell in row[:width]], _comment(row[width:]), above))


def _comment(beyond: Sequence[Cell]) -> str:
    for cell in beyond:
        if cell.text[:1] not in ("", "#"):
            help = "Start a comment with `#`. A new column needs a header."
            raise cell.unreadable(f"{quote(cell.text)} stands in a column with no header.", help)
    return " ".join(cell.text for cell in beyond if cell.text)


def _columns(document: Document, notation: Notation) -> dict[str, list[Column]]:
    """By operation, the reader of each column after the labels. Gives each table its operation's name."""
    with located([replace(part, rows=part.rows[:1]) if isinstance(part, Table) else part for part in document]) as text:
        file, mistakes = parse(text), Mistakes()
        types = column_types(declare(file, mistakes), file, mistakes)
    headers = {each.name.text: each.table.header for each in file.operations if each.table and each.table.header}
    for table, name in zip(tables_in(document), headers, strict=False):
        table.operation = name
    return {name: [*_readers(header, types[name], notation)] for name, header in headers.items()}


def _readers(header: HeaderSyntax, types: Sequence[Type], notation: Notation) -> Iterator[Column]:
    for at, type in enumerate(types):
        column = Column(kind_of(type), at < len(header.inputs), notation)
        yield column if column.kind == "text" else replace(column, expression=_as_typed)
    if header.has_reasons:
        yield Column("reason", False, notation)


def _as_typed(cell: Cell) -> str | None:
    """A cell with a name in it is in the words of rules. `10-20` has none, and is not taken for a subtraction."""
    return cell.text if any(token.kind == "name" for token in tokenize(cell.text)) else None


def _read_rows(found: _Found, columns: Sequence[Column], labels: Labels, options: Options) -> None:
    rows = [_with_dashes(row, columns) if _is_default(row) else row for row in found.rows]
    read = []
    for column, cells in zip(columns, list(zip(*rows, strict=True))[1:], strict=False):
        filled = cells if column.kind == "reason" else fill_empty(cells, options, is_input=column.is_input)
        read.append([cell.piece(column.read(cell)) for cell in filled])
    for row, source, cells in zip(found.table.rows[1:], found.rows, zip(*read, strict=True), strict=True):
        row.cells = [source[0].piece(source[0].text or labels.claim()), *cells]
        if _is_default(source):
            row.cells[1] = source[1].piece("OTHERWISE")


def _is_default(row: Sequence[Cell]) -> bool:
    return row[1].text == "OTHERWISE"


def _with_dashes(row: list[Cell], columns: Sequence[Column]) -> list[Cell]:
    pairs = zip(row[1:], columns, strict=False)
    blank = [column.is_input and cell.text in ("", "OTHERWISE") for cell, column in pairs]
    return [row[0], *(replace(cell, raw="-") if dash else cell for cell, dash in zip(row[1:], blank, strict=True))]


def write_full(document: Document, notation: Notation) -> dict[str, Rows]:
    """By name: a first sheet for the declarations, and one more from each operation that has a table."""
    columns = _columns(document, notation)
    sheets: dict[str, list[Sequence[str]]] = {"(module)": []}
    rows = sheets["(module)"]
    for part in document:
        if isinstance(part, Table):
            start = _operation_start(rows)
            rows[start:], rows = [], sheets.setdefault(part.operation, rows[start:])
            rows += [[part.start.text.strip()], *_table_rows(part, columns[part.operation])]
        else:
            rows.append([part.text])
    return {**sheets}


def _operation_start(rows: Sequence[Sequence[str]]) -> int:
    """The last OPERATION line, or the comments right above it."""
    start = max(at for at, row in enumerate(rows) if row[0].startswith("OPERATION "))
    while rows[start - 1][0].startswith("#"):
        start -= 1
    return start


def _table_rows(table: Table, columns: Sequence[Column]) -> Iterator[Sequence[str]]:
    for row in table.rows:
        yield from ([comment.text.strip()] for comment in row.above)
        label, *cells = (cell.text for cell in row.cells)
        if row is not table.rows[0]:
            padded = zip(columns, [*cells, ""], strict=False)
            cells = [text if text == "OTHERWISE" else column.write(text) for column, text in padded]
        yield [label, *cells, *([row.comment] if row.comment else [])]
