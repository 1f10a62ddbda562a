"""The files that a service's package has beyond its operations."""

from collections.abc import Iterable

from ...model import Entity, Module
from ...type_relations import required
from ...types import PASSWORD, Maybe
from ..files import declared_names, file_source, standard_imports, with_definitions
from ..imports import ImportNames
from . import outbox
from .context import has_passwords
from .dialects import CONSTANTS, column_python, constraints_python, ddl
from .idempotency import KEYS, has_keys
from .passwords import credentials
from .routes import app_source, constant_for
from .schema import TOKENS, Table, stored_entities, tables, transient_entities
from .sign_in import commands
from .support_files import renderer

_ALEMBIC = """\
[alembic]
script_location = %(here)s/migrations
prepend_sys_path = %(here)s/src
path_separator = newline
"""


def service_files(module: Module) -> dict[str, str]:
    """Every file but the migrations, which depend on what came before."""
    entities = [*stored_entities(module), *transient_entities(module)]
    render, found, passwords = renderer(module), tables(module, entities), has_passwords(module)
    names = ["tables", "values", "storage", "web", "routing", "middleware", "log_format"]
    optional = {"idempotency": has_keys(module), "oidc": module.claims, "commands": commands(module)}
    names += filter(optional.get, optional)
    names += ["security", "guard"] if passwords else ["security"] if module.caller else []
    names += outbox.TEMPLATES if module.events else []
    sources = {name: render(name) for name in names}
    sources |= {"schema": _schema(module, zip(entities, found, strict=True)), "app": app_source(module)}
    return {
        **{f"src/{module.name.replace('.', '/')}/{name}.py": text for name, text in sources.items()},
        "migrations/env.py": render("env"),
        "alembic.ini": _ALEMBIC,
        "schema.sql": ddl(found),
    }


def _schema(module: Module, found: Iterable[tuple[Entity, Table]]) -> str:
    names = ImportNames(module)
    entities = [_entity(module, entity, table, names) for entity, table in found]
    listed = "".join(f"{each.table!r}: {constant_for(module, each.table)}," for each in module.entities)
    blocks = [
        "metadata = sa.MetaData()",
        *with_definitions(entities, CONSTANTS.get),
        *entities,
        f"ENTITIES = {{{listed}}}",
    ]
    own = {name: f"from . import {name}" for name in declared_names(module) - {"metadata"}}
    imports = standard_imports() | own | names.lines | {"sa": "import sqlalchemy as sa"}
    return file_source(
        [f"The tables of `{module.name}`. A change here needs a migration."], ["\n\n".join(blocks)], imports
    )


def _entity(module: Module, entity: Entity, table: Table, names: ImportNames) -> str:
    kind = names.imported("Entity", ".storage")
    home = {outbox.OUTBOX: ".outbox", KEYS.table: ".idempotency"}.get(entity.table, ".security")
    record = entity.record.name if entity in module.entities else names.imported(entity.record.name, home)
    columns = [column_python(table, each) for each in table.columns[:-1]]
    columns.append(column_python(table, table.columns[-1], "onupdate=sa.func.now()"))
    parts = [repr(table.name), "metadata", *columns, *constraints_python(table, list(table.constraints))]
    given = [record, f"sa.Table({', '.join(parts)},)", repr(tuple(each.name for each in entity.record.fields))]
    given += [f"{{{', '.join(adapters)}}}"] if (adapters := _adapters(entity, table, names)) else []
    given += _revocation(module, entity, names)
    return f"{constant_for(module, entity.table)}: {kind}[{entity.type.key}, {record}] = {kind}({', '.join(given)},)"


def _revocation(module: Module, entity: Entity, names: ImportNames) -> list[str]:
    found = next((each for each in credentials(module) if each.table == entity.table), None)
    if found is None:
        return []
    given = ["db", constant_for(module, TOKENS), "old", "new", *map(repr, (found.owner, *found.fields))]
    return [f"on_change=lambda db, old, new: {names.imported('revoke', '.security')}({', '.join(given)})"]


def _adapters(entity: Entity, table: Table, names: ImportNames) -> list[str]:
    found = []
    for column in (each for each in table.columns if each.kind in ("json", "Decimal", "password")):
        declared = entity.field_type(column.name)
        stored = names.imported("StoredPassword", ".security") + (" | None" if isinstance(declared, Maybe) else "")
        adapted = stored if required(declared) == PASSWORD else declared
        found.append(f"{column.name!r}: {names.imported('TypeAdapter', 'pydantic')}({adapted})")
    return found
