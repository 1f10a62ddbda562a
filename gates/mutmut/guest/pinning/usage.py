"""What a function's text says of its inputs: the constants that matter, and the types that a parameter may have."""

from __future__ import annotations

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, Callable, Dict, Iterable, List, Tuple

from .....sandbox.guest.graphs import breadth_first
from .....sandbox.guest.source import is_prose, last_name
from ..messages import error_texts

_LITERALS, _LONGEST_TEXT, _ITEMS = 30, 30, 8
_SCALARS = (int, float, str, Decimal, date)
_AGGREGATES = ("len", "sum", "sorted", "enumerate", "zip", "list", "set", "join")
_TEXT = re.compile(
    r"(name|text|title|word|label|key|code|sku|item|owner|user|email|path|url|line|string|message|prefix|suffix)s?$"
)
"""Parameters that most likely take text, where the code would also accept a number."""
_READERS = ("get", "pop", "setdefault")


@lru_cache(maxsize=None)
def _nodes(function: Any) -> list[ast.AST]:
    """Without its docstring and the texts of its errors."""
    with suppress(OSError, TypeError, SyntaxError):
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
        wording = [*error_texts(tree), *filter(is_prose, ast.walk(tree))]
        left_out = {part for each in wording for part in ast.walk(each)}
        return [node for node in ast.walk(tree) if node not in left_out]
    return []


def find_literals(functions: Iterable[Any], is_own: Callable[[object], bool]) -> list[object]:
    """Those in `functions`, in the variables that they name, and in the project's functions that they call."""

    def called(function: Any) -> Iterator[Any]:
        return (inspect.unwrap(each) for each in _named(function) if inspect.isroutine(each) and is_own(each))

    values = (
        value for each in breadth_first(functions, called) for value in (*_constants_in(_nodes(each)), *_named(each))
    )
    found = (each for value in values for each in _scalars(value, 2))
    return list({(type(each), each): each for each in found}.values())[:_LITERALS]


def _constants_in(nodes: Iterable[ast.AST]) -> list[object]:
    return [node.value for node in nodes if isinstance(node, ast.Constant)]


def _named(function: Any) -> Iterator[object]:
    names = getattr(function, "__globals__", {})
    owner = names.get(function.__qualname__.partition(".")[0])
    for node in _nodes(function):
        if isinstance(node, ast.Name) and node.id in names:
            yield names[node.id]
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            holder = owner if node.value.id in ("self", "cls") else names.get(node.value.id)
            yield inspect.getattr_static(holder, node.attr, None)


def _scalars(value: Any, depth: int) -> Iterator[object]:
    if type(value) in _SCALARS and len(str(value)) < _LONGEST_TEXT and value == value and value != float("inf"):
        yield value
    elif depth and type(value) in (list, tuple, dict, set, frozenset):
        items = value.items() if type(value) is dict else value
        for item in (sorted(items, key=repr) if isinstance(value, (set, frozenset)) else list(items))[:_ITEMS]:
            yield from _scalars(item, depth - 1)


def guess_kinds(function: Any, parameter: str, classes: Iterable[type]) -> list[Any]:
    """Types for a parameter that has none, the likeliest first. A value among them stands for values like it."""
    nodes, named = _nodes(function), list(_named(function))
    if _is_flag(nodes, parameter):
        return [bool]
    numbers = [Decimal, int] if any(each is Decimal or type(each) is Decimal for each in named) else [int, Decimal]
    scalars = [str, *numbers] if _TEXT.search(parameter) else [numbers[0], str, numbers[1]]
    singles = [*scalars, date, *classes, *filter(None, [_record(nodes, _key_of), _namespace(nodes)])]
    lists = [List[each] if isinstance(each, type) else [each] for each in singles]
    tables = [List[Tuple[int, int]], List[Tuple[str, int]], List[List[int]], Dict[str, int]]
    return [*lists, *tables, *singles] if _is_collection(nodes, parameter) else [*singles, *lists, *tables]


def _is_collection(nodes: list[ast.AST], name: str) -> bool:
    calls = [node for node in nodes if isinstance(node, ast.Call) and last_name(node.func) in _AGGREGATES]
    iterated = [*(getattr(node, "iter", None) for node in nodes), *(each for call in calls for each in call.args[:1])]
    return name.endswith("s") and any(getattr(each, "id", "") == name for each in iterated)


def _is_flag(nodes: list[ast.AST], name: str) -> bool:
    conditions = [getattr(node, "test", None) for node in nodes]
    for each in conditions:
        conditions += getattr(each, "values", [getattr(each, "operand", None)] if each else [])
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
    return bool(uses) and all(each in conditions for each in uses)


def _record(nodes: list[ast.AST], field_of: Callable[[ast.AST], object]) -> dict[Any, object]:
    """A value for each field that the code reads: the text that it is compared with, or else a number."""
    record: dict[Any, object] = {field: 2 for field in map(field_of, nodes) if isinstance(field, str)}
    comparisons = [each for each in nodes if isinstance(each, ast.Compare) and field_of(each.left) in record]
    for node in comparisons:
        texts = _constants_in(ast.walk(node.comparators[0]))
        if texts and isinstance(texts[0], str):
            record[field_of(node.left)] = texts[0]
    return record


def _key_of(node: Any) -> object:
    if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _READERS and node.args:
        return getattr(node.args[0], "value", None)
    key: Any = getattr(node, "slice", None)
    return getattr(key.value if type(key).__name__ == "Index" else key, "value", None)  # Python 3.8 wraps it.


def _namespace(nodes: list[ast.AST]) -> SimpleNamespace | None:
    methods = {node.func for node in nodes if isinstance(node, ast.Call)}

    def attribute_of(node: ast.AST) -> object:
        return (
            isinstance(node, ast.Attribute)
            and node not in methods
            and getattr(node.value, "id", "self") != "self"
            and node.attr
        )

    fields = _record(nodes, attribute_of)
    return SimpleNamespace(**fields) if fields else None
