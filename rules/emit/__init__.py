"""What follows from rules with no model: code, tests and contracts. Text in, text out."""

from .contracts import Contracts, contracts
from .drift import is_compiled, test_drift
from .lowering import header, lower
from .mutation import MutationCheck, mutation_check
from .shipped import package
from .suite import test_id, tests

__all__ = [
    "Contracts",
    "MutationCheck",
    "contracts",
    "header",
    "is_compiled",
    "lower",
    "mutation_check",
    "package",
    "test_drift",
    "test_id",
    "tests",
]
