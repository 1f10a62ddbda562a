"""Values of a type, and near a value, as source."""

from __future__ import annotations

import enum
import typing
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal, InvalidOperation
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Callable, Iterable, Sequence
from uuid import UUID

from .....project.guest.differential.inputs import values_of
from .....project.guest.differential.variation import Pool, interleave, vary
from .expressions import Writer, evaluate

_VALUES, _NEIGHBOURS = 48, 30
_SEEDS: dict[Any, Sequence[object]] = {
    str: ["tea", "Green Tea"],
    bytes: [b"tea"],
    date: [date(2024, 3, day) for day in range(1, 8)],
    datetime: [datetime(2024, 3, day, hour) for day, hour in zip(range(1, 9), range(0, 24, 3))],
    timedelta: [timedelta(1)],
    Path: [Path("docs/notes.txt"), Path("notes")],
    UUID: [UUID(int=1), UUID(int=2)],
}
_DISPLAYS = {
    **dict.fromkeys(("list", "Sequence", "MutableSequence", "Iterable", "Collection"), "[{}]"),
    **dict.fromkeys(("dict", "Mapping", "MutableMapping", "set", "Set", "MutableSet"), "{{{}}}"),
    **{"frozenset": "frozenset([{}])", "Iterator": "iter([{}])", "tuple": "({},)"},
}


class Samples:
    def __init__(self, literals: Sequence[object], writer: Writer, instances: Callable[[type], list[str]]) -> None:
        """`instances` has those of the project's own classes."""
        self._literals, self._writer, self._instances = literals, writer, instances
        self._pool = Pool([*literals, *(number for each in literals if (number := _as_number(each)))])

    def near(self, source: str) -> list[str]:
        with suppress(Exception):
            value = evaluate(source)
            if type(value) is SimpleNamespace:
                return self._like(value)
            is_large = isinstance(value, (list, dict)) or self._writer.is_own(type(value))
            return self._write(islice(vary(value, self._pool), _NEIGHBOURS * (4 if is_large else 1)))
        return []

    def of(self, kind: Any) -> list[str]:
        """`kind` is an annotation, or a value that stands for values like it."""
        origin, parts = typing.get_origin(kind) or kind, typing.get_args(kind)
        name = getattr(origin, "__name__", None) or getattr(origin, "_name", "")
        if type(kind) in (list, dict, SimpleNamespace):
            return self._like(kind)
        if name.startswith("Union"):
            return list(interleave(map(self.of, parts)))
        if name == "Callable":
            return []
        if name in _DISPLAYS:
            return self._collections(name, parts or ((str, int) if issubclass(origin, Mapping) else (int, ...)))
        return self._named(origin if self._writer.is_own(origin) else kind)

    def _named(self, kind: Any) -> list[str]:
        if self._writer.is_own(kind) and isinstance(kind, type) and not issubclass(kind, enum.Enum):
            return self._rows(kind) if issubclass(kind, dict) else self._instances(kind)
        return self._scalars(int if kind is Any or isinstance(kind, typing.TypeVar) else kind)

    def _like(self, model: Any) -> list[str]:
        """Of a list of records, or of a record: each field in turn has each value of its type."""
        if type(model) is list:
            return self._collections("list", model)
        fields = model if type(model) is dict else vars(model)
        changes = ([{key: evaluate(each)} for each in self.of(type(value))] for key, value in fields.items())
        return self._write(type(model)(**{**fields, **each}) for each in ({}, *interleave(changes)))[:_VALUES]

    def _scalars(self, kind: Any) -> list[str]:
        kind = getattr(kind, "__supertype__", kind)
        own = [each for each in self._literals if type(each) is kind and kind not in (int, str)]
        seeds = [*own, *_SEEDS.get(kind, ())]
        exact = [Decimal(str(each)) for each in self._pool.numbers] if kind is Decimal else []
        sources = self._write([*seeds, *values_of(kind, self._pool), *exact])
        return list(dict.fromkeys([*sources, *(self.near(sources[len(seeds) - 1]) if seeds else ())]))[:_VALUES]

    def _collections(self, name: str, parts: Sequence[Any]) -> list[str]:
        columns, display = [self.of(part) for part in parts if part is not ...], _DISPLAYS[name]
        if name == "tuple" and ... not in parts:
            return [display.format(", ".join(row)) for row in _side_by_side(columns)]
        return _displays(name, [": ".join(row) for row in _side_by_side(columns)])

    def _rows(self, kind: type) -> list[str]:
        """Of a `TypedDict`."""
        with suppress(Exception):
            hints = typing.get_type_hints(kind)
            columns = [[f"{key!r}: {each}" for each in self.of(hint)] for key, hint in hints.items()]
            return ["{" + ", ".join(row) + "}" for row in _side_by_side(columns)]
        return []

    def _write(self, values: Iterable[object]) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self._writer.write, values))))


def _displays(name: str, items: list[str]) -> list[str]:
    """Collections of none to three of `items`."""
    display = _DISPLAYS[name]
    filled = interleave([items[at : at + size] for at in range(len(items))] for size in (3, 1, 2))
    displays = [display.format(", ".join(each)) for each in filled]
    empty = "()" if name == "tuple" else "set()" if name.lower().endswith("set") else display.format("")
    return list(dict.fromkeys([*displays[:2], empty, *displays[2:]]))[:_VALUES]


def _side_by_side(columns: Sequence[Sequence[str]]) -> list[list[str]]:
    """Rows in which each value of each column comes up."""
    length = max(map(len, columns), default=0) if all(columns) else 0
    return [[column[(at + shift) % len(column)] for shift, column in enumerate(columns)] for at in range(length)]


def _as_number(literal: object) -> float:
    """Of a `Decimal`, or of the text from which the code makes one."""
    with suppress(InvalidOperation):
        if isinstance(literal, (str, Decimal)) and Decimal(literal).is_finite():
            return float(Decimal(literal))
    return 0
