"""`rows`, `count` and `has` of a built service's tables, as comprehensions."""

import ast
from collections.abc import Iterator

from ...diagnostics import quote
from ...type_relations import plain, required
from ...types import BOOL, DATE, DATETIME, INT, STR, Maybe, Record
from .. import terms
from ..refusal import refuse
from ..symbols import Symbols

METHODS = ("rows", "count", "has")
_ORDERS = {"lt": ast.Lt, "le": ast.LtE, "gt": ast.Gt, "ge": ast.GtE}
_ORDERED = (INT, DATE, DATETIME)
"""A database compares these as Python does, and text and truth values too where it only tests equality."""


def select(rows: ast.expr, record: Record, filters: list[ast.keyword], symbols: Symbols) -> ast.GeneratorExp:
    row = symbols.declare("row", record)
    tests = [test for each in filters for test in _tests(row, record, each, symbols)]
    values = ast.Call(ast.Attribute(rows, "values", ast.Load()), [], [])
    return ast.GeneratorExp(row, [ast.comprehension(row, values, tests, 0)])


def answer(method: str, selected: ast.GeneratorExp) -> ast.expr:
    (clause,) = selected.generators
    if method == "count":
        return terms.call("len", ast.ListComp(selected.elt, [clause]))
    if method == "has":
        each_row = ast.comprehension(clause.target, clause.iter, [], 0)
        return terms.call("any", ast.GeneratorExp(terms.conjunction(clause.ifs), [each_row]))
    return selected if clause.ifs else clause.iter


def _tests(row: ast.expr, record: Record, filter: ast.keyword, symbols: Symbols) -> Iterator[ast.expr]:
    name, mark, order = str(filter.arg).partition("__")
    declared = next((each.type for each in record.fields if each.name == name), None)
    kind = declared and plain(required(declared))
    is_exact = (order in _ORDERS and kind in _ORDERED) if mark else kind in (*_ORDERED, STR, BOOL)
    if not is_exact or symbols.kind_of(filter.value) != kind:
        raise refuse(
            filter.value, f"A database may not compare `{filter.arg}` with {quote(filter.value)} as Python does."
        )
    column = ast.Attribute(row, name, ast.Load())
    if mark and isinstance(declared, Maybe):
        yield terms.compare(column, ast.IsNot(), ast.Constant(None))
    yield terms.compare(column, _ORDERS.get(order, ast.Eq)(), filter.value)
