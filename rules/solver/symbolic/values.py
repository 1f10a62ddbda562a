"""The shapes of symbolic values."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .logic import Term, count, known


class Inexpressible(Exception):
    """There is no exact formula for this step, so its value has to be left unknown."""


class Unknown(Inexpressible):
    """The same, but it is already recorded when the step raises, and `describe` says what is true of its value."""

    def __init__(self, describe: Callable[[Any], Term] = lambda _: True) -> None:
        self.describe = describe


@dataclass(frozen=True, eq=False)
class Atom:
    """`kind` is a scalar type's name. A date counts days; a datetime and a timedelta count microseconds."""

    kind: str
    term: Term


@dataclass(frozen=True, eq=False)
class Option:
    present: Term
    value: Value


@dataclass(frozen=True, eq=False)
class Row:
    name: str
    fields: Mapping[str, Value]


@dataclass(frozen=True, eq=False)
class Many:
    """A collection of bounded size: those entries whose guard holds. A dict's entries are its (key, value) tuples."""

    kind: str
    entries: Sequence[tuple[Term, Value]]
    dense: bool = False
    """No entry is present after an absent one."""
    ordered: bool = True
    """The entries stand in the order of iteration, which for a set is ascending."""

    @cached_property
    def length(self) -> Term:
        return count(guard for guard, _ in self.entries)

    @cached_property
    def positions(self) -> Sequence[Term]:
        """The index that each entry has when it is present."""
        if self.dense:
            return range(len(self.entries))
        positions: list[Term] = [0]
        for guard, _ in self.entries[:-1]:
            positions.append(positions[-1] + count([guard]))
        return positions[: len(self.entries)]

    @property
    def items(self) -> list[Value]:
        """The items, where the length is known."""
        if not known(self.length):
            raise Inexpressible
        return [item for guard, item in self.entries if guard]


@dataclass(frozen=True, eq=False)
class Stream:
    """A collection of any size."""

    kind: str
    length: Term
    at: Callable[[Term], Value]
    find: Callable[[Value], Option] | None = None
    """For a table of a service: the row that has a key."""


@dataclass(frozen=True, eq=False)
class Nothing:
    """Stands where Python never gets a value, such as in the first item of `[]`."""


Value = Atom | Option | Row | Many | Stream | Nothing
Collection = Many | Stream

NOTHING = Nothing()
NULL = Option(False, NOTHING)
EMPTY = Many("list", ())


def integer(term: Term) -> Atom:
    return Atom("int", term)


def boolean(term: Term) -> Atom:
    return Atom("bool", term)


def string(term: Term) -> Atom:
    return Atom("str", term)


def listing(kind: str, items: Iterable[Value]) -> Many:
    return Many(kind, [(True, item) for item in items], dense=True)


def pair(first: Value, second: Value) -> Many:
    return listing("tuple", [first, second])


def part(value: Value, index: int) -> Value:
    """One item of a tuple of fixed size."""
    return value.items[index] if isinstance(value, Many) else NOTHING


def as_atom(value: Value, *kinds: str) -> Atom:
    if not isinstance(value, Atom) or (kinds and value.kind not in kinds):
        raise Inexpressible
    return value


def as_many(value: Value) -> Many:
    if not isinstance(value, Many):
        raise Inexpressible
    return value


def is_a(value: Value, *kinds: str) -> bool:
    return isinstance(value, Atom | Collection) and value.kind in kinds


def never_raises(*_: object) -> Value:
    """Stands for a function of which nothing else is known."""
    raise Unknown
