"""The language's own functions. Built projects get copies by source, so each stands alone on the standard library."""

import re
from collections.abc import Iterable
from dataclasses import astuple, is_dataclass
from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal
from typing import Any


def matches(text: str, pattern: str) -> bool:
    """Whether the whole of `text` matches the regular expression."""
    return re.fullmatch(pattern, text) is not None


def round_half_up(number: Decimal, places: int) -> Decimal:
    """Round to `places` decimal places, with halves going away from zero."""
    return number.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP, Context(prec=MAX_PREC))


def round_float_half_up(number: float, places: int) -> float:
    """Round the number as it is printed, so that 2.675 goes up although its binary value lies just below."""
    return float(Decimal(repr(number)).quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP, Context(prec=MAX_PREC)))


def sum_floats(numbers: Iterable[float], start: float = 0.0) -> float:
    """Add from left to right. The built-in `sum` rounds differently from Python 3.12 on."""
    total = start
    for number in numbers:
        total += number
    return total


def in_order(values: Iterable[Any]) -> list[Any]:
    """The members of a set in one fixed order: None first, and records field by field."""

    def key(value: Any) -> tuple[Any, ...]:
        if is_dataclass(value) and not isinstance(value, type):
            value = astuple(value)
        if isinstance(value, tuple):
            return (2, *map(key, value))
        return (0,) if value is None else (1, isinstance(value, str), value)

    return sorted(values, key=key)
