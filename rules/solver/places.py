"""The numbers within an input, wherever they lie, and the input with one of them replaced."""

import dataclasses
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from ..model import Arguments
from ..runtime import in_order

Place = tuple[Any, ...]
"""The names, keys and indexes that lead to a value."""


def numbers_in(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    if type(value) in (int, float, Decimal):
        yield place, value
    for step, part in _parts(value).items():
        yield from numbers_in(part, (*place, step))


def replaced(value: Any, place: Place, new: Any) -> Any:
    if not place:
        return new
    parts, make = _parts(value), value.__class__
    parts[place[0]] = replaced(parts[place[0]], place[1:], new)
    if dataclasses.is_dataclass(value):
        return make(**parts)
    return parts if isinstance(value, Mapping) else make(parts.values())


def shape(place: Place) -> Place:
    """What the items of one list have in common."""
    return tuple(step for step in place if not isinstance(step, int))


def one_of_each(arguments: Arguments) -> list[tuple[Place, Any]]:
    """Of the items of a list, only the first gives its numbers."""
    found: dict[Place, tuple[Place, Any]] = {}
    for place, number in numbers_in(arguments):
        found.setdefault(shape(place), (place, number))
    return list(found.values())


def _parts(value: Any) -> dict[Any, Any]:
    if dataclasses.is_dataclass(value):
        return dict(vars(value))
    if isinstance(value, Mapping):
        return dict(value)
    items = in_order(value) if isinstance(value, set) else value
    return dict(enumerate(items)) if isinstance(items, list | tuple) else {}
