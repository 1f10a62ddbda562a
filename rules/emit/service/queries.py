"""Moves a comprehension's conditions on a table's rows into the query, so that a call reads only what it needs."""

import ast
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any

from ...model import Entity, Module
from ...type_relations import plain, required
from ...types import BOOL, DATE, DATETIME, INT, STR, ListOf, Maybe, Type
from ..ast_utils import (
    COMPREHENSIONS,
    all_of,
    bound_names,
    call,
    callee,
    free_names,
    is_constant,
    links,
    map_children,
    operands,
    substitute,
)
from ..ir.conditions import negate
from ..ir.typed import declared_at, is_narrowed, type_at, typed

_SUFFIXES: dict[type, str] = {ast.Eq: "", ast.Lt: "__lt", ast.LtE: "__le", ast.Gt: "__gt", ast.GtE: "__ge"}
_MIRRORED = {"": "", "__lt": "__gt", "__le": "__ge", "__gt": "__lt", "__ge": "__le"}
_ORDERED = (INT, DATE, DATETIME)
_LOOKUPS = ("get", "keys", "items")

Definition = tuple[tuple[str, ...], ast.expr]
"""A LET's parameters and its value."""


@dataclass(frozen=True)
class Filter:
    field: str
    suffix: str
    value: ast.expr
    unless: ast.expr | None = None
    """Where this holds there is no filter: `author is None or row.author == author`."""

    @property
    def keyword(self) -> ast.keyword:
        return ast.keyword(self.field + self.suffix, typed(self.value, declared_at(self.value)))


class Queries:
    """Rewrites the uses of tables to those that the built package's `Table` offers."""

    def __init__(self, module: Module, let: Callable[[str], Definition | None], *, filtering: bool) -> None:
        self._entities: Mapping[str, Entity] = {entity.table: entity for entity in module.entities}
        self._let, self._filtering = let, filtering
        self.searches: list[tuple[str, tuple[str, ...]]] = []
        """Each as a table, and the fields that an index for it would have."""

    def entity_of(self, node: ast.AST) -> Entity | None:
        entity = self._entities.get(node.id) if isinstance(node, ast.Name) else None
        return entity if entity and type_at(node) == entity.type else None

    def rewritten(self, node: Any) -> Any:
        if self.entity_of(node):
            return typed(call("dict", _method(node, "items")), self._entities[node.id].type)
        if table := self._scanned(node):
            return typed(ast.List([ast.Starred(_method(table, "rows"))]), type_at(node))
        if isinstance(node, COMPREHENSIONS):
            return self._comprehension(node, "")
        match node:
            case ast.Call(ast.Name("any" | "all" | "len" as name), [ast.GeneratorExp() | ast.ListComp() as inner], []):
                return _counted(node, name, self._comprehension(inner, name))
            case ast.UnaryOp(ast.Not(), ast.Call(ast.Name("all")) as claim):
                return negate(self.rewritten(claim))
            case ast.Starred(value) if table := self._scanned(value):
                return ast.Starred(_method(table, "rows"))
        return map_children(node, lambda child: child if self._is_lookup(node, child) else self.rewritten(child))

    def _is_lookup(self, parent: ast.AST, child: ast.AST) -> bool:
        if not self.entity_of(child):
            return False
        match parent:
            case ast.Subscript() | ast.UnaryOp(ast.Not()) | ast.Call(ast.Name("len")):
                return True
            case ast.Compare(_, [ast.In() | ast.NotIn()], [container]):
                return container is child
        return isinstance(parent, ast.Attribute) and parent.attr in _LOOKUPS

    def _scanned(self, node: ast.AST) -> ast.expr | None:
        match node:
            case ast.Call(ast.Attribute(table, "values"), []) if self.entity_of(table):
                return table
        return None

    def _comprehension(self, node: Any, consumer: str) -> Any:
        node = copy(node)
        loops = node.generators = list(map(copy, node.generators))
        for place, loop in enumerate(loops):
            self._inline(loop)
            if table := self._scanned(loop.iter):
                later = bound_names(ast.GeneratorExp(ast.Constant(None), loops[place:]))
                loop.iter = self._query(table, node, loop, later, consumer if loop is loops[-1] else "")
            elif not self.entity_of(loop.iter):
                loop.iter = self.rewritten(loop.iter)
            loop.ifs = list(map(self.rewritten, loop.ifs))
        return map_children(node, lambda child: child if child in loops else self.rewritten(child))

    def _inline(self, loop: ast.comprehension) -> None:
        """A loop over a helper that only picks rows becomes a loop over the table, so that one query does both."""
        definition = self._let(callee(loop.iter)) if self._filtering and isinstance(loop.target, ast.Name) else None
        match definition, loop.iter:
            case (names, ast.ListComp(ast.Name(item), [ast.comprehension(ast.Name(row), rows, tests)])), ast.Call(
                _, given
            ):
                if item == row and self._scanned(rows) and len(given) == len(names) and all(map(_is_plain, given)):
                    row_use = typed(loop.target, self._entities[ast.unparse(self._scanned(rows) or rows)].record)
                    values = {**dict(zip(names, given, strict=True)), row: row_use}
                    loop.iter, loop.ifs = rows, [*(substitute(test, values) for test in tests), *loop.ifs]

    def _query(self, table: Any, node: Any, loop: ast.comprehension, later: set[str], consumer: str) -> ast.expr:
        """Takes what it can out of the loop's conditions, and out of what `any` or `all` tests."""
        entity, filters = self._entities[table.id], []
        if self._filtering and isinstance(loop.target, ast.Name):
            row = _Row(entity, loop.target.id, later, self._let, filters)
            left = row.take(all_of(loop.ifs))
            loop.ifs = [] if is_constant(left, True) else [left]
            if consumer in ("any", "all"):
                node.elt = row.take(node.elt) if consumer == "any" else _unless_same(node.elt, row)
        self._note(entity, filters)
        return _rows(table, filters, ListOf(entity.record))

    def _note(self, entity: Entity, filters: list[Filter]) -> None:
        equal = [each.field for each in filters if not each.suffix]
        if fields := tuple(equal or [each.field for each in filters][:1]):
            self.searches.append((entity.table, fields))


