"""Python values of the rule language's types."""

from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from ..types import Choice, Maybe, Record, Scalar, TupleOf, Type
from ..values import as_declared, conforms
from .symbolic.unknowns import COLLECTIONS, kind_of

_SIMPLEST: dict[str, Any] = {
    "None": None,
    "bool": False,
    "int": 0,
    "float": 0.0,
    "Decimal": Decimal(0),
    "str": "",
    "date": date(2024, 1, 1),
    "datetime": datetime(2024, 1, 1),
    "timedelta": timedelta(),
}


def collect(type: Type, items: Iterable[Any]) -> Any:
    return COLLECTIONS[kind_of(type)](items)


def items_of(collection: Any) -> list[Any]:
    """In an order that does not depend on string hashing."""
    if isinstance(collection, dict):
        return list(collection.items())
    return sorted(collection, key=repr) if isinstance(collection, set | frozenset) else list(collection)


def landmarks(value: Any) -> set[str | int]:
    """The texts within a value, and 0 if that is there."""
    if isinstance(value, str) or (type(value) is int and value == 0):
        return {value}
    if is_dataclass(value):
        value = vars(value)
    items = value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple | set) else ()
    return set().union(*map(landmarks, items))


def simplest(type: Type, records: Mapping[str, Any]) -> Any:
    match type:
        case Scalar():
            return _SIMPLEST[type.name]
        case Choice():
            return type.values[0]
        case Maybe():
            return None
        case Record():
            return records[type.name](**{field.name: simplest(field.type, records) for field in type.fields})
        case TupleOf(variadic=False):
            return tuple(simplest(item, records) for item in type.items)
    return collect(type, ())


def fitting(type: Type, values: Iterable[Any]) -> list[Any]:
    """The values that the type holds, in its own kind, such as 5.0 for 5."""
    return [value for value in (as_declared(type, value) for value in values) if conforms(type, value)]
