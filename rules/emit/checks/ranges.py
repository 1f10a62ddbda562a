"""Strategies for numbers and times, within the bounds that a rule sets and far from any overflow."""

import ast
import math
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

from ...typecheck.literals import whole_number
from ...types import BOOL, DECIMAL, FLOAT, INT, TIMEDELTA
from ...values import source
from ..ast_utils import callee
from ..ir.typed import type_at, variables
from .constraints import Bound, Constraints

_SMALL, _LARGE = 100, 10**6
_MANY_FACTORS = 4
_GROWING = {
    *("range", "pow", "timedelta", "date", "datetime", "add_months", "chr", "fromordinal"),
    *("zfill", "ljust", "rjust", "center"),
}
_ROUNDING = {"round", "round_half_up", "round_float_half_up"}
_TIMES: dict[str, tuple[Any, Any, timedelta]] = {
    "date": (date(1990, 1, 1), date(2110, 1, 1), timedelta(days=1)),
    "datetime": (datetime(1990, 1, 1), datetime(2110, 1, 1), timedelta(microseconds=1)),
    "timedelta": (timedelta(days=-400), timedelta(days=400), timedelta(microseconds=1)),
}


def integer_span(nodes: Sequence[ast.AST]) -> int | None:
    """How far from its bound an integer may stray in rules made of these nodes; None for any distance."""
    parts = [part for node in nodes for part in ast.walk(node)]
    if grows(nodes):
        return _SMALL
    return _LARGE if any(type_at(part) in (DECIMAL, FLOAT) for part in parts) else None


def may_overflow(nodes: Sequence[ast.AST]) -> bool:
    """Whether drawn values, each within its range, could together overflow a float or a Decimal."""
    fractions = (part for node in nodes for part in ast.walk(node) if type_at(part) in (FLOAT, DECIMAL))
    return sum(map(_factors, fractions)) >= _MANY_FACTORS


def cannot_overflow(nodes: Sequence[ast.AST]) -> bool:
    """Whether they work only with integers, truths and written-out values, whatever the input."""
    parts = (part for node in nodes for part in ast.walk(node) if not isinstance(part, ast.Constant))
    return not grows(nodes) and all(type_at(part) in (None, INT, BOOL) for part in parts)


def _factors(node: ast.AST) -> int:
    """How many more inputs the node multiplies together."""
    match node:
        case ast.BinOp(_, ast.Pow(), exponent) | ast.Call(ast.Name("pow"), [_, exponent]):
            return 1 if whole_number(exponent) in (0, 1, 2) else _MANY_FACTORS
        case ast.Call(ast.Name("prod")):
            return _MANY_FACTORS
        case ast.BinOp(left, ast.Mult() | ast.Div(), right):
            return 1 if variables(left) and variables(right) else 0
    return 0


def grows(nodes: Sequence[ast.AST]) -> bool:
    """Whether a large integer could take for ever, fill the memory or leave the calendar."""
    return any(_grows(part) for node in nodes for part in ast.walk(node))


def _grows(node: ast.AST) -> bool:
    match node:
        case ast.BinOp(_, ast.Pow() | ast.LShift(), right):
            return not isinstance(right, ast.Constant)
        case ast.BinOp(_, ast.Mult()):
            return type_at(node) == TIMEDELTA or type_at(node) not in (INT, FLOAT, DECIMAL)
        case ast.Call(ast.Name(name), [_, places]) if name in _ROUNDING:
            return not isinstance(places, ast.Constant)
        case ast.Call(function, arguments, keywords):
            given = [*arguments, *(keyword.value for keyword in keywords)]
            fixed = all(isinstance(each, ast.Constant) for each in given)
            return not fixed and (callee(node) or getattr(function, "attr", "")) in _GROWING
    return False


def whole_range(limits: Constraints, scale: int = 1) -> tuple[int | None, int | None]:
    """The least and the greatest multiple of `1 / scale` within the bounds, in those units."""
    lows = (_inward(bound, scale) for bound in limits.low)
    highs = (-_inward(bound, -scale) for bound in limits.high)
    return max(lows, default=None), min(highs, default=None)


def _inward(bound: Bound, scale: int) -> int:
    value = Fraction(_decimal(bound.value)) * scale
    return math.floor(value) + 1 if bound.strict else math.ceil(value)


def _decimal(number: Any) -> Decimal:
    return Decimal(repr(number) if isinstance(number, float) else number)


def _closed(low: int | None, high: int | None, span: int) -> tuple[int, int]:
    return -_beyond(-(high or 0), span) if low is None else low, _beyond(low or 0, span) if high is None else high


def _beyond(end: int, span: int) -> int:
    """A round number well above `end`."""
    return ((max(end, 0) + span // 2) // span + 1) * span


def integers(st: str, limits: Constraints, span: int | None, *, cautious: bool) -> str | None:
    """Keeps to the first divisor only. None if there is no such integer."""
    step, rest = limits.steps[0] if limits.steps else (1, 0)
    low, high = whole_range(limits)
    if span:
        low, high = _closed(low, high, max(span, step))
        low, high = _near_zero(low, high, step) if cautious and span == _SMALL else (low, high)
    low, high = _each(low, lambda n: -((rest - n) // step)), _each(high, lambda n: (n - rest) // step)
    if low is not None and high is not None and low > high:
        return None
    ends = ", ".join(f"{name}={end}" for name, end in (("min_value", low), ("max_value", high)) if end is not None)
    return f"{st}.integers({ends}){_scaling(step, rest)}"


def _scaling(step: int, rest: int) -> str:
    return f".map(lambda n: {step} * n{f' + {rest}' if rest else ''})" if step > 1 else ""


def _near_zero(low: int, high: int, step: int) -> tuple[int, int]:
    """A rule's own bound may be far too large for a count of days or of rounds."""
    centre, reach = min(max(low, 0), high), max(_LARGE // 10, step)
    return (low, high) if high - low < 2 * _LARGE else (max(low, centre - reach), min(high, centre + reach))


def _each(end: int | None, change: Callable[[int], int]) -> int | None:
    return None if end is None else change(end)


def decimals(st: str, limits: Constraints, span: int | None) -> str | None:
    """With a place more than any bound has. Floats come from these too: no test should turn on an underflow."""
    exponents = [int(_decimal(bound.value).as_tuple().exponent) for bound in (*limits.low, *limits.high)]
    places = max([3, *(1 - exponent for exponent in exponents)])
    low, high = _closed(*whole_range(limits, 10**places), (span or _LARGE) * 10**places)
    first, last = (f"{Decimal(f'{end}e-{places}'):f}".rstrip("0").rstrip(".") for end in (low, high))
    return f"{st}.decimals({first!r}, {last!r}, places={places})" if low <= high else None


def times(st: str, limits: Constraints, kind: str) -> str | None:
    first, last, unit = _TIMES[kind]
    try:
        low = max((bound.value + unit if bound.strict else bound.value for bound in limits.low), default=None)
        high = min((bound.value - unit if bound.strict else bound.value for bound in limits.high), default=None)
    except OverflowError:
        return None
    low = min(first, first if high is None else high) if low is None else low
    high = max(last, low) if high is None else high
    return f"{st}.{kind}s({source(low)}, {source(high)})" if low <= high else None
