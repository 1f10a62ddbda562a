"""Small changes to a draft, for when none of the model's own fits the words and the answers.

A repair is a guess. It gives a question something to offer, and it is never taken without an answer.
"""

import ast
from collections.abc import Collection, Iterator, Sequence
from copy import deepcopy
from fractions import Fraction
from typing import TypeVar

from ....sandbox.guest.source import parse_expression

N = TypeVar("N", bound=ast.AST)

_STRICTNESS = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
_OPPOSITE = {ast.And: ast.Or, ast.Or: ast.And, ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add}
_OTHER_NAME = {"min": "max", "max": "min", "any": "all", "all": "any", "round": "int"}


def moved_bounds(source: str) -> Iterator[str]:
    """Copies of a draft, each with one comparison made strict, or made not strict."""
    tree = ast.parse(source)
    for at, node in enumerate(ast.walk(tree)):
        operators = node.ops if isinstance(node, ast.Compare) else []
        for index, operator in enumerate(operators):
            if other := _STRICTNESS.get(type(operator)):
                yield _replace(tree, at, _with(node, ops=[*operators[:index], other(), *operators[index + 1 :]]))


def with_number_changed(source: str, number: Fraction) -> Iterator[str]:
    """Copies of a draft with a larger and then a smaller number in each place of this one, if it has any."""
    for change in (lambda value: 2 * value + 1, lambda value: value // 2):
        tree = ast.parse(source)
        constants = [each for each in ast.walk(tree) if isinstance(each, ast.Constant)]
        places = [
            each for each in constants if type(each.value) in (int, float) and Fraction(repr(each.value)) == number
        ]
        for each in places:
            each.value = change(each.value)
        if places:
            yield ast.unparse(tree)


def repairs(source: str, others: Sequence[str], unused: Collection[int]) -> Iterator[str]:
    """`others` are the remaining drafts, which lend their branches. `unused` are the numbers that this one lacks."""
    yield from moved_bounds(source)
    tree = ast.parse(source)
    for at, node in enumerate(ast.walk(tree)):
        for changed in (*_in_expression(node, unused), *_in_branch(node), *_in_block(node)):
            yield _replace(tree, at, changed)
    borrowed = (body for other in others for body in _with_borrowed(_body(tree), _body(ast.parse(other))))
    for body in (*borrowed, *_with_last_step(_body(tree), unused)):
        yield ast.unparse(ast.fix_missing_locations(ast.Module([*tree.body[:-1], _with(tree.body[-1], body=body)], [])))


def _body(tree: ast.Module) -> list[ast.stmt]:
    function = tree.body[-1]
    assert isinstance(function, ast.FunctionDef), "a draft ends with its function"
    return function.body


def _with(node: N, **fields: object) -> N:
    changed = deepcopy(node)
    vars(changed).update(fields)
    return changed


def _replace(tree: ast.Module, at: int, changed: ast.AST) -> str:
    copy = deepcopy(tree)
    target = list(ast.walk(copy))[at]

    class Replacing(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            return changed if node is target else self.generic_visit(node)

    return ast.unparse(ast.fix_missing_locations(Replacing().visit(copy)))


def _expression(template: str, node: ast.expr) -> ast.expr:
    return parse_expression(template.format(f"({ast.unparse(node)})"))


def _in_expression(node: ast.AST, unused: Collection[int]) -> Iterator[ast.AST]:
    match node:
        case ast.BoolOp(op) | ast.BinOp(op=op) | ast.AugAssign(op=op) if type(op) in _OPPOSITE:
            yield _with(node, op=_OPPOSITE[type(op)]())
        case ast.BinOp(left, ast.FloorDiv(), right):
            yield ast.BinOp(_expression(f"{{}} + ({ast.unparse(right)}) - 1", left), ast.FloorDiv(), right)
        case ast.Name(name) if name in _OTHER_NAME:
            yield ast.Name(_OTHER_NAME[name])
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int()):
            yield from map(ast.Constant, unused)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
        yield _expression("max({}, 0)", node)


def _in_branch(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.If(test, body, [ast.If(second_test, second_body, orelse)]):
            yield ast.If(second_test, second_body, [ast.If(test, body, orelse)])
    if isinstance(node, ast.If | ast.IfExp):
        yield _with(node, test=_expression("not {}", node.test))


def _in_block(node: ast.AST) -> Iterator[ast.AST]:
    """A statement goes, moves to the front or the end, or an `elif` becomes an `if`."""
    body = node.body if isinstance(node, ast.FunctionDef | ast.If) else []
    for at, statement in enumerate(body if len(body) > 1 else ()):
        rest = [*body[:at], *body[at + 1 :]]
        yield _with(node, body=rest)
        yield from (_with(node, body=[*rest[:to], statement, *rest[to:]]) for to in range(len(rest)) if to != at)
        if isinstance(statement, ast.If) and statement.orelse:
            yield _with(node, body=[*body[:at], _with(statement, orelse=[]), *statement.orelse, *body[at + 1 :]])


def _with_borrowed(body: list[ast.stmt], other: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    for branch in (each for statement in other for each in ast.walk(statement) if isinstance(each, ast.If)):
        if isinstance(branch.body[0], ast.Return | ast.Raise):
            guards = sum(isinstance(each, ast.If) and isinstance(each.body[0], ast.Raise) for each in body[:1])
            yield [*body[:guards], _with(branch, orelse=[]), *body[guards:]]


def _with_last_step(body: list[ast.stmt], unused: Collection[int]) -> Iterator[list[ast.stmt]]:
    """Every result is rounded, or is capped at, raised to or increased by a number that the draft left out."""
    templates = (each.format("{}", n) for n in unused for each in ("min({}, {})", "max({}, {})", "{} + {}"))
    for template in ("int({})", "math.ceil({})", "max({}, 0)", *templates):
        changed = deepcopy(body)
        for node in (each for statement in changed for each in ast.walk(statement)):
            if isinstance(node, ast.Return) and node.value:
                node.value = _expression(template, node.value)
        yield changed
