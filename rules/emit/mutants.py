"""Small mistakes in an operation's rules: a shifted bound, a flipped comparison, a swapped outcome."""

import ast
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from itertools import pairwise
from typing import Any

from ..infer import independent_rules, is_well_typed
from ..model import Effect, Let, Module, Operation, Rule
from .ast_utils import callee, swap
from .code.lower import lets_used

_MOST = 40
"""For one operation; more are thinned out evenly."""
_OPERATORS: dict[type, type] = {
    **{ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq},
    **{ast.In: ast.NotIn, ast.NotIn: ast.In, ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.And: ast.Or, ast.Or: ast.And},
    **{ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.FloorDiv: ast.Mult, ast.Div: ast.Mult},
    ast.Mod: ast.FloorDiv,
}
_FUNCTIONS = {"min": "max", "max": "min", "any": "all", "all": "any", "ceil": "floor", "floor": "ceil"}


def mutants(module: Module, operation: Operation) -> Iterator[Module]:
    """Well-typed modules, each with one mistake that touches the operation, and without its examples."""
    bare = replace(operation, rules=tuple(rule for rule in operation.rules if not rule.call))
    found = list(_changed(module, bare))
    kept, independent = min(len(found), _MOST), independent_rules(module, operation)
    for outer, inner in (found[place * len(found) // kept] for place in range(kept)):
        mutant = replace(outer, operations=tuple(inner if each is operation else each for each in module.operations))
        has_same_lets = (outer.lets, inner.lets) == (module.lets, operation.lets)
        if is_well_typed(mutant, inner, independent if has_same_lets else ()):
            yield mutant


def _changed(module: Module, operation: Operation) -> Iterator[tuple[Module, Operation]]:
    yield from ((module, each) for each in _operations(operation))
    for let in lets_used(module, operation):
        for changed in (replace(let, value=value) for value in _expressions(let.value)):
            yield _with_let(module, let, changed), _with_let(operation, let, changed)


def _with_let(owner: Any, old: Let, new: Let) -> Any:
    return replace(owner, lets=tuple(new if let is old else let for let in owner.lets))


def _operations(operation: Operation) -> Iterator[Operation]:
    changes = [(rule, changed) for rule in operation.rules for changed in _rules(rule)]
    cases = [rule for rule in operation.rules if rule.kind != "always" and rule.outcome]
    changes += [(rule, replace(rule, outcome=other.outcome)) for rule, other in pairwise(cases)]
    for rule, changed in changes:
        yield replace(operation, rules=tuple(changed if each is rule else each for each in operation.rules))


def _rules(rule: Rule) -> Iterator[Rule]:
    if rule.condition:
        yield from (replace(rule, condition=condition) for condition in _expressions(rule.condition))
    if rule.outcome:
        yield from (replace(rule, outcome=outcome) for outcome in _expressions(rule.outcome))
    yield from (replace(rule, effects=effects) for effects in _effects(rule.effects))
    if rule.raises:
        error = "TypeError" if rule.raises.error == "ValueError" else "ValueError"
        yield replace(rule, raises=replace(rule.raises, error=error))


def _effects(effects: tuple[Effect, ...]) -> Iterator[tuple[Effect, ...]]:
    for place, effect in enumerate(effects):
        before, after = effects[:place], effects[place + 1 :]
        yield *before, *after
        for value in _expressions(effect.value) if effect.value else ():
            yield *before, replace(effect, value=value), *after


def _expressions(node: ast.expr) -> Iterator[ast.expr]:
    for part in ast.walk(node):
        yield from (ast.fix_missing_locations(swap(node, part, changed)) for changed in _changes(part))


def _changes(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.Constant(bool(value)):
            yield _with(node, value=not value)
        case ast.Constant(int(value) | float(value)):
            yield _with(node, value=value + 1)
        case ast.Compare(_, ops):
            for place, op in enumerate(ops):
                yield _with(node, ops=[*ops[:place], _OPERATORS[type(op)](), *ops[place + 1 :]])
        case ast.BinOp(op=op) | ast.BoolOp(op) if type(op) in _OPERATORS:
            yield _with(node, op=_OPERATORS[type(op)]())
        case ast.UnaryOp(ast.Not() | ast.USub(), operand):
            yield operand
        case ast.Call(function) if callee(node) in _FUNCTIONS:
            yield _with(node, func=_with(function, id=_FUNCTIONS[callee(node)]))


def _with(node: ast.AST, **fields: object) -> ast.AST:
    changed = copy(node)
    vars(changed).update(fields)
    return changed
