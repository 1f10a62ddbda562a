"""The solver's work on each operation, which is kept, so that a later build solves only what has changed."""

from collections.abc import Mapping
from typing import Any

from ..core.cache import Cache, results_folder
from ..core.hashing import installation_stamp
from ..rules import solver
from ..rules.emit.checks.inputs import boundary_inputs
from ..rules.evaluate import Evaluator
from ..rules.meaning import operation_key
from ..rules.model import Arguments, Module, Operation
from ..rules.state import context
from ..rules.values import from_json, to_json


def analyse(module: Module) -> solver.Analysis:
    return solver.analyse(module, _cache())


def find_inputs(module: Module) -> None:
    """Have the inputs at each operation's boundaries ready for all that asks for them later."""
    cache, evaluator = _cache(), Evaluator(module)
    for operation in (each for each in module.operations if not each.described):
        key = ["inputs", operation_key(module, operation)]
        if (known := cache.get(key)) is None:
            cache.put(key, to_json(boundary_inputs(module, operation)))
        else:
            inputs = {label: [read_input(evaluator, operation, each) for each in some] for label, some in known.items()}
            boundary_inputs.put(module, operation, inputs)


def read_input(evaluator: Evaluator, operation: Operation, data: Mapping[str, Any]) -> Arguments:
    parameters = (*operation.parameters, *context(evaluator.module, operation))
    return {each.name: from_json(evaluator, each.type, data[each.name]) for each in parameters}


def _cache() -> Cache:
    return Cache(results_folder()).within(installation_stamp(), "solver")
