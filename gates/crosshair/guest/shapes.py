"""Types as plain data, and values as recipes, which give a new object each time and survive a new import.

A shape is a list: `["int"]`, `["choice", values]`, `["union", shapes]`, `["list", shape]`, `["dict", key, value]`,
`["row", shapes]` or `["record", module, name, {field: shape}]`.
"""

from __future__ import annotations

import collections.abc
import enum
import inspect
import sys
import typing
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import reduce
from typing import Any

Shape = typing.Sequence[Any]

SCALARS: dict[str, Any] = {each.__name__: each for each in (int, float, str, bytes, Decimal, date, datetime, timedelta)}
COLLECTIONS: dict[str, Any] = {each.__name__: each for each in (list, set, frozenset, tuple)}
_ABSTRACT = {collections.abc.Sequence: list, collections.abc.Iterable: list, collections.abc.Mapping: dict}
_DEEPEST = 5


class Unsupported(Exception):
    """No value of the type can be made."""


class Made:
    """A call of one of the project's classes, or with no `fields` a member of an enum."""

    def __init__(self, module: str, name: str, fields: dict[str, Any] | None) -> None:
        self.module, self.name, self.fields = module, name, fields

    def __repr__(self) -> str:
        return self.name if self.fields is None else f"{self.name}({spelt(self.fields)})"


def spelt(arguments: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in arguments.items())


def build(recipe: Any) -> Any:
    kind = type(recipe)
    if kind is Made:
        found: Any = reduce(getattr, recipe.name.split("."), sys.modules[recipe.module])
        return found if recipe.fields is None else found(**build(recipe.fields))
    if kind is dict:
        return {build(key): build(value) for key, value in recipe.items()}
    return kind(map(build, recipe)) if kind in (list, set, frozenset, tuple) else recipe


def magnitude(recipe: Any) -> float:
    """The largest number or length in it, on which the cost of a call may depend."""
    if isinstance(recipe, (int, float, Decimal)):
        return float(abs(recipe))
    if isinstance(recipe, (str, bytes)):
        return len(recipe)
    if isinstance(recipe, Made):
        recipe = recipe.fields
    if isinstance(recipe, dict):
        recipe = list(recipe.values())
    return max([len(recipe), *map(magnitude, recipe)]) if isinstance(recipe, (list, set, frozenset, tuple)) else 0


def shape_of(hint: Any, root: str, depth: int = 0) -> Shape:
    """The shape of an annotation. Only classes that are defined under `root` are constructed."""
    if depth > _DEEPEST:
        raise Unsupported
    if hint in (None, type(None), bool):
        return ["choice", [False, True] if hint is bool else [None]]
    if hint in SCALARS.values():
        return [hint.__name__]
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Literal:
        return ["choice", list(map(_member, arguments))]
    if origin is None:
        return _of_class(hint, root, depth)
    parts = [shape_of(each, root, depth + 1) for each in arguments if each is not Ellipsis]
    return _of_generic(_ABSTRACT.get(origin, origin), parts, Ellipsis in arguments)


def _of_generic(origin: Any, parts: list[Shape], is_variadic: bool) -> Shape:
    name = getattr(origin, "__name__", "")
    if origin is typing.Union or name == "UnionType":
        return ["union", parts]
    if not parts or origin not in (dict, *COLLECTIONS.values()):
        raise Unsupported
    return ["row", parts] if origin is tuple and not is_variadic else [name, *parts]


def _member(value: Any) -> Any:
    if not isinstance(value, enum.Enum):
        return value
    return Made(type(value).__module__, f"{type(value).__qualname__}.{value.name}", None)


def _of_class(hint: Any, root: str, depth: int) -> Shape:
    if isinstance(hint, enum.EnumMeta):
        return ["choice", list(map(_member, hint.__members__.values()))]
    home = getattr(sys.modules.get(getattr(hint, "__module__", "")), "__file__", None) or ""
    if not isinstance(hint, type) or not home.startswith(root):
        raise Unsupported
    try:
        hints = {**typing.get_type_hints(hint), **_hints_of_init(hint)}
        signature = inspect.signature(hint)
    except (NameError, TypeError, ValueError) as error:
        raise Unsupported from error
    return ["record", hint.__module__, hint.__qualname__, shapes_of(signature, hints, root, depth + 1)]


def _hints_of_init(kind: type) -> dict[str, Any]:
    """The annotations of a class's `__init__`. A dataclass has them on itself."""
    init = inspect.getattr_static(kind, "__init__")
    return {} if hasattr(kind, "__dataclass_fields__") or not inspect.isfunction(init) else typing.get_type_hints(init)


def shapes_of(signature: inspect.Signature, hints: dict[str, Any], root: str, depth: int = 0) -> dict[str, Shape]:
    """The shapes of the parameters, less those that need no argument and can be given none."""
    found = {}
    for name, parameter in signature.parameters.items():
        if not parameter.kind.name.startswith("VAR"):
            try:
                found[name] = shape_of(hints.get(name, parameter.annotation), root, depth)
            except Unsupported:
                if parameter.default is parameter.empty:
                    raise
    return found
