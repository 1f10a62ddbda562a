"""Alembic migrations, from one schema to the next."""

import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from ....core.errors import BlockedError
from ...evaluate import Evaluator
from ...model import Module
from ...type_relations import fits
from ...types import Field
from ...values import as_declared, source, to_json
from ..files import file_source, standard_imports, with_definitions
from .dialects import CONSTANTS, column_python, column_type, constraints_python, reference_options
from .outbox import migration_guard
from .schema import Column, Constraint, Table, stored_entities, tables

_IMPORTS = {"sa": "import sqlalchemy as sa", "op": "from alembic import op"}
_DROPPED_AS = {"unique": "unique", "check": "check", "reference": "foreignkey"}


@dataclass(frozen=True)
class Migration:
    path: str
    source: str
    losses: tuple[str, ...]
    """In words, the data that it destroys. With any, it needs an approval of its own."""


def migration(
    old: Module | None, new: Module, number: int, renamed: Mapping[str, str] | None = None
) -> Migration | None:
    """`number` counts from 1. None if the schema stays; BlockedError if the old rows cannot be carried over.

    `renamed` gives fields' new names. Without it, a renamed field is one that goes and one that comes.
    """
    diff = _SchemaDiff(old, new, renamed or {})
    if not (steps := [*migration_guard(old, new), *diff.steps()]):
        return None
    revisions = f'revision = "{number:04}"\ndown_revision = ' + (f'"{number - 1:04}"' if number > 1 else "None")
    upgrade = "def upgrade() -> None:\n" + textwrap.indent("\n".join(steps), "    ")
    blocks = [revisions, *with_definitions([upgrade], CONSTANTS.get), upgrade]
    doc = ["Change the tables to fit the rules.", *diff.losses] if old else ["Create the tables."]
    name = "change_tables" if old else "create_tables"
    text = file_source(doc, blocks, standard_imports() | _IMPORTS)
    return Migration(f"migrations/versions/{number:04}_{name}.py", text, tuple(diff.losses))


