"""`quantize` and `to_integral_value`, with each of the ways to round."""

from collections.abc import Callable
from fractions import Fraction

import z3

from .logic import Term, magnitude, pick
from .numbers import NO_OVERFLOW, half_away, half_even, numeric
from .theory import Theory
from .values import Atom, Unknown, Value

_DIGITS = 28


def _ceiling(exact: Term) -> Term:
    return -z3.ToInt(-exact)


def _by_size(whole: Callable[[Term], Term]) -> Callable[[Term], Term]:
    return lambda exact: pick(exact < 0, -whole(-exact), whole(exact))


_MODES: dict[str, Callable[[Term], Term]] = {
    "ROUND_CEILING": _ceiling,
    "ROUND_DOWN": _by_size(z3.ToInt),
    "ROUND_FLOOR": z3.ToInt,
    "ROUND_HALF_DOWN": _by_size(lambda size: _ceiling(size - z3.RealVal("1/2", size.ctx))),
    "ROUND_HALF_EVEN": half_even,
    "ROUND_HALF_UP": half_away,
    "ROUND_UP": _by_size(_ceiling),
}


def quantize(mode: str, places: int, theory: Theory, value: Value) -> Value:
    if abs(places) > _DIGITS:
        theory.limit(NO_OVERFLOW, False)
        raise Unknown
    scale = theory.real(Fraction(10) ** places)
    units = _MODES[mode](theory.real(numeric(theory, value).term) * scale)
    theory.limit(NO_OVERFLOW, magnitude(units) < 10**_DIGITS)
    return Atom("Decimal", z3.ToReal(units) / scale)
