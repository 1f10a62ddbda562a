"""The files that are the same in every service, but for what it does not need."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import jinja2

from ...model import Module, Operation
from ...type_relations import parts, walk
from ...types import DATETIME, Field, Maybe, Record, Scalar, Type
from ..imports import ImportNames
from .context import has_passwords, is_paged
from .idempotency import has_keys
from .passwords import credentials
from .random_ids import random_id_of
from .schema import transient_entities
from .sign_in import commands, signs_out


def routed(module: Module) -> list[Operation]:
    return [operation for operation in module.operations if operation.route]


def body_fields(operation: Operation) -> tuple[Field, ...]:
    route = operation.route
    fields = operation.inputs if route and route.has_body else ()
    return tuple(each for each in fields if route and each.name not in route.path_parameters)


def database_name(module: Module) -> str:
    """The name of the variable in the built `app.py`."""
    return ImportNames(module).free("database")


def command_table(module: Module) -> str:
    """The name of the dict in the built `app.py`."""
    return ImportNames(module).free("COMMANDS")


def returns_times(operation: Operation) -> bool:
    return DATETIME in walk(operation.returns)


def scales_of(type: Type) -> object:
    """As `padded` in the built `web.py` takes them. None if no part of the type has a scale."""
    inner = list(map(scales_of, parts(type)))
    if all(each is None for each in inner):
        return type.scale if isinstance(type, Scalar) else None
    if isinstance(type, Record):
        return {field.name: each for field, each in zip(type.fields, inner, strict=True) if each is not None}
    return inner[0] if isinstance(type, Maybe) else inner


def statuses(module: Module) -> dict[str, int]:
    """The status of every error that a route can raise."""
    rules = (rule for operation in routed(module) for rule in operation.rules)
    names = [rule.raises.error for rule in rules if rule.raises]
    names += ["ValueError" for operation in routed(module) if operation.assumptions]
    return {name: module.status_of(name) for name in names}


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def renderer(module: Module) -> Callable[[str], str]:
    """Only names from the rules go into a template, and never their prose."""
    routes = [*routed(module), *commands(module)]
    values = {
        "module": module,
        "passwords": has_passwords(module),
        "credentials": [(each.table, each.owner, *each.fields) for each in credentials(module)],
        "signs_out": signs_out(module),
        "commands": bool(commands(module)),
        "command_table": command_table(module),
        "hasher": ImportNames(module).free("hash_password"),
        "database": database_name(module),
        "drawn": any(random_id_of(module, each) for each in routes),
        "pages": any(is_paged(module, each) for each in routes),
        "bodies": any(map(body_fields, routes)),
        "idempotent": has_keys(module),
        "transient": [each.table for each in transient_entities(module)],
        "presence": any(each.presence for each in routes),
        "scales": any(scales_of(each.returns) is not None for each in routes),
        "times": any(map(returns_times, routes)) or bool(module.events),
        "statuses": statuses(module),
        "keys": {entity.table: entity.key for entity in module.entities},
        "cascades": _cascades(module),
    }
    return lambda name: _templates().get_template(f"{name}.py.jinja").render(values)


def _cascades(module: Module) -> dict[str, list[tuple[str, str]]]:
    found: dict[str, list[tuple[str, str]]] = {}
    for entity in module.entities:
        for to in entity.references:
            if to.cascade:
                found.setdefault(to.table, []).append((entity.table, to.field))
    return found
