"""The invariants that an ENTITY implies, written out as expressions so that they are checked like any other."""

import ast
from collections.abc import Iterator, Sequence

from ..diagnostics import Span
from ..model import Entity, Invariant, InvariantKind
from ..names import unused
from ..syntax.statements import EntitySyntax
from ..type_relations import parts, walk
from ..types import Choice, DictOf, Maybe, Record, TupleOf, Type


def implied_invariants(syntax: EntitySyntax, entity: Entity, tables: Sequence[str]) -> Iterator[Invariant]:
    places = {field.name.text: field.name for field in syntax.record.fields}
    for kind, field, label, condition in _conditions(entity, tables):
        at = places[field]
        yield Invariant(label=label, kind=kind, condition=_placed(condition, at), line=at.line, column=at.column)


def _conditions(entity: Entity, tables: Sequence[str]) -> Iterator[tuple[InvariantKind, str, str, str]]:
    row, one, other = (unused(name, tables) for name in ("row", "one", "other"))
    table = entity.table
    key = ", ".join(f"{table}[{one}].{name}" for name in entity.key)
    yield "key", entity.key[0], f"{table} KEY", f"all(({key}) == {one} for {one} in {table})"
    for name in entity.unique:
        first, second = f"{table}[{one}].{name}", f"{table}[{other}].{name}"
        differ = f"{one} == {other} or {_absent(first, entity.field_type(name))}{first} != {second}"
        yield "unique", name, f"{table}.{name} UNIQUE", f"all({differ} for {one} in {table} for {other} in {table})"
    rows = f"for {row} in {table}.values()"
    for to in entity.references:
        value = f"{row}.{to.field}"
        found = f"all({_absent(value, entity.field_type(to.field))}{value} in {to.table} {rows})"
        yield "references", to.field, f"{table}.{to.field} REFERENCES {to.table}", found
    for field in entity.record.fields:
        if listed := _listed(f"{row}.{field.name}", field.type):
            yield "choices", field.name, f"{table}.{field.name} Literal", f"all({listed} {rows})"


def _listed(value: str, type: Type, depth: int = 1) -> str:
    """That each Literal within the value is one of its choices. The type checker lets any text stand for one."""
    item = f"item{depth}"
    match type:
        case _ if not any(isinstance(part, Choice) for part in walk(type)):
            return ""
        case Choice(choices):
            return f"{value} in {choices!r}"
        case Maybe(present):
            return f"({_absent(value, type)}{_listed(value, present, depth)})"
        case Record() | DictOf() | TupleOf(variadic=False):
            return " and ".join(filter(None, _listed_parts(value, type, depth)))
        case _:
            return f"all({_listed(item, parts(type)[0], depth + 1)} for {item} in {value})"


def _listed_parts(value: str, type: Record | DictOf | TupleOf, depth: int) -> Iterator[str]:
    if isinstance(type, Record):
        return (_listed(f"{value}.{field.name}", field.type, depth) for field in type.fields)
    if isinstance(type, TupleOf):
        return (_listed(f"{value}[{index}]", part, depth) for index, part in enumerate(type.items))
    views = {value: type.key, f"{value}.values()": type.value}
    return (_listed(view, TupleOf((part,), variadic=True), depth) for view, part in views.items())


def _absent(value: str, type: Type) -> str:
    return f"{value} is None or " if isinstance(type, Maybe) else ""


def _placed(condition: str, at: Span) -> ast.expr:
    tree = ast.parse(condition, mode="eval").body
    for node in ast.walk(tree):
        if isinstance(node, ast.expr):
            node.lineno = node.end_lineno = at.line
            node.col_offset, node.end_col_offset = at.column - 1, at.column - 1 + at.width
    return tree
