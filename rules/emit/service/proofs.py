"""Contracts for a stateful operation: its function, on small tables in memory, against the rules word for word."""

import ast
from collections.abc import Iterator

from ...model import EVENTS, Entity, Invariant, Module, Operation, Rule
from ...solver.footprint import effects_of, tables_of, written
from ...state import uses
from ...type_relations import required
from ...types import BOOL, INT, PASSWORD, STR, Field, Maybe, TupleOf, Type
from ..ast_utils import all_of
from ..checks.contracts import ContractFile
from ..imports import ImportNames
from ..ir.conditions import applies
from .context import ServiceLibrary
from .domain import is_lazy
from .random_ids import random_id_of
from .reference import reference_source
from .support_files import renderer

ROWS = 2
_MEMORY = "_memory = {ModuleType}('rules_memory')\nexec({source!r}, vars(_memory))"
_FIRST = """\
def _first(count, rows, make):
    for number, row in enumerate(rows):
        if count <= number:
            return
        yield make(*row)"""
_AGREES = '''\
def _agrees(state, call, rules, is_valid):
    """The state is judged last, so that a path reads only the tables that the call reads."""
    live, after, result, error = state(), state(), None, None
    try:
        result = call(live)
    except Exception as caught:
        error = caught

    def outcome():
        assert error is None
        return result

    try:
        due = rules(outcome, after, state())
        kept = due is None or error.__class__ is due
    except AssertionError:
        kept = False
    except (OverflowError, {decimal}.Overflow):
        return True
    except Exception:
        kept = False
    pairs = zip(vars(live).values(), vars(after).values())
    if kept and all(a.same_as(b) for a, b in pairs if a.changed or b.changed):
        return True
    if not is_valid(state()):
        return True
    did = f"returns {{result!r}}" if error is None else f"raises {{error!r}}"
    raise AssertionError(f"on {{state()!r}} it {{did}}, and leaves {{live!r}}")'''


def add(contracts: ContractFile, operation: Operation) -> None:
    file = contracts.file
    source = renderer(file.module)("rules_memory")
    file.definitions |= {
        "_memory": _MEMORY.format(ModuleType=file.imported("ModuleType", "types"), source=source),
        "_first": _FIRST,
        "_agrees": _AGREES.format(decimal=file.imported("decimal", "")),
        "Password": "Password = _memory.Password",
    }
    writer = _Writer(contracts, operation)
    contracts.blocks += writer.shared()
    for rule in (rule for rule in operation.rules if not rule.call):
        contracts.blocks += writer.blocks(contracts.name_for(operation, rule), rule)
        contracts.limits[rule.label] = writer.limit


