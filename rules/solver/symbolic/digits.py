"""Which Decimal operations are exact for amounts of an ordinary length."""

from fractions import Fraction

import z3

from .logic import Term
from .theory import Theory

_PLACES = 10**12
_LARGEST = 10**15


def is_exact(theory: Theory, symbol: str, left: Term, right: Term) -> bool:
    """A quotient such as a third fills all 28 digits, so it rounds, and so does whatever is computed from it."""
    if symbol == "/":
        divisor = right.as_fraction() if z3.is_rational_value(right) else 0
        return bool(divisor) and _is_short_number(1 / divisor) and _is_short(theory, left)
    return _is_short(theory, left) and _is_short(theory, right)


def _is_short_number(number: Fraction) -> bool:
    return _PLACES % number.denominator == 0 and abs(number) < _LARGEST


def _is_short(theory: Theory, term: Term) -> bool:
    """Whether it is made of inputs, whole numbers and short constants. A guessed value has `!` in its name."""
    if not z3.is_real(term):
        return True
    if z3.is_rational_value(term):
        return _is_short_number(term.as_fraction())
    if term.get_id() not in theory.short_terms:
        is_short = "!" not in term.decl().name() and all(_is_short(theory, part) for part in term.children())
        theory.short_terms[term.get_id()] = (term, is_short)
    return theory.short_terms[term.get_id()][1]
