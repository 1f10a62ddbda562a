"""Which parts of an operation depend on its input."""

import ast
from collections.abc import Collection

from ..model import Operation
from ..names import depending_on, free_names


def varying_names(operation: Operation, settled: Collection[str] = ()) -> set[str]:
    """The parameters, and the LETs that use them other than through those that are `settled`."""
    lets = (let for let in operation.lets if let.name not in settled)
    return depending_on({each.name for each in operation.parameters}, lets)


def selectors(operation: Operation) -> dict[str, ast.expr]:
    """By name, the test of each LET that chooses between two constants, as the share of a collected row does."""
    varying = varying_names(operation)
    return {
        let.name: let.value.test
        for let in operation.lets
        if let.parameters is None
        and isinstance(let.value, ast.IfExp)
        and varying.isdisjoint(free_names(let.value.body) | free_names(let.value.orelse))
    }
