"""Reading a model that Forge exported: its rules file as it was, with the rows as they are now."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

from ..format import format_rules
from ..load import load
from .dmn_files import parse_dmn
from .dmn_reader import read_dmn
from .dmn_tables import DEFAULT
from .dmn_writer import dmn_bytes
from .documents import Document, Piece, Row, Table, located, tables_in, take_apart
from .names import Labels, snake_case


def with_edits(source: str, root: Element, path: Path) -> Document | None:
    """None if more than the rows and the hit policies has changed, which the source has no place for."""
    place = f"{path.name}, the rules file within it"
    with located([Piece(source, place)]) as text:
        source = format_rules(text)
        labels = Labels(rule.label for operation in load(source).operations for rule in operation.rules)
    (now, _), (then, _) = read_dmn(root, path), read_dmn(parse_dmn(dmn_bytes(source), path.name), path)
    document = take_apart(source, place)
    written, edited = _tables(document), _tables(now)
    if _frame(now) != _frame(then) or written.keys() != edited.keys():
        return None
    for name, exported in _tables(then).items():
        if _content(edited[name]) != _content(exported):
            _apply(written[name], edited[name], exported, labels)
    return document


def _tables(document: Document) -> dict[str, Table]:
    """By their operations' names, as the reader spells them."""
    return {snake_case(table.operation): table for table in tables_in(document)}


def _frame(document: Document) -> list[str]:
    """All but the rows, the hit policies and the labels, in no order."""
    lines = [part.text.partition(": ALWAYS ")[2] or part.text for part in document if isinstance(part, Piece)]
    return sorted([*lines, *(f"{name} {_texts(table.rows[0])}" for name, table in _tables(document).items())])


def _texts(row: Row) -> list[str]:
    return [cell.text for cell in row.cells[1:]]


def _content(table: Table) -> object:
    return table.start.text, [(row.key, _texts(row)) for row in table.rows]


def _apply(source: Table, now: Table, then: Table, labels: Labels) -> None:
    header, rows = source.rows[0], [*_rows(source, now, then, labels)]
    if len(header.cells) < len(now.rows[0].cells) and any(row.cells[-1].text for row in rows):
        header.cells.append(Piece("BECAUSE"))
    source.start = source.start if now.start == then.start else now.start
    source.rows[1:] = [replace(row, cells=row.cells[: len(header.cells)]) for row in rows]


def _rows(source: Table, now: Table, then: Table, labels: Labels) -> Iterator[Row]:
    """A row keeps its label and its comments. A default that was no row stays none, unless it has changed."""
    written = {DEFAULT if row.cells[1].text == "OTHERWISE" else row.key: row for row in source.rows[1:]}
    before = {row.key: row for row in then.rows[1:]}
    for row in now.rows[1:]:
        old, own = before.pop(row.key, None), written.get(row.key)
        if old and own:
            yield replace(
                own, cells=[own.cells[0], *map(_newer, row.cells[1:], old.cells[1:], [*own.cells[1:], Piece("")])]
            )
        elif not old or _texts(old) != _texts(row):
            yield replace(row, cells=[replace(row.cells[0], text=labels.claim()), *row.cells[1:]])


def _newer(now: Piece, then: Piece, written: Piece) -> Piece:
    """A cell that has not changed keeps its spelling."""
    return written if now == then else now
