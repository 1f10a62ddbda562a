"""Code straight from the rules, with no model."""

import ast
from dataclasses import replace

from ...format import expression_text
from ...model import Let, Module, Operation
from ...names import free_names
from ...state import names_in
from ..docstrings import rule_item
from ..files import with_definitions
from ..ir.decision_list import DecisionList, OpenResult
from ..ir.functions import Function
from ..ir.translation import Library
from .printer import function_source


def lower_pure(module: Module, operation: Operation) -> str | None:
    """The function with its private helpers, or None unless the rules fix the result."""
    library = Library(module)
    function = lower_function(library, operation)
    return None if function is None else with_helpers(function, library)


def with_helpers(function: Function, library: Library) -> str:
    source = function_source(function, library)
    definitions = with_definitions([source], lambda name: private_source(library, name))
    constants = [each for each in definitions if not each.startswith("def ")]
    return (
        "\n\n\n".join([*constants, source, *reversed([each for each in definitions if each not in constants])]) + "\n"
    )


def lower_function(library: Library, operation: Operation) -> Function | None:
    """None for a DESCRIBED operation, and where the rules leave the result open."""
    if operation.described:
        return None
    try:
        return outline(library.module, operation).with_steps(DecisionList(library.translations[operation.name]).steps())
    except OpenResult:
        return None


def private_source(library: Library, name: str) -> str | None:
    """The definition of a LET, a table, a helper, or the copy of an operation that a rule calls."""
    for original, copy in library.copies.items():
        if copy == name and (function := lower_function(library, library.module.operation(original))):
            doc = (f"What the rules say `{original}` returns, whatever the code under test does.",)
            return function_source(replace(function, name=name, doc=doc), library)
    if name in library.functions:
        return function_source(library.functions[name], library)
    return library.constants.get(name)


def outline(module: Module, operation: Operation) -> Function:
    """A function with no steps, whose docstring says all that the rules do."""
    terms = [f"- {_let_text(let)}" for let in lets_used(module, operation)]
    terms += [f"- ASSUME {expression_text(node)}" for node in operation.assumptions]
    rules = "\n".join(["Rules:", *terms, *map(rule_item, operation.rules)])
    summary = operation.doc.strip() or f"Return `{operation.name}` as its rules define it."
    return Function(operation.name, operation.parameters, operation.returns, (), (summary, rules))


def _names_used(operation: Operation) -> set[str]:
    rules = [node for rule in operation.rules for node in rule.clauses]
    names = free_names(ast.Tuple([*operation.assumptions, *rules]))
    return names.union(*(names_in(effect) for rule in operation.rules for effect in rule.effects))


def lets_used(module: Module, operation: Operation) -> list[Let]:
    names = _names_used(operation)
    used = []
    for let in reversed((*module.lets, *operation.lets)):
        if let.name in names:
            used.insert(0, let)
            names = names - {let.name} | free_names(let.value)
    return [let for let in used if let.name not in {each.name for each in operation.parameters}]


def _let_text(let: Let) -> str:
    parameters = "" if let.parameters is None else f"({', '.join(map(str, let.parameters))})"
    return f"LET {let.name}{parameters} = {' '.join(map(str.strip, expression_text(let.value).splitlines()))}"
