"""One statement that writes to a table or emits an event, as a DO line or an EMIT."""

import ast
from dataclasses import dataclass, replace
from typing import Any

from ...model import EVENTS, Effect, Entity
from ...types import Record
from .. import terms
from ..refusal import refuse
from .expressions import ServiceReader


@dataclass(frozen=True)
class Change:
    statement: ast.stmt
    reader: ServiceReader
    table: str
    key: ast.expr
    row: ast.expr | None = None
    """What is stored or emitted, and None for a deletion."""

    @classmethod
    def of(cls, statement: ast.stmt, reader: ServiceReader) -> "Change | None":
        match statement:
            case ast.Assign([ast.Subscript(owner, key)], row) if table := reader.table(owner):
                return cls(statement, reader, table, key, row)
            case ast.Delete([ast.Subscript(owner, key)]) | ast.Expr(
                ast.Call(ast.Attribute(owner, "pop"), [key, ast.Constant(None)], [])
            ) if table := reader.table(owner):
                return cls(statement, reader, table, key)
            case ast.Expr(ast.Call(emit, [event], [])) if reader.handle(emit) == reader.context.emitter != "":
                return cls(statement, reader, EVENTS, ast.copy_location(ast.Constant(None), event), event)
        return None

    @property
    def changed(self) -> set[str]:
        return {self.table} if self.row else self.reader.tables.cascading_from(self.table)

    def record(self) -> None:
        """Outside a loop."""
        effect, evaluated = self.read()
        if isinstance(self.statement, ast.Expr) and not self.row:
            # Only in a loop may a DO line delete a row that is not there.
            symbols = self.reader.path.symbols
            key = symbols.declare("key", symbols.type_of(effect.key))
            loop = ast.ListComp(key, [ast.comprehension(key, ast.List([effect.key], ast.Load()), [], 0)])
            effect = replace(self._effect("del", key), loop=loop)
        self.reader.tables.write(effect, evaluated, self.statement.lineno)

    def read(self) -> tuple[Effect, ast.expr]:
        """The DO line, and what it evaluates, in Python's order."""
        reader, row = self.reader, self.row and self.reader.value(self.row)
        key = reader.value(self.key)
        parts = [row, key] if row else [key]
        if isinstance(self.statement, ast.Delete) and reader.path.per_item:
            raise refuse(self.statement, "`del` in a loop may meet a row that is gone; use `pop(key, None)`.")
        if isinstance(self.statement, ast.Delete):
            parts.append(reader.path.note(self._stored(key)))
        reader.tables.check_is_current(parts, self.statement.lineno)
        return self._storing(key, row) if row else self._effect("del", key), ast.Tuple(parts, ast.Load())

    @property
    def _entity(self) -> Entity:
        return self.reader.tables.entities[self.table]

    def _stored(self, key: ast.expr, field: str = "") -> ast.expr:
        row = ast.Subscript(self.reader.tables.current(self.table), key, ast.Load())
        return ast.Attribute(row, field, ast.Load()) if field else row

    def _effect(self, action: Any, key: ast.expr, field: str = "", value: ast.expr | None = None) -> Effect:
        target = self._stored(key, field)
        return Effect(table=self.table, key=key, field=field, action=action, target=target, value=value)

    def _storing(self, key: ast.expr, row: ast.expr) -> Effect:
        """A row that differs from the stored one in just one field sets that field."""
        if self.table == EVENTS:
            return Effect(table=EVENTS, key=key, action="emit", target=terms.name(EVENTS), value=row)
        for name in self._entity.key:
            if not self._is_part_of(key, name, row):
                # A table would file the row under its own key, and a DO line under the one that is given.
                raise refuse(self.statement, f"The row's `{name}` may differ from its key; use one value for both.")
        fields = {each.name: _field_of(row, self._entity.record, each.name) for each in self._entity.record.fields}
        changed = [name for name, value in fields.items() if not terms.same(value, self._stored(key, name))]
        if len(changed) == 1 and changed[0] not in self._entity.key:
            return self._effect("=", key, changed[0], fields[changed[0]])
        return self._effect("=", key, "", row)

    def _is_part_of(self, key: ast.expr, name: str, row: ast.expr) -> bool:
        """Whether that field of the row is the key's own part, or that of a row which was stored under the key."""
        resolve, names = self.reader.path.symbols.resolve, self._entity.key
        key, own = resolve(key), resolve(_field_of(resolve(row), self._entity.record, name))
        match resolve(own.value) if isinstance(own, ast.Attribute) and own.attr == name else None:
            case ast.Subscript(owner, its_key) if self.reader.tables.named(owner) == self.table:
                if terms.same(resolve(its_key), key):
                    return True
        parts = key.elts if isinstance(key, ast.Tuple) else [key]
        return len(parts) == len(names) and terms.same(own, resolve(parts[names.index(name)]))


def _field_of(row: ast.expr, record: Record, name: str) -> ast.expr:
    """The argument itself, where the row is constructed on the spot."""
    given: dict[str | None, ast.expr] = {}
    if isinstance(row, ast.Call) and terms.same(row.func, terms.name(record.name)):
        given |= zip((each.name for each in record.fields), row.args, strict=False)
        given |= {each.arg: each.value for each in row.keywords}
    return given.get(name) or ast.Attribute(row, name, ast.Load())
