"""Builds each Entity, and checks its key and its marks."""

from collections.abc import Mapping, Sequence

from ..diagnostics import Mistake, Mistakes, did_you_mean
from ..model import Entity, Reference
from ..syntax.statements import EntitySyntax, FieldSyntax, MarkSyntax
from ..syntax.tokens import Token
from ..type_relations import plain, required, walk
from ..types import BOOL, DATE, DATETIME, INT, PASSWORD, STR, Record, Type
from . import naming

_KEYS = (INT, STR, BOOL, DATE, DATETIME)
_KEY_HELP = "Use int, str, bool, date, datetime or a Literal."


def declare_entities(
    declared: Sequence[EntitySyntax], types: Mapping[str, Type], mistakes: Mistakes
) -> tuple[Entity, ...]:
    """Raises RulesError with all mistakes so far, since no rule can be checked against a broken table."""
    mistakes.raise_any()
    entities: dict[str, Entity] = {}
    for syntax in declared:
        record = types[syntax.record.name.text]
        assert isinstance(record, Record), "an entity declares its record"
        naming.check_unique((field.name for field in syntax.record.fields), mistakes, any_case=True)
        naming.check_unique(syntax.key, mistakes)
        with mistakes.collect():
            entities[syntax.table.text] = _entity(syntax, record)
    mistakes.raise_any()
    for syntax in declared:
        for field in syntax.record.fields:
            with mistakes.collect():
                _check_column(entities[syntax.table.text], field, entities)
    mistakes.raise_any()
    return tuple(entities.values())


def _entity(syntax: EntitySyntax, record: Record) -> Entity:
    naming.check_table(syntax.table)
    fields = syntax.record.fields
    types = {field.name: field.type for field in record.fields}
    key = syntax.key or (fields[0].name,)
    for name in key:
        _check_key(name, types)
    return Entity(
        table=syntax.table.text,
        record=record,
        key=tuple(name.text for name in key),
        auto=bool(_marked(fields, "AUTO")),
        unique=tuple(name for name, _ in _marked(fields, "UNIQUE")),
        references=tuple(
            Reference(name, mark.table.text, mark.cascade) for name, mark in _marked(fields, "REFERENCES") if mark.table
        ),
        line=syntax.table.line,
    )


def _marked(fields: Sequence[FieldSyntax], word: str) -> list[tuple[str, MarkSyntax]]:
    return [(field.name.text, mark) for field in fields for mark in field.marks if mark.word.word == word]


def _check_key(name: Token, types: Mapping[str, Type]) -> None:
    if name.text not in types:
        help = did_you_mean(name.text, types, f"Its fields are {', '.join(types)}.")
        raise Mistake(name, f"This entity has no field `{name.text}`.", help)
    if plain(types[name.text]) not in _KEYS:
        message = f"`{name.text}` is {types[name.text]}, which cannot be a key."
        raise Mistake(name, message, f"{_KEY_HELP} The first field is the key, unless KEY names others.")


def _check_column(entity: Entity, field: FieldSyntax, entities: Mapping[str, Entity]) -> None:
    naming.check_column(field.name)
    name, type = field.name.text, entity.field_type(field.name.text)
    if required(type) != PASSWORD and PASSWORD in walk(type):
        raise Mistake(field.annotation, "A Password must be a field of its own.", "Write `password: Password`.")
    for index, mark in enumerate(field.marks):
        if mark.word.word in [earlier.word.word for earlier in field.marks[:index]]:
            raise Mistake(mark.word, f"{mark.word.word} is given twice.", "Remove one.")
        if mark.table:
            _check_reference(mark.table, type, entities)
        else:
            _check_mark(mark.word, entity, name, type)


def _check_mark(word: Token, entity: Entity, name: str, type: Type) -> None:
    if word.word == "AUTO" and (entity.key != (name,) or type not in (INT, STR)):
        raise Mistake(word, "AUTO is for a key that is one int or str.", "Write `id: int AUTO` as the first field.")
    if word.word == "UNIQUE" and plain(required(type)) not in _KEYS:
        raise Mistake(word, f"A field of type {type} cannot be UNIQUE.", _KEY_HELP)


def _check_reference(table: Token, type: Type, entities: Mapping[str, Entity]) -> None:
    key = single_key(table, entities)
    if required(type) != key:
        raise Mistake(table, f"The keys of `{table.text}` are {key}, but this field is {type}.", f"Make it {key}.")


def find_table(table: Token, entities: Mapping[str, Entity]) -> Entity:
    if table.text not in entities:
        rows = {entity.record.name: name for name, entity in entities.items()}
        help = did_you_mean(rows.get(table.text, table.text), entities, "Declare it with ENTITY.")
        raise Mistake(table, f"Unknown table `{table.text}`.", help)
    return entities[table.text]


def single_key(table: Token, entities: Mapping[str, Entity]) -> Type:
    entity = find_table(table, entities)
    if entity.key[1:]:
        help = "Give it a key of one field, such as `id: int AUTO`."
        raise Mistake(table, f"`{table.text}` has a key of several fields, which one value cannot name.", help)
    return entity.type.key
