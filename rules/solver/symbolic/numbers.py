"""Arithmetic.

Floats and Decimals are real numbers, and every operation on them ends in a rounding function of which only true things
are stated: its error is small, and it never passes a number that the type can hold. Whatever follows from that holds of
IEEE arithmetic too, which is not so of exact reals.
"""

from collections.abc import Callable
from fractions import Fraction

import z3

from .basics import FRACTIONS, NUMBERS, number, required, whole
from .digits import is_exact
from .logic import Term, both, either, floor_divide, implies, known, magnitude, pick, remainder
from .theory import Theory
from .values import NULL, Atom, Inexpressible, Unknown, Value, as_atom, integer, pair

NO_OVERFLOW = "no number or date overflows"

_RELATIVE_ERROR = {"float": Fraction(1, 2**53), "Decimal": Fraction(5, 10**28)}
_UNDERFLOW = Fraction(1, 2**1022)
_LARGEST = 10**308
_EXACT_INTEGERS = 2**53
_DECIMAL_DIGITS = 28
_HIGHEST_POWER = 8
_TABULATED_POWERS = 33


def rounded(theory: Theory, kind: str, exact: Term, *representable: Term, name: str = "nearest") -> Atom:
    result = theory.unknown(f"{name}!{kind}", "real", exact)
    size = magnitude(exact)
    slack = size * theory.real(_RELATIVE_ERROR[kind]) + theory.real(_UNDERFLOW)
    theory.fact(result - exact <= slack, exact - result <= slack)
    for anchor in (theory.real(0), *representable):
        theory.fact(implies(exact <= anchor, result <= anchor), implies(exact >= anchor, result >= anchor))
    theory.hint(result == exact)
    theory.limit(NO_OVERFLOW, size <= _LARGEST)
    return Atom(kind, result)


def widen(theory: Theory, atom: Atom, kind: str) -> Term:
    """The operand as Python converts it before arithmetic of this kind."""
    if atom.kind == kind:
        return atom.term
    if atom.kind in FRACTIONS:
        raise Inexpressible
    value = number(atom)
    exact = theory.real(value)
    if kind == "Decimal":
        return exact
    small = magnitude(value) <= _EXACT_INTEGERS
    return exact if small is True else pick(small, exact, rounded(theory, kind, exact).term)


def arithmetic(theory: Theory, symbol: str, left: Atom, right: Atom) -> Value:
    kind = max(left.kind, right.kind, "int", key=NUMBERS.index)
    if symbol in ("/", "//", "%"):
        theory.raises_if(number(right) == 0)
    if symbol == "**":
        return _power(theory, left, right)
    if kind != "int":
        return _fractional(theory, symbol, kind, left, right)
    if symbol == "/":
        return rounded(theory, "float", theory.real(number(left)) / theory.real(number(right)))
    if symbol not in _ON_INTEGERS:
        raise Inexpressible
    return integer(_ON_INTEGERS[symbol](number(left), number(right)))


_EXACT: dict[str, Callable[[Term, Term], Term]] = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
}
_ON_INTEGERS = _EXACT | {"//": floor_divide, "%": remainder}
_ON_FRACTIONS = _EXACT | {"/": lambda a, b: a / b}


def _fractional(theory: Theory, symbol: str, kind: str, left: Atom, right: Atom) -> Value:
    a, b = widen(theory, left, kind), widen(theory, right, kind)
    if symbol in _ON_FRACTIONS:
        if kind == "Decimal" and theory.has_exact_decimals and is_exact(theory, symbol, a, b):
            return Atom(kind, _ON_FRACTIONS[symbol](a, b))
        # An int with more than 28 digits is an exact operand, but no Decimal result.
        anchors = [term for term, atom in ((a, left), (b, right)) if kind in ("float", atom.kind)]
        return rounded(theory, kind, _ON_FRACTIONS[symbol](a, b), *anchors)
    if symbol not in ("//", "%"):
        raise Inexpressible
    # With a negative operand, floats round down and Decimals towards zero. Both agree otherwise.
    quotient: Term = z3.ToReal(z3.ToInt(a / b))
    theory.limit(NO_OVERFLOW, magnitude(quotient) < 10**15)
    plain = both(a >= 0, b > 0, quotient < 10**15)
    exact = quotient if symbol == "//" else rounded(theory, kind, a - quotient * b, a, b).term
    raise Unknown(lambda value: implies(plain, value.term == exact))


def _power(theory: Theory, base: Atom, exponent: Atom) -> Value:
    if exponent.kind not in ("int", "bool"):
        raise Inexpressible
    times, value = number(exponent), number(base)
    if base.kind in FRACTIONS:
        theory.raises_if(both(value == 0, times <= 0 if base.kind == "Decimal" else times < 0))
        theory.limit(NO_OVERFLOW, False)
        raise Unknown(lambda power: implies(value >= 0, power.term >= 0))
    if known(times) and 0 <= times <= _HIGHEST_POWER:
        product: Term = 1
        for _ in range(times):
            product = product * value
        return integer(product)
    # A negative power is a float, where its type says int. Whatever uses it may then go wrong.
    theory.limit("no integer is raised to a negative power", times >= 0)
    theory.raises_if(both(times < 0, either(value == 0, theory.unknown("power!raises", "bool", value, times))))
    raise Unknown(lambda power: _describe_power(value, times, power.term))


