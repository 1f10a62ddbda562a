"""The invariants that an ENTITY implies, written out as expressions so that they are checked like any other."""

from collections.abc import Iterator, Sequence

from ..model import Entity, Invariant, InvariantKind
from ..names import unused
from ..syntax.statements import EntitySyntax
from ..types import Choice, Maybe, Type
from .claims import claim_within, placed
from .scales import scale_claim


def implied_invariants(syntax: EntitySyntax, entity: Entity, tables: Sequence[str]) -> Iterator[Invariant]:
    places = {field.name.text: field.name for field in syntax.record.fields}
    for kind, field, label, condition in _conditions(entity, tables):
        at = places[field]
        yield Invariant(label=label, kind=kind, condition=placed(condition, at), line=at.line, column=at.column)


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
        if listed := claim_within(f"{row}.{field.name}", field.type, _listed):
            yield "choices", field.name, f"{table}.{field.name} Literal", f"all({listed} {rows})"
        if scaled := claim_within(f"{row}.{field.name}", field.type, scale_claim):
            yield "scale", field.name, f"{table}.{field.name} SCALE", f"all({scaled} {rows})"


def _listed(value: str, type: Type) -> str:
    """That a Literal is one of its choices. The type checker lets any text stand for one."""
    return f"{value} in {type.values!r}" if isinstance(type, Choice) else ""


def _absent(value: str, type: Type) -> str:
    return f"{value} is None or " if isinstance(type, Maybe) else ""
