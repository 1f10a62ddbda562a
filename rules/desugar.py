"""An expression as plain Python with the language's meaning. The evaluator runs this, and built projects contain it."""

import ast
import inspect
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from typing import TypeVar

from . import runtime
from .infer import notes_on, whole_quotient
from .model import Module, Operation
from .names import free_names
from .type_relations import plain
from .typecheck.members import rounding_mode
from .typecheck.scope import Notes
from .types import DECIMAL, FLOAT, ListOf, Type

Node = TypeVar("Node", bound=ast.AST)

RUNTIME = {name: value for name, value in vars(runtime).items() if inspect.getmodule(value) is runtime}
_IMPORTS = {
    "re": "import re",
    "Iterable": "from collections.abc import Iterable",
    "Any": "from typing import Any",
    **{name: f"from math import {name}" for name in ("ceil", "floor", "prod")},
    "monthrange": "from calendar import monthrange",
    **{name: f"from dataclasses import {name}" for name in ("astuple", "is_dataclass")},
    **{name: f"from datetime import {name}" for name in ("date", "datetime", "timedelta")},
    **{name: f"from decimal import {name}" for name in ("MAX_PREC", "ROUND_HALF_UP", "Context", "Decimal")},
}


def to_python(module: Module, operation: Operation | None, node: ast.expr) -> ast.expr:
    """A new tree. Parameters, LETs, records and operations stay the names that they were."""
    return ast.fix_missing_locations(_Translation(notes_on(module, operation, node)).translate(node))


@dataclass(frozen=True)
class Support:
    imports: tuple[str, ...]
    functions: tuple[str, ...]
    """The source of each runtime function."""


def support(nodes: Iterable[ast.AST]) -> Support:
    """What a file needs in order to hold these results of `to_python`."""
    called = {name for node in nodes for name in _called(node)}
    functions = [inspect.getsource(RUNTIME[name]) for name in RUNTIME if name in called]
    names = called & {"Decimal", "date", "datetime", "timedelta", "ceil", "floor", "prod"}
    names = names.union(*(free_names(ast.parse(source)) for source in functions))
    return Support(tuple(sorted(_IMPORTS[name] for name in names & _IMPORTS.keys())), tuple(functions))


def _called(node: ast.AST) -> Iterable[str]:
    for part in ast.walk(node):
        match part:
            case ast.Call(ast.Name(name)) | ast.Attribute(ast.Name(name), "fromisoformat" | "fromordinal"):
                yield name


def call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


class _Translation:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes

    def translate(self, node: ast.expr) -> ast.expr:
        new = self._copy(node)
        if isinstance(node, ast.Call) and isinstance(new, ast.Call) and node in self._notes.builtins:
            rewrite = _exact_quotient if whole_quotient(self._notes, node) else _BUILTINS.get(ast.unparse(node.func))
            new = rewrite(new, self._types(node)) if rewrite else new
        if isinstance(new, ast.Call) and (mode := rounding_mode(new)):
            vars(mode).pop("found_type", None)  # The emitter takes a name with a type for a variable.
        if isinstance(new, ast.Compare):
            new.ops = list(map(_with_none, new.ops, new.comparators))
        conversion = self._notes.conversions.get(node)
        return _convert(new, conversion) if conversion else new

    def _copy(self, node: Node) -> Node:
        new = copy(node)
        for name, value in ast.iter_fields(node):
            setattr(new, name, [*map(self._child, value)] if isinstance(value, list) else self._child(value))
        return new

    def _child(self, child: object) -> object:
        if isinstance(child, ast.expr):
            return self.translate(child)
        return self._copy(child) if isinstance(child, ast.keyword | ast.comprehension) else child

    def _types(self, node: ast.Call) -> list[Type | None]:
        """The types of the call, and then of its positional arguments."""
        found = map(self._notes.types.get, [node, *node.args])
        return [type and plain(type) for type in found]


