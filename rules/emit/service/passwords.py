"""What the rules do with passwords: whose they test, how they refuse a wrong one, and which ones sign a user in."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from ...model import Entity, Let, Module, Operation
from ...names import free_names
from ...state import expressions_of, reached, uses
from ...type_relations import plain, required
from ...types import PASSWORD
from ..ast_utils import COMPREHENSIONS, bound_names, callee, map_children, substitute


@dataclass(frozen=True)
class PasswordCheck:
    """How an operation tests passwords."""

    fields: tuple[tuple[str, str], ...]
    """The stored passwords, each as a table and a field."""
    account: tuple[str, ...]
    """The parameters that say whose password it is."""
    offered: tuple[str, ...]
    """The parameters that hold the text."""
    refusals: tuple[str, ...]
    """The errors that may be the answer to a wrong one."""


@dataclass(frozen=True)
class Credential:
    """A table with passwords that sign a user in."""

    table: str
    owner: str
    """The field that holds the user's key."""
    fields: tuple[str, ...]


def password_check(module: Module, operation: Operation) -> PasswordCheck | None:
    reader = _Reader(module, operation)
    if not (tests := [each for node in expressions_of(operation) for each in reader.tests(node)]):
        return None
    calls, sources = zip(*tests, strict=True)
    texts, names = reader.names(each.args[0] for each in calls), reader.names(sources)
    offered = texts.intersection(operation.secrets) or texts
    return PasswordCheck(
        fields=_tested_fields(module, names, reader.attributes(each.func for each in calls)),
        account=_parameters(operation, names - offered - {*operation.secrets}),
        offered=_parameters(operation, offered),
        refusals=_refusals(reader, operation),
    )


def credentials(module: Module) -> list[Credential]:
    """The passwords that buy a token. Where no rule shows which do, those that are the user's own."""
    if not module.caller:
        return []
    signing = [each for each in module.operations if "token" in uses(module, each)]
    tested = {field for each in signing for field in _lasting(module, each)}
    found = (_credential(module, entity, signing, tested) for entity in module.entities)
    return [each for each in found if each.owner and each.fields]


def _credential(module: Module, entity: Entity, signing: list[Operation], tested: set[tuple[str, str]]) -> Credential:
    if not tested:
        return Credential(entity.table, _own_key(module, entity), tuple(_stored(entity)))
    fields = tuple(name for name in _stored(entity) if (entity.table, name) in tested)
    return Credential(entity.table, _owner(module, entity, signing), fields)


class _Reader:
    """Follows an operation's expressions through its LETs."""

    def __init__(self, module: Module, operation: Operation) -> None:
        self._lets = (*module.lets, *operation.lets)
        self._testing: dict[str, Let] = {}
        for let in self._lets:
            if self.tests(let.value):
                self._testing[let.name] = let

    def tests(self, node: ast.expr) -> list[tuple[ast.Call, ast.expr]]:
        """Each call of `accepts`, with the expression that finds its stored password."""
        return list(_tests(self._inlined(node), ()))

    def names(self, nodes: Iterable[ast.expr]) -> set[str]:
        return reached(set().union(*map(free_names, nodes)), self._lets)

    def attributes(self, nodes: Iterable[ast.expr]) -> set[str]:
        nodes = list(nodes)
        names = self.names(nodes)
        nodes += [let.value for let in self._lets if let.name in names]
        return {part.attr for node in nodes for part in ast.walk(node) if isinstance(part, ast.Attribute)}

    def _inlined(self, node: ast.expr) -> ast.expr:
        let = self._testing.get(node.id if isinstance(node, ast.Name) else callee(node))
        if let is None:
            return map_children(node, self._inlined)
        given = dict(zip((each.name for each in let.parameters or ()), getattr(node, "args", ()), strict=False))
        given |= {each.arg: each.value for each in getattr(node, "keywords", ())}
        return substitute(self._inlined(let.value), {name: self._inlined(each) for name, each in given.items()})


def _tests(node: ast.AST, loops: tuple[ast.expr, ...]) -> Iterator[tuple[ast.Call, ast.expr]]:
    match node:
        case ast.Call(ast.Attribute(stored, "accepts")):
            searched = any(bound_names(loop) & free_names(stored) for loop in loops)
            yield node, loops[0] if searched else stored
    for child in ast.iter_child_nodes(node):
        yield from _tests(child, (*loops, node) if isinstance(node, COMPREHENSIONS) else loops)


def _parameters(operation: Operation, names: set[str]) -> tuple[str, ...]:
    return tuple(each.name for each in operation.parameters if each.name in names)


def _refusals(reader: _Reader, operation: Operation) -> tuple[str, ...]:
    deciding = (
        rule for rule in operation.rules if not rule.call and (not rule.condition or reader.tests(rule.condition))
    )
    errors = [rule.raises.error for rule in deciding if rule.raises]
    errors += ["ValueError" for node in operation.assumptions if reader.tests(node)]
    return tuple(dict.fromkeys(errors))


def _stored(entity: Entity) -> list[str]:
    return [each.name for each in entity.record.fields if required(each.type) == PASSWORD]


def _tested_fields(module: Module, names: set[str], attributes: set[str]) -> tuple[tuple[str, str], ...]:
    found = [(entity.table, name) for entity in module.entities if entity.table in names for name in _stored(entity)]
    return tuple([each for each in found if each[1] in attributes] or found)


def _lasting(module: Module, operation: Operation) -> list[tuple[str, str]]:
    """The passwords that it tests, but for a one-time code, which it uses up."""
    effects = [each for rule in operation.rules for each in rule.effects if each.field or each.action == "del"]
    spent, check = {(each.table, each.field) for each in effects}, password_check(module, operation)
    return [field for field in check.fields if not spent & {field, (field[0], "")}] if check else []


def _references(module: Module, entity: Entity) -> list[str]:
    return [each.field for each in entity.references if each.table == module.caller]


def _own_key(module: Module, entity: Entity) -> str:
    """The field by which each user has at most one row of the table."""
    if entity.table == module.caller:
        return entity.key[0]
    return next((name for name in _references(module, entity) if entity.key == (name,) or name in entity.unique), "")


def _owner(module: Module, entity: Entity, signing: list[Operation]) -> str:
    """The field that a token is issued for, or else the likeliest that can hold a user's key."""
    if entity.table == module.caller:
        return entity.key[0]
    key = plain(module.entity(module.caller).type.key)
    issued = sorted(chain.from_iterable(_issued_for(module, each) for each in signing))
    fitting = [each.name for each in entity.record.fields if plain(required(each.type)) == key]
    references = _references(module, entity)
    likely = [*(name for name in issued if name in (references or fitting)), _own_key(module, entity)]
    return next((name for name in (*likely, *references, *entity.key) if name in fitting), "")


def _issued_for(module: Module, operation: Operation) -> set[str]:
    nodes = (*expressions_of(operation), *(let.value for let in operation.lets))
    return _Reader(module, operation).attributes(
        part for node in nodes for part in ast.walk(node) if isinstance(part, ast.Call) and callee(part) == "token"
    )
