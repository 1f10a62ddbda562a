"""Where a condition holds.

Each thing that conditions compare with constants is one axis, and so is each pair of things that they compare with each
other. Axes are taken to be independent. So a region that is empty holds no input, but one that is not may hold none.
"""

import ast
import math
import operator
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from typing import Any

from ..type_relations import NUMBERS, required
from ..types import BOOL, INT, NONE, STR, Choice, DictOf, ListOf, Maybe, Scalar, SetOf, TupleOf
from . import terms
from .regions import Region, Space
from .symbols import VARIES, Symbols

MIRRORED: dict[type, type[ast.cmpop]] = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE}
_NEGATIVE: dict[type, type[ast.cmpop]] = {ast.NotEq: ast.Eq, ast.IsNot: ast.Is, ast.NotIn: ast.In}
_ORDERS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}


class Logic:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.space = Space()
        self.is_complete = True
        """Whether every axis so far is a parameter, so that each region which is possible does hold an input."""
        self._typed = self.space.everywhere
        self._regions: dict[ast.expr, Region] = {}
        self._codes: dict[str, int] = {}
        self._axes: dict[ast.expr, str] = {}

    def possible(self, region: Region) -> bool:
        """Whether it may hold an input of the declared types."""
        return bool(region & self._typed)

    def all_of(self, conditions: Iterable[ast.expr]) -> Region:
        return reduce(operator.and_, map(self.where, conditions), self.space.everywhere)

    def any_of(self, regions: Iterable[Region]) -> Region:
        return reduce(operator.or_, regions, self.space.nowhere)

    def unknown(self, claim: str) -> Region:
        """Where something holds of which nothing else is known."""
        return self.space.below(f"whether {claim}", (1, False))

    def where(self, term: ast.expr) -> Region:
        """Where the expression is true, as `if` sees it."""
        if term not in self._regions:
            self._regions[term] = self._where(term)
        return self._regions[term]

    def _where(self, term: ast.expr) -> Region:
        if (value := self.symbols.literal(term)) is not VARIES:
            return self._constant(bool(value))
        match self.symbols.resolve(term):
            case ast.UnaryOp(ast.Not(), operand):
                return ~self.where(operand)
            case ast.BoolOp(ast.And(), values):
                return self.all_of(values)
            case ast.BoolOp(ast.Or(), values):
                return self.any_of(map(self.where, values))
            case ast.IfExp(test, body, orelse):
                return self.space.choose(self.where(test), self.where(body), self.where(orelse))
            case ast.Compare(left, ops, comparators):
                links = zip(ops, pairwise([left, *comparators]), strict=True)
                return reduce(operator.and_, (self._relation(one, op, other) for op, (one, other) in links))
        return self._truthy(term) - self.absent(term)

    def _constant(self, holds: bool) -> Region:
        return self.space.everywhere if holds else self.space.nowhere

    def _truthy(self, term: ast.expr) -> Region:
        kind = self.symbols.kind_of(term)
        if kind in NUMBERS:
            return ~self._equal_to(term, 0)
        if kind == STR:
            return ~self._equal_to(term, "")
        if isinstance(kind, ListOf | SetOf | DictOf | TupleOf):
            return ~self._equal_to(terms.call("len", term), 0)
        return self.unknown(self._axis(term))

    def absent(self, term: ast.expr) -> Region:
        found = self.symbols.type_of(term)
        if isinstance(found, Maybe):
            return self.unknown(f"{self._axis(term)} is None")
        return self._constant(found == NONE)

    def _relation(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Region:
        if type(op) in _NEGATIVE:
            return ~self._relation(left, _NEGATIVE[type(op)](), right)
        if isinstance(op, ast.In):
            return self._membership(left, right)
        if self.symbols.literal(left) is not VARIES and self.symbols.literal(right) is VARIES:
            return self._relation(right, MIRRORED.get(type(op), type(op))(), left)
        return self._order(left, op, right) if type(op) in _ORDERS else self._equality(left, right)

    def _membership(self, item: ast.expr, collection: ast.expr) -> Region:
        match self.symbols.resolve(collection):
            case ast.Tuple(members) | ast.List(members) | ast.Set(members) | ast.Dict(members):
                return self.any_of(self._relation(item, ast.Eq(), member) for member in members if member)
        return self.unknown(self._axis(terms.compare(item, ast.In(), collection)))

    def _equality(self, left: ast.expr, right: ast.expr) -> Region:
        known, value = self.symbols.literal(left), self.symbols.literal(right)
        if known is not VARIES:
            return self._constant(known == value)
        if value is None:
            return self.absent(left)
        kind = self.symbols.kind_of(left)
        if kind == BOOL and isinstance(value, bool):
            return self.where(left) if value else ~self.where(left) - self.absent(left)
        if (kind == STR and isinstance(value, str)) or (kind in NUMBERS and _is_number(value)):
            return self._equal_to(left, value) - self.absent(left)
        return self._sign(left, ast.Eq(), right)

    def _order(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Region:
        known, value = self.symbols.literal(left), self.symbols.literal(right)
        kind = self.symbols.kind_of(left)
        if _is_number(known) and _is_number(value):
            return self._constant(_ORDERS[type(op)](Fraction(known), Fraction(value)))
        if kind in NUMBERS and _is_number(value):
            return self._interval(self._axis(left), op, Fraction(value), is_whole=self.symbols.is_whole(left))
        if isinstance(kind, Scalar):
            return self._sign(left, op, right)
        return self.unknown(self._axis(terms.compare(left, op, right)))

    def _sign(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Region:
        self.is_complete = False
        one, other = self._axis(left), self._axis(right)
        if one > other:
            one, other, op = other, one, MIRRORED.get(type(op), type(op))()
        return self._interval(f"{one} against {other}", op, Fraction(0), is_whole=True)

    def _equal_to(self, term: ast.expr, value: Any) -> Region:
        if value == "":
            return self._equal_to(terms.call("len", term), 0)
        number = self._codes.setdefault(value, len(self._codes)) if isinstance(value, str) else value
        is_whole = isinstance(value, str) or self.symbols.is_whole(term)
        return self._interval(self._axis(term), ast.Eq(), Fraction(number), is_whole=is_whole)

    def _interval(self, axis: str, op: ast.cmpop, value: Fraction, *, is_whole: bool) -> Region:
        less = self.space.below(axis, (math.ceil(value) if is_whole else value, False))
        at_most = self.space.below(axis, (math.floor(value) + 1, False) if is_whole else (value, True))
        if isinstance(op, ast.Eq):
            return at_most - less
        inner = less if isinstance(op, ast.Lt | ast.GtE) else at_most
        return inner if isinstance(op, ast.Lt | ast.LtE) else ~inner

    def _axis(self, term: ast.expr) -> str:
        if term not in self._axes:
            axis = self._axes[term] = ast.unparse(term)
            self.is_complete &= axis in self.symbols.parameters
            self._restrict(term, axis)
        return self._axes[term]

    def _restrict(self, term: ast.expr, axis: str) -> None:
        """Notes what its type says of an axis. Only a parameter's Literal is a promise."""
        match term, required(self.symbols.parameters.get(axis, NONE)):
            case ast.Call(ast.Name("len")), _:
                self._typed -= self.space.below(axis, (0, False))
            case _, Choice(values) if self.symbols.kind_of(term) in (INT, STR):
                allowed = self.any_of([self._equal_to(term, value) for value in values])
                self._typed &= allowed


def _is_number(value: Any) -> bool:
    return type(value) in (int, Decimal) or (type(value) is float and math.isfinite(value))
