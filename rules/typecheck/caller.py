"""Checks that a token can carry the record that CALLER names."""

from collections.abc import Iterator

from ..diagnostics import Mistake, Mistakes
from ..syntax.statements import RecordSyntax
from ..type_relations import UNKNOWN, plain, walk
from ..types import BOOL, INT, PASSWORD, STR, Choice, DictOf, Field, ListOf, Maybe, Record, SetOf, Type

_CHECKED = ("iss", "aud", "exp", "nbf", "iat")
_TEXTS = ("sub", "jti")


def check_claims(syntax: RecordSyntax, record: Record, mistakes: Mistakes) -> None:
    for written, field in zip(syntax.fields, record.fields, strict=True):
        for message, help in _faults(field):
            mistakes.add(Mistake(written.name, message, help))


def _faults(field: Field) -> Iterator[tuple[str, str]]:
    name = field.name
    if name in _CHECKED:
        yield f"The service checks the claim `{name}` itself.", "Remove the field."
    elif name in _TEXTS and field.type != STR:
        yield f"The claim `{name}` is a text.", f"Write `{name}: str`."
    elif not all(map(_is_json, walk(field.type))):
        help = "Use str, int, bool, a Literal, a RECORD, or a list, a set or a dict by str of those."
        yield f"A token cannot carry {field.type}.", help
    for each in _optional_without_default(field):
        yield f"`{each.name}` is optional, but a token without it would be refused.", "Give it a default: `= None`."


def _is_json(type: Type) -> bool:
    if isinstance(type, DictOf):
        return plain(type.key) == STR
    is_compound = isinstance(type, Choice | Maybe | ListOf | SetOf | Record)
    return type in (STR, INT, BOOL, UNKNOWN) or (is_compound and type != PASSWORD)


def _optional_without_default(field: Field) -> list[Field]:
    inner = (each for part in walk(field.type) if isinstance(part, Record) for each in part.fields)
    return [each for each in (field, *inner) if isinstance(each.type, Maybe) and not each.default]
