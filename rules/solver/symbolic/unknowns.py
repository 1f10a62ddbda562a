"""Between Python's values and symbolic ones: unknowns of a type, constants, and reading a model."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

import z3

from ...types import Choice, DictOf, ListOf, Maybe, Record, Scalar, SetOf, TupleOf, Type
from .basics import first_of
from .containers import distinct
from .dates import DAY, RANGES
from .logic import Term, any_of, both, either, known, pick
from .text import python_text
from .theory import Theory
from .values import NULL, Atom, Inexpressible, Many, Option, Row, Stream, Value, boolean, integer, listing, pair, part

SIZE = 3
"""Collections are first tried with up to this many items. Those inside another never get more."""
LONGEST = 20_000
"""No witness is read whose collections are longer."""

_SORTS = {"bool": "bool", "str": "str", "float": "real", "Decimal": "real"}
_MICROSECOND = timedelta(microseconds=1)


def item_type(collection: Type) -> Type | None:
    """What a collection of any length holds. A dict holds pairs."""
    if isinstance(collection, DictOf):
        return TupleOf((collection.key, collection.value))
    if isinstance(collection, TupleOf):
        return collection.items[0] if collection.variadic else None
    return collection.item if isinstance(collection, ListOf | SetOf) else None


def kind_of(collection: Type) -> str:
    return {ListOf: "list", SetOf: "set", DictOf: "dict"}.get(type(collection), "tuple")


class Unknowns:
    """Makes values that range over exactly their type, whatever values their symbols take."""

    def __init__(self, theory: Theory, size: int | None) -> None:
        self.theory = theory
        self.size = size
        """The most items in a collection, or None for any number."""
        self.symbols: list[Term] = []
        self.truncated = False

    def make(self, type: Type, name: str, *indices: Term) -> Value:
        match type:
            case Scalar():
                return self._scalar(type.name, name, indices)
            case Choice():
                return self._choice(type, name, indices)
            case Maybe():
                return Option(self._symbol(f"{name}?", "bool", indices), self.make(type.item, name, *indices))
            case Record():
                return Row(type.name, {f.name: self.make(f.type, f"{name}.{f.name}", *indices) for f in type.fields})
            case TupleOf(variadic=False):
                return listing("tuple", self._parts(type, name, indices))
            case SetOf(item=Choice() as choice):
                return self._subset(choice, name, indices)
        return self._collection(type, name, indices)

    def _symbol(self, name: str, sort: str, indices: tuple[Term, ...]) -> Term:
        self.symbols.append(self.theory.symbol(name, sort, *indices))
        return self.symbols[-1]

    def _scalar(self, kind: str, name: str, indices: tuple[Term, ...]) -> Value:
        if kind == "None":
            return NULL
        term = self._symbol(name, _SORTS.get(kind, "int"), indices)
        if kind in RANGES:
            low, high = RANGES[kind]
            term = pick(both(term >= low, term <= high), term, low)
        return Atom(kind, term)

    def _choice(self, choice: Choice, name: str, indices: tuple[Term, ...]) -> Value:
        which = self._symbol(name, "int", indices)
        first, *others = (lift(self.theory, value) for value in choice.values)
        return first_of(self.theory, [(which == index, value) for index, value in enumerate(others, 1)], first)

    def _parts(self, type: TupleOf, name: str, indices: tuple[Term, ...]) -> Iterator[Value]:
        return (self.make(item, f"{name}.{index}", *indices) for index, item in enumerate(type.items))

    def _subset(self, choice: Choice, name: str, indices: tuple[Term, ...]) -> Value:
        options = enumerate(as_set(self.theory, set(choice.values)).items)
        return Many("set", [(self._symbol(f"{name}.{index}", "bool", indices), item) for index, item in options])

    def _collection(self, type: Type, name: str, indices: tuple[Term, ...]) -> Value:
        item, kind, length = item_type(type), kind_of(type), self._symbol(f"{name}#", "int", indices)
        if item is None:
            raise Inexpressible
        if self.size is None:
            return Stream(kind, pick(length > 0, length, 0), lambda i: self.make(item, f"{name}[]", *indices, i))
        self.truncated = True
        size, self.size = self.size, min(self.size, SIZE)
        entries = [(length > index, self.make(item, f"{name}[{index}]", *indices)) for index in range(size)]
        self.size = size
        if kind == "dict":
            keys = distinct(self.theory, [(guard, part(entry, 0)) for guard, entry in entries])
            return Many(kind, [(key[0], entry[1]) for key, entry in zip(keys.entries, entries, strict=True)])
        return distinct(self.theory, entries) if kind == "set" else Many(kind, entries, dense=True)


def longer_than(theory: Theory, value: Value, size: int) -> Term:
    """Whether some collection in the value has more items."""
    match value:
        case Option():
            return both(value.present, longer_than(theory, value.value, size))
        case Row():
            return any_of(longer_than(theory, field, size) for field in value.fields.values())
        case Many():
            return any_of(both(guard, longer_than(theory, item, size)) for guard, item in value.entries)
        case Stream():
            inside = theory.exists(value.length, lambda index: longer_than(theory, value.at(index), size))
            return either(value.length > size, inside)
    return False


def _fraction(kind: str) -> Callable[[Theory, Any], Value]:
    def lift_fraction(theory: Theory, value: Any) -> Value:
        if not math.isfinite(value):
            raise Inexpressible
        return Atom(kind, theory.real(value))

    return lift_fraction


def _moment(_: Theory, value: datetime) -> Value:
    if value.tzinfo:
        raise Inexpressible
    return Atom("datetime", (value - datetime.min) // _MICROSECOND + DAY)


def as_set(theory: Theory, items: Any) -> Many:
    try:
        return listing("set", (lift(theory, item) for item in sorted(items)))
    except TypeError:
        return Many("set", [(True, lift(theory, item)) for item in sorted(items, key=repr)], ordered=False)


_LIFTS: dict[type, Callable[[Theory, Any], Value]] = {
    type(None): lambda *_: NULL,
    bool: lambda _, value: boolean(value),
    int: lambda _, value: integer(value),
    float: _fraction("float"),
    Decimal: _fraction("Decimal"),
    str: lambda theory, value: Atom("str", theory.text(value)),
    date: lambda _, value: Atom("date", value.toordinal()),
    datetime: _moment,
    timedelta: lambda _, value: Atom("timedelta", value // _MICROSECOND),
    list: lambda theory, items: listing("list", (lift(theory, item) for item in items)),
    tuple: lambda theory, items: listing("tuple", (lift(theory, item) for item in items)),
    set: as_set,
    frozenset: as_set,
    dict: lambda theory, table: listing("dict", (pair(lift(theory, k), lift(theory, v)) for k, v in table.items())),
}


def lift(theory: Theory, value: Any) -> Value:
    theory.step()
    if dataclasses.is_dataclass(value):
        fields = {field.name: lift(theory, getattr(value, field.name)) for field in dataclasses.fields(value)}
        return Row(type(value).__name__, fields)
    if type(value) not in _LIFTS:
        raise Inexpressible
    return _LIFTS[type(value)](theory, value)


def _ratio(term: Term) -> Fraction:
    return (term.approx(30) if z3.is_algebraic_value(term) else term).as_fraction()


_READS: dict[str, Callable[[Term], Any]] = {
    "bool": z3.is_true,
    "int": lambda term: term.as_long(),
    "float": lambda term: float(_ratio(term)),
    "Decimal": lambda term: Decimal(_ratio(term).numerator) / _ratio(term).denominator,
    # A lone surrogate could be neither printed nor stored.
    "str": lambda term: python_text(term).encode(errors="replace").decode(),
    "date": lambda term: date.fromordinal(term.as_long()),
    "datetime": lambda term: datetime.min + (term.as_long() - DAY) * _MICROSECOND,
    "timedelta": lambda term: term.as_long() * _MICROSECOND,
}
COLLECTIONS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "dict": dict}


class ModelReader:
    """Python's values for what a model says."""

    def __init__(self, theory: Theory, model: z3.ModelRef, records: Mapping[str, Any]) -> None:
        self.theory = theory
        self.model = model
        self.records = records
        self.longest = 0
        """The most items that a collection read so far should have."""

    def holds(self, condition: Term) -> bool:
        return condition if known(condition) else z3.is_true(self.model.eval(condition, model_completion=True))

    def read(self, value: Value) -> Any:
        match value:
            case Atom():
                return self._atom(value)
            case Option():
                return self.read(value.value) if self.holds(value.present) else None
            case Row():
                return self.records[value.name](**{name: self.read(field) for name, field in value.fields.items()})
            case Many() | Stream():
                return COLLECTIONS[value.kind](self.read(item) for item in self._items(value))
        return None

    def _atom(self, atom: Atom) -> Any:
        term = self.model.eval(self.theory.term(atom.term), model_completion=True)
        if term.num_args() or z3.is_quantifier(term):
            raise Inexpressible
        try:
            return _READS[atom.kind](term)
        except (OverflowError, ValueError) as error:
            raise Inexpressible from error

    def _items(self, collection: Many | Stream) -> list[Value]:
        if isinstance(collection, Many):
            return [item for guard, item in collection.entries if self.holds(guard)]
        length = self._atom(integer(collection.length))
        if length > LONGEST:
            raise Inexpressible
        self.longest = max(self.longest, length)
        return [collection.at(index) for index in range(length)]
