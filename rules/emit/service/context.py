"""What a stateful function is handed beside its arguments, and the rules' expressions in terms of that."""

import ast
from dataclasses import replace
from functools import cached_property
from typing import Any

from ...model import EVENTS, Let, Module, Operation
from ...names import unused
from ...state import ambient, is_stateful, uses
from ...type_relations import required
from ...types import BOOL, PASSWORD, STR, Field, ListOf, Scalar
from ..ast_utils import all_of, call, callee, free_names, map_children, operands, substitute
from ..imports import ImportNames
from ..ir.translation import Library
from ..ir.typed import is_narrowed, type_at, typed, typed_python
from .queries import Definition, Queries
from .random_ids import random_id_of


def has_passwords(module: Module) -> bool:
    return any(required(field.type) == PASSWORD for entity in module.entities for field in entity.record.fields)


def writes(module: Module, operation: Operation) -> bool:
    return any(rule.effects for rule in operation.rules) or bool(operation.fresh) or "token" in uses(module, operation)


def is_paged(module: Module, operation: Operation) -> bool:
    """A list is paged unless the call changes something, which asking for the next page would do again."""
    return bool(operation.route) and isinstance(operation.returns, ListOf) and not writes(module, operation)


def _loop_variables(module: Module) -> set[str]:
    effects = (effect for operation in module.operations for rule in operation.rules for effect in rule.effects)
    return {name for effect in effects for name in effect.variables}


class ServiceLibrary(Library):
    """For the package's own code or, `literal`, for the tests' model of the rules: no query and no drawn result."""

    def __init__(self, module: Module, names: ImportNames, *, literal: bool = False) -> None:
        self.names, self._literal = names, literal
        self.hasher, self.candidates = names.free("hash_password"), names.free("candidates")
        self.emitter = unused("emit", names.taken | _loop_variables(module))
        self.searches: list[tuple[str, tuple[str, ...]]] = []
        self.module = module
        super().__init__(module, independent=literal)

    @cached_property
    def _fields(self) -> dict[str, Field]:
        module, imported = self.module, self.names.imported
        table = imported("Table", f"{module.name if self._literal else ''}.tables")
        function = imported("Callable", "collections.abc")
        fields = {each.name: each for each in ambient(module)}
        for entity in module.entities:
            alias = f"{table}[{entity.type.key}, {entity.record}]"
            fields[entity.table] = Field(entity.table, replace(entity.type, alias=alias))
        if module.caller:
            fields["token"] = Field(
                "token", Scalar("None", alias=f"{function}[[{module.entity(module.caller).type.key}], str]")
            )
        fields[self.hasher] = Field(self.hasher, Scalar("None", alias=f"{function}[[{STR}], {PASSWORD}]"))
        if module.events and not self._literal:
            fields[self.emitter] = Field(self.emitter, Scalar("None", alias=f"{function}[[object], None]"))
        return fields

    def parameter_for(self, table: str) -> str:
        return self.emitter if table == EVENTS else table

    def parameters(self, operation: Operation | None) -> tuple[Field, ...]:
        if operation is None:
            return tuple(self._fields.values())
        return (*self.context(operation), *operation.parameters)

    def context(self, operation: Operation) -> list[Field]:
        module = self.module
        if not is_stateful(module, operation):
            return []
        used = set(map(self.parameter_for, uses(module, operation))) | (
            {self.hasher} if self.hashes(operation) else set()
        )
        fresh = [Field(each.name, module.entity(each.table).type.key) for each in operation.fresh]
        drawn = [self._candidates(operation)] if not self._literal and random_id_of(module, operation) else []
        return [*(field for name, field in self._fields.items() if name in used), *fresh, *drawn]

    def _candidates(self, operation: Operation) -> Field:
        iterable = self.names.imported("Iterable", "collections.abc")
        return Field(self.candidates, ListOf(operation.returns, alias=f"{iterable}[{operation.returns}]"))

    def hashes(self, operation: Operation) -> bool:
        values = [effect.value for rule in operation.rules for effect in rule.effects if effect.value]
        return has_passwords(self.module) and any(self._makes_password(operation, node) for node in values)

    def _makes_password(self, operation: Operation | None, node: ast.expr) -> bool:
        parts = list(ast.walk(typed_python(self.module, operation, node)))
        lets = [(owner, let) for owner, let in self._lets(operation) if let.name in free_names(node)]
        return PASSWORD.name in map(callee, parts) or any(
            self._makes_password(owner, let.value) for owner, let in lets if let.value is not node
        )

    def python(self, operation: Operation | None, node: ast.expr) -> ast.expr:
        queries = Queries(self.module, lambda name: self._definition(operation, name), filtering=not self._literal)
        found = queries.rewritten(self._marked(self._drawn(operation, node)))
        self.searches += queries.searches
        return found

    def _definition(self, operation: Operation | None, name: str) -> Definition | None:
        """Nothing for a LET of the module that would read differently among the operation's own names."""
        own = operation.own_names if operation else set()
        for owner, let in self._lets(operation):
            parameters = tuple(each.name for each in let.parameters or ())
            if let.name == name and (owner or not own & ({name, *free_names(let.value)} - set(parameters))):
                return parameters, self._marked(typed_python(self.module, owner, let.value))
        return None

    def _lets(self, operation: Operation | None) -> list[tuple[Operation | None, Let]]:
        return [(owner, let) for owner in dict.fromkeys((operation, None)) for let in (owner or self.module).lets]

    def _drawn(self, operation: Operation | None, node: ast.expr) -> ast.expr:
        """An open outcome as `result == next(...)`."""
        claims = self._open_claims(operation, node) if operation and not self._literal else None
        if not (operation and claims):
            return typed_python(self.module, operation, node)
        each, field = typed(ast.Name(self.names.free("candidate")), operation.returns), self._candidates(operation)
        source = typed(ast.Name(field.name), field.type)
        allowed = ast.GeneratorExp(each, [ast.comprehension(each, source, [substitute(claims, {"result": each})], 0)])
        first = typed(call(self.names.imported("next", "builtins"), allowed), operation.returns)
        return typed(ast.Compare(typed(ast.Name("result"), operation.returns), [ast.Eq()], [first]), BOOL)

    def _open_claims(self, operation: Operation, node: ast.expr) -> ast.expr | None:
        """All that must hold of the result, if `node` is an outcome that leaves it to be drawn."""
        owner = next((rule for rule in operation.rules if rule.outcome is node), None)
        found = owner and random_id_of(self.module, operation)
        if not found or owner not in found.rules:
            return None
        return all_of(
            typed_python(self.module, operation, each)
            for each in dict.fromkeys([*operands(node, ast.And), *found.always])
        )

    def _marked(self, node: Any) -> Any:
        """Gives tables and the service's two functions the types under which helpers take them."""
        field = self._fields.get(getattr(node, "id", ""))
        if field and type_at(node) == field.type:
            return typed(node, field.type, narrowed=is_narrowed(node))
        node = map_children(node, self._marked)
        name = self.hasher if callee(node) == PASSWORD.name else callee(node)
        if name in ("token", self.hasher) and name in self._fields:
            node.func = typed(ast.Name(name), self._fields[name].type)
        return node
