"""The types of the rule language, with every alias resolved. `str(type)` is its Python annotation."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class _Aliased:
    alias: str = field(default="", kw_only=True, compare=False)
    """The declared `TYPE` name by which the file referred to this type, if any."""

    def __str__(self) -> str:
        return self.alias or self.spelt_out()

    def spelt_out(self) -> str:
        raise NotImplementedError


@dataclass(frozen=True)
class Scalar(_Aliased):
    name: Literal["int", "float", "bool", "str", "Decimal", "date", "datetime", "timedelta", "None"]
    scale: int | None = field(default=None, kw_only=True, compare=False)
    """For a Decimal that a `TYPE` declares: how many decimal places it has."""

    def spelt_out(self) -> str:
        return self.name


@dataclass(frozen=True)
class Choice(_Aliased):
    values: tuple[str | int | bool, ...]
    enum: str = field(default="", kw_only=True, compare=False)
    """The code's Enum, if the values are the names of its members."""

    def spelt_out(self) -> str:
        return f"Literal[{', '.join(map(repr, self.values))}]"


@dataclass(frozen=True)
class Maybe(_Aliased):
    item: Type

    def spelt_out(self) -> str:
        return f"{self.item} | None"


@dataclass(frozen=True)
class ListOf(_Aliased):
    item: Type

    def spelt_out(self) -> str:
        return f"list[{self.item}]"


@dataclass(frozen=True)
class SetOf(_Aliased):
    item: Type

    def spelt_out(self) -> str:
        return f"set[{self.item}]"


@dataclass(frozen=True)
class DictOf(_Aliased):
    key: Type
    value: Type

    def spelt_out(self) -> str:
        return f"dict[{self.key}, {self.value}]"


@dataclass(frozen=True)
class TupleOf(_Aliased):
    items: tuple[Type, ...]
    variadic: bool = False
    """`tuple[T, ...]`, with T as the only item."""

    def spelt_out(self) -> str:
        return f"tuple[{', '.join(map(str, self.items))}{', ...' if self.variadic else ''}]"


@dataclass(frozen=True)
class Field:
    """A record's field, or a parameter."""

    name: str
    type: Type
    default: ast.expr | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.name}: {self.type}" + (f" = {ast.unparse(self.default)}" if self.default else "")


@dataclass(frozen=True)
class Record(_Aliased):
    name: str
    fields: tuple[Field, ...]
    doc: str = field(default="", compare=False)

    def spelt_out(self) -> str:
        return self.name


Type = Scalar | Choice | Maybe | ListOf | SetOf | DictOf | TupleOf | Record

INT = Scalar("int")
FLOAT = Scalar("float")
BOOL = Scalar("bool")
STR = Scalar("str")
DECIMAL = Scalar("Decimal")
DATE = Scalar("date")
DATETIME = Scalar("datetime")
TIMEDELTA = Scalar("timedelta")
NONE = Scalar("None")
PASSWORD = Record("Password", (Field("_text", STR),))
"""A stored password. Rules can only ask whether it `accepts` a text, so a hash behaves as the text itself does."""