@dataclass
class _Row:
    """The variable of a loop over a table."""

    entity: Entity
    name: str
    later: set[str]
    """The variables that have no value yet when the query runs."""
    let: Callable[[str], Definition | None]
    filters: list[Filter]
    guarded: bool = False
    """Whether a condition so far may be what shows that an optional value is there."""

    def take(self, condition: ast.expr) -> ast.expr:
        """What is left of the condition once the filters have their part."""
        left = []
        for part in operands(condition, ast.And):
            chain = [link for link in links(part) if not self._add(self._filter(link))]
            left += [part] if len(chain) == len(links(part)) else chain
            for implied in self._implied(part):
                self._add(self._filter(implied))
        return all_of(part for part in left if not self._is_settled(part))

    def _is_settled(self, condition: ast.expr) -> bool:
        """No order holds of None, so a filter on one has ruled it out."""
        ordered = (each.field for each in self.filters if each.suffix and not each.unless)
        return ast.unparse(condition) in (f"{self.name}.{field} is not None" for field in ordered)

    def _implied(self, condition: ast.expr) -> Iterator[ast.expr]:
        """The parts of a helper that the condition calls."""
        definition = self.let(callee(condition))
        if definition and isinstance(condition, ast.Call) and len(condition.args) == len(definition[0]):
            body = substitute(definition[1], dict(zip(definition[0], condition.args, strict=True)))
            yield from (link for part in operands(body, ast.And) for link in links(part))

    def _add(self, found: Filter | None) -> bool:
        if found is None or any(_clash(found, other) for other in self.filters):
            self.guarded = True
            return False
        self.guarded |= isinstance(declared_at(found.value), Maybe) or bool(found.unless)
        self.filters.append(found)
        return True

    def _filter(self, condition: ast.expr) -> Filter | None:
        match condition:
            case ast.BoolOp(ast.Or(), [ast.Compare(ast.Name(), [ast.Is()], [ast.Constant(None)]) as absent, rest]):
                found = self._comparison(rest, ast.unparse(absent.left)) if self._is_early(absent.left) else None
                return found and Filter(found.field, found.suffix, found.value, absent)
            case ast.Attribute() if type_at(condition) == BOOL:
                return self._side(condition, "", typed(ast.Constant(True), BOOL), "")
            case ast.UnaryOp(ast.Not(), ast.Attribute() as flag) if declared_at(flag) == BOOL:
                return self._side(flag, "", typed(ast.Constant(False), BOOL), "")
        return self._comparison(condition, "")

    def _comparison(self, condition: ast.expr, present: str) -> Filter | None:
        match condition:
            case ast.Compare(left, [op], [right]) if (suffix := _SUFFIXES.get(type(op))) is not None:
                return self._side(left, suffix, right, present) or self._side(right, _MIRRORED[suffix], left, present)
        return None

    def _side(self, column: ast.expr, suffix: str, value: ast.expr, present: str) -> Filter | None:
        if not isinstance(column, ast.Attribute) or ast.unparse(column.value) != self.name or "__" in column.attr:
            return None
        if not _compares_alike(self.entity.field_type(column.attr), type_at(value), by_order=bool(suffix)):
            return None
        may_be_none = is_narrowed(value) and ast.unparse(value) != present
        return Filter(column.attr, suffix, value) if self._is_early(value) and not (suffix and may_be_none) else None

    def _is_early(self, value: ast.expr) -> bool:
        """Whether it can be worked out before the loop, even where a condition was to guard it."""
        if self.later.intersection(free_names(value)):
            return False
        match value:
            case ast.Name(name) if definition := self.let(name):
                return self._is_early(definition[1])
            case ast.Attribute(inner) if not self.guarded:
                return self._is_early(inner)
            case ast.Attribute(inner) | ast.Call(ast.Attribute(inner, "date" | "lower" | "upper" | "strip"), []):
                return not is_narrowed(inner) and self._is_early(inner)
            case ast.BinOp(left, ast.Add() | ast.Sub(), right):
                return all(not is_narrowed(side) and self._is_early(side) for side in (left, right))
            case ast.Call(ast.Name("timedelta" | "date" | "datetime")):
                return len(free_names(value)) == 1
        return isinstance(value, ast.Name | ast.Constant)


