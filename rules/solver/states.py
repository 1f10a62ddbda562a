"""Concrete states of a service: which are valid, and seeded ones for the search."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, product
from typing import Any

from ..effects import tables, violated
from ..evaluate import Evaluator
from ..model import Arguments, Entity, Operation
from ..type_relations import required
from ..types import STR, Type
from .concrete import simplest
from .footprint import counted, relevant_tables
from .samples import Sampler, nth
from .symbolic.unknowns import SIZE

_MOST_ROWS = 300
_CROWDED_STARTS = 4

Draft = dict[str, Any]


def is_valid(evaluator: Evaluator, operation: Operation, arguments: Arguments) -> bool:
    """Whether a call can begin so. May raise TooCostly."""
    module = evaluator.module
    caller = arguments.get("caller") if module.caller else None
    if caller is not None and caller not in arguments[module.caller]:
        return False
    fresh = {(each.table, arguments[each.name]) for each in operation.fresh}
    if len(fresh) < len(operation.fresh) or not all(_is_new(key, arguments[table]) for table, key in fresh):
        return False
    return not violated(evaluator, tables(module, arguments))


def _is_new(key: Any, rows: Mapping[Any, Any]) -> bool:
    return key not in rows and (isinstance(key, str) or key >= 1)


def _key(entity: Entity, row: Any) -> Any:
    parts = tuple(getattr(row, name) for name in entity.key)
    return parts if parts[1:] else parts[0]


class StateSampler(Sampler):
    """Random tables are almost never valid, so each candidate is a few small changes to one that is."""

    def candidates(self, types: Mapping[str, Type], near: Sequence[Arguments]) -> Iterator[Arguments]:
        self._random.seed(0)
        starts = [{name: simplest(type, self._session.evaluator.records) for name, type in types.items()}, *near]
        yield from self._at_limits(near[-_CROWDED_STARTS:], self._inputs(types), self._entities)
        while True:
            self._recent = {}
            yield self.neighbour(types, self._random.choice(starts))

    def neighbour(self, types: Mapping[str, Type], start: Arguments) -> Arguments:
        draft, inputs = {**start, **tables(self._session.module, start)}, self._inputs(types)
        for _ in range(self._random.randint(1, 4)):
            self._change(draft, inputs, self._entities)
        return self._with_new_keys(draft)

    @cached_property
    def _entities(self) -> list[Entity]:
        relevant = relevant_tables(self._session.module, self._operation)
        return [entity for entity in self._session.module.entities if entity.table in relevant]

    def _inputs(self, types: Mapping[str, Type]) -> dict[str, Type]:
        stored = {entity.table for entity in self._session.module.entities}
        return {name: type for name, type in types.items() if name not in stored}

    def _at_limits(
        self, starts: Sequence[Arguments], inputs: Mapping[str, Type], entities: Sequence[Entity]
    ) -> Iterator[Arguments]:
        """Tables with about as many rows as the rules count up to."""
        module = self._session.module
        sizes = {(limit + step, table) for table, limit in counted(module, self._operation) for step in (-1, 0, 1)}
        for (size, table), start in product(sorted(sizes), starts):
            entity = module.entity(table)
            for name in entity.key if entity in entities and SIZE < size <= _MOST_ROWS else ():
                draft = {**start, **tables(module, start)}
                if not draft[table]:
                    self._add(draft, inputs, entity)
                self._crowd(draft, entity, size, name)
                yield self._with_new_keys(draft)

    def _change(self, draft: Draft, inputs: Mapping[str, Type], entities: Sequence[Entity]) -> None:
        if inputs and (not entities or self._chance(0.4)):
            name = self._random.choice(list(inputs))
            draft[name] = self._related(draft, inputs, inputs[name])
        elif entities:
            entity = self._random.choice(entities)
            rows = draft[entity.table]
            if not rows or self._chance(0.3):
                self._add(draft, inputs, entity)
            elif self._chance(0.4):
                self._crowd(draft, entity, self._random.randint(2, 8), self._random.choice(entity.key))
            else:
                self._edit(draft, inputs, entity)

    def _related(self, draft: Draft, inputs: Mapping[str, Type], type: Type) -> Any:
        """Mostly a value that the call or a row already holds."""
        cells = (
            (field.type, getattr(row, field.name))
            for entity in self._session.module.entities
            for row in list(draft[entity.table].values())[:4]
            for field in entity.record.fields
        )
        given = chain(((type, draft[name]) for name, type in inputs.items()), cells)
        pool = [value for other, value in given if value is not None and required(other) == required(type)]
        return self._random.choice(pool) if pool and self._chance(0.5) else self.value(type, nested=True)

    def _add(self, draft: Draft, inputs: Mapping[str, Type], entity: Entity, depth: int = 3) -> None:
        fields = {field.name: self._related(draft, inputs, field.type) for field in entity.record.fields}
        if self._chance(0.7):
            fields |= {field.name: field.name for field in entity.record.fields if field.type == STR}
        for to in entity.references:
            if not draft[to.table] and depth:
                self._add(draft, inputs, self._session.module.entity(to.table), depth - 1)
            if draft[to.table] and fields[to.field] is not None:
                fields[to.field] = self._random.choice(list(draft[to.table]))
        row = self._session.evaluator.records[entity.record.name](**fields)
        draft[entity.table][_key(entity, row)] = row

    def _edit(self, draft: Draft, inputs: Mapping[str, Type], entity: Entity) -> None:
        rows, field = draft[entity.table], self._random.choice(entity.record.fields)
        row = rows.pop(self._random.choice(list(rows)))
        row = dataclasses.replace(row, **{field.name: self._related(draft, inputs, field.type)})
        rows[_key(entity, row)] = row

    def _crowd(self, draft: Draft, entity: Entity, size: int, differing: str) -> None:
        """Fills the table with copies of one row."""
        rows = draft[entity.table]
        row, varied = self._random.choice(list(rows.values())), {differing}
        if self._chance(0.3):
            varied |= {field.name for field in entity.record.fields} - {to.field for to in entity.references}
        for index in range(1, size):
            if len(rows) < size:
                self._copy(draft, entity, row, varied, index)

    def _copy(self, draft: Draft, entity: Entity, row: Any, varied: set[str], index: int) -> None:
        held = {name: getattr(row, name) for name in (*varied, *entity.unique) if getattr(row, name) is not None}
        changes = {name: nth(value, required(entity.field_type(name)), index) for name, value in held.items()}
        copy = dataclasses.replace(row, **changes)
        draft[entity.table].setdefault(_key(entity, copy), copy)
        for to in entity.references:
            parents, parent = draft[to.table], self._session.module.entity(to.table)
            if held.get(to.field) in parents and changes[to.field] not in parents:
                self._copy(draft, parent, parents[held[to.field]], set(parent.key), index)

    def _with_new_keys(self, draft: Draft) -> Draft:
        for number, fresh in enumerate(self._operation.fresh, 1):
            rows = draft[fresh.table]
            is_text = isinstance(draft[fresh.name], str)
            draft[fresh.name] = f"new{number}" if is_text else max([0, *rows]) + number
        return self._session.in_key_order(draft)
