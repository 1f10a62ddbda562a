"""Connectives over terms that are either Z3 expressions or plain `bool` and `int` constants.

Constants fold in Python, which keeps formulas small and spares most of the cost of Z3's bindings.
"""

import math
from collections.abc import Iterable
from graphlib import TopologicalSorter
from typing import Any

import z3

Term = Any
"""A Z3 expression, or a `bool` or `int` that is already known. Test a known truth with `is True`."""
Case = tuple[Term, Term]
"""A condition, and a value where it holds."""


def known(term: Term) -> bool:
    return isinstance(term, int)


def negate(condition: Term) -> Term:
    if known(condition):
        return not condition
    return z3.BoolRef(z3.Z3_mk_not(condition.ctx_ref(), condition.ast), condition.ctx)


def all_of(conditions: Iterable[Term]) -> Term:
    return _join(conditions, z3.Z3_mk_and, neutral=True)


def any_of(conditions: Iterable[Term]) -> Term:
    return _join(conditions, z3.Z3_mk_or, neutral=False)


def both(*conditions: Term) -> Term:
    return all_of(conditions)


def either(*conditions: Term) -> Term:
    return any_of(conditions)


def implies(condition: Term, consequence: Term) -> Term:
    return either(negate(condition), consequence)


def _join(conditions: Iterable[Term], connective: Any, *, neutral: bool) -> Term:
    terms = [condition for condition in conditions if condition is not neutral]
    if any(map(known, terms)):
        return not neutral
    if len(terms) < 2:
        return terms[0] if terms else neutral
    array = (z3.Ast * len(terms))(*(term.ast for term in terms))
    return z3.BoolRef(connective(terms[0].ctx_ref(), len(terms), array), terms[0].ctx)


def pick(condition: Term, then: Term, otherwise: Term) -> Term:
    if known(condition):
        return then if condition else otherwise
    if then is otherwise:
        return then
    return z3.If(condition, then, otherwise, condition.ctx)


def branches(choice: Term) -> list[Case]:
    """What a term made by nested `pick`s chooses from, each once."""
    terms, above, pending = {choice.get_id(): choice}, {choice.get_id(): list[tuple[int, Term]]()}, [choice]
    for term in filter(_is_pick, pending):
        condition, then, otherwise = term.children()
        for branch, taken in ((then, condition), (otherwise, negate(condition))):
            if branch.get_id() not in terms:
                terms[branch.get_id()] = branch
                pending.append(branch)
            above.setdefault(branch.get_id(), []).append((term.get_id(), taken))
    reached: dict[int, Term] = {}
    for key in TopologicalSorter({key: dict(ways) for key, ways in above.items()}).static_order():
        reached[key] = not above[key] or any_of(both(reached[parent], taken) for parent, taken in above[key])
    return [(reached[key], term) for key, term in terms.items() if not _is_pick(term)]


def _is_pick(term: Term) -> bool:
    return z3.is_app_of(term, z3.Z3_OP_ITE)


def count(conditions: Iterable[Term]) -> Term:
    return total(pick(condition, 1, 0) for condition in conditions)


def total(numbers: Iterable[Term]) -> Term:
    numbers = list(numbers)
    constant = sum(filter(known, numbers))
    terms = [number for number in numbers if not known(number)]
    return z3.Sum([*terms, constant] if constant else terms) if terms else constant


def magnitude(number: Term) -> Term:
    return pick(number < 0, -number, number)


def clamp(number: Term, low: Term, high: Term) -> Term:
    return pick(number < low, low, pick(number > high, high, number))


def floor_divide(dividend: Term, divisor: Term) -> Term:
    """Python's `//` on integers. Z3 rounds so that the remainder is never negative."""
    if known(divisor) and divisor == 0:
        return 0
    if known(dividend) and known(divisor):
        return dividend // divisor
    if known(divisor) and divisor == 1:
        return dividend
    return pick(divisor > 0, dividend / divisor, -dividend / -divisor)


def remainder(dividend: Term, divisor: Term) -> Term:
    """Python's `%` on integers, which takes the sign of the divisor."""
    if known(divisor) and divisor == 0:
        return 0
    if known(dividend) and known(divisor):
        return dividend % divisor
    return pick(divisor > 0, dividend % divisor, -(-dividend % -divisor))


def extent(number: Term, depth: int = 8) -> tuple[float, float]:
    """Bounds on an integer that follow from its form alone, such as on the length of a bounded list."""
    if known(number) or z3.is_int_value(number):
        value = number if known(number) else number.as_long()
        return value, value
    operator = number.decl().kind()
    if not depth or operator not in (z3.Z3_OP_ITE, z3.Z3_OP_ADD, z3.Z3_OP_SUB, z3.Z3_OP_UMINUS):
        return -math.inf, math.inf
    operands = number.children()[1:] if operator == z3.Z3_OP_ITE else number.children()
    lows, highs = zip(*(extent(operand, depth - 1) for operand in operands), strict=True)
    return {
        z3.Z3_OP_ITE: (min(lows), max(highs)),
        z3.Z3_OP_ADD: (sum(lows), sum(highs)),
        z3.Z3_OP_SUB: (lows[0] - sum(highs[1:]), highs[0] - sum(lows[1:])),
        z3.Z3_OP_UMINUS: (-highs[0], -lows[0]),
    }[operator]
