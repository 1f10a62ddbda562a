"""The inputs that a rule's test always tries."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from .. import solver
from ..model import Arguments, Module, Operation

Inputs = Mapping[str, Sequence[Arguments]]
"""By the label of a rule that applies to them."""


@lru_cache(maxsize=256)
def boundary_inputs(module: Module, operation: Operation) -> Inputs:
    return solver.witnesses(module, operation)
