"""What a design decides that its request does not say, in words."""

from collections.abc import Iterator, Sequence

from inflection import pluralize

from ....core.text import printable
from .blueprint import Blueprint, Thing
from .things import is_named
from .wording import Part


def standing_assumptions(blueprint: Blueprint, parts: Sequence[Part], roles: Sequence[str]) -> Iterator[str]:
    if blueprint.has_accounts:
        yield "Anyone may open an account, with a name and a password of at least 10 characters."
        yield "What a user adds is theirs, and nobody else may change or delete it."
    else:
        yield "There are no accounts. Anyone may add, and nobody may list, change or delete."
    if roles:
        yield f"There is one kind of account, also for {' and '.join(map(pluralize, roles))}."
    for thing in blueprint.things:
        yield from _of_log(thing) if thing.is_log else _of_access(thing, blueprint)
        yield from _of_links(thing, blueprint) if blueprint.has_accounts else ()
        yield from _of_fields(thing, parts)


def as_background(words: str) -> str:
    return f'"{printable(words)}" is background, and asks for nothing.'


def _of_fields(thing: Thing, parts: Sequence[Part]) -> Iterator[str]:
    if unnamed := [each.name for each in thing.fields if not is_named(each.name, thing, parts)]:
        yield f"`{thing.table}` hold {', '.join(f'`{each}`' for each in unnamed)}."
    for each in (each for each in thing.fields if each.choices):
        yield f"`{each.name}` is one of {', '.join(each.choices)}, and starts as the first."


def _of_log(log: Thing) -> Iterator[str]:
    details = "".join(f", and `{each.name}` from the query" for each in log.fields)
    yield f"Opening one of `{log.parents[0].table}` adds to `{log.table}` its time{details}."


def _of_access(thing: Thing, blueprint: Blueprint) -> Iterator[str]:
    hosts = " and ".join(f"`{each.table}`" for each in thing.hosts)
    if thing.has_code:
        yield f"Whoever has the random code of one of `{thing.table}` may open it."
    if thing.is_public:
        who = "Anyone" if blueprint.admits_guests else "Every user who signs in"
        yield f"{who} may read `{thing.table}`, with the names of their owners."
    elif hosts and thing.readers == "parent's owner":
        yield f"`{thing.table}` are seen by their owner, and by the owner of their {hosts}."
    elif blueprint.has_accounts:
        yield f"`{thing.table}` are private to their owner."
    if hosts:
        yield f"Any user may add `{thing.table}` to {hosts}, which then cannot be deleted."


def _of_links(thing: Thing, blueprint: Blueprint) -> Iterator[str]:
    for parent in (each for each in thing.parents if blueprint.cascades(thing, each)):
        yield f"Deleting one of `{parent.table}` deletes its `{thing.table}`."
