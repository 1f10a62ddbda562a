"""Casts an optional value where the rules have ruled None out in a way that a type checker cannot follow."""

import ast
from typing import Any

from ..ast_utils import COMPREHENSIONS, call, map_children, operands
from ..ir.conditions import negate
from ..ir.typed import is_narrowed, type_at

Present = frozenset[str]
"""The text of each expression that a type checker knows not to be None."""


def present_if(condition: ast.expr) -> Present:
    if isinstance(condition, ast.BoolOp):
        found = [present_if(part) for part in operands(condition, type(condition.op))]
        return Present().union(*found) if isinstance(condition.op, ast.And) else found[0].intersection(*found)
    match condition:
        case ast.Compare(subject, [ast.IsNot()], [ast.Constant(None)]):
            return _narrowable(subject)
        case ast.Compare(subject, [ast.Eq()], [ast.Constant()]):
            return _narrowable(subject)
        case ast.UnaryOp(ast.Not(), ast.UnaryOp(ast.Not()) | ast.BoolOp() as operand):
            return present_if(negate(operand))
        case ast.UnaryOp(ast.Not(), ast.Compare(subject, [ast.Is()], [ast.Constant(None)])):
            return _narrowable(subject)
    return _narrowable(condition)


def _narrowable(node: ast.expr) -> Present:
    match node:
        case ast.Attribute(inner) | ast.Subscript(inner, ast.Constant()) if not _narrowable(inner):
            return Present()
        case ast.Name() | ast.Attribute() | ast.Subscript(_, ast.Constant()):
            return Present([ast.unparse(node)])
    return Present()


def with_casts(node: Any, present: Present) -> Any:
    result = _inside(node, present)
    if is_narrowed(node) and ast.unparse(node) not in present:
        return call("cast", ast.Constant(str(type_at(node))), result)
    return result


def _inside(node: Any, present: Present) -> Any:
    match node:
        case ast.BoolOp(op, values):
            return ast.BoolOp(op, _in_turn(values, present, holding=isinstance(op, ast.And))[0])
        case ast.IfExp(test, body, orelse):
            first, second = present | present_if(test), present | present_if(negate(test))
            return ast.IfExp(with_casts(test, present), with_casts(body, first), with_casts(orelse, second))
        case ast.Compare(_, [ast.Eq() | ast.NotEq() | ast.Is() | ast.IsNot()]):
            return map_children(node, lambda child: _inside(child, present))
    if isinstance(node, COMPREHENSIONS):
        return _comprehension(node, present)
    return map_children(node, lambda child: with_casts(child, present))


def _in_turn(values: list[ast.expr], present: Present, *, holding: bool) -> tuple[list[ast.expr], Present]:
    results = []
    for value in values:
        results.append(with_casts(value, present))
        present |= present_if(value if holding else negate(value))
    return results, present


def _comprehension(node: Any, present: Present) -> Any:
    loops = []
    for loop in node.generators:
        source = with_casts(loop.iter, present)
        filters, present = _in_turn(loop.ifs, present, holding=True)
        loops.append(ast.comprehension(loop.target, source, filters, 0))
    result = map_children(node, lambda child: with_casts(child, present) if isinstance(child, ast.expr) else child)
    result.generators = loops
    return result
