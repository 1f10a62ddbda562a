"""What the names in an expression stand for."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

from ...evaluate import Evaluator
from ...model import Arguments, Module, Operation
from ...names import depending_on
from ...state import ambient
from .logic import Term
from .theory import Theory
from .values import Value


@dataclass(frozen=True, eq=False)
class Scope:
    operation: Operation | None
    """None in a LET of the module."""
    arguments: Mapping[str, Value]
    variables: Mapping[str, Value]
    """The result, and the variables of comprehensions and helpers."""
    concrete: Arguments
    """The arguments as Python values, where they are known."""
    varying: frozenset[str]
    """The names whose values are not known. The plain evaluator computes whatever uses none of them."""
    of_module: Scope | None = None
    """Within an operation: what the module's LETs see."""
    outermost: Scope | None = None

    @classmethod
    def of(
        cls, module: Module, operation: Operation | None, values: Mapping[str, Value], concrete: Arguments | None = None
    ) -> Scope:
        if operation is None:
            shared = {each.name for each in ambient(module)}
            values = {name: value for name, value in values.items() if name in shared}
        outer = operation and cls.of(module, None, values, concrete)
        unknown = set(values if concrete is None else ()).union(outer.varying if outer else ())
        varying = frozenset(depending_on(unknown, (operation or module).lets))
        return cls(operation, values, {}, _restricted(concrete or {}, values), varying, outer)

    @property
    def base(self) -> Scope:
        return self.outermost or self

    def binding(self, variables: Mapping[str, Value]) -> Scope:
        merged = {**self.variables, **variables}
        return replace(self, variables=merged, varying=self.varying | merged.keys(), outermost=self.base)


def _restricted(concrete: Arguments, names: Iterable[str]) -> Arguments:
    return {name: concrete[name] for name in names if name in concrete}


class Translates(Protocol):
    """What loops and decision tables need of the translator of expressions, which in turn uses them."""

    theory: Theory
    module: Module
    evaluator: Evaluator

    def value(self, node: ast.expr, scope: Scope) -> Value: ...

    def holds(self, node: ast.expr, scope: Scope) -> Term: ...

    def apply(self, node: ast.expr, scope: Scope, step: str, function: Any, /, *operands: Value) -> Value: ...
