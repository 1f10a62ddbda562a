"""One story through a design: a user adds one of each thing, and another user cannot delete it."""

from collections.abc import Iterator

from ....rules.format import quoted
from .blueprint import NUMBERS, Blueprint, Field, Thing
from .operations import initial

_ADDRESS = '"https://example.org/"'


def flow(blueprint: Blueprint) -> Iterator[str]:
    as_owner = ' AS "ann"' if blueprint.has_accounts else ""
    yield 'FLOW "Add one of each, and keep it from a stranger"' if as_owner else 'FLOW "Add one, and open it"'
    for user in ("ann", "bo") if as_owner else ():
        yield f'  STEP register("{user}", "tulips in may")'
    for thing in blueprint.entered:
        yield from (f"  STEP {each}" for each in _steps(thing, as_owner))
    for log in blueprint.logs:
        if log.views:
            yield f"  STEP count_{log.parents[0].name}_{log.table}({_key(log.parents[0])}){as_owner} == 1"


def _key(thing: Thing) -> str:
    return f"new_{thing.name}" if thing.has_code else f"new_{thing.name}.id"


def _steps(thing: Thing, as_owner: str) -> Iterator[str]:
    arguments = [f"{each.reference}={_key(each)}" for each in thing.parents]
    arguments += [f"{each.name}={_sample(each, thing)}" for each in thing.fields if not initial(each)]
    yield f"new_{thing.name} = add_{thing.name}({', '.join(arguments)}){as_owner}"
    if thing.has_code:
        yield f"open_{thing.name}({_key(thing)})" + (f" == {_sample(thing.redirect, thing)}" if thing.redirect else "")
    if as_owner:
        yield f'remove_{thing.name}({_key(thing)}) AS "bo" RAISES {"NotYours" if thing.is_public else "NotFound"}'


def _sample(field: Field, thing: Thing) -> str:
    day = 3 if thing.period and field is thing.period[2] else 2
    if field.kind in NUMBERS:
        return str(max(field.low or 0, 1) if field.high is None else field.high)
    times = {"date": f"date(2030, 1, {day})", "datetime": f"datetime(2030, 1, {day})"}
    return (times | {"url": _ADDRESS, "list[str]": '["a"]'}).get(field.kind, quoted("a" * (field.low or 1)))