def _with_none(op: ast.cmpop, right: ast.expr) -> ast.cmpop:
    if isinstance(right, ast.Constant) and right.value is None:
        return {ast.Eq: ast.Is(), ast.NotEq: ast.IsNot()}.get(type(op), op)
    return op


def _convert(node: ast.expr, conversion: str) -> ast.expr:
    """Lists and sets are displays, because a parameter may be called `list` or `set`."""
    if conversion not in ("list", "set"):
        return call(conversion, node)
    if isinstance(node, ast.GeneratorExp):
        return ast.ListComp(node.elt, node.generators)
    items: list[ast.expr] = [ast.Starred(node, ast.Load())]
    return ast.List(items, ast.Load()) if conversion == "list" else ast.Set(items)


def _exact_quotient(node: ast.Call, _types: list[Type | None]) -> ast.expr:
    (quotient,) = node.args
    assert isinstance(quotient, ast.BinOp)
    exact: ast.expr = ast.BinOp(quotient.left, ast.FloorDiv(), quotient.right)
    if ast.unparse(node.func) == "ceil":
        exact = ast.UnaryOp(
            ast.USub(), ast.BinOp(ast.UnaryOp(ast.USub(), quotient.left), ast.FloorDiv(), quotient.right)
        )
    vars(exact).update({name: value for name, value in vars(node).items() if name not in node._fields})
    return exact


def _sum(node: ast.Call, types: list[Type | None]) -> ast.expr:
    if isinstance(types[0], ListOf):
        return _flattened(*node.args, *(keyword.value for keyword in node.keywords))
    if types[0] == FLOAT:
        node.func = ast.Name("sum_floats", ast.Load())
    elif types[0] == DECIMAL and len(node.args) + len(node.keywords) == 1:
        node.args.append(call("Decimal", ast.Constant(0)))
    return node


def _product(node: ast.Call, types: list[Type | None]) -> ast.expr:
    """With no items, the product is still of their type."""
    if types[0] in (DECIMAL, FLOAT):
        one = call("Decimal", ast.Constant(1)) if types[0] == DECIMAL else ast.Constant(1.0)
        node.keywords = [ast.keyword("start", one)]
    return node


def _flattened(lists: ast.expr, start: ast.expr) -> ast.expr:
    """`sum` copies the whole list again for every part."""
    flat = ast.parse("[item for part in lists for item in part]", mode="eval").body
    assert isinstance(flat, ast.ListComp)
    flat.generators[0].iter = lists
    return flat if ast.unparse(start) == "[]" else ast.BinOp(start, ast.Add(), flat)


def _round_half_up(node: ast.Call, types: list[Type | None]) -> ast.expr:
    number, *places = *node.args, *(keyword.value for keyword in node.keywords)
    rounded = call(
        "round_float_half_up" if types[1] == FLOAT else "round_half_up",
        number if types[1] in (FLOAT, DECIMAL) else call("Decimal", number),
        *(places or [ast.Constant(0)]),
    )
    return rounded if types[0] in (FLOAT, DECIMAL) else call("int", rounded)


def _by_field(node: ast.Call, _types: list[Type | None]) -> ast.expr:
    for keyword in node.keywords:
        if keyword.arg == "by":
            key = ast.parse("lambda row: row", mode="eval").body
            assert isinstance(key, ast.Lambda)
            key.body = _fields_of_row(keyword.value)
            keyword.arg, keyword.value = "key", key
    return node


def _fields_of_row(names: ast.expr) -> ast.expr:
    if isinstance(names, ast.Tuple):
        return ast.Tuple(list(map(_fields_of_row, names.elts)), ast.Load())
    return ast.Attribute(ast.Name("row", ast.Load()), ast.literal_eval(names), ast.Load())


_BUILTINS: dict[str, Callable[[ast.Call, list[Type | None]], ast.expr]] = {
    "sum": _sum,
    "prod": _product,
    "round_half_up": _round_half_up,
    "sorted": _by_field,
    "min": _by_field,
    "max": _by_field,
}
