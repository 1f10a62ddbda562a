"""The inputs of a trial, as recipes. They are the same on every run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from random import Random
from typing import Any

from ....sandbox.guest.protocol import Tree
from .loading import names_of
from .scalars import Scalars
from .shapes import COLLECTIONS, SCALARS, Made, Shape, magnitude

Arguments = dict[str, Any]

_MOST_CONSTANTS = 300


def constants_of(sources: Sequence[Sequence[str]], tree: Tree) -> list[Any]:
    """Each is a path and an expression, which is evaluated in that file's module."""
    scopes = {path: {**SCALARS, **names_of(str(tree.file(path)))} for path in {path for path, _ in sources}}
    found: list[Any] = []
    for path, source in sources:
        with suppress(Exception):
            found += _flattened(eval(source, scopes[path]), 3)  # nosec B307: the project's own code, in the sandbox
    return list({repr(each): each for each in found}.values())[:_MOST_CONSTANTS]


def _flattened(value: Any, depth: int) -> list[Any]:
    if type(value) in SCALARS.values():
        return [value] if _is_usable(value) else []
    if not depth or type(value) not in (dict, *COLLECTIONS.values()):
        return []
    parts = [*value, *value.values()] if isinstance(value, dict) else _in_order(value)
    return [each for part in parts for each in _flattened(part, depth - 1)]


def _is_usable(value: Any) -> bool:
    is_number = isinstance(value, (int, float, Decimal))
    return -(10**24) < value < 10**24 if is_number else getattr(value, "tzinfo", None) is None


def _in_order(values: Any) -> Any:
    return sorted(values, key=repr) if isinstance(values, (set, frozenset)) else values


class Inputs:
    def __init__(self, shapes: Mapping[str, Shape], constants: Sequence[Any]) -> None:
        self._shapes = shapes
        self._random = Random(0)
        self._scalars = Scalars(constants, self._random)

    def drawn(self, count: int) -> list[Arguments]:
        return [{name: self._draw(shape) for name, shape in self._shapes.items()} for _ in range(count)]

    def around(self, bases: Sequence[Arguments], most: int) -> list[Arguments]:
        """Each base with one value changed, and some that are drawn whole. The small ones come first."""
        found = [each for base in bases for each in self._each_field(self._shapes, base)]
        found += self.drawn(min(most // 8, len(found)))
        found = list({repr(each): each for each in found}.values())
        return sorted(self._random.sample(found, min(most, len(found))), key=magnitude)

    def _draw(self, shape: Shape) -> Any:
        kind, *parts = shape
        if kind in SCALARS:
            return self._scalars.draw(kind)
        if kind in ("choice", "union"):
            chosen = self._random.choice(parts[0])
            return chosen if kind == "choice" else self._draw(chosen)
        if kind == "row":
            return tuple(map(self._draw, parts[0]))
        if kind == "record":
            return Made(parts[0], parts[1], {name: self._draw(each) for name, each in parts[2].items()})
        return _collected(kind, [self._draw(_item(shape)) for _ in range(self._random.randrange(5))])

    def _changed(self, shape: Shape, value: Any, is_nested: bool = False) -> Iterator[Any]:
        kind, *parts = shape
        if kind in SCALARS:
            yield from self._scalars.of(kind)
            yield from self._scalars.stretched(value) if type(value) is str else ()
        elif kind == "choice":
            yield from parts[0]
        elif kind == "union":
            for arm in parts[0]:
                yield from self._changed(arm, value if _is_of(arm, value) else self._draw(arm), is_nested)
        elif kind in ("row", "record"):
            yield from self._each_part(shape, value, is_nested)
        else:
            yield from (_collected(kind, items) for items in self._other_items(shape, value, is_nested))

    def _each_part(self, shape: Shape, value: Any, is_nested: bool) -> Iterator[Any]:
        if shape[0] == "record":
            return (
                Made(value.module, value.name, each) for each in self._each_field(shape[3], value.fields, is_nested)
            )
        rows = self._each_field(dict(enumerate(shape[1])), dict(enumerate(value)), is_nested)
        return (tuple(each.values()) for each in rows)

    def _each_field(
        self, shapes: Mapping[Any, Shape], fields: dict[Any, Any], is_nested: bool = False
    ) -> Iterator[Any]:
        for name, shape in shapes.items():
            yield from ({**fields, name: each} for each in self._changed(shape, fields[name], is_nested))

    def _other_items(self, shape: Shape, value: Any, is_nested: bool) -> Iterator[list[Any]]:
        item = _item(shape)
        first, *rest = list(value.items() if isinstance(value, dict) else _in_order(value)) or [self._draw(item)]
        yield from ([*rest, each] for each in self._changed(item, first, is_nested=True))
        for size in () if is_nested else self._scalars.sizes:
            rising = [_nth(item, first, index) for index in range(size)]
            yield from ([first] * size, rising, rising[::-1])
            if size <= 100:
                yield [self._draw(item) for _ in range(size)]


def _item(shape: Shape) -> Shape:
    return ["row", shape[1:]] if shape[0] == "dict" else shape[1]


def _collected(kind: str, items: list[Any]) -> Any:
    return dict(items) if kind == "dict" else COLLECTIONS[kind](items)


def _is_of(shape: Shape, value: Any) -> bool:
    """Roughly, for the arms of a union."""
    return (
        value.name == shape[2] if shape[0] == "record" and isinstance(value, Made) else shape[0] == type(value).__name__
    )


def _nth(shape: Shape, first: Any, index: int) -> Any:
    """A value much like `first`, and another one for each index where the type has enough."""
    if shape[0] in ("int", "float", "Decimal"):
        return first + index
    if shape[0] == "str":
        return f"{first}{index}"
    if shape[0] == "row":
        return tuple(_nth(each, part, index) for each, part in zip(shape[1], first))
    if shape[0] == "record":
        return Made(
            first.module, first.name, {key: _nth(shape[3][key], each, index) for key, each in first.fields.items()}
        )
    return first
