"""The language's own functions. Built projects get copies by source, so each stands alone on the standard library."""

import re
from calendar import monthrange
from collections.abc import Iterable
from dataclasses import astuple, is_dataclass
from datetime import date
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


def add_months(day: date, months: int) -> date:
    """The same day of another month, or that month's last day if it is shorter."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    if not date.min.year <= year <= date.max.year:
        raise OverflowError("date value out of range")
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def months_between(start: date, end: date) -> int:
    """How many whole months can be added to `start` without passing `end`. Negative if `end` comes first."""
    months = (end.year - start.year) * 12 + end.month - start.month
    day = min(start.day, monthrange(end.year, end.month)[1])
    if start <= end:
        return months - 1 if day > end.day else months
    return months + 1 if day < end.day else months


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
