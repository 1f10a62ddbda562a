"""Rules from CSV files, Excel workbooks and DMN models, and back. Nothing in such a file is ever run."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from ...core.errors import UsageError
from ...core.files import read_bytes
from .. import limits
from ..diagnostics import did_you_mean, quote
from ..format import format_rules
from ..load import load
from .dmn_edits import with_edits
from .dmn_files import SOURCE, parse_dmn
from .dmn_reader import read_dmn
from .dmn_writer import dmn_bytes
from .documents import Document, Imported, Piece, Table, Unreadable, assemble, take_apart
from .full_sheets import is_full, read_full, write_full
from .layout import has_table
from .notation import Notation
from .options import Options
from .plain_sheets import PlainSheets, as_plain_sheet
from .sheets import Rows, Sheet, check_text, csv_text, parse_csv
from .workbooks import parse_workbook, workbook_bytes

__all__ = ["Imported", "Options", "export_rules", "import_rules"]

_FORMATS = {".csv": "csv", ".tsv": "csv", ".xlsx": "workbook", ".xlsm": "workbook", ".dmn": "dmn", ".xml": "dmn"}
_OTHER = "Change that line, or export to another format."
_DELIMITERS = {".csv": ",", ".tsv": "\t"}


def import_rules(path: Path, options: Options | None = None) -> Imported:
    """Raises UsageError, which names the cell or the part of the model that cannot be read."""
    if path.suffix.lower() not in _FORMATS:
        raise UsageError(f"{path} is not a file that can be imported.", "Save it as .csv, .xlsx or .dmn.")
    return _imported(read_bytes(path, limits.IMPORT_BYTES), path, options or Options())


def _imported(data: bytes, path: Path, options: Options) -> Imported:
    kind = _FORMATS[path.suffix.lower()]
    if kind == "dmn":
        document, notes = _from_dmn(data, path, options)
    else:
        document, notes = _from_sheets(
            [parse_csv(data, path)] if kind == "csv" else parse_workbook(data, path), path, options
        )
    return Imported(assemble(document), tuple(notes))


def _refuse_table_options(path: Path, options: Options) -> None:
    if options.policy or options.results or options.order:
        raise UsageError(
            f"{path} states its own hit policies and results.", "Leave out --policy, --result and --order."
        )


def _from_dmn(data: bytes, path: Path, options: Options) -> tuple[Document, list[str]]:
    _refuse_table_options(path, options)
    root = parse_dmn(data, path.name)
    source = None if options.only else root.findtext(f"extensionElements/{SOURCE}")
    if source and (document := with_edits(source, root, path)):
        return document, []
    document, notes = read_dmn(root, path, options.only)
    lost = (
        f"{path.name}: More than rows has changed since the export, so the rules are made anew from the model. "
        "The labels, comments, examples, ASSUMEs and ALWAYS rules of the exported file are not in them."
    )
    return [*map(_without_empty_reasons, document)], [lost, *notes] if source else notes


def _without_empty_reasons(part: Piece | Table) -> Piece | Table:
    if not isinstance(part, Table) or any(row.cells[-1].text for row in part.rows[1:]):
        return part
    return replace(part, rows=[replace(row, cells=row.cells[:-1]) for row in part.rows])


def _from_sheets(sheets: list[Sheet], path: Path, options: Options) -> tuple[Document, list[str]]:
    if is_full(sheets):
        check_text(sheets)
        _refuse_table_options(path, options)
        if options.only:
            raise UsageError(f"{path} holds one whole rules file.", "Leave out --only.")
        return read_full(sheets, options), []
    reader, (chosen, notes) = PlainSheets(options), _chosen(sheets, path, options.only)
    check_text(chosen)
    for sheet in chosen:
        reader.add(sheet, sheet.name if chosen[1:] else path.stem)
    return reader.document(path.stem, path.name), [*notes, *reader.notes]


def _chosen(sheets: list[Sheet], path: Path, only: Sequence[str]) -> tuple[list[Sheet], list[str]]:
    named = {sheet.name: sheet for sheet in sheets}
    for name in set(only) - named.keys():
        help = did_you_mean(name, named, f"It has {', '.join(named)}.")
        raise Unreadable(path.name, f"It shows no sheet {name!r}.", help)
    if only:
        return [named[name] for name in dict.fromkeys(only)], []
    chosen = [*filter(has_table, sheets)] or sheets[:1]
    left = (sheet for sheet in sheets if sheet not in chosen and not sheet.is_empty)
    return chosen, [f"{sheet.place}: Left out, since it holds no table." for sheet in left]


def export_rules(text: str, path: Path) -> bytes:
    """The content of `path`, which is known to import as the same rules. Raises RulesError or UsageError."""
    if path.suffix.lower() not in (".csv", ".tsv", ".xlsx", ".dmn"):
        raise UsageError(f"Rules cannot be exported to {path}.", "Name a file that ends in .xlsx, .csv or .dmn.")
    text = format_rules(text)
    *simpler, full = _forms(text, path)
    for data in simpler:
        with suppress(UsageError):
            if _imported(data, path, Options()).text == text:
                return data
    try:
        back = _imported(full, path, Options()).text
    except UsageError as error:
        raise UsageError(f"The rules cannot be exported so that they read back. {error.message}", _OTHER) from None
    for line, other in zip_longest(text.split("\n"), back.split("\n"), fillvalue=""):
        if line != other:
            raise UsageError(f"{quote(line.strip())} would be read back as {quote(other.strip())}.", _OTHER)
    return full


def _forms(text: str, path: Path) -> Iterator[bytes]:
    """The plainest first."""
    operation, *others = load(text).operations
    suffix = path.suffix.lower()
    if suffix == ".dmn":
        yield dmn_bytes(text)
        return
    sheets = write_full(take_apart(text, path.name), Notation(_DELIMITERS.get(suffix, "")))
    if operation.table and not others:
        table = [row for row in sheets[operation.name] if row[1:]]
        yield _saved({operation.name: as_plain_sheet(operation, table)}, suffix)
    yield _saved(sheets, suffix)


def _saved(sheets: dict[str, Rows], suffix: str) -> bytes:
    if suffix == ".xlsx":
        return workbook_bytes(sheets)
    text = csv_text((row for rows in sheets.values() for row in rows), _DELIMITERS[suffix])
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")  # Excel needs the mark to see that it is UTF-8.
