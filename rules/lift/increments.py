"""Recognising a value as an earlier one with something added."""

import ast

from ..type_relations import NUMBERS
from . import terms
from .symbols import Symbols


class NoIncrement(Exception):
    pass


def increment(term: ast.expr, base: ast.expr, zero: ast.expr, symbols: Symbols) -> ast.expr:
    """What is added to `base`, with `zero` itself on the branches that add nothing."""
    may_regroup = symbols.is_whole(term)

    def added(part: ast.expr) -> ast.expr:
        if terms.same(part, base):
            return zero
        match symbols.resolve(part):
            case ast.IfExp(test, body, orelse):
                one, other = added(body), added(orelse)
                return zero if one is zero is other else terms.check_size(ast.IfExp(test, one, other))
            case ast.BinOp(left, ast.Add() | ast.Sub() as op, right) if terms.same(left, base):
                return right if isinstance(op, ast.Add) else ast.UnaryOp(ast.USub(), right)
            case ast.BinOp(left, ast.Add() | ast.Sub() as op, right) if may_regroup and not symbols.definition(left):
                return ast.BinOp(added(left), op, right)
        raise NoIncrement

    return added(term)


def as_sum(value: ast.expr, base: ast.expr, symbols: Symbols) -> ast.expr | None:
    if symbols.type_of(value) not in NUMBERS or symbols.type_of(base) not in NUMBERS:
        return None
    zero = ast.Constant(0)
    try:
        added = increment(value, base, zero, symbols)
    except NoIncrement:
        return None
    if subtracted := _negated(added, zero):
        return ast.BinOp(base, ast.Sub(), subtracted)
    is_nothing = isinstance(base, ast.Constant) and type(base.value) is int and base.value == 0
    return added if is_nothing else ast.BinOp(base, ast.Add(), added)


def _negated(term: ast.expr, zero: ast.expr) -> ast.expr | None:
    """Where every branch has a minus sign, the expression without them."""
    match term:
        case ast.UnaryOp(ast.USub(), operand):
            return operand
        case ast.IfExp(test, body, orelse) if (one := _negated(body, zero)) and (other := _negated(orelse, zero)):
            return ast.IfExp(test, one, other)
    return zero if term is zero else None
