"""The inputs on which drafts are compared, and about which the user is asked."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from itertools import product
from random import Random
from typing import Any

from ....rules.model import Arguments, Operation
from ....rules.types import Choice, ListOf, Maybe, Scalar, Type
from ....rules.values import describe, source

_MOST = 500
_LISTS_OF_A_LENGTH = 50
_LONGEST_TEXT = 60


@dataclass(frozen=True)
class Probe:
    call: str
    """With positional arguments, as in `fee(5, True)`."""
    arguments: Arguments = field(compare=False)

    @classmethod
    def of(cls, name: str, arguments: Arguments) -> "Probe":
        return cls(f"{name}({', '.join(map(source, arguments.values()))})", arguments)

    def with_flipped(self, flag: str) -> "Probe":
        return Probe.of(self.call.partition("(")[0], {**self.arguments, flag: not self.arguments[flag]})

    @property
    def shown(self) -> str:
        return f"{self.call.partition('(')[0]}({describe(self.arguments)})"

    @property
    def negatives(self) -> set[str]:
        """The inputs that are below zero, or hold such a number."""
        return {name for name, value in self.arguments.items() if any(each < 0 for each in _numbers(value))}

    @property
    def difficulty(self) -> tuple[int, int, int]:
        """People answer more easily about short inputs, and an answer about zero tells little."""
        zeros = sum(each in (0, 1) for value in self.arguments.values() for each in _numbers(value))
        zeros += sum(map(_is_bland, self.arguments.values()))
        return len(self.negatives), zeros, len(self.call)


def _is_bland(value: Any) -> bool:
    """A list tells most when it has both ties and differences."""
    if isinstance(value, list):
        counts = Counter(map(repr, value))
        return len(counts) < 2 or min(counts.values()) < 2
    return value == ""


def _numbers(value: Any) -> list[Any]:
    items = value if isinstance(value, list) else [value]
    return [each for each in items if isinstance(each, int | float | Decimal) and not isinstance(each, bool)]


def grid(operation: Operation, numbers: Iterable[Fraction], texts: Collection[str]) -> list[Probe]:
    """Inputs on and beside each number. Empty if a parameter has a type that only the solver makes values of."""
    near = {0, 1, -1, *(math.floor(each) + step for each in numbers for step in (-1, 0, 1))}
    wholes = sorted({*near, max(near) * 2 + 5, max(near) * 10 + 37, 1234})
    columns = [_values(each.type, wholes, texts) for each in operation.parameters]
    names = [each.name for each in operation.parameters]
    return list(dict.fromkeys(Probe.of(operation.name, dict(zip(names, row, strict=True))) for row in _rows(columns)))


def _rows(columns: Sequence[Sequence[Any]], most: int = _MOST) -> list[tuple[Any, ...]]:
    if math.prod(map(len, columns)) <= most:
        return list(product(*columns))
    random = Random(0)
    return [tuple(map(random.choice, columns)) for _ in range(most)]


def _values(type: Type, wholes: Sequence[int], texts: Collection[str]) -> list[Any]:
    match type:
        case Scalar("bool"):
            return [False, True]
        case Scalar("int" | "float" | "Decimal" as name):
            return list(map({"int": int, "float": float, "Decimal": Decimal}[name], wholes))
        case Scalar("str"):
            return [*sorted(texts), "other", "a b", *_texts_of_lengths(wholes)]
        case Choice(values):
            return list(values)
        case Maybe(item):
            return [None, *_values(item, wholes, texts)]
        case ListOf(item):
            return _lists(_values(item, wholes, texts))
    return []


def _texts_of_lengths(lengths: Sequence[int]) -> list[str]:
    return ["a" * each for each in lengths if 0 <= each <= _LONGEST_TEXT]


def _lists(items: Sequence[Any]) -> list[list[Any]]:
    rows = [list(row) for size in range(5) for row in _rows([items] * size, _LISTS_OF_A_LENGTH)]
    return rows + [row * 2 for row in rows if len(row) == 2]