def _describe_power(base: Term, times: Term, power: Term) -> Term:
    if not known(base) or not 1 <= base <= 1000:
        return implies(both(base >= 1, times >= 0), power >= 1)
    table = [implies(times == each, power == base**each) for each in range(_TABULATED_POWERS)]
    return both(*table, implies(times >= _TABULATED_POWERS, power >= base**_TABULATED_POWERS))


def numeric(theory: Theory, value: Value) -> Atom:
    atom = as_atom(required(theory, value), *NUMBERS)
    return integer(number(atom)) if atom.kind == "bool" else atom


def negative(theory: Theory, value: Value) -> Atom:
    atom = _signed(theory, value)
    return Atom(atom.kind, -atom.term)


def absolute(theory: Theory, value: Value) -> Atom:
    atom = _signed(theory, value)
    theory.test(atom.term < 0)
    return Atom(atom.kind, magnitude(atom.term))


def _signed(theory: Theory, value: Value) -> Atom:
    return value if isinstance(value, Atom) and value.kind == "timedelta" else numeric(theory, value)


def quotient_and_remainder(theory: Theory, dividend: Value, divisor: Value) -> Value:
    a, b = integer(whole(theory, dividend)), integer(whole(theory, divisor))
    return pair(arithmetic(theory, "//", a, b), arithmetic(theory, "%", a, b))


def truncate(theory: Theory, value: Value) -> Atom:
    atom = numeric(theory, value)
    if atom.kind == "int":
        return atom
    size: Term = z3.ToInt(magnitude(atom.term))
    return integer(pick(atom.term < 0, -size, size))


def floor(theory: Theory, value: Value) -> Atom:
    atom = numeric(theory, value)
    return atom if atom.kind == "int" else integer(z3.ToInt(atom.term))


def ceiling(theory: Theory, value: Value) -> Atom:
    return negative(theory, floor(theory, negative(theory, value)))


def floor_of_quotient(theory: Theory, dividend: Value, divisor: Value) -> Value:
    return arithmetic(theory, "//", numeric(theory, dividend), numeric(theory, divisor))


def ceiling_of_quotient(theory: Theory, dividend: Value, divisor: Value) -> Value:
    return negative(theory, floor_of_quotient(theory, negative(theory, dividend), divisor))


def to_float(theory: Theory, value: Value) -> Atom:
    atom = numeric(theory, value)
    return (
        rounded(theory, "float", atom.term) if atom.kind == "Decimal" else Atom("float", widen(theory, atom, "float"))
    )


def to_decimal(theory: Theory, value: Value) -> Atom:
    atom = numeric(theory, value)
    if atom.kind == "float":
        raise Unknown
    if atom.kind == "int":
        theory.limit(NO_OVERFLOW, magnitude(atom.term) < 10**_DECIMAL_DIGITS)
    return Atom("Decimal", theory.real(atom.term))


def half_even(exact: Term) -> Term:
    above = z3.ToInt(exact + z3.RealVal("1/2", exact.ctx))
    return pick(both(2 * (above - exact) == 1, above % 2 == 1), above - 1, above)


def half_away(exact: Term) -> Term:
    size: Term = z3.ToInt(magnitude(exact) + z3.RealVal("1/2", exact.ctx))
    return pick(exact < 0, -size, size)


def round_half_even(theory: Theory, value: Value, ndigits: Value = NULL) -> Value:
    atom = numeric(theory, value)
    if ndigits is NULL:
        return atom if atom.kind == "int" else integer(half_even(atom.term))
    return _to_places(theory, atom, whole(theory, ndigits), half_even)


def round_half_up(theory: Theory, value: Value, places: Value = NULL) -> Value:
    atom = numeric(theory, value)
    if atom.kind == "float":  # It is rounded as it prints, which is within the rounding error of what it is.
        atom = rounded(theory, "float", atom.term, name="printed")
    if places is NULL:
        return atom if atom.kind == "int" else integer(half_away(atom.term))
    return _to_places(theory, atom, whole(theory, places), half_away)


def _to_places(theory: Theory, atom: Atom, places: Term, nearest: Callable[[Term], Term]) -> Value:
    if not known(places) or abs(places) > _DECIMAL_DIGITS:
        theory.limit(NO_OVERFLOW, False)
        raise Unknown
    if atom.kind == "int":
        unit = 10 ** max(-places, 0)
        return atom if unit == 1 else integer(nearest(theory.real(atom.term) / unit) * unit)
    scale = theory.real(Fraction(10) ** places)
    units = nearest(atom.term * scale)
    theory.limit(NO_OVERFLOW, magnitude(units) < 10**_DECIMAL_DIGITS)
    exact = z3.ToReal(units) / scale
    return Atom("Decimal", exact) if atom.kind == "Decimal" else rounded(theory, "float", exact)
