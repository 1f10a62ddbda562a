"""A model's names for things and fields, made fit for rules, Python and SQL."""

import builtins
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from ....rules.diagnostics import RulesError
from ....rules.load import load
from .blueprint import Thing
from .wording import singular

_OWN_TABLES = {"session", "token", "row", "change", "password", "health", "name"}
_OWN_FIELDS = {"code", "owner", "since", "until", "change", "row", "rows", "other", "limit", "offset", "users"}
_FUNCTIONS = {"date", "datetime", "matches", "token", "given", "count", "total", "average", *vars(builtins)}
_PROBE = """MODULE {module}
ENTITY users: User(id: int)
CALLER users
ENTITY {thing.table}: {thing.record}(id: int AUTO, {field}: int)
OPERATION probe({field}: int) -> int
  R1: ALWAYS result == {field}
"""


def thing_name(said: str) -> str:
    name = singular(said.strip("_"))
    return name if name not in _OWN_TABLES and _loads(thing=name) else f"{name}_entry"


def field_name(said: str, thing: Thing, things: Sequence[Thing]) -> str:
    taken = {*_OWN_FIELDS, *_FUNCTIONS, *(each.table for each in things)}
    is_free = said not in taken and not re.search("_(?:id|code)$", said) and _loads(field=said)
    if is_free:
        return said
    return f"{said}_value" if "_" in said or said == "code" else f"{thing.name}_{said}"


def module_name(words: Sequence[str], fallback: Thing) -> str:
    name = "_".join(words[-2:])
    return name if re.fullmatch("[a-z][a-z_]{2,40}", name) and _loads(module=name) else f"{fallback.name}_service"


@cache
def _loads(module: str = "probed", thing: str = "probed", field: str = "probed_field") -> bool:
    with suppress(RulesError):
        return bool(load(_PROBE.format(module=module, thing=Thing(thing), field=field)))
    return False
