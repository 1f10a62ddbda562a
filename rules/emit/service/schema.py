"""The database that a module's entities need, apart from any dialect or library."""

import ast
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...model import Entity, Module, Reference
from ...names import unused
from ...type_relations import plain, required
from ...types import DATETIME, INT, PASSWORD, STR, Choice, Field, Maybe, Record, Scalar, Type
from ..ast_utils import links
from .context import has_passwords
from .domain import searches
from .idempotency import KEYS, has_keys
from .outbox import OUTBOX, OUTBOX_SEARCH, outbox_entities

_LONGEST = 63
_KINDS = ("int", "str", "bool", "float", "Decimal", "date", "datetime")
_COMPARISONS: dict[type, str] = {ast.Eq: "=", ast.NotEq: "<>", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_NULL_TESTS: dict[type, str] = {ast.Is: "IS NULL", ast.IsNot: "IS NOT NULL"}
# Text has another order in another collation, and SQLite holds a Decimal as text.
_COMPARABLE = {**dict.fromkeys(("int", "date", "datetime"), _COMPARISONS), "str": (ast.Eq, ast.NotEq)}
TOKENS = "_tokens"
WRONG_PASSWORDS = "_wrong_passwords"


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    """A scalar type's name, `json`, `password`, or `stamp` for the time at which the row was written."""
    nullable: bool = False
    serial: bool = False


@dataclass(frozen=True)
class Constraint:
    name: str
    kind: str
    """`unique`, `check`, `reference` or `index`."""
    columns: tuple[str, ...] = ()
    test: str = ""
    parent: tuple[str, str] = ("", "")
    """A table and its key."""
    cascade: bool = False


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]
    key: tuple[str, ...]
    constraints: tuple[Constraint, ...]

    @property
    def serial(self) -> bool:
        return any(column.serial for column in self.columns)


def quoted(name: str) -> str:
    """Names are identifiers, so none holds a quote."""
    return f'"{name}"'


def stored_entities(module: Module) -> list[Entity]:
    """The entities, with the table of bearer tokens, if there is a CALLER, and the outbox, if there is an EVENT."""
    if not module.caller:
        return [*module.entities, *outbox_entities(module)]
    fields = (Field("digest", STR), Field("caller", module.entity(module.caller).type.key), Field("expires", DATETIME))
    owner = Reference("caller", module.caller, cascade=True)
    return [
        *module.entities,
        Entity(table=TOKENS, record=Record("Token", fields), key=("digest",), references=(owner,)),
        *outbox_entities(module),
    ]


def transient_entities(module: Module) -> list[Entity]:
    """Their rows soon expire. `migrations/env.py` creates them, so a database of any revision can gain them."""
    record = Record("WrongPasswords", (Field("subject", STR), Field("count", INT), Field("expires", DATETIME)))
    found = [Entity(table=WRONG_PASSWORDS, record=record, key=("subject",))] if has_passwords(module) else []
    return [*found, KEYS] if has_keys(module) else found


def tables(module: Module, entities: list[Entity]) -> list[Table]:
    wanted = [*searches(module), (OUTBOX, OUTBOX_SEARCH), (WRONG_PASSWORDS, ("expires",)), (KEYS.table, ("expires",))]
    return [
        Table(entity.table, _columns(entity), entity.key, (*_constraints(module, entity), *_indexes(entity, wanted)))
        for entity in entities
    ]


def _columns(entity: Entity) -> tuple[Column, ...]:
    serial = entity.key if entity.auto and entity.type.key == INT else ()
    own = [
        Column(field.name, _kind(required(field.type)), isinstance(field.type, Maybe), field.name in serial)
        for field in entity.record.fields
    ]
    taken = [column.name.lower() for column in own]
    return (*own, *(Column(unused(name, taken), "stamp") for name in ("created_at", "updated_at")))


def _kind(found: Type) -> str:
    found = plain(found)
    if found == PASSWORD:
        return "password"
    return found.name if isinstance(found, Scalar) and found.name in _KINDS else "json"


