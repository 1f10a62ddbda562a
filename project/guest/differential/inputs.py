"""Inputs on both sides of the constants that the code and its rules mention."""

from __future__ import annotations

import dataclasses
import enum
import inspect
import typing
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import product
from math import prod
from typing import Any

from .variation import Pool

if typing.TYPE_CHECKING:
    from .versioned_function import VersionedFunction

Row = typing.Dict[str, Any]

_MOST = 300
_NUMBERS = (100, 0, 1, 999, -1, 10_000)
_STRIDE = 1_000_003
"""A prime: stepping by it spreads a few hundred rows over a large table."""


def hints_of(subject: VersionedFunction) -> dict[str, Any]:
    hints = {"self": subject.old.owner} if "." in subject.name else {}
    with suppress(Exception), subject.old:
        hints.update(typing.get_type_hints(subject.model))
    return hints


class Grid:
    def __init__(self, subject: VersionedFunction, literals: list[Any], seen: list[Row]) -> None:
        self._parameters, self._hints, self._seen = subject.signature.parameters, hints_of(subject), seen
        self._samples = Samples(literals)

    def rows(self) -> Iterator[Row]:
        columns = {name: self._column(each) for name, each in self._parameters.items() if "VAR" not in each.kind.name}
        for row in self._seen[:6]:
            yield from ({**row, name: value} for name, values in columns.items() for value in values[:20])
        for row in spread(columns, _MOST):
            yield row
            yield {
                name: value for name, value in row.items() if self._parameters[name].default is inspect.Parameter.empty
            }

    def _column(self, parameter: inspect.Parameter) -> list[Any]:
        given = [row[parameter.name] for row in self._seen if parameter.name in row]
        given += [] if parameter.default is parameter.empty else [parameter.default]
        kinds = (
            [self._hints[parameter.name]] if parameter.name in self._hints else list(dict.fromkeys(map(type, given)))
        )
        kinds += [int, str] if set(kinds) <= {type(None)} else []
        return [*given[:4], *(value for kind in kinds for value in self._samples.of(kind))]


class Samples:
    """Values of each annotation."""

    def __init__(self, literals: list[Any]) -> None:
        numbers = [each for each in literals if not isinstance(each, str)]
        whole = [int(each) + step for each in numbers if abs(each) >= 1 for step in (0, -1, 1)]
        integers = list(dict.fromkeys([*_NUMBERS, *whole]))
        self._by_type: dict[Any, list[Any]] = {
            bool: [True, False],
            int: integers,
            float: [*map(float, integers), 19.99, *map(float, numbers)],
            Decimal: [*map(Decimal, integers), Decimal("19.99")],
            str: [*(each for each in literals if isinstance(each, str)), "a", "", "Ab"],
            type(None): [None],
        }

    def of(self, kind: Any, depth: int = 0) -> list[Any]:
        origin, parts = typing.get_origin(kind), typing.get_args(kind)
        if origin is typing.Literal:
            return list(parts)
        if origin:
            return self._generic(getattr(origin, "__name__", "Union"), [self.of(part, depth) for part in parts])
        if isinstance(kind, type) and issubclass(kind, enum.Enum):
            return list(kind)
        return self._records(kind, depth + 1) if dataclasses.is_dataclass(kind) else self._by_type.get(kind, [])

    def _generic(self, name: str, parts: list[list[Any]]) -> list[Any]:
        if name.startswith("Union"):
            return [value for values in parts for value in values]
        if name in ("list", "Sequence", "Iterable") and parts:
            return [parts[0][:3], [], parts[0][:1], parts[0][:12] * 2]
        return [dict(zip(*(part[:3] for part in parts))), {}] if name == "dict" else []

    def _records(self, kind: Any, depth: int) -> list[Any]:
        made: list[Any] = []
        with suppress(Exception):
            fields = (
                {name: self.of(hint, depth) for name, hint in typing.get_type_hints(kind).items()} if depth < 3 else {}
            )
            for row in spread(fields, 30):
                with suppress(Exception):
                    made.append(kind(**row))
        return made


def values_of(hint: Any, pool: Pool) -> list[Any]:
    return Samples([*pool.numbers, *pool.texts]).of(hint)


def spread(columns: dict[str, list[Any]], most: int) -> Iterator[Row]:
    total = prod(map(len, columns.values()))
    if total <= most:
        yield from (dict(zip(columns, values)) for values in product(*columns.values()))
        return
    for number in range(most):
        rest, row = number * _STRIDE % total, {}
        for name, values in columns.items():
            rest, at = divmod(rest, len(values))
            row[name] = values[at]
        yield row