def _compares_alike(column: Type, value: Type | None, *, by_order: bool) -> bool:
    """Whether the database compares the two as Python does."""
    kind, usable = plain(required(column)), _ORDERED if by_order else (*_ORDERED, STR, BOOL)
    return value is not None and kind == plain(required(value)) and kind in usable


def _is_plain(node: ast.expr) -> bool:
    return isinstance(node, ast.Name | ast.Constant) or (isinstance(node, ast.Attribute) and _is_plain(node.value))


def _clash(new: Filter, old: Filter) -> bool:
    return (new.field, new.suffix) == (old.field, old.suffix) or bool(new.unless and old.unless)


def _unless_same(claim: ast.expr, row: _Row) -> ast.expr:
    """`all` need only see the rows that could break its claim."""
    before = len(row.filters)
    left = row.take(negate(claim))
    return negate(left) if len(row.filters) > before else claim


def _method(table: ast.expr, name: str, keywords: list[ast.keyword] | None = None) -> ast.Call:
    return ast.Call(ast.Attribute(table, name), [], keywords or [])


def _rows(table: ast.expr, filters: list[Filter], found: ListOf) -> ast.expr:
    filtered = typed(_method(table, "rows", [each.keyword for each in filters]), found)
    for optional in filters:
        if optional.unless:
            rest = _rows(table, [each for each in filters if each is not optional], found)
            return typed(ast.IfExp(optional.unless, rest, filtered), found)
    return filtered


def _counted(node: ast.Call, name: str, inner: Any) -> ast.expr:
    """Where the query has taken every condition, the database can answer alone."""
    match inner.generators:
        case [ast.comprehension(_, ast.Call(ast.Attribute(table, "rows"), [], keywords), [])]:
            if name == "len":
                return typed(_method(table, "count", keywords), INT)
            if is_constant(inner.elt, name == "any"):
                found = typed(_method(table, "has", keywords), BOOL)
                return found if name == "any" else negate(found)
    return typed(call(name, inner), type_at(node))
