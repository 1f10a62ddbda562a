"""A CSV file of inputs, read row by row as a spreadsheet saved it."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from ...core.errors import UsageError
from .. import limits
from ..diagnostics import quote
from ..evaluate import Evaluator
from ..exchange.notation import Notation
from ..model import Arguments, Operation
from .inputs import ArgumentReader, BadInput, Cells, bind

_DELIMITERS = ",;\t|"
_HEADER_LINES = 30
"""How far down the header may stand, below a title."""
_SAMPLE_ROWS = 1_000
"""These show how the file writes numbers and dates."""
_SAVE_AS = "Save it from the spreadsheet as CSV UTF-8."


@dataclass(frozen=True)
class DataFile:
    headers: Cells
    delimiter: str
    notation: Notation
    rows: Iterator[tuple[int, list[str]]]
    """Each with its number in a spreadsheet. Empty rows are left out."""

    def reader(self, evaluator: Evaluator, operation: Operation) -> "RowReader":
        binding = bind(operation.parameters, self.headers)
        return RowReader(ArgumentReader(evaluator, operation.parameters, binding, self.notation), len(self.headers))


@dataclass(frozen=True)
class RowReader:
    arguments: ArgumentReader
    width: int

    def read(self, cells: Cells) -> Arguments:
        """Raises BadInput. A row of another length may have its cells under the wrong headers."""
        if len(cells) < self.width or (len(cells) > self.width and "".join(cells[self.width :]).strip()):
            raise BadInput(f"It has {len(cells)} cells, and the header has {self.width}.")
        return self.arguments.read(cells)


@contextmanager
def open_data(path: Path, operations: Sequence[Operation], notation: Notation) -> Iterator[DataFile]:
    """The header is the first row that names every parameter of the operations. Raises UsageError."""
    try:
        file = path.open(encoding="utf-8-sig", newline="")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Give the path of a CSV file.") from None
    with file:
        lines = _lines(file, path)
        top = list(islice(lines, _HEADER_LINES))
        top = top[1:] if top and re.fullmatch(r'"?sep=."?\s*', top[0]) else top
        delimiter, number, headers = _find_header(top, operations, path)
        # With one column there is no delimiter, and a comma is part of a number.
        records = _records(chain(top, lines), delimiter if headers[1:] else ";", path)
        rows = (row for row in islice(records, number, None) if any(row[1]) and "".join(row[1]).strip())
        sample = list(islice(rows, _SAMPLE_ROWS))
        notation = replace(notation, delimiter=delimiter).shown_by(_values(sample, headers, operations))
        yield DataFile(headers, delimiter, notation, chain(sample, rows))


def _lines(file: TextIO, path: Path) -> Iterator[str]:
    try:
        while line := file.readline(limits.DATA_LINE + 1):
            if len(line) > limits.DATA_LINE:
                raise UsageError(f"{path} has a line of more than {limits.DATA_LINE:,} characters.", _SAVE_AS)
            if "\0" in line:
                raise UnicodeError
            yield line
    except UnicodeError:
        raise UsageError(f"{path} is not UTF-8 text.", _SAVE_AS) from None


def _records(lines: Iterable[str], delimiter: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    number = 0
    try:
        for number, cells in enumerate(csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True), 1):
            yield number, cells
    except csv.Error as error:
        help = 'Close each quote, and write a quote within a cell as `""`.'
        raise UsageError(f"{path}, row {number + 1}: This is not CSV: {error}.", help) from None


def _find_header(top: Sequence[str], operations: Sequence[Operation], path: Path) -> tuple[str, int, list[str]]:
    candidates = [(delimiter, *row) for delimiter in _DELIMITERS for row in _top_rows(top, delimiter)]
    if not candidates:
        raise UsageError(f"{path} has no header.", "Name the columns in its first row.")

    def rank(candidate: tuple[str, int, list[str]]) -> tuple[int, ...]:
        _, number, headers = candidate
        bindings = [bind(each.parameters, headers) for each in operations]
        missing, named = sum(len(each.missing) for each in bindings), sum(len(each.columns) for each in bindings)
        return missing, -named, -len(headers) if named else number, number if named else -len(headers)

    delimiter, number, headers = min(candidates, key=rank)
    for operation in operations:
        _check_header(operation, headers, f"{path}, row {number}")
    return delimiter, number, headers


def _top_rows(top: Sequence[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    with suppress(csv.Error):
        rows = enumerate(csv.reader(top, delimiter=delimiter, skipinitialspace=True), 1)
        yield from (row for row in rows if "".join(row[1]).strip() and len(row[1]) <= limits.SHEET_COLUMNS)


def _check_header(operation: Operation, headers: Cells, place: str) -> None:
    binding = bind(operation.parameters, headers)
    if binding.missing or (operation.parameters and not binding.columns):
        missing = ", ".join(binding.missing or [each.name for each in operation.parameters])
        help = f"Its columns are {quote(', '.join(headers))}. Head them with the parameters of `{operation.name}`."
        raise UsageError(f"{place}: The header has no column for {missing}.", help)
    if binding.repeated:
        raise UsageError(f"{place}: Two columns are headed {binding.repeated[0]}.", "Rename one of them.")


def _values(sample: Sequence[tuple[int, Cells]], headers: Cells, operations: Sequence[Operation]) -> Iterator[str]:
    """Those that are read as numbers or dates. Text that only looks like one shows nothing."""
    columns = {at for each in operations for at in bind(each.parameters, headers).measured}
    return (cells[at].strip() for _, cells in sample if len(cells) >= len(headers) for at in columns)
