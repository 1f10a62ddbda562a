"""Conditions as a person writes them: few negations, ranges in one piece, and alternatives as `in`."""

import ast
from collections.abc import Callable, Sequence

from ..types import Scalar
from . import terms
from .logic import MIRRORED
from .symbols import VARIES, Symbols

_OPPOSITES: dict[type, type[ast.cmpop]] = {ast.Eq: ast.NotEq, ast.Is: ast.IsNot, ast.In: ast.NotIn}
_OPPOSITES |= {other: one for one, other in _OPPOSITES.items()}
_REVERSES: dict[type, type[ast.cmpop]] = {ast.Lt: ast.GtE, ast.GtE: ast.Lt, ast.Gt: ast.LtE, ast.LtE: ast.Gt}


class Conditions:
    """Only their truth is kept, so none of this is for an expression whose value matters."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols

    def tidy(self, term: ast.expr) -> ast.expr:
        return self.join(self.conjuncts(term))

    def conjuncts(self, term: ast.expr, holds: bool = True) -> list[ast.expr]:
        match term:
            case ast.UnaryOp(ast.Not(), operand):
                return self.conjuncts(operand, not holds)
            case ast.BoolOp(op, values) if isinstance(op, ast.And) == holds:
                return [part for value in values for part in self.conjuncts(value, holds)]
            case ast.BoolOp(_, values):
                return [self._either(values, holds)]
            case ast.Compare(left, [first, second], [middle, right]) if holds:
                return [terms.compare(left, first, middle), terms.compare(middle, second, right)]
        return [term if holds else self._opposite(term)]

    def _either(self, values: list[ast.expr], holds: bool) -> ast.expr:
        sides = [self.join(self.conjuncts(value, holds)) for value in values]
        sides = [side for side in sides if not terms.is_constant(side, False)] or sides[:1]
        return terms.disjunction(_paired(sides, lambda one, other: self._listed(one, other, ast.Eq, ast.In)))

    def _opposite(self, term: ast.expr) -> ast.expr:
        match term:
            case ast.Constant(value):
                return ast.Constant(not value)
            case ast.Compare(left, [op], [right]) if type(op) in _OPPOSITES:
                return terms.compare(left, _OPPOSITES[type(op)](), right)
            case ast.Compare(left, [op], [right]) if isinstance(self._symbols.kind_of(left), Scalar):
                return terms.compare(left, _REVERSES[type(op)](), right)
        return terms.negation(term)

    def join(self, conjuncts: Sequence[ast.expr]) -> ast.expr:
        kept = [each for each in conjuncts if not terms.is_constant(each, True)]
        listed = _paired(kept, lambda one, other: self._listed(one, other, ast.NotEq, ast.NotIn))
        return terms.conjunction([self._bound(each) or each for each in _paired(listed, self._range)])

    def subject(self, term: ast.expr) -> str:
        """What a comparison sets a bound to, or nothing."""
        bound = self._bound(term)
        return ast.unparse(bound.left) if bound else ""

    def _bound(self, term: ast.expr) -> ast.Compare | None:
        """With the constant on the right."""
        match term:
            case ast.Compare(left, [op], [right]) if type(op) in MIRRORED:
                if self._symbols.literal(left) is not VARIES and self._symbols.literal(right) is VARIES:
                    return terms.compare(right, MIRRORED[type(op)](), left)
                return term
        return None

    def _range(self, first: ast.expr, second: ast.expr) -> ast.expr | None:
        one, other = self._bound(first), self._bound(second)
        if not one or not other or not terms.same(one.left, other.left):
            return None
        low, high = (one, other) if isinstance(one.ops[0], ast.Gt | ast.GtE) else (other, one)
        if not isinstance(low.ops[0], ast.Gt | ast.GtE) or not isinstance(high.ops[0], ast.Lt | ast.LtE):
            return None
        ops = [MIRRORED[type(low.ops[0])](), high.ops[0]]
        return ast.Compare(low.comparators[0], ops, [low.left, high.comparators[0]])

    def _listed(self, one: ast.expr, other: ast.expr, single: type, several: type) -> ast.expr | None:
        first, second = (self._members(each, single, several) for each in (one, other))
        if not first or not second or not terms.same(first[0], second[0]):
            return None
        return terms.compare(first[0], several(), ast.Tuple([*first[1:], *second[1:]], ast.Load()))

    def _members(self, term: ast.expr, single: type, several: type) -> list[ast.expr]:
        """What is compared, and then the constants that it is compared with."""
        match term:
            case ast.Compare(left, [op], [ast.Constant(str() | int()) as value]) if type(op) is single:
                return [left, value]
            case ast.Compare(left, [op], [ast.Tuple(values)]) if type(op) is several:
                return [left, *values]
        return []


def _paired(parts: Sequence[ast.expr], pair: Callable[[ast.expr, ast.expr], ast.expr | None]) -> list[ast.expr]:
    """Neighbours become one where they can."""
    found: list[ast.expr] = []
    for part in parts:
        if found and (both := pair(found[-1], part)):
            found[-1] = both
        else:
            found.append(part)
    return found
