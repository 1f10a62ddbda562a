"""For code that has no rules and does not lift: a rule for each path through a function, read off its source.

These are only candidates. Each is tried on the code itself before it is believed.
"""

import ast
import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeVar

from ....project.differential import Claim
from ....sandbox.guest.source import Function, last_name

_MOST = 24
_DEEPEST = 10
LONGEST = 400
_OPPOSITES = {ast.Eq: ast.NotEq, ast.Lt: ast.GtE, ast.Gt: ast.LtE, ast.Is: ast.IsNot, ast.In: ast.NotIn}
_OPPOSITES |= {opposite: kind for kind, opposite in _OPPOSITES.items()}

Node = TypeVar("Node", bound=ast.AST)
Names = Mapping[str, ast.expr]
Conditions = tuple[ast.expr, ...]
Path = tuple[Conditions, ast.expr | str]
"""The conditions of a path through a function, and what it returns or the name of what it raises."""


def candidates(function: Function, constants: Names, first: int = 1) -> list[Claim]:
    """A path through a loop, a `try` or a statement with an effect gives no rule."""
    own = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    paths = _paths(function.body, {name: value for name, value in constants.items() if name not in own}, ())
    return claims(paths, first)


def claims(paths: Iterable[Path], first: int) -> list[Claim]:
    found = (_claim(f"R{number}", *path) for number, path in enumerate(islice(paths, _MOST), first))
    return [claim for claim in found if len(claim.text) <= LONGEST]


def _claim(label: str, conditions: Conditions, outcome: ast.expr | str) -> Claim:
    when = conjunction(_simplified(conditions))
    if isinstance(outcome, str):
        return Claim(id=label, when=when, raises=outcome)
    return Claim(id=label, when=when, then=ast.unparse(ast.Compare(ast.Name("result"), [ast.Eq()], [outcome])))


def inlined(node: Node, names: Names) -> Node:
    bound = {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}

    class Inliner(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return node if node.id in bound else copy.deepcopy(names.get(node.id, node))

    return Inliner().visit(copy.deepcopy(node))


def conjunction(conditions: Sequence[ast.expr]) -> str:
    loose = (ast.BoolOp, ast.IfExp, ast.NamedExpr, ast.Lambda) if len(conditions) > 1 else ()
    texts = [f"({ast.unparse(each)})" if isinstance(each, loose) else ast.unparse(each) for each in conditions]
    return " and ".join(texts) or "True"


def negated(node: ast.expr) -> ast.expr:
    match node:
        case ast.UnaryOp(ast.Not(), operand):
            return operand
        case ast.Compare(left, [operator], right):
            return ast.Compare(left, [_OPPOSITES[type(operator)]()], right)
    return ast.UnaryOp(ast.Not(), node)


def _paths(body: Sequence[ast.stmt], names: Names, conditions: Conditions) -> Iterator[Path]:
    # Paths that end in no rule can still be exponentially many, and an inlined value exponentially long.
    if len(conditions) > _DEEPEST or any(len(ast.unparse(value)) > LONGEST for value in list(names.values())[-1:]):
        return
    match body:
        case [ast.If(test, yes, no), *rest]:
            yield from _paths([*yes, *rest], names, (*conditions, inlined(test, names)))
            yield from _paths([*no, *rest], names, (*conditions, negated(inlined(test, names))))
        case [ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value), *rest]:
            yield from _paths(rest, _with(names, name, value), conditions)
        case [ast.AugAssign(ast.Name(name), operator, value), *rest]:
            yield from _paths(
                rest, _with(names, name, ast.BinOp(ast.Name(name, ast.Load()), operator, value)), conditions
            )
        case [ast.Expr(ast.Constant()) | ast.Pass(), *rest]:
            yield from _paths(rest, names, conditions)
        case [ast.Return(ast.expr() as value), *_]:
            yield from cases(inlined(value, names), conditions)
        case [ast.Raise(ast.expr() as error), *_]:
            yield conditions, last_name(error)


def _with(names: Names, name: str, value: ast.expr) -> Names:
    return {**{key: each for key, each in names.items() if key != name}, name: inlined(value, names)}


def cases(value: ast.expr, conditions: Conditions) -> Iterator[Path]:
    """A conditional expression, or a look-up in a table, makes one path for each way that it can go."""
    for node in _outside_scopes(value):
        if choices := _choices(node):
            for tests, chosen in choices:
                yield from cases(_swapped(value, node, chosen), (*conditions, *tests))
            return
    yield conditions, value


def _choices(node: ast.AST) -> list[tuple[Conditions, ast.expr]]:
    match node:
        case ast.IfExp(test, yes, no):
            return [((test,), yes), ((negated(test),), no)]
        case ast.Subscript(ast.Dict() as table, key):
            return _rows(table, key)
        case ast.Call(ast.Attribute(ast.Dict() as table, "get"), [key, default]):
            keys = ast.List([each for each in table.keys if each])
            return [*_rows(table, key), ((ast.Compare(key, [ast.NotIn()], [keys]),), default)]
    return []


def _rows(table: ast.Dict, key: ast.expr) -> list[tuple[Conditions, ast.expr]]:
    return [
        ((ast.Compare(key, [ast.Eq()], [each]),), value)
        for each, value in zip(table.keys, table.values, strict=True)
        if each
    ]


def _outside_scopes(node: ast.AST) -> Iterator[ast.AST]:
    if not (isinstance(node, ast.Lambda) or hasattr(node, "generators")):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _outside_scopes(child)


def _swapped(tree: ast.expr, old: ast.AST, new: ast.expr) -> ast.expr:
    return copy.deepcopy(tree, {id(old): new})


def _simplified(conditions: Conditions) -> list[ast.expr]:
    """`x != "a"` goes without saying beside `x == "b"`."""
    fixed = {_compared(each, ast.Eq) for each in conditions} - {""}
    return [each for each in conditions if _compared(each, ast.NotEq) not in fixed]


def _compared(node: ast.expr, operator: type[ast.cmpop]) -> str:
    match node:
        case ast.Compare(left, [actual], [ast.Constant()]) if isinstance(actual, operator):
            return ast.unparse(left)
    return ""