@dataclass
class _SchemaDiff:
    old: Module | None
    new: Module
    renamed: Mapping[str, str]
    losses: list[str] = field(default_factory=list)
    _later: dict[str, list[Constraint]] = field(default_factory=dict)
    """By table: the constraints to add once every table and column is there."""

    def steps(self) -> Iterator[str]:
        before, after = _by_name(self.old), _by_name(self.new)
        kept = [(before[name], table) for name, table in after.items() if name in before]
        for old, table in kept:
            yield from _batch(old, list(map(_dropped, _only_in(old, table))))
            self._later[table.name] = _only_in(table, old)
        yield from self._created(after, set(before))
        for old, table in kept:
            yield from self._columns(old, table)
        for name, constraints in self._later.items():
            yield from _batch(after[name], list(map(_added, constraints)))
        yield from self._removed([name for name in reversed(before) if name not in after])

    def _removed(self, names: list[str]) -> list[str]:
        self.losses += [f"Every row of `{name}` is deleted." for name in names]
        return [f"op.drop_table({name!r})" for name in names]

    def _created(self, wanted: dict[str, Table], existing: set[str]) -> Iterator[str]:
        for table in [table for name, table in wanted.items() if name not in existing]:
            existing.add(table.name)
            waiting = self._later[table.name] = _unresolved(table, existing)
            columns = [column_python(table, column) for column in table.columns]
            constraints = constraints_python(table, [each for each in table.constraints if each not in waiting])
            yield f"op.create_table({', '.join([repr(table.name), *columns, *constraints])},)"

    def _columns(self, old: Table, table: Table) -> Iterator[str]:
        assert self.old, "only an earlier module has tables to keep"
        names = self._new_names(old, table)
        yield from _batch(old, [f"alter_column({name!r}, new_column_name={to!r})" for name, to in names.items()])
        if (tuple(names.get(name, name) for name in old.key), old.serial) != (table.key, table.serial):
            raise BlockedError(
                f"The key of `{table.name}` changes.", "Declare a new entity, and copy the rows yourself."
            )
        was = {names.get(name, name): each for name, each in _fields(self.old, table.name).items()}
        yield from self._carried(table, {names.get(each.name, each.name): each for each in old.columns}, was)

    def _new_names(self, old: Table, table: Table) -> dict[str, str]:
        before, after = ({column.name for column in each.columns} for each in (old, table))
        return {name: to for name, to in self.renamed.items() if name in before - after and to in after - before}

    def _carried(self, table: Table, before: dict[str, Column], was: dict[str, Field]) -> Iterator[str]:
        now = _fields(self.new, table.name)
        for column in table.columns:
            if column.name not in before:
                yield from self._new_column(table, column, now.get(column.name))
            elif column.kind != "stamp" or before[column.name].kind != "stamp":
                yield from self._changed(table, before[column.name], column, was.get(column.name), now.get(column.name))
        yield from self._without(table, sorted(before.keys() - {column.name for column in table.columns}))

    def _without(self, table: Table, gone: list[str]) -> list[str]:
        self.losses += [f"Every value of `{table.name}.{name}` is deleted." for name in gone]
        return _batch(table, [f"drop_column({name!r})" for name in gone])

    def _changed(self, table: Table, old: Column, new: Column, was: Field | None, now: Field | None) -> Iterator[str]:
        if old.kind != new.kind or not (was and now and (new.kind != "json" or fits(was.type, now.type))):
            self.losses.append(f"Every value of `{table.name}.{new.name}` is replaced, because its type changes.")
            yield from _batch(table, [f"drop_column({new.name!r})"])
            yield from self._new_column(table, new, now)
        elif old.nullable != new.nullable:
            yield from [] if new.nullable else [self._filled(table, new, now)]
            yield from _batch(table, [_nullable(new)])

    def _new_column(self, table: Table, column: Column, declared: Field | None) -> Iterator[str]:
        """It starts empty, takes its default, and only then becomes required."""
        filled = declared is not None and (declared.default is not None or not column.nullable)
        added = replace(column, nullable=True) if filled else column
        yield from _batch(table, [f"add_column({column_python(table, added)})"])
        if declared and filled:
            yield self._filled(table, column, declared)
            yield from [] if column.nullable else _batch(table, [_nullable(column)])

    def _filled(self, table: Table, column: Column, declared: Field) -> str:
        if declared.default is None:
            raise BlockedError(
                f"The rows that `{table.name}` already has need a value for `{column.name}`.",
                f"Give the field a default, or make it `{declared.type} | None`.",
            )
        value = as_declared(declared.type, Evaluator(self.new).value(None, declared.default, {}))
        stored = source(to_json(value) if column.kind in ("json", "Decimal") else value)
        target = f"sa.column({column.name!r}, {column_type(column)})"
        update = f"sa.table({table.name!r}, {target}).update().where(sa.column({column.name!r}).is_(None))"
        return f"op.execute({update}.values({{{column.name!r}: {stored}}}))"


def _by_name(module: Module | None) -> dict[str, Table]:
    return {table.name: table for table in tables(module, stored_entities(module))} if module else {}


def _only_in(table: Table, other: Table) -> list[Constraint]:
    return [each for each in table.constraints if each not in other.constraints]


def _unresolved(table: Table, existing: set[str]) -> list[Constraint]:
    return [each for each in table.constraints if each.kind == "reference" and each.parent[0] not in existing]


def _fields(module: Module, table: str) -> dict[str, Field]:
    return {
        field.name: field for each in stored_entities(module) if each.table == table for field in each.record.fields
    }


def _nullable(column: Column) -> str:
    return f"alter_column({column.name!r}, existing_type={column_type(column)}, nullable={column.nullable})"


def _batch(table: Table, calls: list[str]) -> list[str]:
    """SQLite cannot alter a table, so there Alembic copies it."""
    options = ', table_kwargs={"sqlite_autoincrement": True}' if table.serial else ""
    start = f"with op.batch_alter_table({table.name!r}{options}) as batch:"
    return ["\n    batch.".join([start, *calls])] if calls else []


def _dropped(each: Constraint) -> str:
    if each.kind == "index":
        return f"drop_index({each.name!r})"
    return f"drop_constraint({each.name!r}, type_={_DROPPED_AS[each.kind]!r})"


def _added(each: Constraint) -> str:
    name, columns = repr(each.name), list(each.columns)
    if each.kind == "reference":
        parent, key = each.parent
        return f"create_foreign_key({name}, {parent!r}, {columns}, {[key]}, {reference_options(each)})"
    if each.kind == "check":
        return f"create_check_constraint({name}, {each.test!r})"
    return f"create_{'index' if each.kind == 'index' else 'unique_constraint'}({name}, {columns})"
