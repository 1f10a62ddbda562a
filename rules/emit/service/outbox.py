"""The table in which a service's events wait for delivery, and what a change of an EVENT means for those that wait."""

from ...model import Entity, Module
from ...type_relations import fits
from ...types import DATETIME, INT, STR, Field, Record

OUTBOX = "_outbox"
OUTBOX_SEARCH = ("type", "receiver", "due")
TEMPLATES = [f"outbox/{name}" for name in ("__init__", "__main__", "store", "webhook", "worker")]

_TEXTS = [Field(name, STR) for name in ("id", "receiver", "type", "body")]
_MESSAGE = Record("Message", (*_TEXTS, Field("due", DATETIME), Field("attempts", INT), Field("error", STR)))
_GUARD = """\
waiting = sa.select(sa.func.count()).select_from(sa.table({table!r})).where(sa.column("type").in_({names!r}))
if op.get_bind().scalar(waiting):
    raise RuntimeError({message!r})"""


def outbox_entities(module: Module) -> list[Entity]:
    return [Entity(table=OUTBOX, record=_MESSAGE, key=("id", "receiver"))] if module.events else []


def migration_guard(old: Module | None, new: Module) -> list[str]:
    """A step that stops the migration while events wait which the new code could not read, or would not deliver."""
    after = {each.name: each for each in new.events}
    names = [each.name for each in (old.events if old else ()) if not _can_read(after.get(each.name), each)]
    message = (
        f"Undelivered events of {', '.join(names)} do not fit the new rules, so nothing was changed. "
        f"Let the old version deliver them, or drop them: python -m {new.name}.outbox --help"
    )
    return [_GUARD.format(table=OUTBOX, names=names, message=message)] if names else []


def _can_read(new: Record | None, old: Record) -> bool:
    """Whether every old field keeps its meaning, and every new one has a default."""
    fields = {each.name: each for each in new.fields} if new else {}
    kept = [each.name in fields and fits(each.type, fields.pop(each.name).type) for each in old.fields]
    return all(kept) and all(each.default for each in fields.values())
