"""Sums of whole numbers in their shortest form: `quality + 1 + 1 < 50` is `quality < 48`."""

import ast
from collections import Counter

from . import terms
from .symbols import Symbols

_ONE = "1"
_Sum = Counter[str]
"""The factor of each term, by its text."""


def simplified(term: ast.expr, symbols: Symbols) -> ast.expr:
    match term:
        case ast.BinOp(_, ast.Add() | ast.Sub()) if symbols.is_whole(term):
            return _spelt(_collected(term, symbols))
        case ast.BinOp(left, ast.Add() | ast.Sub(), ast.Constant(0)):
            return left
        case ast.Compare(left, [op], [right]) if symbols.is_whole(left) and type(symbols.literal(right)) is int:
            total = _collected(left, symbols)
            bound = symbols.literal(right) - total.pop(_ONE, 0)
            return terms.compare(_spelt(total), op, _spelt(Counter({_ONE: bound})))
    return term


def _collected(term: ast.expr, symbols: Symbols) -> _Sum:
    if type(number := symbols.literal(term)) is int:
        return Counter({_ONE: number})
    total = _Sum()
    match term:
        case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
            total.update(_collected(left, symbols))
            (total.update if isinstance(op, ast.Add) else total.subtract)(_collected(right, symbols))
        case ast.UnaryOp(ast.USub(), operand):
            total.subtract(_collected(operand, symbols))
        case _:
            total[f"({ast.unparse(term)})"] = 1
    return total


def _spelt(total: _Sum) -> ast.expr:
    text = ""
    for name, factor in sorted(total.items(), key=lambda each: each[0] == _ONE):
        size = str(abs(factor)) if name == _ONE else name if abs(factor) == 1 else f"{abs(factor)} * {name}"
        text += f" {'-' if factor < 0 else '+'} {size}" if factor else ""
    return ast.parse(text.removeprefix(" +").strip() or "0", mode="eval").body
