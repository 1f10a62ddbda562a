"""A missing `await`, or one too many. pyright misses some of these in untyped code."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping

from ....sandbox.guest.source import FUNCTIONS, Function

_USES_THE_VALUE = (ast.Expr, ast.Attribute, ast.Subscript, ast.BinOp, ast.Compare, ast.BoolOp, ast.UnaryOp, ast.If)
_USES_THE_VALUE += (ast.For, ast.While, ast.Assert, ast.FormattedValue, ast.comprehension)


def mistakes(trees: Mapping[str, ast.Module]) -> set[str]:
    """Only for a name that every undecorated definition of the project agrees on. No line is given, so that two
    versions can be compared."""
    kinds: defaultdict[str, set[str]] = defaultdict(set)
    for node in (node for tree in trees.values() for node in ast.walk(tree)):
        if isinstance(node, FUNCTIONS):
            kinds[node.name].add(_kind(node))
    known = {name: found.pop() for name, found in kinds.items() if len(found) == 1}
    return {f"{path}: {fault}" for path, tree in trees.items() for fault in _in_file(tree, known)}


def _kind(function: Function) -> str:
    nodes = list(ast.walk(function))
    if function.decorator_list or any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes):
        return "unknown"
    if isinstance(function, ast.AsyncFunctionDef):
        return "async"
    returned = [node.value for node in nodes if isinstance(node, ast.Return)]
    return "unknown" if any(isinstance(each, ast.Call | ast.Name | ast.Attribute) for each in returned) else "plain"


def _in_file(tree: ast.Module, known: Mapping[str, str]) -> Iterator[str]:
    for function in (node for node in ast.walk(tree) if isinstance(node, FUNCTIONS)):
        awaits = any(isinstance(node, ast.Await) for node in ast.walk(function))
        for parent in ast.walk(function):
            for name in filter(None, map(_callee, ast.iter_child_nodes(parent))):
                if fault := _fault(known.get(name), parent, awaits):
                    yield f"`{function.name}` {fault.format(name)}"


def _fault(kind: str | None, parent: ast.AST, awaits: bool) -> str:
    if isinstance(parent, ast.Await):
        return "awaits `{}`, which is not async" if kind == "plain" else ""
    is_dropped = isinstance(parent, _USES_THE_VALUE) or (isinstance(parent, ast.Return | ast.Assign) and not awaits)
    return "calls the async `{}` and does not await it" if kind == "async" and is_dropped else ""


def _callee(node: ast.AST) -> str:
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("self"), name)):
            return name
    return ""
