"""What the names in an expression stand for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ...model import Arguments, Operation
from ...names import free_names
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
    outermost: Scope | None = None

    @classmethod
    def of(cls, operation: Operation, arguments: Mapping[str, Value], concrete: Arguments | None = None) -> Scope:
        varying = set() if concrete is not None else set(arguments)
        for let in operation.lets:
            if free_names(let.value) & varying:
                varying.add(let.name)
        return cls(operation, arguments, {}, concrete or {}, frozenset(varying))

    @property
    def base(self) -> Scope:
        return self.outermost or self

    def binding(self, variables: Mapping[str, Value]) -> Scope:
        merged = {**self.variables, **variables}
        return replace(self, variables=merged, varying=self.varying | merged.keys(), outermost=self.base)
