"""Gives a value the type that it is handed to, where the rules have shown that it fits and a type checker cannot."""

import ast
from collections.abc import Sequence
from copy import copy
from typing import Any

from ...type_relations import parts, required, walk
from ...typecheck.literals import components
from ...types import DECIMAL, FLOAT, INT, Choice, Field, ListOf, Type
from ..ast_utils import call, callee, map_children, rewrite
from ..ir.translation import Library
from ..ir.typed import type_at, typed


def as_handed(node: Any, library: Library, returns: Type | None) -> Any:
    node = map_children(node, lambda child: as_handed(child, library, returns))
    if isinstance(node, ast.Return) and node.value and returns and not isinstance(required(returns), Choice):
        node.value = _cast(_widened(node.value, required(returns)), returns)
    if isinstance(node, ast.Call) and (fields := _parameters(library, callee(node))):
        types = {each.name: each.type for each in fields}
        node.args = [_cast(value, each.type) for value, each in zip(node.args, fields, strict=False)]
        node.keywords = list(map(copy, node.keywords))
        for keyword in node.keywords:
            keyword.value = _cast(keyword.value, types[str(keyword.arg)])
    return node


def _widened(value: ast.expr, wanted: Type) -> ast.expr:
    """An int within a collection becomes a Decimal. It will do for a float, which might not hold it."""
    found = type_at(value)
    if isinstance(value, ast.Call) and callee(value) == "deepcopy":
        return typed(call("deepcopy", _widened(value.args[0], wanted)), found)
    if found == INT:
        return call("Decimal", value) if wanted == DECIMAL else value
    if inner := dict(components(value, wanted)):
        return rewrite(value, lambda part: _widened(part, required(inner[part])) if part in inner else None)
    return _widened_whole(value, found, wanted) if found else value


def _widened_whole(value: ast.expr, found: Type, wanted: Type) -> ast.expr:
    if (found, wanted) == (ListOf(INT), ListOf(DECIMAL)):
        each = ast.Name("_each")
        return ast.ListComp(call("Decimal", each), [ast.comprehension(each, value, [], 0)])
    is_wider = FLOAT in parts(wanted) and FLOAT not in walk(found) and INT in parts(found)
    return call("cast", ast.Constant(str(wanted)), value) if is_wider else value


def _parameters(library: Library, name: str) -> Sequence[Field]:
    module = library.module
    declared = {each.name: each.fields for each in module.records}
    declared |= {each.name: each.parameters for each in module.operations}
    return library.functions[name].parameters if name in library.functions else declared.get(name, ())


def _cast(value: ast.expr, wanted: Type) -> ast.expr:
    found, listed = type_at(value), _choices(wanted)
    if not listed or found is None or _choices(found) == listed or _is_written_out(value, listed):
        return value
    return call("cast", ast.Constant(str(wanted)), value)


def _choices(found: Type) -> list[Type]:
    return [part for part in walk(found) if isinstance(part, Choice)]


def _is_written_out(value: ast.expr, listed: list[Type]) -> bool:
    """A type checker reads such a value as the type that is wanted."""
    match value:
        case ast.IfExp(_, first, second):
            return _is_written_out(first, listed) and _is_written_out(second, listed)
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return all(_is_written_out(item, listed) for item in items)
    return isinstance(value, ast.Constant) or type_at(value) in listed
