"""From text to a Module that is known to be well formed and well typed."""

from dataclasses import replace
from functools import lru_cache

from .bands import check_bands
from .constants import check_constants, check_first_state
from .decision_tables import expand_tables
from .diagnostics import Mistake, Mistakes, Problem, RulesError
from .flows import check_errors_are_raised, walk_flows
from .linking import read
from .model import Module
from .syntax.parser import parse
from .syntax.statements import FileSyntax
from .typecheck.bodies import check_module, check_operation
from .typecheck.declarations import declare

__all__ = ["load", "read"]


@lru_cache(maxsize=8)  # What is found out about a module is kept by its identity.
def load(text: str) -> Module:
    """Raises RulesError with all the problems of the first pass that finds any: syntax, types, constants or flows."""
    file = parse(text)
    try:
        return _check(file, Mistakes())
    except RulesError as error:
        raise RulesError(_with_origin(problem, file) for problem in error.problems) from None


def _with_origin(problem: Problem, file: FileSyntax) -> Problem:
    """The copies of what is imported lie past the end of the file on disk."""
    origins = [each.path for each in file.copies if each.word.line < problem.line]
    return (
        replace(problem, message=f"In what is imported from {origins[-1]}: {problem.message}") if origins else problem
    )


def _check_imports(file: FileSyntax, mistakes: Mistakes) -> None:
    for each in file.imports:
        if all(copy.path != each.path for copy in file.copies):
            mistakes.add(Mistake(each.word, "Only a file on disk can import.", "Save the rules, and give their path."))
    mistakes.raise_any()


def _check(file: FileSyntax, mistakes: Mistakes) -> Module:
    _check_imports(file, mistakes)
    module = expand_tables(declare(file, mistakes), file, mistakes)
    scope = check_module(module, mistakes)
    for operation in module.operations:
        check_operation(scope, operation)
    mistakes.raise_any()
    check_constants(module, mistakes)
    mistakes.raise_any()
    check_bands(module, file.bands, mistakes)
    if module.invariants:
        check_first_state(module, mistakes)
    if module.flows:
        check_errors_are_raised(module, mistakes)
        walk_flows(module, mistakes)
    mistakes.raise_any()
    return module
