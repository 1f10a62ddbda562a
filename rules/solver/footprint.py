"""Which tables and invariants an operation can have to do with."""

import ast
from collections.abc import Iterable
from itertools import product

from ..model import Effect, Invariant, Module, Operation, Rule
from ..names import free_names
from ..state import changed_by, names_in, reached, uses

_Column = tuple[str, str]
"""A table and one of its fields, or "" for whole rows."""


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


def may_break(module: Module, rules: Iterable[Rule], invariant: Invariant) -> bool:
    """As `endangers`, less where rows are only deleted, and the invariant's form shows that this keeps it."""
    rules, named = list(rules), tables_of(module, invariant)
    effects = [effect for effect in effects_of(rules) if changed_by(module, effect) & named]
    only_deletes = all(effect.action == "del" for effect in effects)
    is_kept = only_deletes and _outlasts_deletion(module, invariant, written(module, effects))
    return endangers(module, rules, invariant) and not is_kept


def _outlasts_deletion(module: Module, invariant: Invariant, tables: set[str]) -> bool:
    if invariant.kind == "references":
        field = invariant.label.partition(".")[2].partition(" ")[0]
        references = (to for to in module.entity(_owner(invariant)).references if to.field == field)
        return all(to.cascade or to.table not in tables for to in references)
    return invariant.kind != "written" or _is_about_each_row(module, invariant.condition)


def _is_about_each_row(module: Module, condition: ast.expr) -> bool:
    """Whether it is `all(… for row in table.values())`, and looks at nothing but the row."""
    tables = {entity.table for entity in module.entities}
    match condition:
        case ast.Call(
            ast.Name("all"),
            [ast.GeneratorExp(claim, [ast.comprehension(_, ast.Call(ast.Attribute(ast.Name(table), "values")), ifs)])],
        ):
            names = set().union(*map(free_names, (claim, *ifs)))
            return table in tables and tables.isdisjoint(reached(names, module.lets))
    return False


def touched_tables(module: Module, operation: Operation) -> set[str]:
    """All that a question about the call's rules can read. Their rows may refer to rows of other tables."""
    used, effects = uses(module, operation), effects_of(operation.rules)
    at_risk = [tables_of(module, each) for each in module.invariants if may_break(module, operation.rules, each)]
    tables = used.union(*at_risk, [module.caller] if "caller" in used else [])
    # After one DO line that can break nothing, no question reads what it has cascaded to.
    if at_risk or effects[1:] or any(effect.loop for effect in effects):
        tables |= written(module, effects)
    return tables & {entity.table for entity in module.entities}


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
    """Whether one's DO lines change something that the other's read or change."""

    def disturbs(writer: Rule, reader: Rule) -> bool:
        nodes = (node for effect in reader.effects for node in (effect.target, effect.value) if node)
        touched = _changed(module, reader).union(*map(_read, nodes))
        return any(
            table == name and (field == part or "" in (field, part))
            for table, field in _changed(module, writer)
            for name, part in touched
        )

    return disturbs(one, other) or disturbs(other, one)


def _changed(module: Module, rule: Rule) -> set[_Column]:
    return {(table, effect.field) for effect in rule.effects for table in changed_by(module, effect)}


def _read(node: ast.AST) -> set[_Column]:
    match node:
        case ast.Attribute(ast.Subscript(ast.Name(table), key), field):
            return {(table, field)} | _read(key)
        case ast.Name(name):
            return {(name, "")}
    return set().union(*map(_read, ast.iter_child_nodes(node)))


def counted(module: Module, operation: Operation) -> set[tuple[str, int]]:
    """Tables, each with a number to which a condition or an invariant may hold a count of its rows."""
    found = set()
    conditions = [each.condition for each in (*operation.rules, *module.invariants) if each.condition]
    for root in (*conditions, *operation.assumptions):
        names = reached(reached(free_names(root), operation.lets), module.lets)
        trees = [root, *(let.value for let in (*operation.lets, *module.lets) if let.name in names)]
        if names & {"len", "sum"}:
            found.update(product(names & {entity.table for entity in module.entities}, _integers(trees)))
    return found


def _integers(trees: Iterable[ast.expr]) -> list[int]:
    constants = (node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return [value for value in constants if type(value) is int]


def stores_result(operation: Operation) -> bool:
    return any("result" in names_in(effect) for effect in effects_of(operation.rules))
