"""Sheets as Excel workbooks. A formula is never run: its cell is read as the value that was saved with it."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from defusedxml.ElementTree import iterparse
from openpyxl import Workbook, load_workbook
from openpyxl.utils import get_column_letter
from openpyxl.utils.exceptions import IllegalCharacterError
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.worksheet import Worksheet

from ...core.errors import UsageError
from .. import limits
from .documents import Unreadable
from .notation import CURRENCY
from .sheets import PLAIN_NUMBER, WORKBOOK_DIGITS, Cell, Rows, Sheet, check_size, is_held_as_number

_WIDEST = 50
_SPLIT = "Copy the tables alone to a new workbook."


def parse_workbook(data: bytes, path: Path) -> list[Sheet]:
    """The sheets that are not hidden."""
    try:
        _check_unzipped(data, path)
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that the library does not know
            values, formulas = (load_workbook(io.BytesIO(data), data_only=saved) for saved in (True, False))
    except UsageError:
        raise
    except Exception as error:  # A damaged file fails in the library in any of a dozen ways.
        help = "Save it from the spreadsheet as .xlsx, with no password."
        raise UsageError(f"{path} is not a workbook that can be read: {error}", help) from None
    shown = (sheet for sheet in values.worksheets if sheet.sheet_state == "visible")
    return [_sheet(sheet, formulas[sheet.title], f"{path.name}, sheet {sheet.title!r}") for sheet in shown]


def _check_unzipped(data: bytes, path: Path) -> None:
    """The library makes an object for every cell of a merged or linked range, however large."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.UNZIPPED_BYTES:
            raise UsageError(f"{path} is larger than the limit of {limits.UNZIPPED_BYTES:,} bytes unzipped.", _SPLIT)
        parts = (archive.read(name) for name in archive.namelist() if name.endswith(".xml"))
        if sum(area for part in parts for area in _areas(part)) > limits.SHEET_CELLS:
            raise UsageError(f"{path} has more than {limits.SHEET_CELLS:,} cells in merged or linked ranges.", _SPLIT)


def _areas(part: bytes) -> Iterator[int]:
    if b"mergeCell" in part or b"hyperlink" in part:
        for _, element in iterparse(io.BytesIO(part)):
            if element.tag.rpartition("}")[2] in ("mergeCell", "hyperlink") and element.get("ref"):
                size = CellRange(element.get("ref")).size
                yield size["rows"] * size["columns"]


def _sheet(values: Worksheet, formulas: Worksheet, place: str) -> Sheet:
    check_size(place, values.max_row, values.max_column)
    origins = {at: (span.min_row, span.min_col) for span in values.merged_cells.ranges for at in span.cells}

    def cell(row: int, column: int) -> Cell:
        origin = origins.get((row, column), (row, column))
        saved = values.cell(*origin)
        text = _text(saved.value, saved.number_format)
        is_number = type(saved.value) in (int, float) and bool(PLAIN_NUMBER.fullmatch(text))
        found = Cell(text, place, *origin, is_number, unit=_unit(saved.number_format) if is_number else "")
        if saved.data_type == "e":
            raise found.unreadable(f"The cell holds the error {found.text}.", "Correct its formula, or type a value.")
        if saved.value is None and saved.data_type != "str" and formulas.cell(*origin).data_type == "f":
            help = "Type the value, or open the workbook in a spreadsheet and save it, which stores the results."
            raise found.unreadable("The cell holds a formula with no saved value, and Forge runs no formula.", help)
        return found

    rows = [[cell(row, at) for at in range(1, values.max_column + 1)] for row in range(1, values.max_row + 1)]
    return Sheet(values.title, place, rows)


def _text(value: Any, number_format: str) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case int() if re.fullmatch("0{3,}", number_format):  # A code, such as the postcode 01067.
            return str(value).zfill(len(number_format))
        case int() | float():
            return _number(value, number_format)
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case date():
            return value.isoformat()
    return str(value)


def _unit(number_format: str) -> str:
    """`[$€-407]` names a sign and a locale, and `_€` only leaves room for a sign."""
    shown = re.sub(r"_.|\[\$|-[0-9A-Fa-f]+\]", " ", number_format)
    return "%" if "%" in shown else next(iter(CURRENCY.findall(shown)), "")


def _number(value: float, number_format: str) -> str:
    """With the places that the cell shows, if those are more than the number needs."""
    number = Decimal(value if isinstance(value, int) else f"{value:.{WORKBOOK_DIGITS}g}")
    shown = None if "%" in number_format else re.search(r"0\.(0+)", number_format)
    needed = len(format(number, "f").partition(".")[2])
    return format(number, f".{max(needed, len(shown[1]) if shown else 0)}f")


def workbook_bytes(sheets: Mapping[str, Rows]) -> bytes:
    book, out = Workbook(), io.BytesIO()
    book.remove(book.worksheets[0])
    for name, rows in sheets.items():
        _fill(book.create_sheet(name[:28]), rows)
    book.save(out)
    return out.getvalue()


def _fill(sheet: Worksheet, rows: Rows) -> None:
    table = [(number, row) for number, row in enumerate(rows, 1) if row[1:]]
    for number, row in enumerate(rows, 1):
        for at, text in enumerate(row, 1):
            if text:
                _write(sheet.cell(number, at), text)
    if not table:
        return
    first, header = table[0]
    for at in range(1, len(header) + 1):
        sheet.cell(first, at).style = "Headline 3"
        longest = max(len(text) for _, row in table for text in row[at - 1 : at])
        sheet.column_dimensions[get_column_letter(at)].width = min(longest + 4, _WIDEST)


def _write(cell: Any, text: str) -> None:
    if is_held_as_number(text):
        places = len(text.partition(".")[2])
        cell.value = float(text) if places else int(text)
        cell.number_format = f"0.{'0' * places}" if places else "General"
        return
    try:
        cell.value = text
    except IllegalCharacterError:
        message = f"A workbook cannot hold the control character in {text[:40]!r}."
        raise Unreadable(f"Cell {cell.coordinate}", message, "Remove it from the rules.") from None
    cell.data_type, cell.number_format = "s", "@"  # Text, even if it starts with `=`, and also once it is edited.
