"""Which tables and invariants an operation can have to do with."""

from collections.abc import Iterable

from ..model import Effect, Invariant, Module, Operation, Rule
from ..names import free_names
from ..state import changed_by, names_in, reached, uses


def effects_of(rules: Iterable[Rule]) -> list[Effect]:
    return [effect for rule in rules for effect in rule.effects]


def written(module: Module, effects: Iterable[Effect]) -> set[str]:
    return {table for effect in effects for table in changed_by(module, effect)}


def tables_of(module: Module, invariant: Invariant) -> set[str]:
    return reached(free_names(invariant.condition), module.lets) & {entity.table for entity in module.entities}


def _owner(invariant: Invariant) -> str:
    """The table whose ENTITY implies a REFERENCES."""
    return invariant.label.partition(".")[0]


def endangers(module: Module, rules: Iterable[Rule], invariant: Invariant) -> bool:
    effects = effects_of(rules)
    if invariant.kind == "references":  # A new or changed parent orphans no row.
        effects = [effect for effect in effects if effect.action == "del" or effect.table == _owner(invariant)]
    return bool(written(module, effects) & tables_of(module, invariant))


def relevant_tables(module: Module, operation: Operation) -> set[str]:
    """Emptying every other table leaves a valid state valid, and changes nothing about the call."""
    used = uses(module, operation)
    tables = used | written(module, effects_of(operation.rules)) | ({module.caller} if "caller" in used else set())
    ties = []
    for invariant in module.invariants:
        linked = tables_of(module, invariant)
        ties.append(({_owner(invariant)} if invariant.kind == "references" else linked, linked))
        if endangers(module, operation.rules, invariant):
            tables |= linked
    for _ in module.entities:
        tables = tables.union(*(linked for needing, linked in ties if needing & tables))
    return tables & {entity.table for entity in module.entities}


def entangled(module: Module, one: Rule, other: Rule) -> bool:
    """Whether one's DO lines change a table that the other's read or change."""

    def disturbs(writer: Rule, reader: Rule) -> bool:
        touched = written(module, reader.effects).union(*map(names_in, reader.effects))
        return bool(written(module, writer.effects) & touched)

    return disturbs(one, other) or disturbs(other, one)


def stores_result(operation: Operation) -> bool:
    return any("result" in names_in(effect) for effect in effects_of(operation.rules))
