"""The inputs that a rule's test always tries."""

import ast
from collections.abc import Mapping, Sequence
from decimal import Decimal

from ... import solver
from ...meaning import CachedByMeaning
from ...model import Arguments, Module, Operation
from ...state import is_stateful
from ...types import FLOAT
from ...values import describe
from ..ir.translation import Library
from ..ir.typed import type_at
from .ranges import grows
from .strategies import evaluated_nodes

Inputs = Mapping[str, Sequence[Arguments]]
"""By the label of a rule that applies to them."""


@CachedByMeaning
def boundary_inputs(module: Module, operation: Operation) -> Inputs:
    return solver.witnesses(module, operation)


@CachedByMeaning
def _awkward_inputs(module: Module, operation: Operation) -> Inputs:
    """Exact halves, numbers that a float cannot hold, and inputs at which a bound makes a difference."""
    found = boundary_inputs(module, operation)
    known = [found[rule.label] for rule in operation.rules if not rule.call]
    kinds = _exact_kinds(module, operation)
    inputs: dict[str, list[Arguments]] = {}
    calls = [*solver.halves(module, operation, known), *solver.long_numbers(module, operation, known, kinds)]
    calls += [] if is_stateful(module, operation) else solver.telling_bounds(module, operation, found)
    for call in calls:
        for rule in call.rules:
            inputs.setdefault(rule.label, []).append(call.arguments)
    return inputs


def _exact_kinds(module: Module, operation: Operation) -> tuple[type, ...]:
    if is_stateful(module, operation):
        return (Decimal,)
    if uses_float(module, operation):
        return ()
    return (Decimal,) if grows(_evaluated(module, operation)) else (Decimal, int)


def uses_float(module: Module, operation: Operation) -> bool:
    """Whether a pure operation does. Exact code then differs from its rules on long numbers, and is no worse."""
    return any(type_at(part) == FLOAT for node in _evaluated(module, operation) for part in ast.walk(node))


def _evaluated(module: Module, operation: Operation) -> list[ast.AST]:
    return list(evaluated_nodes(Library(module, independent=True).translations[operation.name]))


def all_inputs(module: Module, operation: Operation, extra: Inputs) -> Inputs:
    found, awkward = boundary_inputs(module, operation), _awkward_inputs(module, operation)
    joined = {label: (*some, *awkward.get(label, ()), *extra.get(label, ())) for label, some in found.items()}
    return {label: list({describe(each): each for each in some}.values()) for label, some in joined.items()}
