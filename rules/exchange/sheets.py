"""A sheet of cells, whatever file holds it, and sheets as CSV files."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from openpyxl.utils import get_column_letter

from ...core.errors import UsageError
from ...core.files import decode_text
from .. import limits
from .documents import Piece, Unreadable

PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.([0-9]+))?")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r']")
"""What a spreadsheet would run, if a CSV file's cell started with it. An apostrophe before it prevents that."""
WORKBOOK_DIGITS = 15
"""All that Excel keeps of a number."""
_LONGEST_CELL = 10_000
_DELIMITERS = ",;\t|"

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Cell:
    raw: str
    sheet: str
    """The file, and for a workbook the sheet in it."""
    row: int
    column: int
    is_number: bool = False
    """Whether a workbook holds it as a number, which no locale can make doubtful."""
    header: str = ""
    unit: str = ""
    """The currency or the `%` with which a workbook shows its number."""

    @property
    def text(self) -> str:
        return self.raw.strip().strip("\ufeff\u200b").strip()

    @property
    def place(self) -> str:
        letter = get_column_letter(self.column)
        under = f", under {self.header[:40]!r}" if self.header else ""
        return f"{self.sheet}, row {self.row}, column {letter} (cell {letter}{self.row}{under})"

    def piece(self, text: str) -> Piece:
        return Piece(text, self.place)

    def unreadable(self, message: str, help: str = "") -> Unreadable:
        return Unreadable(self.place, message, help)


@dataclass(frozen=True)
class Sheet:
    name: str
    place: str
    rows: list[list[Cell]]
    """All of one length."""
    delimiter: str = ""
    """Empty in a workbook."""

    @property
    def is_empty(self) -> bool:
        return not any(cell.text for row in self.rows for cell in row)


def is_held_as_number(text: str) -> bool:
    """Whether a workbook can hold it as a number, and lose no digit."""
    return bool(PLAIN_NUMBER.fullmatch(text)) and len(text) <= WORKBOOK_DIGITS


def check_size(place: str, rows: int, columns: int) -> None:
    if rows * columns > limits.SHEET_CELLS or columns > limits.SHEET_COLUMNS:
        most = f"{limits.SHEET_CELLS:,} cells in {limits.SHEET_COLUMNS:,} columns"
        message = f"It has {rows:,} rows of {columns:,} columns, and the limit is {most}."
        raise Unreadable(place, message, "Copy the table alone to a new sheet.")


def check_text(sheets: Sequence[Sheet]) -> None:
    """Before any cell is interpreted: more text than a rules file holds cannot become one."""
    size = 0
    for cell in (cell for sheet in sheets for row in sheet.rows for cell in row):
        size += len(cell.raw)
        if len(cell.raw) > _LONGEST_CELL:
            raise cell.unreadable(f"The cell is longer than {_LONGEST_CELL:,} characters.", "Shorten it.")
        if size > limits.FILE_SIZE:
            message = f"The cells up to here hold more than the {limits.FILE_SIZE:,} characters of a rules file."
            raise cell.unreadable(message, "Split the table, or leave out the other sheets.")


def parse_csv(data: bytes, path: Path) -> Sheet:
    try:
        text = decode_text(data, path)
    except UsageError as error:
        raise UsageError(error.message, "Save it from the spreadsheet as .xlsx, or as CSV UTF-8.") from None
    declared = re.match(r'"?sep=(.)"?\n', text)
    text = text[declared.end() :] if declared else text
    check_size(path.name, text.count("\n"), 1)
    delimiter = declared[1] if declared else max(_DELIMITERS, key=lambda each: _regularity(text, each))
    rows = _records(text, delimiter, path)
    width = max(map(len, rows), default=0)
    check_size(path.name, len(rows), width)
    cells = [
        [Cell(_unguarded(raw), path.name, number, at) for at, raw in enumerate([*row, *[""] * (width - len(row))], 1)]
        for number, row in enumerate(rows, 1)
    ]
    return Sheet(path.stem, path.name, cells, delimiter)


def _records(text: str, delimiter: str, path: Path) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        return list(reader)
    except csv.Error as error:
        help = 'Close each quote. A cell that holds quotes is written `"""a"", ""b"""`.'
        raise UsageError(f"{path.name}, row {reader.line_num}: This is not CSV: {error}.", help) from None


def _regularity(text: str, delimiter: str) -> tuple[int, int]:
    """How many rows the delimiter splits into the same number of cells, and that number.

    `csv.Sniffer` is led astray by a title above the header, and by decimal commas.
    """
    try:
        widths = Counter(len(row) for row in csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return 0, 0
    return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 0))


def _unguarded(raw: str) -> str:
    return raw[1:] if raw.startswith("'") and _FORMULA.match(raw[1:]) else raw


def _guarded(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and text != "-" and not PLAIN_NUMBER.fullmatch(text) else text


def csv_text(rows: Iterable[Sequence[str]], delimiter: str) -> str:
    """Every row has the same length, as in a file that a spreadsheet saves."""
    rows, out = list(rows), io.StringIO()
    width = max(map(len, rows))
    writer = csv.writer(out, delimiter=delimiter)
    writer.writerows([*map(_guarded, row), *[""] * (width - len(row))] for row in rows)
    return out.getvalue()
