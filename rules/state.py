"""What an operation of a service takes from its surroundings, and what it changes there."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from .model import EVENTS, Arguments, Effect, Let, Module, Operation
from .names import depending_on, free_names
from .types import DATETIME, STR, Field, Maybe, Type

EXAMPLE_TIME = datetime(2030, 1, 1)


def caller_type(module: Module) -> Type | None:
    """What `caller` is for someone who is signed in, if anyone can be."""
    return module.entity(module.caller).type.key if module.caller else module.claims


def ambient(module: Module) -> tuple[Field, ...]:
    """The names that every rule of a service can read without declaring them."""
    tables = tuple(Field(entity.table, entity.type) for entity in module.entities)
    caller = (Field("caller", Maybe(known)),) if (known := caller_type(module)) else ()
    return (*tables, Field("now", DATETIME), *caller) if module.is_service else ()


def stateful_lets(module: Module) -> tuple[Let, ...]:
    """The module's LETs whose value differs from call to call."""
    varying = depending_on({each.name for each in ambient(module)}, module.lets)
    return tuple(let for let in module.lets if let.name in varying)


def reached(names: Iterable[str], lets: Sequence[Let]) -> set[str]:
    """`names`, and all that they use through `lets`, which are in dependency order."""
    found = set(names)
    for let in reversed(lets):
        if let.name in found:
            found |= free_names(let.value) - {each.name for each in let.parameters or ()}
    return found


def names_in(effect: Effect) -> set[str]:
    inside = free_names(effect.target) | (free_names(effect.value) if effect.value else set())
    return inside - set(effect.variables) | (free_names(effect.loop) if effect.loop else set())


def uses(module: Module, operation: Operation) -> set[str]:
    """Which tables the operation names, directly or through LETs, and which of `now`, `caller`, `token` and EVENTS."""
    clauses = (node for rule in operation.rules for node in (rule.condition, rule.outcome) if node)
    names = set().union(*map(free_names, (*operation.assumptions, *clauses)))
    names = names.union(*(names_in(effect) for rule in operation.rules for effect in rule.effects))
    names = reached(reached(names, operation.lets) - operation.own_names, module.lets)
    names |= {each.table for each in operation.fresh}
    return names & ({EVENTS, *(each.name for each in ambient(module))} | ({"token"} if module.caller else set()))


def changed_by(module: Module, effect: Effect) -> set[str]:
    """The effect's table, and those that a deletion cascades to. An EMIT changes none."""
    tables = {effect.table} - {EVENTS}
    links = [(to.table, child.table) for child in module.entities for to in child.references if to.cascade]
    while effect.action == "del" and (more := {child for parent, child in links if parent in tables} - tables):
        tables |= more
    return tables


def is_stateful(module: Module, operation: Operation) -> bool:
    return module.is_service and bool(uses(module, operation))


def is_command(module: Module, operation: Operation) -> bool:
    """Whether an operator runs it from a shell, as the first administrator is made: it writes, and needs no caller."""
    writes = any(rule.effects for rule in operation.rules)
    return bool(module.caller) and writes and not operation.route and "caller" not in uses(module, operation)


def context(module: Module, operation: Operation) -> tuple[Field, ...]:
    """The rest of a stateful operation's Arguments: every table, `now` and `caller` if used, and its NEW keys."""
    if not is_stateful(module, operation):
        return ()
    unused = {"now", "caller"} - uses(module, operation)
    fresh = (Field(each.name, module.entity(each.table).type.key) for each in operation.fresh)
    return (*(each for each in ambient(module) if each.name not in unused), *fresh)


def example_context(module: Module, operation: Operation) -> Arguments:
    """An EXAMPLE is the first call to a new service, by someone who is not signed in."""
    values: dict[str, object] = {"now": EXAMPLE_TIME, "caller": None, **{each.table: {} for each in module.entities}}
    for number, each in enumerate(operation.fresh, 1):
        values[each.name] = str(number) if module.entity(each.table).type.key == STR else number
    return {each.name: values[each.name] for each in context(module, operation)}


def expressions_of(operation: Operation) -> Iterator[ast.expr]:
    yield from operation.assumptions
    for rule in operation.rules:
        changes = (node for each in rule.effects for node in (each.key, each.value, each.loop))
        yield from filter(None, (rule.condition, rule.outcome, *changes))
