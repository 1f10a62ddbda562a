"""Rewrites a draft's arithmetic on fractions as arithmetic on whole numbers.

A model writes `int(cents * 0.07)` where the words mean `cents * 7 // 100`. The float is a cent short for some amounts.
"""

import ast
import math
from fractions import Fraction
from typing import cast

Quotient = tuple[ast.expr, int]
"""A whole-number expression, and the positive constant that it is to be divided by."""


def is_fractional(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Div) or isinstance(getattr(each, "value", 0), float) for each in ast.walk(node))


def is_whole(node: ast.AST) -> bool:
    """Whether whatever fractions it holds are rounded, or only compared."""
    match node:
        case ast.Call(ast.Name("int" | "round"), [_]) | ast.Compare(
            _, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE(), *_]
        ):
            return True
        case ast.Div() | ast.Constant(float()):
            return False
    return all(map(is_whole, ast.iter_child_nodes(node)))


def exact(node: ast.expr) -> ast.expr:
    """`node` may be changed. Every name in it must stand for whole numbers."""
    return _Exact().visit(node)


class _Exact(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.expr:
        match node:
            case ast.UnaryOp(
                ast.USub(),
                ast.Call(ast.Name("int"), [ast.BinOp(ast.UnaryOp(ast.USub(), inner), ast.FloorDiv(), ast.Constant(1))]),
            ):
                return self._rounded(inner, up=True)
            case ast.Call(ast.Name("int"), [inner]) | ast.BinOp(inner, ast.FloorDiv(), ast.Constant(1)) if (
                is_fractional(inner)
            ):
                return self._rounded(inner, up=False)
            case ast.Call(ast.Name("int"), [ast.BinOp() | ast.Call(ast.Name("min" | "max")) as inner]):
                return self.visit(inner)
            case ast.BinOp(left, ast.FloorDiv(), right) if is_fractional(left):
                return self._rounded(ast.BinOp(left, ast.Div(), right), up=False)
            case ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()] as ops, [right]):
                (left, right), _ = _common([_quotient(self.visit(left)), _quotient(self.visit(right))])
                return ast.Compare(left, ops, [right])
            case ast.Constant(float(value)) if value.is_integer():
                return ast.Constant(int(value))
        return cast(ast.expr, self.generic_visit(node))

    def _rounded(self, node: ast.expr, *, up: bool) -> ast.expr:
        node = self.visit(node)
        top, bottom = _quotient(node)
        if bottom > 1:
            top = ast.BinOp(top, ast.Add(), ast.Constant(bottom - 1)) if up else top
            return ast.BinOp(top, ast.FloorDiv(), ast.Constant(bottom))
        if not is_fractional(node):
            return node
        top, divisor = _division(node)
        floor = ast.BinOp(ast.UnaryOp(ast.USub(), top) if up else top, ast.FloorDiv(), divisor)
        whole = ast.Call(ast.Name("int", ast.Load()), [floor], []) if is_fractional(floor) else floor
        return ast.UnaryOp(ast.USub(), whole) if up else whole


def _division(node: ast.expr) -> tuple[ast.expr, ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        return node.left, node.right
    return node, ast.Constant(1)


def _quotient(node: ast.expr) -> Quotient:
    match node:
        case ast.Constant(float(value)):
            share = Fraction(str(value))
            bottom = math.lcm(share.denominator, 100)  # Percentages stay as they were said.
            return ast.Constant(int(share * bottom)), bottom
        case ast.BinOp(left, ast.Add() | ast.Sub() as operator, right):
            (left, right), bottom = _common([_quotient(left), _quotient(right)])
            return ast.BinOp(left, operator, right), bottom
        case ast.BinOp(left, ast.Mult(), right):
            (left, one), (right, other) = _quotient(left), _quotient(right)
            return ast.BinOp(left, ast.Mult(), right), one * other
        case ast.BinOp(left, ast.Div(), ast.Constant(int(divisor))) if divisor > 0:
            top, bottom = _quotient(left)
            return top, bottom * divisor
        case ast.Call(ast.Name("min" | "max") as function, [_, _, *_] as arguments, []):
            tops, bottom = _common(list(map(_quotient, arguments)))
            return ast.Call(function, tops, []), bottom
        case ast.IfExp(test, body, orelse):
            (body, orelse), bottom = _common([_quotient(body), _quotient(orelse)])
            return ast.IfExp(test, body, orelse), bottom
    return node, 1


def _common(quotients: list[Quotient]) -> tuple[list[ast.expr], int]:
    bottom = math.lcm(*(each for _, each in quotients))
    return [_times(top, bottom // each) for top, each in quotients], bottom


def _times(node: ast.expr, factor: int) -> ast.expr:
    if factor == 1:
        return node
    match node:
        case ast.Constant(0 | 1 as value):
            return ast.Constant(value * factor)
    return ast.BinOp(node, ast.Mult(), ast.Constant(factor))
