"""Infinity as the last bound of a table of bands. Rules have no such value, so its uses are worked out here."""

import ast

from ..type_relations import NUMBERS
from .symbols import VARIES, Symbols

_TO_INFINITY: dict[type, bool] = {ast.Lt: True, ast.LtE: True, ast.Gt: False, ast.GtE: False}
"""What each comparison of a finite number with it gives."""


def is_infinity(term: ast.expr) -> bool:
    match term:
        case ast.Call(ast.Name("float" | "Decimal"), [ast.Constant(str(text))], []):
            return text.lower() in ("inf", "infinity")
    return False


def without_infinity(term: ast.expr, symbols: Symbols) -> ast.expr | None:
    """The value of a comparison, or of `min`, of infinity and a finite number."""
    match term:
        case ast.Compare(left, [op], [right]) if type(op) in _TO_INFINITY and (
            finite := _beside_infinity(left, right, symbols)
        ):
            return ast.Constant(_TO_INFINITY[type(op)] == (finite is left))
        case ast.Call(ast.Name("min"), [left, right], []):
            return _beside_infinity(left, right, symbols)
    return None


def _beside_infinity(one: ast.expr, other: ast.expr, symbols: Symbols) -> ast.expr | None:
    for finite, infinite in ((one, other), (other, one)):
        if is_infinity(symbols.resolve(infinite)) and _is_finite(finite, symbols):
            return finite
    return None


def _is_finite(term: ast.expr, symbols: Symbols) -> bool:
    """By how it is built from parameters and constants. Overflow is left aside."""
    definitions = [each.value for each in symbols.used_by([term]).values()]
    nodes = (node for root in (term, *definitions) for node in ast.walk(root))
    return symbols.type_of(term) in NUMBERS and not any(_may_bring_infinity(node, symbols) for node in nodes)


def _may_bring_infinity(node: ast.AST, symbols: Symbols) -> bool:
    """Text that is read as a number may, and so may the item of a loop."""
    match node:
        case ast.Call(ast.Name("float" | "Decimal"), arguments):
            return symbols.literal(node) is VARIES and not all(symbols.type_of(each) in NUMBERS for each in arguments)
        case ast.Name(name):
            return "#" in name and name not in symbols.definitions
    return False
