"""Hooks around the watched functions, and tests that do not stop at an assertion. Both are planted as bytecode."""

from __future__ import annotations

import ast
from contextlib import suppress
from pathlib import Path
from typing import Any, Sequence

from ....sandbox.guest.source import FUNCTIONS, PARSE_ERRORS, decorator_names, definitions, parse
from ..coverage import plant_bytecode
from ..instrumentation import guard_import
from .records import Function, Subject

HOOK = "_forge_hook"
"""The attribute of `sys` that makes hooks. A process that a test starts has none, and runs the code as it is."""
OWN, CLOSURE, SIBLING, INHERITED = "own", "closure", "sibling", "inherited"
_LEFT_ALONE = ("__init__", "__new__", "__del__", "__setattr__", "__getattr__", "__getattribute__", "__hash__")


def plant_hooks(file: Path, subjects: Sequence[Subject]) -> None:
    with suppress(OSError, *PARSE_ERRORS):
        tree = parse(file.read_bytes())
        named = [(name, node) for name, node in definitions(tree) if isinstance(node, FUNCTIONS)]
        for function in {each.function.owner: each.function for each in subjects if "." in each.function.name}.values():
            _hook_siblings(named, function)
        for subject in subjects:
            _hook_subject(tree, [node for name, node in named if name == subject.function.name], subject)
        _plant(file, tree)


def plant_lenient(file: Path) -> None:
    """The calls after a failing assertion are still made, and a name that one version lacks fails only its tests."""
    with suppress(OSError, *PARSE_ERRORS):
        tree = _Unasserting().visit(parse(file.read_bytes()))
        tree.body = [each for statement in tree.body for each in guard_import(statement)]
        _plant(file, tree)


def _plant(file: Path, tree: ast.Module) -> None:
    plant_bytecode(file, compile(ast.fix_missing_locations(tree), str(file), "exec", dont_inherit=True))


def _hook_subject(tree: ast.Module, nodes: Sequence[Any], subject: Subject) -> None:
    for node in nodes:
        _hook_function(node, subject.key)
    if not nodes:
        tree.body.append(ast.Expr(ast.Call(_hook(tree, INHERITED, subject.key), [ast.Constant(None)], [])))


def _hook_function(node: Any, key: str) -> None:
    """A hook goes around each decorator, and the outermost that is called counts."""
    node.body = [_Closures(key).visit(each) for each in node.body]
    accessor = next((each for each in decorator_names(node) if each in ("setter", "deleter")), "")
    layers = [_hook(node, OWN, key, 0, accessor)]
    for level, decorator in enumerate(reversed(node.decorator_list), 1):
        layers += [decorator, _hook(decorator, OWN, key, level, accessor)]
    node.decorator_list = layers[::-1]


def _hook_siblings(named: Sequence[tuple[str, Any]], method: Function) -> None:
    """The other methods of a class show its receivers, and the calls that change those."""
    owner = method.name.rpartition(".")[0]
    for name, node in named:
        is_plain = {*decorator_names(node)} <= {"property"} and node.name not in _LEFT_ALONE
        if is_plain and name == f"{owner}.{node.name}":
            node.decorator_list.append(_hook(node, SIBLING, method.owner, _may_change_receiver(node)))


def _may_change_receiver(node: Any) -> bool:
    is_public = node.name[0] != "_" or node.name in ("__setitem__", "__delitem__", "__getitem__", "__call__")
    is_method = isinstance(node, ast.FunctionDef) and not node.decorator_list
    return is_public and is_method and any(map(_is_command, ast.walk(node)))


def _is_command(node: ast.AST) -> bool:
    if isinstance(node, (ast.Attribute, ast.Subscript)):
        return not isinstance(node.ctx, ast.Load)
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)


def _hook(at: Any, *arguments: object) -> ast.expr:
    source = f"__import__('sys').__dict__.get({HOOK!r}, lambda *_: lambda function: function){arguments!r}"
    return ast.increment_lineno(ast.parse(source, mode="eval").body, getattr(at, "lineno", 1) - 1)


class _Closures(ast.NodeTransformer):
    def __init__(self, key: str) -> None:
        self._key = key

    def visit(self, node: ast.AST) -> Any:
        self.generic_visit(node)
        if isinstance(node, ast.Lambda):
            return ast.copy_location(ast.Call(_hook(node, CLOSURE, self._key), [node], []), node)
        if isinstance(node, FUNCTIONS):
            node.decorator_list.append(_hook(node, CLOSURE, self._key))
        return node


class _Unasserting(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Assert):
            return ast.copy_location(ast.Expr(node.test), node)
        return node if isinstance(node, ast.expr) else self.generic_visit(node)
