"""Building and taking apart expressions. None is changed once it is built, so they may share their parts."""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import islice
from typing import TypeVar

from . import refusal

Node = TypeVar("Node", bound=ast.AST)
Guard = tuple[ast.expr, ...]
"""Conditions that all hold, in the order of their evaluation."""


def name(id: str) -> ast.Name:
    return ast.Name(id, ast.Load())


def call(function: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(name(function), list(arguments), [])


def compare(left: ast.expr, op: ast.cmpop, right: ast.expr) -> ast.Compare:
    return ast.Compare(left, [op], [right])


def negation(term: ast.expr) -> ast.expr:
    return ast.UnaryOp(ast.Not(), term)


def conjunction(terms: Sequence[ast.expr]) -> ast.expr:
    if not terms:
        return ast.Constant(True)
    return ast.BoolOp(ast.And(), list(terms)) if terms[1:] else terms[0]


def disjunction(terms: Sequence[ast.expr]) -> ast.expr:
    return ast.BoolOp(ast.Or(), list(terms)) if terms[1:] else terms[0]


def is_constant(term: ast.AST, value: bool | None) -> bool:
    return isinstance(term, ast.Constant) and term.value is value


def same(one: ast.expr, other: ast.expr) -> bool:
    return one is other or ast.dump(one) == ast.dump(other)


def rebuild(node: Node, change: Callable[[ast.expr], ast.expr]) -> Node:
    """A copy in which each expression directly below is changed, in the order of the fields."""

    def visit(child: object) -> object:
        if isinstance(child, ast.expr):
            return change(child)
        return rebuild(child, change) if isinstance(child, ast.keyword | ast.comprehension) else child

    new = copy(node)
    for field, value in ast.iter_fields(node):
        setattr(new, field, [*map(visit, value)] if isinstance(value, list) else visit(value))
    return new


def substitute(term: ast.expr, values: Mapping[str, ast.expr]) -> ast.expr:
    if isinstance(term, ast.Name):
        return values.get(term.id, term)
    return rebuild(term, lambda part: substitute(part, values))


def parts(term: ast.AST) -> Iterator[ast.expr]:
    return (node for node in ast.walk(term) if isinstance(node, ast.expr))


def mentions(terms: Iterable[ast.AST]) -> list[str]:
    """Every name, as often as it occurs."""
    return [node.id for term in terms for node in ast.walk(term) if isinstance(node, ast.Name)]


def is_larger(term: ast.expr, size: int) -> bool:
    return next(islice(parts(term), size, None), None) is not None


def check_size(term: ast.expr) -> ast.expr:
    if is_larger(term, refusal.EXPRESSION_SIZE):
        raise refusal.refuse(term, f"A value here has more than {refusal.EXPRESSION_SIZE:,} parts; simplify it.")
    return term
