"""Checks each EVENT, and what an EMIT names."""

from collections.abc import Mapping

from ..diagnostics import Mistake, Mistakes, did_you_mean
from ..model import Effect
from ..syntax.statements import FileSyntax, RecordSyntax
from ..type_relations import walk
from ..types import PASSWORD, Record, Type
from . import naming
from .scope import Scope


def declare_events(file: FileSyntax, types: Mapping[str, Type], mistakes: Mistakes) -> tuple[Record, ...]:
    found = [(each, record) for each in file.events if isinstance(record := types[each.name.text], Record)]
    for syntax, record in found:
        with mistakes.collect():
            _check_event(file, syntax, record)
    for each in (*file.types, *file.errors, *file.operations) if found else ():
        with mistakes.collect():
            naming.check_unclaimed(each.name, {"outbox": "the package that delivers events"})
    return tuple(record for _, record in found)


def _check_event(file: FileSyntax, syntax: RecordSyntax, record: Record) -> None:
    if not file.is_service:
        raise Mistake(syntax.name, "Only a service has events.", "Add an ENTITY or a ROUTE, or make this a RECORD.")
    for written, field in zip(syntax.fields, record.fields, strict=False):
        if PASSWORD in walk(field.type):
            message = f"`{field.name}` holds a password, and an event leaves the service."
            raise Mistake(written.annotation, message, "Give the event the other fields.")


def check_emit(scope: Scope, effect: Effect) -> None:
    assert effect.value, "an EMIT has its event"
    names = [each.name for each in scope.module.events]
    if effect.event not in names:
        help = did_you_mean(effect.event, names, f"Declare it: `EVENT {effect.event}(field: type)`.")
        raise Mistake(effect.value, f"`{effect.event}` is not an EVENT.", help)
    scope.type_of(effect.value)
