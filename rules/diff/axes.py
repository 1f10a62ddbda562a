"""An input as axes, each cut into cells by the constants of the rules. A box is some cells of each."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from functools import reduce
from typing import Any

from ..format import quoted
from ..model import Arguments
from ..solver.encoding import Encoding
from ..solver.symbolic.basics import equal, less, optional
from ..solver.symbolic.logic import Term, all_of, any_of, both, either, negate
from ..solver.symbolic.theory import Theory
from ..solver.symbolic.unknowns import lift
from ..solver.symbolic.values import Row, Value
from ..type_relations import required
from ..types import BOOL, DATE, DATETIME, DECIMAL, FLOAT, INT, STR, TIMEDELTA, Choice, Maybe, Record, Type
from ..values import conforms, source

NONE = -1
"""The cell of None, on the axis of an optional value."""

Cells = frozenset[int]
Cut = tuple[Any, bool]
"""A cell starts at this value, or for True just above it."""


@dataclass(frozen=True, eq=False)
class Axis:
    path: tuple[str, ...]
    is_optional: bool

    @property
    def size(self) -> int:
        raise NotImplementedError

    def _cell(self, value: Any) -> int:
        raise NotImplementedError

    def _within(self, theory: Theory, value: Value, cells: Cells) -> Term:
        raise NotImplementedError

    def _condition(self, name: str, cells: Cells) -> str:
        raise NotImplementedError

    def with_cell(self, cells: Cells, cell: int) -> Cells:
        return cells | {cell}

    def without_cell(self, cells: Cells, cell: int, kept: int) -> Cells:
        del kept
        return cells - {cell}

    def cell_of(self, arguments: Arguments) -> int:
        value = reduce(getattr, self.path[1:], arguments[self.path[0]])
        return NONE if value is None else self._cell(value)

    def term(self, encoding: Encoding, cells: Cells) -> Term:
        value = optional(reduce(_field, self.path[1:], encoding.values[self.path[0]]))
        some = cells - {NONE}
        within = len(some) == self.size or (bool(some) and self._within(encoding.theory, value.value, some))
        return either(NONE in cells and negate(value.present), both(value.present, within))

    def text(self, cells: Cells) -> str:
        """A condition in the rule language. It is empty if every value meets it."""
        name, some = ".".join(self.path), cells - {NONE}
        if not some:
            return f"{name} is None"
        condition = "" if len(some) == self.size else self._condition(name, some)
        if NONE in cells:
            return condition and f"({name} is None or {condition})"
        return " and ".join(filter(None, [f"{name} is not None" if self.is_optional else "", condition]))


def _field(record: Value, name: str) -> Value:
    assert isinstance(record, Row), "an axis leads only through records"
    return record.fields[name]


@dataclass(frozen=True, eq=False)
class Listed(Axis):
    """One cell for each value, and for text one more for all the others."""

    values: Sequence[Any]
    has_others: bool

    @property
    def size(self) -> int:
        return len(self.values) + int(self.has_others)

    def _cell(self, value: Any) -> int:
        return self.values.index(value) if value in self.values else len(self.values)

    def _named(self, cells: Cells) -> tuple[list[Any], bool]:
        """The values that name the cells, and whether they do so by being left out."""
        is_rest = len(self.values) in cells
        return [value for at, value in enumerate(self.values) if (at in cells) != is_rest], is_rest

    def _within(self, theory: Theory, value: Value, cells: Cells) -> Term:
        named, is_rest = self._named(cells)
        among = any_of(equal(theory, value, lift(theory, each)) for each in named)
        return negate(among) if is_rest else among

    def _condition(self, name: str, cells: Cells) -> str:
        named, is_rest = self._named(cells)
        if named[1:]:
            return f"{name} {'not in' if is_rest else 'in'} ({', '.join(map(_spelt, named))})"
        if isinstance(named[0], bool):
            return name if named[0] else f"not {name}"
        return f"{name} {'!=' if is_rest else '=='} {_spelt(named[0])}"


@dataclass(frozen=True, eq=False)
class Ordered(Axis):
    """A box holds a run of neighbouring cells."""

    cuts: Sequence[Cut]
    step: Any = None
    """From one value to the next, for ints and dates."""

    @property
    def size(self) -> int:
        return len(self.cuts) + 1

    def _cell(self, value: Any) -> int:
        return bisect_right(self.cuts, (value, False))

    def with_cell(self, cells: Cells, cell: int) -> Cells:
        some = (cells | {cell}) - {NONE}
        return cells.union([cell], range(min(some), max(some) + 1) if some else ())

    def without_cell(self, cells: Cells, cell: int, kept: int) -> Cells:
        if NONE in (cell, kept):
            return cells - {cell} if cell == NONE else frozenset([NONE])
        return frozenset(each for each in cells if each == NONE or (each < cell if kept < cell else each > cell))

    def _ends(self, cells: Cells) -> tuple[Cut | None, Cut | None]:
        first, last = min(cells), max(cells)
        return self.cuts[first - 1] if first else None, self.cuts[last] if last < len(self.cuts) else None

    def _within(self, theory: Theory, value: Value, cells: Cells) -> Term:
        def below(cut: Cut) -> Term:
            return less(theory, value, lift(theory, cut[0]), or_equal=cut[1])

        low, high = self._ends(cells)
        return both(not low or negate(below(low)), not high or below(high))

    def _condition(self, name: str, cells: Cells) -> str:
        low, high = self._ends(cells)
        if high and self.step:
            high = high[0] - self.step, True
        if low and high and low[0] == high[0]:
            return f"{name} == {_spelt(low[0])}"
        if low and high:
            return f"{_spelt(low[0])} {'<' if low[1] else '<='} {name}{_upper(high)}"
        return _lower(name, low) if low else name + _upper(high)


def _lower(name: str, cut: Cut) -> str:
    return f"{name} {'>' if cut[1] else '>='} {_spelt(cut[0])}"


def _upper(cut: Cut | None) -> str:
    return f" {'<=' if cut[1] else '<'} {_spelt(cut[0])}" if cut else ""


def _spelt(value: Any) -> str:
    if isinstance(value, Decimal):
        return str(int(value)) if value == int(value) else f'Decimal("{value}")'
    return quoted(value) if isinstance(value, str) else source(value)


@dataclass(frozen=True)
class Box:
    cells: Mapping[Axis, Cells]

    def holds(self, arguments: Arguments) -> bool:
        return all(axis.cell_of(arguments) in cells for axis, cells in self.cells.items())

    def term(self, encoding: Encoding) -> Term:
        return all_of(axis.term(encoding, cells) for axis, cells in self.cells.items())

    def including(self, arguments: Arguments) -> "Box":
        return Box({axis: axis.with_cell(cells, axis.cell_of(arguments)) for axis, cells in self.cells.items()})

    def excluding(self, arguments: Arguments, kept: Arguments, axes: Sequence[Axis]) -> "Box | None":
        """The largest box that one cut across `axes` leaves. None if both inputs lie in the same cell."""
        apart = (axis for axis in axes if axis.cell_of(arguments) != axis.cell_of(kept))
        cut = {axis: axis.without_cell(self.cells[axis], axis.cell_of(arguments), axis.cell_of(kept)) for axis in apart}
        best = max(cut, key=lambda axis: len(cut[axis]) / len(self.cells[axis]), default=None)
        return best and Box({**self.cells, best: cut[best]})

    @property
    def text(self) -> str:
        return " and ".join(filter(None, (axis.text(cells) for axis, cells in self.cells.items())))


def axes_of(type: Type, path: tuple[str, ...], constants: Sequence[Any]) -> Iterator[Axis]:
    """A collection, and a record that may be None, has none."""
    if isinstance(type, Record):
        yield from (axis for each in type.fields for axis in axes_of(each.type, (*path, each.name), constants))
    else:
        yield from _axis(required(type), path, constants, is_optional=isinstance(type, Maybe))


def _axis(inner: Type, path: tuple[str, ...], constants: Sequence[Any], *, is_optional: bool) -> Iterator[Axis]:
    if isinstance(inner, Choice) or inner == BOOL:
        yield Listed(path, is_optional, inner.values if isinstance(inner, Choice) else (False, True), False)
    elif inner == STR:
        yield Listed(path, is_optional, sorted({each for each in constants if isinstance(each, str)}), True)
    elif inner in (INT, FLOAT, DECIMAL, DATE, DATETIME, TIMEDELTA):
        cuts = sorted({cut for each in constants for cut in _cuts(inner, each)})
        yield Ordered(path, is_optional, cuts, {INT: 1, DATE: timedelta(days=1)}.get(inner))


def _cuts(type: Type, constant: Any) -> Iterator[Cut]:
    is_number = constant.__class__ in (int, float, Decimal)
    with suppress(OverflowError, ValueError):
        if type == INT and is_number:
            yield from ((math.ceil(constant), False), (math.floor(constant) + 1, False))
        elif type == DATE and constant.__class__ is date and constant > date.min:
            yield constant, False
            yield constant + timedelta(days=1), False
        elif type != DATE and (conforms(type, constant) or (type == DECIMAL and constant.__class__ is int)):
            yield from ((constant, False), (constant, True))
