"""The inputs that a rule's test always tries."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from .. import solver
from ..model import Arguments, Module, Operation
from ..values import describe

Inputs = Mapping[str, Sequence[Arguments]]
"""By the label of a rule that applies to them."""


@lru_cache(maxsize=256)
def boundary_inputs(module: Module, operation: Operation) -> Inputs:
    return solver.witnesses(module, operation)


def all_inputs(module: Module, operation: Operation, extra: Inputs) -> Inputs:
    found = boundary_inputs(module, operation)
    joined = {label: {describe(each): each for each in (*some, *extra.get(label, ()))} for label, some in found.items()}
    return {label: list(some.values()) for label, some in joined.items()}
