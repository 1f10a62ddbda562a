"""The types of the expressions in a loaded module.

They are worked out again on demand, so a module changed with `dataclasses.replace` needs no second load.
"""

import ast
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache

from .diagnostics import Ignored
from .model import Module, Operation, Rule
from .type_relations import UNKNOWN, plain, settled
from .typecheck.bodies import check_module, check_operation
from .typecheck.operators import truth
from .typecheck.scope import Notes, Scope
from .types import BOOL, INT, Type

_LONG = 20
"""Rules."""


def type_of(module: Module, operation: Operation | None, node: ast.expr) -> Type:
    """Where the rules have ruled None out, this is the type without it. `operation` is None outside of one."""
    return settled(notes_on(module, operation, node).types[node])


def is_well_typed(module: Module, operation: Operation, independent: Collection[Rule] = ()) -> bool:
    """For a module that was just changed. What is found on the way serves the later questions about it.

    The rules in `independent` are not checked again.
    """
    rest = replace(operation, rules=tuple(rule for rule in operation.rules if rule not in independent))
    _checked(module, operation)[:] = [scope := check_operation(_scope(module, None), rest)]
    return isinstance(scope.mistakes, Ignored) and not scope.mistakes.has_dropped


def independent_rules(module: Module, operation: Operation) -> set[Rule]:
    """Those of a long table, unless some type in it rests on what a condition has ruled out."""
    is_plain = len(operation.rules) > _LONG and not (module.is_service or _scope(module, operation).notes.narrowed)
    return set(operation.rules) if is_plain else set()


def whole_quotient(notes: Notes, call: ast.Call) -> ast.BinOp | None:
    """The division in `ceil(a / b)` or `floor(a / b)` of two ints. It is exact, where `a / b` alone is a float."""
    match call:
        case ast.Call(ast.Name("ceil" | "floor"), [ast.BinOp(left, ast.Div(), right) as quotient]):
            whole = all(plain(notes.types[operand]) in (INT, BOOL) for operand in (left, right))
            return quotient if whole and call in notes.builtins else None
    return None


def notes_on(module: Module, operation: Operation | None, node: ast.expr) -> Notes:
    """A node from outside the module is read as if it stood in an outcome of the operation."""
    scope = _scope(module, operation)
    for notes in (scope.notes, _scope(module, None).notes):
        if node in notes.types:
            return notes
    fresh = replace(scope, notes=Notes())
    (truth if _only_true_or_false(scope, node) else Scope.type_of)(fresh, node)
    return fresh.notes


def _only_true_or_false(scope: Scope, node: ast.expr) -> bool:
    return isinstance(node, ast.BoolOp) and replace(scope, notes=Notes()).type_of(node) == UNKNOWN


def _scope(module: Module, operation: Operation | None) -> Scope:
    if not (slot := _checked(module, operation)):
        slot.append(check_operation(_scope(module, None), operation) if operation else check_module(module, Ignored()))
    return slot[0]


@lru_cache(maxsize=256)
def _checked(_module: Module, _operation: Operation | None) -> list[Scope]:
    """Empty until it has been."""
    return []
