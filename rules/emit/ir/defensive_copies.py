"""A caller may change the collection that it gets, so it never gets a module's constant or a default."""

import ast

from ...type_relations import hashable, parts
from ...types import DictOf, ListOf, SetOf, Type
from ..ast_utils import COMPREHENSIONS, call, callee
from .translation import Translation
from .typed import type_at, typed

_BUILDERS = frozenset({"dict", "list", "set", "sorted"})


def unshared(value: ast.expr, wanted: Type, translation: Translation) -> ast.expr:
    library = translation.library
    if hashable(wanted):
        return value
    if library.independent:
        is_constant = isinstance(value, ast.Name) and value.id in library.constants
        return _copy(value, wanted) if is_constant and isinstance(type_at(value), ListOf | SetOf | DictOf) else value
    if not _shares(value, translation):
        return value
    found = type_at(value) or wanted
    return _copy(value, found) if _is_flat(type_at(value)) else typed(call("deepcopy", value), found)


def _copy(value: ast.expr, wanted: Type) -> ast.expr:
    return typed(ast.Call(ast.Attribute(value, "copy"), [], []), wanted)


def _is_flat(found: Type | None) -> bool:
    return isinstance(found, ListOf | SetOf | DictOf) and all(map(hashable, parts(found)))


def _shares(node: ast.AST, translation: Translation) -> bool:
    found = type_at(node)
    is_new = isinstance(node, (ast.BinOp, *COMPREHENSIONS)) or callee(node) in _BUILDERS
    if found and (hashable(found) or (is_new and _is_flat(found))):
        return False
    if isinstance(node, ast.Name):
        return _name_shares(node.id, translation)
    return any(_shares(child, translation) for child in ast.iter_child_nodes(node))


def _name_shares(name: str, translation: Translation) -> bool:
    library = translation.library
    if name in library.functions:
        return any(_shares(step.action, translation) for step in library.functions[name].steps)
    return name in library.constants or any(
        each.name == name and each.default for each in translation.operation.parameters
    )
