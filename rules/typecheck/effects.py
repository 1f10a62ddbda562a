"""Checks the DO lines of one rule, each against the state that the earlier ones leave."""

import ast

from ..diagnostics import Mistake, did_you_mean, quote
from ..model import Effect, Entity, Module, Operation, Rule
from ..names import free_names
from ..state import changed_by, reached
from .events import check_emit
from .expressions import within
from .scope import Scope, Value


def check_effects(before: Scope, operation: Operation, rule: Rule) -> None:
    module = before.module
    changed: set[str] = set()
    for effect in rule.effects:
        with before.mistakes.collect():
            entity = None if effect.event else _entity(module, effect)
            scope = before
            if effect.loop:
                before.type_of(effect.loop)
                scope = within(before, effect.loop)
                changed |= changed_by(module, effect)
            if entity:
                with before.mistakes.collect():
                    _check_key(scope, operation, entity, effect)
            _check_helpers(module, operation, effect, changed)
            # A new binding forgets what the conditions said of a table's optional fields.
            stale = changed - set(effect.variables)
            scope = scope.bind({table: Value(module.entity(table).type) for table in stale})
            if entity:
                _check_types(scope, entity, effect)
            else:
                check_emit(scope, effect)
            changed |= changed_by(module, effect)


def _entity(module: Module, effect: Effect) -> Entity:
    tables = [entity.table for entity in module.entities]
    if effect.table not in tables or effect.table in effect.variables:
        help = did_you_mean(effect.table, set(tables) - {effect.table}, "DO changes only what ENTITY declares.")
        raise Mistake(effect.target, f"`{effect.table}` is not a table here.", help)
    return module.entity(effect.table)


def _check_types(scope: Scope, entity: Entity, effect: Effect) -> None:
    stored = scope.declared(effect.target)
    if effect.value and not effect.field:
        scope.expect(effect.key, entity.type.key)
    if effect.value:
        scope.expect(effect.value, stored)


def _check_key(scope: Scope, operation: Operation, entity: Entity, effect: Effect) -> None:
    if effect.field in entity.key:
        help = "Put a row under the new key, and delete the old one."
        raise Mistake(effect.target, f"`{effect.field}` is the key of `{entity.table}`, and cannot change.", help)
    if not (entity.auto and effect.value and not effect.field):
        return
    fresh = {each.name for each in operation.fresh if each.table == entity.table} - set(effect.variables)
    present = ast.Compare(effect.key, [ast.In()], [ast.Name(entity.table)])
    if ast.unparse(effect.key) not in fresh and not scope.knows(present):
        message = f"`{entity.table}` has an AUTO key, and {quote(effect.key)} is neither NEW nor known to be in it."
        raise Mistake(effect.key, message, f"Add `LET id = NEW {entity.table}`, and put the row under `id`.")


def _check_helpers(module: Module, operation: Operation, effect: Effect, changed: set[str]) -> None:
    """A helper here could be read as seeing either state, so it may not tell them apart."""
    own = {each.name for each in (*operation.parameters, *operation.lets)}
    lets = [*(let for let in module.lets if let.name not in own), *operation.lets]
    called = set().union(*map(free_names, filter(None, (effect.target, effect.value)))) - set(effect.variables)
    helpers = [let for let in lets if let.parameters is not None]
    for helper in (let for let in helpers if let.name in called):
        if stale := reached({helper.name}, helpers) & changed:
            message = f"`{helper.name}` reads `{min(stale)}`, which this rule has changed by now."
            help = "For the state before the call, name the value with LET. For the state now, write it out here."
            raise Mistake(effect.target, message, help)
