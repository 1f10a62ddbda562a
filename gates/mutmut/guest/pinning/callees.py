"""How a test calls a function: by its name, on a receiver, as a property, through an operator or as a constructor."""

from __future__ import annotations

import dis
import inspect
import re
import sys
import typing
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import reduce
from keyword import iskeyword
from types import CodeType
from typing import Any, Collection, Iterable

from .....sandbox.guest.source import is_dunder
from .expressions import Unwritable, Writer, imported
from .records import ERROR, OUTPUT, RESULT

Row = typing.Dict[str, str]
"""The source of each argument that is given. That of the receiver is an expression, and then a line for each step."""

RECEIVER = "."
"""Its key in a row. Each step starts with it too, as in `.add(1)`."""
_CONSTRUCTORS = ("__init__", "__post_init__", "__attrs_post_init__", "__new__")
_FIELDS = {"Integer": int, "Decimal": Decimal, "Float": float, "Boolean": bool, "Char": str, "Text": str, "Date": date}
_BINARY = {
    **{"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "and": "&", "or": "|", "xor": "^"},
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"},
}
_FORMS = {
    **{f"__{name}__": f"{{0}} {sign} ({{1}})" for name, sign in _BINARY.items()},
    **{f"__{name}__": f"{name}({{0}})" for name in ("len", "str", "repr", "bool", "int", "float", "abs", "iter")},
    **{"__getitem__": "{0}[{1}]", "__contains__": "({1}) in {0}", "__neg__": "-{0}", "__invert__": "~{0}"},
}


class Callee:
    def __init__(self, module: str, symbol: str, function: Any, writer: Writer) -> None:
        """`function` is without its decorators. Raises Unwritable if a test cannot name it."""
        self.module, self.symbol, self.function = module, symbol, function
        *classes, self.name = symbol.split(".")
        try:
            self.owner: Any = reduce(getattr, classes, sys.modules[module]) if classes else None
            member = inspect.getattr_static(self.owner or sys.modules[module], self.name)
        except (AttributeError, KeyError) as error:
            raise Unwritable from error
        self.kind = _kind(self.name, function, member) if self.owner else "function"
        self.key = module, symbol, self.kind
        self._start = writer.name(self.owner) if self.owner else imported(module, self.name)
        self.parameters = self._parameters()
        self.variable = self._variable()

    @classmethod
    def of(cls, function: Any, writer: Writer) -> Callee:
        return cls(function.__globals__["__name__"], function.__qualname__, function, writer)

    @classmethod
    def constructor(cls, kind: Any, writer: Writer) -> Callee:
        return cls(kind.__module__, f"{kind.__qualname__}.__init__", kind.__init__, writer)

    @property
    def has_receiver(self) -> bool:
        return self.kind in ("method", "getter", "setter")

    @property
    def is_private(self) -> bool:
        return any(part.startswith("_") and not is_dunder(part) for part in self.symbol.split("."))

    def own_lines(self, reached: Iterable[tuple[str, int]]) -> list[int]:
        """Those of `reached` that are in the function's own text."""
        code = getattr(self.function, "__code__", None)
        own = {(code.co_filename, line) for line in _lines_of(code)} if code else set()
        return sorted(line for _, line in own.intersection(reached))

    def hints(self) -> dict[str, Any]:
        """Each alone, since one may name what only a type checker imports."""
        is_made = self.kind == "constructor"
        holders = [*reversed(self.owner.__mro__), self.owner.__init__] if is_made else [self.function]
        hints = _model_fields(self.owner) if is_made else {}
        for name, hint in (pair for each in holders for pair in getattr(each, "__annotations__", {}).items()):
            with suppress(Exception):
                holder = type("Holder", (), {"__annotations__": {name: hint}})
                hints.update(typing.get_type_hints(holder, vars(sys.modules[self.module])))
        return hints

    def program(self, row: Row, bound: Collection[str] = ()) -> tuple[list[str], str]:
        """The statements before the call, and the call. The arguments that are `bound` get variables."""
        setup = make_receiver(self.variable, row[RECEIVER]) if self.has_receiver else []
        setup += [f"{self.variable_of(name)} = {row[name]}" for name in bound]
        return setup, self.call(self.variable, {**row, **{name: self.variable_of(name) for name in bound}})

    def variable_of(self, parameter: str) -> str:
        return f"given_{parameter}" if parameter in (self.variable, RESULT, ERROR, OUTPUT, "_") else parameter

    def call(self, receiver: str, row: Row) -> str:
        given = [row[name] for name in self.parameters if name in row]
        if self.kind == "getter":
            return f"{receiver}.{self.name}"
        if self.kind == "setter":
            return f"setattr({receiver}, {self.name!r}, {given[0]})"
        if self.kind == "method" and self.name in _FORMS:
            return _FORMS[self.name].format(receiver, *given)
        if self.kind == "method":
            start = receiver if self.name == "__call__" else f"{receiver}.{self.name}"
        else:
            start = f"{self._start}.{self.name}" if self.kind in ("static", "class") else self._start
        return f"{start}({', '.join(self._arguments(row))})"

    def _arguments(self, row: Row) -> list[str]:
        """Keywords say which number is which."""
        given = [each for name, each in self.parameters.items() if name in row]
        has_rest = any(each.kind is each.VAR_POSITIONAL for each in given)
        is_alone = len(given) == 1 and given[0].name == next(iter(self.parameters))
        return [_argument(each, row[each.name], by_position=has_rest or is_alone) for each in given]

    def _parameters(self) -> dict[str, inspect.Parameter]:
        if self.kind == "constructor":
            make = inspect.Parameter
            fields = {name: make(name, make.KEYWORD_ONLY, default=...) for name in _model_fields(self.owner)}
            with suppress(TypeError, ValueError):
                return fields or dict(inspect.signature(self.owner).parameters)
        listed = list(inspect.signature(self.function).parameters.items())
        return dict(listed if self.kind in ("function", "static") else listed[1:])

    def _variable(self) -> str:
        words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", self.owner.__name__ if self.owner else "")
        name = "_".join(words).lower() or "receiver"
        is_taken = iskeyword(name) or name in (RESULT, ERROR, OUTPUT, *vars(sys.modules["builtins"]))
        return f"the_{name}" if is_taken else name


def make_receiver(variable: str, source: str) -> list[str]:
    first, *steps = source.split("\n")
    return [f"{variable} = {first}", *(variable + step for step in steps)]


def _lines_of(code: CodeType) -> set[int]:
    inner = (line for each in code.co_consts if isinstance(each, CodeType) for line in _lines_of(each))
    return {code.co_firstlineno, *(line for _, line in dis.findlinestarts(code) if line), *inner}


def _model_fields(kind: type) -> dict[str, Any]:
    """A Django model takes its fields as keywords, though its signature does not say so."""
    fields = getattr(getattr(kind, "_meta", None), "concrete_fields", ())
    named = ((each.name, each.get_internal_type()) for each in fields if each.editable and not each.primary_key)
    return {name: hint for name, field in named for word, hint in _FIELDS.items() if field.endswith(f"{word}Field")}


def _kind(name: str, function: Any, member: object) -> str:
    if name in _CONSTRUCTORS:
        return "constructor"
    if isinstance(member, (staticmethod, classmethod)):
        return "static" if isinstance(member, staticmethod) else "class"
    if isinstance(member, property) and member.fset and inspect.unwrap(member.fset) is function:
        return "setter"
    return "method" if callable(member) else "getter"


def _argument(parameter: inspect.Parameter, source: str, *, by_position: bool) -> str:
    if parameter.kind is parameter.VAR_POSITIONAL:
        return f"*{source}"
    if parameter.kind is parameter.VAR_KEYWORD:
        return f"**{source}"
    if parameter.kind is parameter.POSITIONAL_ONLY or (by_position and parameter.kind is not parameter.KEYWORD_ONLY):
        return source
    return f"{parameter.name}={source}"
