"""The solver's work on each operation, which is kept, so that a later build solves only what has changed."""

from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from ..core.cache import Cache, results_folder
from ..core.capacity import capacity
from ..core.hashing import installation_stamp
from ..rules import solver
from ..rules.emit import mutation_check
from ..rules.emit.checks.inputs import boundary_inputs
from ..rules.evaluate import Evaluator
from ..rules.load import load
from ..rules.meaning import operation_key
from ..rules.model import Arguments, Module, Operation
from ..rules.solver_workers import workers
from ..rules.state import context
from ..rules.values import from_json, to_json

_EACH_WORKER = 3
"""So many operations of a service are worth the start of a process."""


def analyse(module: Module) -> solver.Analysis:
    return solver.analyse(module, _cache())


@lru_cache(maxsize=1)
def solve(text: str) -> tuple[Module, solver.Analysis]:
    """Unless a problem blocks, the inputs at each operation's boundaries are then ready for all that asks for them."""
    module, found = load(text), dict[str, Any]()
    due = deque(each.name for each in recall_inputs(module))
    others = min(capacity() - 1, len(due) // _EACH_WORKER) if module.is_service else 0
    with workers(others, text, due, found.__setitem__):
        analysis = analyse(module)
        if any(problem.blocking for problem in analysis.problems):
            due.clear()
            return module, analysis
        with suppress(IndexError):
            while name := due.pop():
                found[name] = to_json(boundary_inputs(module, module.operation(name)))
    for name, inputs in found.items():
        _cache().put(_key(module, module.operation(name)), inputs)
        _take(module, module.operation(name), inputs)
    return module, analysis


def recall_inputs(module: Module) -> list[Operation]:
    """Have ready those that an earlier build found. Returns the other operations."""
    cache, missing = _cache(), []
    for operation in (each for each in module.operations if not each.described):
        if (known := cache.get(_key(module, operation))) is None:
            missing.append(operation)
        else:
            _take(module, operation, known)
    return missing


def _key(module: Module, operation: Operation) -> object:
    return ["inputs", operation_key(module, operation)]


def _take(module: Module, operation: Operation, stored: Mapping[str, Any]) -> None:
    evaluator = Evaluator(module)
    inputs = {label: [read_input(evaluator, operation, each) for each in some] for label, some in stored.items()}
    boundary_inputs.put(module, operation, inputs)


def mutate_rules(module: Module, operation: Operation) -> dict[str, Any]:
    """How many mutants of its rules were `killed`, of what `total`, and the further `inputs` that this took."""
    key = ["mutants", operation_key(module, operation), to_json(boundary_inputs(module, operation))]
    if (known := _cache().get(key)) is None:
        check = mutation_check(module, [operation])
        inputs = [
            {"operation": operation.name, "rule": rule.label, "arguments": to_json(dict(arguments))}
            for rule in operation.rules
            for arguments in check.extra.get(rule.label, ())
        ]
        _cache().put(key, known := {"killed": check.killed, "total": check.total, "inputs": inputs})
    return known


def read_input(evaluator: Evaluator, operation: Operation, data: Mapping[str, Any]) -> Arguments:
    parameters = (*operation.parameters, *context(evaluator.module, operation))
    return {each.name: from_json(evaluator, each.type, data[each.name]) for each in parameters}


def _cache() -> Cache:
    return Cache(results_folder()).within(installation_stamp(), "solver")
