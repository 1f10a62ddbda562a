"""A schema as SQLAlchemy's Python and as PostgreSQL's DDL."""

from collections.abc import Iterator

from .schema import Column, Constraint, Table, quoted

_TYPES = {
    "int": ("sa.BigInteger()", "bigint"),
    "str": ("TEXT", 'text COLLATE "C"'),
    "bool": ("sa.Boolean()", "boolean"),
    "float": ("sa.Double()", "double precision"),
    "Decimal": ("DECIMAL", "numeric"),
    "date": ("sa.Date()", "date"),
    "datetime": ("sa.DateTime()", "timestamp"),
    "json": ("sa.JSON(none_as_null=True)", "json"),
    "password": ("sa.Text()", "text"),
    "stamp": ("sa.DateTime(timezone=True)", "timestamptz"),
}
CONSTANTS = {
    "TEXT": "# In the order of code points, as Python sorts.\n"
    'TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")',
    "DECIMAL": '# SQLite would round a number to binary.\nDECIMAL = sa.Numeric().with_variant(sa.Text(), "sqlite")',
    "SERIAL": "# SQLite counts only in a column that is declared INTEGER.\n"
    'SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")',
}
DEFERRED = 'deferrable=True, initially="DEFERRED"'


def column_type(column: Column) -> str:
    return "SERIAL" if column.serial else _TYPES[column.kind][0]


def column_python(table: Table, column: Column, *more: str) -> str:
    options = [repr(column.name), column_type(column), *more]
    if table.key == (column.name,) and column.kind == "int":
        options.append(f"autoincrement={column.serial}")
    if column.kind == "stamp":
        options.append("server_default=sa.func.now()")
    return f"sa.Column({', '.join(options)}, nullable={column.nullable})"


def constraints_python(table: Table, constraints: list[Constraint]) -> Iterator[str]:
    yield f"sa.PrimaryKeyConstraint({_listed(table.key)})"
    for each in constraints:
        if each.kind == "unique":
            yield f"sa.UniqueConstraint({_listed(each.columns)}, name={each.name!r})"
        elif each.kind == "check":
            yield f"sa.CheckConstraint({each.test!r}, name={each.name!r})"
        elif each.kind == "reference":
            ends = f"[{_listed(each.columns)}], [{'.'.join(each.parent)!r}]"
            yield f"sa.ForeignKeyConstraint({ends}, name={each.name!r}, {reference_options(each)})"
        else:
            yield f"sa.Index({each.name!r}, {_listed(each.columns)})"
    if table.serial:
        yield "sqlite_autoincrement=True"


def reference_options(reference: Constraint) -> str:
    return f'ondelete="CASCADE", {DEFERRED}' if reference.cascade else DEFERRED


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(map(repr, names))


def ddl(tables: list[Table]) -> str:
    """References come last, so that tables may refer to each other in any order."""
    later = [
        _added(table, each) for table in tables for each in table.constraints if each.kind in ("reference", "index")
    ]
    title = "-- The schema that the migrations lead to, for PostgreSQL."
    return "\n\n".join([title, *map(_created, tables), *later]) + "\n"


def _created(table: Table) -> str:
    lines = [*map(_column_sql, table.columns), f"PRIMARY KEY ({_names(table.key)})"]
    for each in table.constraints:
        body = {"unique": f"UNIQUE ({_names(each.columns)})", "check": f"CHECK ({each.test})"}.get(each.kind)
        lines += [f"CONSTRAINT {quoted(each.name)} {body}"] if body else []
    name, body = quoted(table.name), ",\n    ".join(lines)
    return f"CREATE TABLE {name} (\n    {body}\n);"  # nosec B608: writes a schema from checked names


def _column_sql(column: Column) -> str:
    kind = "bigserial" if column.serial else _TYPES[column.kind][1]
    options = (" DEFAULT now()" if column.kind == "stamp" else "") + ("" if column.nullable else " NOT NULL")
    return f"{quoted(column.name)} {kind}{options}"


def _added(table: Table, each: Constraint) -> str:
    name, owner, columns = quoted(each.name), quoted(table.name), _names(each.columns)
    if each.kind == "index":
        return f"CREATE INDEX {name} ON {owner} ({columns});"  # nosec B608: writes a schema from checked names
    parent = f"{quoted(each.parent[0])} ({quoted(each.parent[1])}){' ON DELETE CASCADE' if each.cascade else ''}"
    return (  # nosec B608: writes a schema from checked names
        f"ALTER TABLE {owner} ADD CONSTRAINT {name} FOREIGN KEY ({columns})\n"
        f"    REFERENCES {parent} DEFERRABLE INITIALLY DEFERRED;"
    )


def _names(names: tuple[str, ...]) -> str:
    return ", ".join(map(quoted, names))