class _Writer:
    def __init__(self, contracts: ContractFile, operation: Operation) -> None:
        self._contracts, self._operation, self._file = contracts, operation, contracts.file
        assert isinstance(contracts.file.library, ServiceLibrary)
        self._library, self._module = contracts.file.library, contracts.file.module
        self._stem = self._library.claim(f"_{operation.name}_rules")
        self._entities, self._invariants = _scope(self._module, operation)
        self._tables = [entity.table for entity in self._module.entities]
        self._functions = {self._library.hasher: "Password"} | (
            {"token": "_memory.token"} if self._module.caller else {}
        )
        given = self._library.parameters(operation)
        self._values = [each for each in given if each.name not in (*self._tables, *self._functions)]
        self._rows = [field for entity in self._entities for field in _row_fields(entity)]

    @property
    def limit(self) -> str:
        words = (
            f"tables of up to {ROWS} rows, and collections and strings of up to {self._contracts.domain.bound} items"
        )
        return words + (
            ", with fixed candidates for the drawn result" if random_id_of(self._module, self._operation) else ""
        )

    def shared(self) -> list[str]:
        stem, rows, values = self._stem, _names(self._rows), _names(self._values)
        valid = " and ".join(self._validity())
        made = ", ".join(f"{each.table}={_rows_source(each)}" for each in self._entities)
        return [
            reference_source(self._file, self._library, self._operation, stem),
            f"def {stem}_state({', '.join(rows)}):\n    return _memory.Memory({made})",
            f"def {stem}_valid({', '.join(['_db', *values])}):\n    {self._unpacked}\n    return {valid}",
        ]

    @property
    def _unpacked(self) -> str:
        return "; ".join(f"{table} = _db.{table}" for table in self._tables) or "pass"

    def _validity(self) -> Iterator[str]:
        module, operation = self._module, self._operation
        yield from (f"(len({each.table}) < 2 or not {_same_key(each.table)})" for each in self._entities)
        for each in self._invariants:
            yield f"({ast.unparse(self._library.plain(each.condition))})"
        yield from (f"{each.name} not in {each.table}" for each in operation.fresh)
        for place, each in enumerate(operation.fresh):
            yield from (
                f"{each.name} != {other.name}" for other in operation.fresh[:place] if other.table == each.table
            )
        if {"caller", module.caller} <= {*_names(self._values), *(each.table for each in self._entities)}:
            yield f"(caller is None or caller in {module.caller})"
        yield "True"

    def blocks(self, name: str, rule: Rule) -> list[str]:
        stem, fields = self._stem, [*self._rows, *self._values]
        rows, values = ", ".join(_names(self._rows)), _names(self._values)
        condition = ast.unparse(all_of(applies(self._library.translations[self._operation.name], rule)))
        pre = [each for field in fields for each in self._contracts.domain.conditions(field.type, field.name)]
        pre.append(f"{name}_applies({', '.join([f'{stem}_state({rows})', *values])})")
        given = [
            f"lambda: {stem}_state({rows})",
            f"lambda _db: {self._call()}",
            f"lambda _outcome, _after, _db: {stem}(_outcome, _after, {self._arguments(self._library)})",
            f"lambda _db: {stem}_valid({', '.join(['_db', *values])})",
        ]
        doc = ['"""', *(f"pre: {each}" for each in pre), "post: __return__", '"""']
        head = f"def {name}({', '.join(f'{each.name}: {each.type}' for each in fields)}) -> bool:"
        return [
            f"def {name}_applies({', '.join(['_db', *values])}):\n    {self._unpacked}\n    return bool({condition})",
            "\n    ".join([head, *doc, f"return _agrees({', '.join(given)})"]),
        ]

    def _call(self) -> str:
        library = ServiceLibrary(self._module, ImportNames(self._module))
        call = f"{self._file.under_test(self._operation)}({self._arguments(library)})"
        return f"[*{call}]" if is_lazy(self._module, self._operation) else call

    def _arguments(self, library: ServiceLibrary) -> str:
        found = random_id_of(self._module, self._operation)
        special = {table: f"_db.{table}" for table in self._tables} | self._functions
        special[library.emitter] = f"_db.{EVENTS}"
        special[library.candidates] = repr(found.samples(4 * ROWS) if found else [])
        return ", ".join(special.get(each.name, each.name) for each in library.parameters(self._operation))


def _scope(module: Module, operation: Operation) -> tuple[list[Entity], list[Invariant]]:
    """The tables that the call touches or that a written invariant ties to those, and the invariants over them."""
    named = {each: tables_of(module, each) for each in module.invariants}
    touched = uses(module, operation) | written(module, effects_of(operation.rules))
    used = _tied(touched, [some for each, some in named.items() if each.kind == "written"])
    return [each for each in module.entities if each.table in used], [each for each in named if named[each] <= used]


def _tied(tables: set[str], groups: list[set[str]]) -> set[str]:
    more = tables.union(*(group for group in groups if group & tables))
    return tables if more == tables else _tied(more, groups)


def _names(fields: list[Field]) -> list[str]:
    return [each.name for each in fields]


def _row_fields(entity: Entity) -> list[Field]:
    """A row is a tuple of its fields."""
    row = TupleOf(tuple(_drawn(each.type) for each in entity.record.fields))
    return [Field(f"_{entity.table}_count", INT), *(Field(f"_{entity.table}_{number}", row) for number in range(ROWS))]


def _drawn(declared: Type) -> Type:
    """A password is its text. An optional value has a flag, so that a path forks on it only once its row is read."""
    value = STR if required(declared) == PASSWORD else required(declared)
    return TupleOf((BOOL, value)) if isinstance(declared, Maybe) else value


def _field_source(declared: Type, drawn: str) -> str:
    if isinstance(declared, Maybe):
        return f"{_field_source(required(declared), f'{drawn}[1]')} if {drawn}[0] else None"
    return f"Password({drawn})" if declared == PASSWORD else drawn


def _rows_source(entity: Entity) -> str:
    count, *rows = _names(_row_fields(entity))
    fields = [_field_source(each.type, f"_row[{place}]") for place, each in enumerate(entity.record.fields)]
    return f"_first({count}, ({', '.join(rows)}), lambda *_row: {entity.record.name}({', '.join(fields)}))"


def _same_key(table: str) -> str:
    return f"{table}.key({table}.all[0]) == {table}.key({table}.all[1])"
