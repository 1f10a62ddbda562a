"""From text to a Module that is known to be well formed and well typed."""

from .constants import check_constants, check_first_state
from .decision_tables import expand_tables
from .diagnostics import Mistakes
from .files import read
from .flows import check_errors_are_raised, walk_flows
from .model import Module
from .syntax.parser import parse
from .typecheck.bodies import check_module, check_operation
from .typecheck.declarations import declare

__all__ = ["load", "read"]


def load(text: str) -> Module:
    """Raises RulesError with all the problems of the first pass that finds any: syntax, types, constants or flows."""
    mistakes = Mistakes()
    file = parse(text)
    module = expand_tables(declare(file, mistakes), file, mistakes)
    scope = check_module(module, mistakes)
    for operation in module.operations:
        check_operation(scope, operation)
    mistakes.raise_any()
    check_constants(module, mistakes)
    mistakes.raise_any()
    if module.invariants:
        check_first_state(module, mistakes)
    if module.flows:
        check_errors_are_raised(module, mistakes)
        walk_flows(module, mistakes)
    mistakes.raise_any()
    return module
