"""A plain sheet, which holds a table and nothing else, as an operation. Its cells show the types."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from statistics import mode

from ..decision_tables import BY_OUTPUT, LISTING
from ..diagnostics import quote
from ..format import quoted
from ..model import Operation
from ..syntax.parser import FORMAT
from ..syntax.tokens import tokenize
from ..types import DECIMAL, INT, Type
from . import feel
from .documents import Document, Piece, Row, Table, Unreadable
from .layout import Layout, SheetColumn, find_layout
from .names import Labels, module_name, operation_name, type_name, variable_name
from .notation import CURRENCY, TRUTHS, Notation, number_readings
from .options import Options, fill_empty
from .sheet_cells import Column, Kind, kind_shown, sure_values, tests_in, tests_order
from .sheets import Cell, Rows, Sheet

_DAY = "LET calendar_day(year: int, month: int, day: int) = date(year, month, day)"
"""For a table with an input named `date`, which hides the function."""
_SUMMARY = re.compile(r"The (\w+), by ")


@dataclass(frozen=True)
class _Read:
    """One column, in the words of rules."""

    name: str
    kind: Kind
    cells: list[Piece]
    is_open: bool = False
    """Whether an input has values that its cells do not show: cents, or other text."""

    @property
    def is_whole(self) -> bool:
        return not self.is_open and all(map(_is_whole, self.cells))

    @property
    def tokens(self) -> set[str]:
        return {token.text for cell in self.cells for token in tokenize(cell.text)}


class PlainSheets:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._labels = Labels()
        self._names: set[str] = set()
        self._types: dict[str, str] = {}
        """Each name by what it stands for."""
        self._declarations: Document = []
        self._operations: Document = []
        self.notes: list[str] = []

    def document(self, title: str, place: str) -> Document:
        head = [Piece(f"FORMAT {FORMAT}", place), Piece(f"MODULE {module_name(title)}", place), Piece("", place)]
        return [*head, *self._declarations, *self._operations]

    def add(self, sheet: Sheet, title: str) -> None:
        layout = find_layout(sheet, self._options)
        self.notes += layout.notes
        name = operation_name(title, self._names)
        self._names.add(name)
        reader = _Reader(sheet, layout, self._options)
        inputs, outputs = reader.columns()
        if reader.hides_date and Piece(_DAY) not in self._declarations:
            self._declarations.append(Piece(_DAY, sheet.place))
        parameters = ", ".join(f"{each.name}: {self._type(each, sheet.place)}" for each in inputs)
        summary = f"The {_listed(outputs)}, by {_listed(inputs)}."
        returns = self._returns(name, outputs, layout, sheet.place)
        self._operations += [
            Piece(f"OPERATION {name}({parameters}) -> {returns} {quoted(summary)}", sheet.place),
            Table(Piece(f"TABLE {layout.policy}", sheet.place), list(self._rows(layout, inputs, outputs))),
        ]

    def _returns(self, name: str, outputs: list[_Read], layout: Layout, place: str) -> str:
        order = [quoted(value.strip()) for value in self._options.order]
        if layout.policy in BY_OUTPUT and not order:
            help = "Give the result's values with --order, the strongest first: `--order declined,approved`."
            raise Unreadable(place, f"A {layout.policy} table needs to know which results rank first.", help)
        if layout.policy in BY_OUTPUT:
            types = self._ranking_types(outputs, order, place)
        else:
            types = [self._type(each, place, order) for each in outputs]
        if outputs[1:]:
            fields = ", ".join(f"{each.name}: {type}" for each, type in zip(outputs, types, strict=True))
            types = [self._declare("RECORD {}" + f"({fields})", f"{name} result", place)]
        if layout.policy == "COLLECT COUNT":
            return "int"
        return f"list[{types[0]}]" if layout.policy in LISTING else types[0]

    def _ranking_types(self, outputs: list[_Read], order: list[str], place: str) -> list[str]:
        """Every Literal among the results would rank the rows, so text that --order does not list stays `str`."""
        texts = [each for each in outputs if each.kind == "text"]
        unranked = [each for each in texts if not set(_strings(each)) <= set(order)]
        if unranked == texts:
            missing = sorted(set().union(*map(_strings, texts)) - set(order))
            message = f"--order does not list {', '.join(missing[:5]) or 'the values of a column of text'}."
            raise Unreadable(place, message, "Give every value of the result.")
        return [_as_text(each) if each in unranked else self._type(each, place, order) for each in outputs]

    def _type(self, column: _Read, place: str, order: Sequence[str] = ()) -> str:
        type: str = column.kind
        if type == "number":
            type = "int" if column.is_whole else "Decimal"
        elif type == "text":
            type = self._text_type(column, place, order)
        return f"{type} | None" if "None" in column.tokens else type

    def _text_type(self, column: _Read, place: str, order: Sequence[str]) -> str:
        """A column that says what its value is not allows others than those that it names."""
        values = _strings(column)
        if not values or column.is_open or not column.tokens.isdisjoint(("<", "<=", ">", ">=", "..", "!=", "not")):
            return "str"
        values = sorted(values, key=order.index) if set(values) <= set(order) else values
        return self._declare("TYPE {} = " + f"Literal[{', '.join(values)}]", column.name, place)

    def _declare(self, statement: str, title: str, place: str) -> str:
        """`statement` has `{}` where its name goes."""
        key = f"{title} {statement}"
        if key not in self._types:
            name = self._types[key] = type_name(title, self._names)
            self._names.add(name)
            self._declarations.append(Piece(statement.replace("{}", name, 1), place))
        return self._types[key]

    def _rows(self, layout: Layout, inputs: list[_Read], outputs: list[_Read]) -> Iterator[Row]:
        header, columns = _header(layout, inputs, outputs), [each.cells for each in (*inputs, *outputs)]
        if layout.reasons:
            columns.append([cell.piece(quoted(cell.text) if cell.text else "") for cell in layout.reasons.cells])
        yield header
        for label, cells in zip(self._claim_labels(layout), zip(*columns, strict=True), strict=True):
            yield Row([Piece(label, cells[0].place), *cells])

    def _claim_labels(self, layout: Layout) -> list[str]:
        """Those that the sheet gives come first, so that a new row takes none of them."""
        if not layout.labels:
            return [self._labels.claim() for _ in layout.inputs[0].cells]
        given = [(label := _label(cell.text)) and self._labels.claim(label) for cell in layout.labels.cells]
        return [label or self._labels.claim() for label in given]


def _header(layout: Layout, inputs: list[_Read], outputs: list[_Read]) -> Row:
    results = [f"result.{each.name}" for each in outputs] if outputs[1:] else ["result"]
    names = ["rule", *(each.name for each in inputs), *results, "BECAUSE"]
    columns = [layout.labels or layout.inputs[0], *layout.inputs, *layout.outputs, *filter(None, [layout.reasons])]
    return Row([column.header.piece(name) for column, name in zip(columns, names, strict=False)])


def _label(text: str) -> str:
    name = "_".join(re.findall(r"[^\W_]+", text))[:60]
    return f"R{name}" if name[:1].isdigit() else name


def _as_text(column: _Read) -> str:
    return "str | None" if "None" in column.tokens else "str"


def _listed(columns: Sequence[_Read]) -> str:
    *earlier, last = (each.name for each in columns)
    return f"{', '.join(earlier)} and {last}" if earlier else last


def _strings(column: _Read) -> list[str]:
    return list(
        dict.fromkeys(token.text for cell in column.cells for token in tokenize(cell.text) if token.kind == "string")
    )


def _is_whole(cell: Piece) -> bool:
    """Whether the cell holds whole numbers and no arithmetic."""
    tokens = [each for each in tokenize(cell.text) if each.text not in ("not", "None", "OTHERWISE")]
    return all(each.text.isdigit() for each in tokens if each.kind in ("number", "name"))


class _Reader:
    def __init__(self, sheet: Sheet, layout: Layout, options: Options) -> None:
        self._layout = layout
        self._defaults = [cell.text.upper() == "OTHERWISE" for cell in layout.inputs[0].cells]
        self._inputs = [fill_empty(self._without_defaults(each), options, is_input=True) for each in layout.inputs]
        self._outputs = [fill_empty(each.cells, options, is_input=False) for each in layout.outputs]
        notation = Notation(sheet.delimiter, options.mark, options.dates)
        shown = [sure_values(cell, notation, is_input=True) for cells in self._inputs for cell in cells]
        shown += [sure_values(cell, notation, is_input=False) for cells in self._outputs for cell in cells]
        self._notation = notation.shown_by(value for values in shown for value in values)
        self._scope = feel.Scope()
        self.hides_date = False

    def _without_defaults(self, column: SheetColumn) -> list[Cell]:
        """An OTHERWISE row tests nothing."""
        is_first = column is self._layout.inputs[0]
        pairs = zip(column.cells, self._defaults, strict=True)
        return [replace(cell, raw="-") if default and (is_first or not cell.text) else cell for cell, default in pairs]

    def columns(self) -> tuple[list[_Read], list[_Read]]:
        layout = self._layout
        names = _names(layout.inputs, {"datetime", *(("sum", "min", "max") if "COLLECT " in layout.policy else ())})
        self.hides_date = "date" in names
        inputs = [self._read_input(name, cells) for name, cells in zip(names, self._inputs, strict=True)]
        for column, read in zip(layout.inputs, inputs, strict=True):
            if read.kind == "number":
                type: Type = INT if read.is_whole else DECIMAL
                for spelling in (column.header.text, read.name):
                    self._scope.bind(spelling, ast.Name(read.name), type)
        first = zip(inputs[0].cells, self._defaults, strict=True)
        inputs[0].cells[:] = [replace(cell, text="OTHERWISE") if default else cell for cell, default in first]
        results = zip(_names(layout.outputs, set()), self._outputs, strict=True)
        return inputs, [self._read(name, cells, is_input=False) for name, cells in results]

    def _read_input(self, name: str, cells: list[Cell]) -> _Read:
        """Money has cents. A `-` stands for other text where the listed text would leave it nothing to add."""
        read = self._read(name, cells, is_input=True)
        if read.kind == "number":
            is_money = any(CURRENCY.search(f"{cell.header} {cell.text} {cell.unit}") for cell in cells)
            return replace(read, is_open=is_money)
        is_listed_in_full = self._inputs[1:] and _strings(read)[1:]
        return replace(read, is_open=Piece("-") in read.cells and not is_listed_in_full)

    def _read(self, name: str, cells: list[Cell], *, is_input: bool) -> _Read:
        kind = self._kind(cells, is_input=is_input)
        constructor = "calendar_day" if self.hides_date else "date"
        column = Column(kind, is_input, self._notation, self._arithmetic, date_constructor=constructor)
        if kind == "number":
            _check_one_unit(cells)
            _check_shares(cells)
        elif kind == "text":
            _check_one_case(cells, is_input=is_input)
        return _Read(name, kind, [cell.piece(column.read(cell)) for cell in cells])

    def _arithmetic(self, cell: Cell) -> str | None:
        """A result such as `Weight * 0.01`."""
        if not (self._scope.names and re.search(r"[-+*/]", cell.text) and re.search(r"[^\W\d]", cell.text)):
            return None
        try:
            return feel.cell_text(feel.parse_expression(cell.text, self._scope).node)
        except feel.Unsupported:
            return None

    def _kind(self, cells: list[Cell], *, is_input: bool) -> Kind:
        """What most of the cells hold. Codes such as `A1` or `007` are text, though some of them look like numbers."""
        values = [value for cell in cells for value in self._values(cell, is_input=is_input)]
        if is_input and _are_truths(values):
            return "bool"
        kinds = _kinds_shown(values)
        is_text = 2 * kinds.count("text") > len(kinds) or any(re.fullmatch(r"0[0-9]+", value) for value in values)
        return _commonest(kinds) if not is_text or (is_input and _any_tests_order(cells)) else "text"

    def _values(self, cell: Cell, *, is_input: bool) -> list[str]:
        """Arithmetic counts as a number."""
        if is_input:
            return [value for test in tests_in(cell.text)[1] for value in test.values]
        return ["0" if self._arithmetic(cell) else cell.text]


def _kinds_shown(values: Sequence[str]) -> list[Kind]:
    return [kind for kind in map(kind_shown, values) if kind]


def _are_truths(values: Sequence[str]) -> bool:
    words = {value.lower() for value in values} - {"null"}
    return bool(words) and words <= TRUTHS.keys()


def _any_tests_order(cells: Sequence[Cell]) -> bool:
    return any(tests_order(cell.text) for cell in cells)


def _commonest(kinds: list[Kind]) -> Kind:
    """Other than text, if there is another."""
    others: list[Kind] = [kind for kind in kinds if kind != "text"]
    kind: Kind = mode(others) if others else "text"
    return "datetime" if kind == "date" and "datetime" in kinds else kind


def _names(columns: Sequence[SheetColumn], taken: set[str]) -> list[str]:
    names: list[str] = []
    for column in columns:
        names.append(variable_name(column.header.text, {*taken, *names}))
    return names


def _units(cell: Cell) -> list[str]:
    return re.findall(f"%|{CURRENCY.pattern}", f"{cell.text} {cell.unit}")


def _check_one_unit(cells: Sequence[Cell]) -> None:
    units = [(cell, unit) for cell in cells for unit in _units(cell)]
    for cell, unit in units:
        if unit != units[0][1]:
            help = "Use one currency, and write a share of an input as in `Amount * 0.015`."
            raise cell.unreadable(f"This amount is in {unit}, and an earlier one in {units[0][1]}.", help)


def _check_shares(cells: Sequence[Cell]) -> None:
    """Among percentages, a plain 5 is hardly meant as 500%."""
    if not any("%" in _units(cell) for cell in cells):
        return
    for cell in (each for each in cells if not _units(each)):
        if any(abs(Decimal(each)) > 1 for each in number_readings(cell.text).values()):
            help = "Add its `%`. If it is an amount, write the shares as in `Amount * 0.015`."
            raise cell.unreadable(f"{quote(cell.text)} stands among percentages.", help)


def _check_one_case(cells: Sequence[Cell], *, is_input: bool) -> None:
    seen: dict[str, str] = {}
    for cell in cells:
        values = [test.values[0] for test in tests_in(cell.text, is_text=True)[1]] if is_input else [cell.text]
        for value in (each for each in values if not each.startswith('"')):
            if (first := seen.setdefault(value.casefold(), value)) != value:
                help = "Spell them alike. If they are two values, put them in quotes."
                raise cell.unreadable(f"{quote(value)} differs only in case from {quote(first)} above it.", help)


def as_plain_sheet(operation: Operation, table: Rows) -> Rows:
    """A table's header and rows with nothing around them. Only reading it back shows whether that says everything."""
    assert operation.table, "it has the table"
    header, *rows = table
    titles = [_title(name, operation) for name in header]
    is_numbered = all(row[0] == f"R{number}" for number, row in enumerate(rows, 1))
    policy = [] if operation.table.policy == "UNIQUE" else [[f"Hit policy: {operation.table.policy}"]]
    return [*policy, *(row[1:] if is_numbered else row for row in (titles, *rows))]


def _title(name: str, operation: Operation) -> str:
    summary = _SUMMARY.match(operation.doc)
    name = summary[1] if summary and name == "result" else name.removeprefix("result.")
    return name.replace("_", " ").strip().capitalize()
