"""From the expression that spells a type to the type."""

import ast
from collections.abc import Callable, Mapping
from types import EllipsisType
from typing import NoReturn

from .. import limits
from ..diagnostics import Mistake, Span, did_you_mean, quote
from ..type_relations import optional, required, too_large
from ..types import (
    BOOL,
    DATE,
    DATETIME,
    DECIMAL,
    FLOAT,
    INT,
    NONE,
    STR,
    TIMEDELTA,
    Choice,
    DictOf,
    ListOf,
    TupleOf,
    Type,
)
from .functions import set_of
from .literals import whole_number

_SCALARS = {str(type): type for type in (INT, FLOAT, BOOL, STR, DECIMAL, DATE, DATETIME, TIMEDELTA)}
_USAGE = {
    "list": "list[int]",
    "set": "set[int]",
    "dict": "dict[str, int]",
    "tuple": "tuple[int, str]",
    "Literal": 'Literal["a", "b"]',
    "Optional": "int | None",
}
_MEANT = {"string": "str", "text": "str", "integer": "int", "boolean": "bool", "number": "float", "double": "float"}


def resolve(node: ast.expr, declared: Mapping[str, Type]) -> Type:
    found = _resolve(node, declared)
    check_size(node, found)
    return found


def check_size(at: ast.expr | Span, type: Type) -> None:
    if too_large(type):
        message = f"Written out, this type has more than {limits.TYPE_PARTS:,} parts or {limits.NESTING} levels."
        raise Mistake(at, message, "Use a list in place of repeated fields.")


def _resolve(node: ast.expr, declared: Mapping[str, Type]) -> Type:
    match node:
        case ast.Constant(None):
            return NONE
        case ast.Name(name):
            return declared.get(name) or _SCALARS.get(name) or _unknown(node, name, declared)
        case ast.BinOp(left, ast.BitOr(), right):
            return _union(node, _resolve(left, declared), _resolve(right, declared))
        case ast.Subscript(ast.Name(name), inside) if name in _USAGE:
            arguments = inside.elts if isinstance(inside, ast.Tuple) else [inside]
            return _generic(node, name, arguments, lambda argument: _resolve(argument, declared))
        case ast.Subscript(ast.Name(name) as outer):
            return _unknown(outer, name, {})
        case _:
            raise Mistake(node, f"{quote(node)} is not a type.", 'A choice of values is written `Literal["a", "b"]`.')


def _unknown(node: ast.expr, name: str, declared: Mapping[str, Type]) -> NoReturn:
    if name in _USAGE:
        raise Mistake(node, f"`{name}` needs to say what it holds.", f"Write, for example, `{_USAGE[name]}`.")
    if name == "Password":
        raise Mistake(node, "Password is a type of services.", "Declare an ENTITY that stores it, or use str.")
    otherwise = f"Declare it with TYPE or RECORD, or choose from {', '.join([*_SCALARS, *_USAGE][:-1])}."
    help = did_you_mean(_MEANT.get(name.lower(), name), [*_SCALARS, *_USAGE, *declared], otherwise)
    raise Mistake(node, f"Unknown type {quote(name)}.", help)


def _union(node: ast.expr, left: Type, right: Type) -> Type:
    if NONE in (left, right):
        return optional(right if left == NONE else left)
    one, other = required(left), required(right)
    if not isinstance(one, Choice) or not isinstance(other, Choice):
        raise Mistake(node, f"A value cannot be either {left} or {right}.", "Only `T | None` joins types. Choose one.")
    both = Choice(tuple(dict.fromkeys(one.values + other.values)))
    return both if (one, other) == (left, right) else optional(both)


def _generic(node: ast.expr, name: str, arguments: list[ast.expr], resolve: Callable[[ast.expr], Type]) -> Type:
    match name, arguments:
        case "Literal", [_, *_]:
            return _choice(arguments)
        case "Optional", [item]:
            return optional(resolve(item))
        case "list", [item]:
            return ListOf(resolve(item))
        case "set", [item]:
            return set_of(item, resolve(item))
        case "dict", [key, value]:
            return DictOf(set_of(key, resolve(key)).item, resolve(value))
        case "tuple", [item, ast.Constant(EllipsisType())]:
            return TupleOf((resolve(item),), variadic=True)
        case "tuple", [_, *_]:
            return TupleOf(tuple(map(resolve, arguments)))
        case _:
            raise Mistake(node, f"{quote(node)} is not a type.", f"Write, for example, `{_USAGE[name]}`.")


def _choice(nodes: list[ast.expr]) -> Type:
    values: dict[str | int | bool, None] = {}
    for node in nodes:
        value = node.value if isinstance(node, ast.Constant) else whole_number(node)
        if not isinstance(value, str | int):
            help = "Put text in quotes. For None, write `Literal[...] | None`."
            raise Mistake(node, f"A Literal lists text, whole numbers, True or False, and not {quote(node)}.", help)
        if value in values:
            raise Mistake(node, f"{quote(node)} is listed twice.", "Remove one.")
        values[value] = None
    return Choice(tuple(values))
