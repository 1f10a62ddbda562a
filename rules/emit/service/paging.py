"""Turns a list into an iterable of the same items, so that a page reads no more rows than it shows."""

import ast
from copy import copy
from typing import Any

from ...model import Entity
from ..ast_utils import bound_names, call, callee, free_names, same, substitute
from ..ir.typed import type_at, typed
from .context import ServiceLibrary


def as_stream(library: ServiceLibrary, value: ast.expr) -> ast.expr:
    found = _Streams(library).of(value)
    return value if found is value else typed(found, type_at(value))


class _Streams:
    def __init__(self, library: ServiceLibrary) -> None:
        self._library = library
        self._entities = {entity.table: entity for entity in library.module.entities}

    def of(self, node: Any) -> Any:
        """The very node, unless it reads a table and can do so as it goes."""
        if self._entities.keys().isdisjoint(free_names(node)):
            return node
        if body := self._inlined(node):
            return node if (found := self.of(body)) is body else found
        if isinstance(node, ast.ListComp | ast.GeneratorExp):
            return self._loop(node)
        return self._unwrapped(node) or self._combined(node) or node

    def _unwrapped(self, node: ast.expr) -> ast.expr | None:
        match node:
            case ast.List([ast.Starred(items)]) | ast.Call(ast.Name("list"), [items], []):
                return self.of(items)
            case ast.Call(ast.Name("dict"), [ast.Call(ast.Attribute(table, "items"))]) if self._entity(table):
                return table
            case ast.Call(ast.Name("sorted"), [items], keywords) if self._is_sorted(self.of(items), keywords):
                return self.of(items)
        return None

    def _combined(self, node: ast.expr) -> ast.expr | None:
        imported = self._library.names.imported
        match node:
            case ast.IfExp(test, first, second):
                return ast.IfExp(test, self.of(first), self.of(second))
            case ast.BinOp(first, ast.Add(), second):
                return call(imported("chain", "itertools"), self.of(first), self.of(second))
            case ast.Subscript(items, ast.Slice(None, ast.Constant(int(count)) as end, None)) if 0 <= count < 2**31:
                return call(imported("islice", "itertools"), self.of(items), end)
        return None

    def _loop(self, node: ast.ListComp | ast.GeneratorExp) -> ast.expr:
        first = copy(node.generators[0])
        first.iter = self.of(first.iter)
        if len(node.generators) == 1 and not first.ifs and same(node.elt, first.target):
            return first.iter
        return typed(ast.GeneratorExp(node.elt, [first, *node.generators[1:]]), type_at(node))

    def _inlined(self, node: Any) -> ast.expr | None:
        """The body of the helper that `node` calls, unless one of its loops would capture a name in an argument."""
        function = self._library.functions.get(callee(node))
        if not (function and function.value) or len(node.args) != len(function.parameters):
            return None
        bound = set().union(*map(bound_names, ast.walk(function.value)))
        values = {each.name: given for each, given in zip(function.parameters, node.args, strict=True)}
        return substitute(function.value, values) if bound.isdisjoint(free_names(node)) else None

    def _is_sorted(self, items: ast.expr, keywords: list[ast.keyword]) -> bool:
        """A table gives its rows in the order of their keys."""
        match items, keywords:
            case ast.GeneratorExp(item, [loop]), _ if same(item, loop.target):
                return self._is_sorted(loop.iter, keywords)
            case ast.IfExp(_, first, second), _:
                return self._is_sorted(first, keywords) and self._is_sorted(second, keywords)
            case ast.Call(ast.Attribute(table, "rows")), [ast.keyword("key", ast.Lambda(_, order))]:
                return (entity := self._entity(table)) is not None and _fields(order) == entity.key
            case ((ast.Call(ast.Attribute(table, "keys")) | (ast.Name() as table)), []):
                return self._entity(table) is not None
        return False

    def _entity(self, node: ast.expr) -> Entity | None:
        return self._entities.get(node.id) if isinstance(node, ast.Name) else None


def _fields(order: ast.expr) -> tuple[str, ...]:
    return tuple(getattr(each, "attr", "") for each in (order.elts if isinstance(order, ast.Tuple) else [order]))