def _named(*words: str) -> str:
    """The hash keeps `a_b.c` apart from `a.b_c`, and a long name within what PostgreSQL keeps."""
    name = "_".join(words)
    if len(name.encode()) <= _LONGEST and "_" not in words[1][1:]:
        return name
    start, digest = name.encode()[: _LONGEST - 9].decode(errors="ignore"), hashlib.sha256(repr(words).encode())
    return f"{start}_{digest.hexdigest()[:8]}"


def _constraints(module: Module, entity: Entity) -> Iterator[Constraint]:
    table = entity.table
    yield from (Constraint(_named("uq", table, name), "unique", (name,)) for name in entity.unique)
    for to in entity.references:
        parent = (to.table, module.entity(to.table).key[0])
        yield Constraint(_named("fk", table, to.field), "reference", (to.field,), parent=parent, cascade=to.cascade)
    for name, test in (*_choices(entity), *_row_invariants(module, entity)):
        yield Constraint(_named("ck", table, name), "check", test=test)


def _indexes(entity: Entity, wanted: list[tuple[str, tuple[str, ...]]]) -> Iterator[Constraint]:
    """Each ends with the key, since rows are read in its order."""
    found = [fields for table, fields in wanted if table == entity.table] + [(to.field,) for to in entity.references]
    made = [entity.key]
    for fields in sorted(dict.fromkeys(found), key=len, reverse=True):
        if not set(fields) & set(entity.unique) and not any(set(each[: len(fields)]) == set(fields) for each in made):
            made.append(tuple(dict.fromkeys((*fields, *entity.key))))
            yield Constraint(_named("ix", entity.table, *fields), "index", made[-1])


def _choices(entity: Entity) -> Iterator[tuple[str, str]]:
    for field in entity.record.fields:
        choice = required(field.type)
        values = [_literal(each) for each in choice.values] if isinstance(choice, Choice) else [None]
        if all(values) and _kind(choice) in ("int", "str"):
            yield f"{field.name}_choice", f"{quoted(field.name)} IN ({', '.join(map(str, values))})"


def _row_invariants(module: Module, entity: Entity) -> Iterator[tuple[str, str]]:
    """The invariants that speak of one row at a time, in terms that SQL reads as Python does."""
    for invariant in (each for each in module.invariants if each.kind == "written"):
        match invariant.condition:
            case ast.Call(ast.Name("all"), [ast.GeneratorExp(claim, [ast.comprehension(ast.Name(row), rows, [])])]):
                if ast.unparse(rows) == f"{entity.table}.values()" and (test := _sql(claim, row, entity)):
                    yield invariant.label.lower(), test


def _literal(value: object) -> str | None:
    if isinstance(value, str):
        return f"'{value}'" if re.fullmatch(r"[\w .@/-]*", value) else None
    return str(value) if type(value) is int and abs(value) < 2**63 else None


def _sql(claim: ast.expr, row: str, entity: Entity) -> str | None:
    if isinstance(claim, ast.BoolOp):
        parts = [_sql(each, row, entity) for each in claim.values]
        word = " AND " if isinstance(claim.op, ast.And) else " OR "
        return word.join(f"({part})" for part in parts) if all(parts) else None
    tests = [_comparison(link, row, entity) for link in links(claim)]
    return " AND ".join(filter(None, tests)) if all(tests) else None


def _comparison(claim: ast.expr, row: str, entity: Entity) -> str | None:
    match claim:
        case ast.Compare(left, [op], [right]):
            (first, kind), (second, other) = _operand(left, row, entity), _operand(right, row, entity)
            if first and other == "None" and type(op) in _NULL_TESTS:
                return f"{first} {_NULL_TESTS[type(op)]}"
            if first and second and kind == other and type(op) in _COMPARABLE.get(kind, ()):
                return f"{first} {_COMPARISONS[type(op)]} {second}"
    return None


def _operand(node: ast.expr, row: str, entity: Entity) -> tuple[str | None, str]:
    match node:
        case ast.Attribute(ast.Name(name), field) if name == row:
            return quoted(field), _kind(required(entity.field_type(field)))
        case ast.Constant(value):
            return _literal(value), "None" if value is None else type(value).__name__
    return None, ""
