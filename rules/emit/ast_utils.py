"""Building and taking apart Python expressions. Nothing here changes the tree it is given."""

import ast
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import reduce
from typing import Any

from radon.visitors import ComplexityVisitor

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
TRUE = ast.Constant(True)
FALSE = ast.Constant(False)


def parse(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def call(function: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(function), list(arguments), [])


def callee(node: ast.AST) -> str:
    """The plain name that `node` calls, or nothing."""
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else ""


def same(first: ast.AST, second: ast.AST) -> bool:
    return ast.unparse(first) == ast.unparse(second)


def is_constant(node: ast.AST, value: object) -> bool:
    """Unlike `==`, tells `True` from `1`."""
    return isinstance(node, ast.Constant) and type(node.value) is type(value) and node.value == value


def operands(node: ast.expr, operator: type[ast.boolop]) -> list[ast.expr]:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, operator):
        return [operand for value in node.values for operand in operands(value, operator)]
    return [node]


def links(node: ast.expr) -> list[ast.expr]:
    """`a < b < c` as `a < b` and `b < c`."""
    if not isinstance(node, ast.Compare):
        return [node]
    lefts = [node.left, *node.comparators]
    return [ast.Compare(left, [op], [right]) for left, op, right in zip(lefts, node.ops, lefts[1:], strict=False)]


def all_of(conditions: Iterable[ast.expr]) -> ast.expr:
    return _joined(conditions, ast.And, neutral=True)


def any_of(conditions: Iterable[ast.expr]) -> ast.expr:
    return _joined(conditions, ast.Or, neutral=False)


def _joined(conditions: Iterable[ast.expr], operator: type[ast.boolop], *, neutral: bool) -> ast.expr:
    parts = [part for node in conditions for part in operands(node, operator) if not is_constant(part, neutral)]
    if not parts:
        return ast.Constant(neutral)
    return parts[0] if len(parts) == 1 else ast.BoolOp(operator(), parts)


def bound_names(node: Any) -> set[str]:
    """The variables that this comprehension, loop or lambda introduces."""
    if isinstance(node, ast.Lambda):
        return {argument.arg for argument in node.args.args}
    loops = [node] if isinstance(node, ast.For) else getattr(node, "generators", ())
    return {name.id for loop in loops for name in ast.walk(loop.target) if isinstance(name, ast.Name)}


def free_names(node: ast.AST) -> list[str]:
    """The names that an expression takes from outside, in order of first use."""
    return list(dict.fromkeys(_free(node)))


def _free(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Name):
        yield node.id
    if isinstance(node, COMPREHENSIONS):
        yield from _free(node.generators[0].iter)
    bound = bound_names(node)
    for child in ast.iter_child_nodes(node):
        yield from (name for name in _free(child) if name not in bound)


def map_children(node: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of `node` with `change` applied to each node directly below it."""
    result = copy(node)
    for field, value in ast.iter_fields(node):
        if isinstance(value, list):
            setattr(result, field, [change(item) if isinstance(item, ast.AST) else item for item in value])
        elif isinstance(value, ast.AST):
            setattr(result, field, change(value))
    return result


def rewrite(node: Any, replacement: Callable[[Any], ast.AST | None]) -> Any:
    """`node` with each outermost part that has a replacement swapped for it."""
    return replacement(node) or map_children(node, lambda child: rewrite(child, replacement))


def swap(node: Any, old: ast.AST, new: ast.AST) -> Any:
    """`node` with the very node `old` replaced."""
    return rewrite(node, lambda part: new if part is old else None)


def substitute(node: Any, values: dict[str, ast.expr]) -> Any:
    """`node` with its free names replaced."""
    if isinstance(node, ast.Name):
        return values.get(node.id, node)
    bound = bound_names(node)
    inner = {name: value for name, value in values.items() if name not in bound} if bound else values
    result = map_children(node, lambda child: substitute(child, inner))
    if isinstance(node, COMPREHENSIONS):
        result.generators[0].iter = substitute(node.generators[0].iter, values)
    return result


def choice(cases: list[tuple[ast.expr, ast.expr]]) -> ast.expr:
    """The value of the first case whose condition holds, as one expression. The last case is the default."""
    return reduce(lambda rest, case: ast.IfExp(case[0], case[1], rest), reversed(cases[:-1]), cases[-1][1])


def decisions(node: ast.AST) -> int:
    """What `node` adds to a function's cyclomatic complexity."""
    return ComplexityVisitor.from_ast(node, off=False).complexity
