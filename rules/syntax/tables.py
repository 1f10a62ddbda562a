"""The grammar of a decision table: its TABLE line, its header and its rows."""

import ast
from collections.abc import Sequence
from typing import get_args

from ..diagnostics import did_you_mean
from ..model import HitPolicy
from .cells import ANY, InputCell, Spelling, parse_input_cell, parse_value
from .cursor import Cursor
from .hints import syntax_error
from .statements import HeaderSyntax, RowSyntax, TableSyntax
from .tokens import Token

POLICIES: tuple[HitPolicy, ...] = get_args(HitPolicy)
HEADER = "Write `| rule | weight | zone | result |`: the inputs, then `result`, and last BECAUSE if rows give reasons."
_RESULT = "Write one value or expression. Text goes in quotes."

Cells = list[list[Token]]


def parse_table(cursor: Cursor) -> TableSyntax:
    word, words = cursor.keywords[0], []
    while cursor.peek().word:
        words.append(cursor.peek().word)
        cursor.accept(words[-1])
    written = " ".join(words) or "UNIQUE"
    if written not in POLICIES:
        help = did_you_mean(written, POLICIES, f"Choose from {', '.join(POLICIES)}.")
        raise syntax_error(cursor.keywords[1], f"`{written}` is not a hit policy.", help)
    return TableSyntax(word, written)


def split_cells(tokens: Sequence[Token]) -> Cells:
    """What stands between the bars of a line. The last bar may be left out."""
    cells: Cells = []
    for token in tokens:
        if token.text == "|":
            cells.append([])
        else:
            cells[-1].append(token)
    return cells if cells[-1] else cells[:-1]


def is_separator(tokens: Sequence[Token]) -> bool:
    """The `|---|---|` of a Markdown table."""
    return {token.text for token in tokens} - {":"} == {"|", "-"}


def parse_header(tokens: Sequence[Token]) -> tuple[HeaderSyntax, list[Spelling]]:
    """Also gives the spelling of each cell."""
    label, *cells = _whole_cells(tokens)
    if _words(label) not in ([], ["RULE"]):
        raise syntax_error(label[0], "The first column holds the rows' labels, and is headed `rule`.", HEADER)
    has_reasons = bool(cells) and _words(cells[-1]) == ["BECAUSE"]
    cells = cells[:-1] if has_reasons else cells
    if not all(cells):
        raise syntax_error(tokens[0], "A column has no header.", HEADER)
    header = _header(tokens[0], [parse_value(cell, HEADER) for cell in cells], has_reasons)
    return header, [("rule",), *((cell,) for cell in cells), *([("BECAUSE",)] if has_reasons else [])]


def _header(start: Token, columns: list[ast.expr], has_reasons: bool) -> HeaderSyntax:
    first = next((at for at, column in enumerate(columns) if _output(column) is not None), 0)
    if not first:
        raise syntax_error(start, "A table has at least one input column, and then a `result` column.", HEADER)
    outputs: dict[str, ast.expr] = {}
    for column in columns[first:]:
        field = _output(column)
        if field is None:
            raise syntax_error(column, "The inputs come before the result.", HEADER)
        if outputs and (field in outputs or "" in (field, *outputs)):
            help = "Have one column `result`, or one `result.field` for each field of a record."
            raise syntax_error(column, "An earlier column gives this part of the result.", help)
        outputs[field] = column
    return HeaderSyntax(tuple(columns[:first]), outputs, has_reasons)


def _output(column: ast.expr) -> str | None:
    match column:
        case ast.Name("result"):
            return ""
        case ast.Attribute(ast.Name("result"), field):
            return field
    return None


def parse_row(tokens: Sequence[Token], header: HeaderSyntax) -> tuple[RowSyntax, list[Spelling]]:
    """Also gives the spelling of each cell."""
    cells, split = _whole_cells(tokens), 1 + len(header.inputs)
    needed = split + len(header.outputs)
    if not needed <= len(cells) <= header.width:
        help = "Give it one cell for each column. A `|` always ends a cell, so put `a | b` in a LET."
        raise syntax_error(tokens[0], f"This row has {len(cells)} cells, and the header has {header.width}.", help)
    label, results, reason = _label(tokens[0], cells[0]), cells[split:needed], cells[needed:]
    is_default = _words(cells[1]) == ["OTHERWISE"]
    tests = _default_cells(cells[1:split]) if is_default else [*map(parse_input_cell, _filled(label, cells[1:split]))]
    values = tuple(parse_value(cell, _RESULT) for cell in _filled(label, results))
    row = RowSyntax(label, tuple(tests), values, _reason(*reason), is_default)
    return row, [(label.text,), *(each.spelling for each in tests), *((cell,) for cell in cells[split:])]


def _whole_cells(tokens: Sequence[Token]) -> Cells:
    for token in tokens:
        if token.kind == "unclosed":
            raise syntax_error(token, "This text is never closed.", "End it with the quote that starts it.")
        if "\n" in token.text:
            raise syntax_error(token, "A row of a table is one line.", "Write `\\n` for a break in the text.")
    return split_cells(tokens) or [[]]


def _words(cell: Sequence[Token]) -> list[str]:
    return [token.word for token in cell]


def _label(start: Token, cell: Sequence[Token]) -> Token:
    if len(cell) != 1 or not cell[0].text.isidentifier():
        raise syntax_error(cell[0] if cell else start, "A row starts with its label.", "A label is a name: `| R1 |`.")
    return cell[0]


def _filled(label: Token, cells: Cells) -> Cells:
    if not all(cells):
        help = "Write `-` where an input does not matter, and `None` for no result."
        raise syntax_error(label, f"Row {label.text} has an empty cell.", help)
    return cells


def _default_cells(cells: Cells) -> list[InputCell]:
    for cell in cells[1:]:
        if [token.text for token in cell] not in ([], ["-"]):
            raise syntax_error(cell[0], "An OTHERWISE row tests no input.", "Write `-`.")
    return [InputCell((), False, ("OTHERWISE",)), *(ANY for _ in cells[1:])]


def _reason(cell: Sequence[Token] = ()) -> str:
    if not cell:
        return ""
    if len(cell) > 1 or cell[0].kind != "string":
        raise syntax_error(cell[0], "A reason is quoted text.", "Put it in quotes.")
    return Cursor(cell).text()
