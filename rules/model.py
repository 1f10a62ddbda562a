"""A rules file after parsing. Expressions are Python syntax trees that carry the file's positions."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from .types import Field, Record, Type

Arguments = Mapping[str, Any]
"""One input to an operation: a plain Python value for every parameter, by name."""


@dataclass(frozen=True)
class Raises:
    error: str
    message: str = ""


@dataclass(frozen=True, kw_only=True, eq=False)
class Rule:
    """Has exactly one of `outcome` and `raises`."""

    label: str
    kind: Literal["if", "otherwise", "always", "example"]
    condition: ast.expr | None = None
    """Set for `if` alone."""
    unless: tuple[str, ...] = ()
    call: ast.Call | None = None
    """Set for `example` alone."""
    outcome: ast.expr | None = None
    """What holds of `result`. An example's is `result == value`."""
    raises: Raises | None = None
    because: str = ""
    line: int = 0
    column: int = 0


@dataclass(frozen=True, kw_only=True, eq=False)
class Let:
    name: str
    parameters: tuple[Field, ...] | None = None
    """None for a plain value, which within an operation may use the operation's parameters."""
    value: ast.expr
    line: int = 0


@dataclass(frozen=True, kw_only=True, eq=False)
class Operation:
    name: str
    parameters: tuple[Field, ...]
    returns: Type
    doc: str = ""
    assumptions: tuple[ast.expr, ...] = ()
    lets: tuple[Let, ...] = ()
    rules: tuple[Rule, ...] = ()
    line: int = 0

    @property
    def signature(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))}) -> {self.returns}"

    def rule(self, label: str) -> Rule:
        return next(rule for rule in self.rules if rule.label == label)


@dataclass(frozen=True, kw_only=True)
class DeclaredError:
    name: str
    message: str = ""
    line: int = 0


@dataclass(frozen=True, kw_only=True, eq=False)
class Module:
    name: str
    doc: str = ""
    aliases: Mapping[str, Type] = field(default_factory=dict)
    records: tuple[Record, ...] = ()
    errors: tuple[DeclaredError, ...] = ()
    lets: tuple[Let, ...] = ()
    operations: tuple[Operation, ...] = ()

    def operation(self, name: str) -> Operation:
        return next(operation for operation in self.operations if operation.name == name)
