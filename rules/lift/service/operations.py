"""The code of a service's operation as rules, in a service of its own that has just the tables which it can reach."""

from dataclasses import replace
from functools import partial

from ...format import expression_text
from ...model import Entity, Module, Operation
from ...type_relations import parts, required, walk, with_parts
from ...types import DATETIME, PASSWORD, Field, Record, Type
from ..audit import Audit
from ..functions import check_tables
from ..lifter import Lifted, constants_of, declaration_lines, find, in_some_style, load_lines, within_depth
from ..linker import Linked
from ..namespace import Namespace
from ..operations import Style, fields_text, write_operation
from ..refusal import refuse
from .functions import ServiceFunction


def lift_operation(linked: Linked, service: Module, operation: Operation) -> Lifted:
    """What the function does when it is handed tables that keep the contract of `Table`. Raises Refused.

    NEW keys are plain parameters of the result, and so is the list of candidates for a result that is drawn.
    """
    with linked.locating(), within_depth():
        namespace = Namespace(linked.source, linked.unusable)
        function = ServiceFunction(namespace, find(namespace, operation.name), service, operation)
        check_tables([function], namespace)
        entities = _entities(function)
        if not entities and "now" in function.handed:
            function.parameters = (*function.parameters, Field("now", DATETIME))
        return in_some_style(
            ("plain", "tidy"), partial(_assemble, function, entities, _service_lines(function, entities))
        )


def _entities(function: ServiceFunction) -> list[Entity]:
    service = function.service
    tables = {service.caller}.union(*map(function.context.tables.cascading_from, function.handed))
    return [each for each in service.entities if each.table in tables]


def _assemble(function: ServiceFunction, entities: list[Entity], service_lines: list[str], style: Style) -> Lifted:
    declarations = function.declarations
    taken = {*constants_of([function]), function.node.name, *declarations.types, *declarations.errors, "token"}
    written = write_operation(function, 1, taken, style)
    own = {PASSWORD.name, *(each.record.name for each in entities), *(each.name for each in function.service.events)}
    head = ["MODULE lifted", *service_lines, *declaration_lines(declarations, [written], without=own)]
    text, module = load_lines([*((line, 0) for line in head), ("", 0), *written.lines])
    audit = Audit(module, module.operations[0], function.node.lineno)
    audit.check()
    audit.check_stored()
    return Lifted(text, module, written.sources, written.overflows_early)


def _service_lines(function: ServiceFunction, entities: list[Entity]) -> list[str]:
    """Records that the code does not use are declared as the rules have them."""
    types = function.declarations.types
    for record in (each for entity in entities for each in walk(entity.record) if isinstance(each, Record)):
        if types.setdefault(record.name, _bare(record)) != record:
            raise refuse(
                function.node, f"`{record.name}` does not have the fields and the types that the rules declare."
            )
    tables = {each.table for each in entities}
    lines = [_entity_line(each, types[each.record.name], tables) for each in entities]
    return [*lines, *_event_lines(function), *(f"CALLER {name}" for name in _caller(function))]


def _event_lines(function: ServiceFunction) -> list[str]:
    events = (function.declarations.types.get(each.name) for each in function.service.events)
    return [f"EVENT {each.name}({fields_text(each.fields)})" for each in events if isinstance(each, Record)]


def _caller(function: ServiceFunction) -> list[str]:
    """The table of those who sign in, or the record of their claims."""
    service, declared = function.service, function.path.symbols.parameters.get("caller")
    if service.caller:
        return [service.caller]
    return [required(declared).spelt_out()] if declared and "caller" in function.handed else []


def _bare(type: Type) -> Type:
    """Without aliases and defaults."""
    if isinstance(type, Record):
        return Record(type.name, tuple(Field(each.name, _bare(each.type)) for each in type.fields))
    return replace(with_parts(type, tuple(map(_bare, parts(type)))), alias="")


def _entity_line(entity: Entity, record: Type, tables: set[str]) -> str:
    """Of its marks, only CASCADE says what a write does."""
    assert isinstance(record, Record), "it equals the entity's record"
    marks = {
        to.field: f" REFERENCES {to.table} CASCADE" for to in entity.references if to.cascade and to.table in tables
    }
    fields = (
        f"{each.name}: {each.type}{marks.get(each.name, '')}"
        + (f" = {expression_text(each.default)}" if each.default else "")
        for each in record.fields
    )
    return f"ENTITY {entity.table}: {record.name}({', '.join(fields)}) KEY {', '.join(entity.key)}"
