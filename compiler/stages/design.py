"""A service's design, read off its rules."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from ...rules.format import expression_text, step_text
from ...rules.model import Entity, FlowStep, Module, Operation, Route, Rule
from ...rules.names import free_names
from ...rules.state import is_command, reached, uses
from ...rules.types import Record
from ..design import Column, Contract, Design, Event, Flow, Invariant, Step, Table


def design_of(module: Module, text: str = "") -> Design:
    return Design(
        assumptions=re.findall(r"(?m)^ *# Assumption: (.+)$", text),
        tables=[_table(entity) for entity in module.entities],
        invariants=[
            Invariant(id=each.label, text=expression_text(each.condition), because=each.because)
            for each in module.invariants
            if each.kind == "written"
        ],
        caller=module.caller,
        claims=list(map(str, module.claims.fields)) if module.claims else [],
        commands=_commands(module),
        contracts=[_contract(module, each, each.route) for each in module.operations if each.route],
        flows=[Flow(title=flow.title, steps=_chain(flow.steps)) for flow in module.flows],
        events=[_event(module, each) for each in module.events],
    )


def _event(module: Module, event: Record) -> Event:
    rules = (rule for operation in module.operations for rule in operation.rules)
    labels = [rule.label for rule in rules if any(effect.event == event.name for effect in rule.effects)]
    return Event(name=event.name, fields=list(map(str, event.fields)), rules=labels)


def _commands(module: Module) -> list[str]:
    return [each.signature for each in module.operations if is_command(module, each)]


def _chain(alternatives: tuple[FlowStep, ...]) -> list[Step]:
    steps = []
    while len(alternatives) == 1:
        steps.append(Step(text=step_text(alternatives[0])))
        alternatives = alternatives[0].children
    return [*steps, Step(branches=[_chain((each,)) for each in alternatives])] if alternatives else steps


def _table(entity: Entity) -> Table:
    marks: dict[str, list[str]] = defaultdict(list)
    for name in entity.key:
        marks[name].append("generated key" if entity.auto else "key")
    for name in entity.unique:
        marks[name].append("unique")
    for reference in entity.references:
        cascade = ", deleted with it" if reference.cascade else ""
        marks[reference.field].append(f"→ {reference.table}{cascade}")
    columns = [Column(name=each.name, type=str(each.type), marks=marks[each.name]) for each in entity.record.fields]
    return Table(name=entity.table, row=entity.record.name, columns=columns)


def _contract(module: Module, operation: Operation, route: Route) -> Contract:
    raising: dict[str, list[str]] = defaultdict(list)
    for rule in operation.rules:
        if rule.raises:
            raising[rule.raises.error].append(rule.label)
    rest = "body" if route.has_body else "query"
    return Contract(
        operation=operation.name,
        route=f"{route.method} {route.path}",
        callers=_callers(module, operation),
        request=[f"{each} ({'path' if each.name in route.path_parameters else rest})" for each in operation.inputs],
        response=f"{route.status} {'redirect' if route.redirects else operation.returns}",
        errors=[f"{module.status_of(error)} {error} ({', '.join(labels)})" for error, labels in raising.items()],
    )


def _callers(module: Module, operation: Operation) -> str:
    """Only what follows from the form of the rules. Where that is not all, it points to the rules."""
    if "caller" not in uses(module, operation):
        return "Anyone"

    def reads_caller(node: ast.expr) -> bool:
        return "caller" in reached(free_names(node), [*module.lets, *operation.lets])

    refused = [expression_text(each) for each in _refusals(operation) if reads_caller(each)]
    lines = ["Signed-in users" if "caller is None" in refused else "As its rules say"]
    lines += [f"not if {each}" for each in refused if each != "caller is None"]
    lines += [f"{rule.label} depends on who calls" for rule in operation.rules if _shapes_answer(rule, reads_caller)]
    return "\n".join(lines)


def _refusals(operation: Operation) -> Iterator[ast.expr]:
    for rule in operation.rules:
        if rule.raises and rule.condition:
            yield from _either(rule.condition)


def _shapes_answer(rule: Rule, reads_caller: Callable[[ast.expr], bool]) -> bool:
    """The row that a call has just stored for its caller is no news."""
    clauses = filter(None, (rule.condition, None if rule.effects else rule.outcome))
    return not rule.raises and any(map(reads_caller, clauses))


def _either(condition: ast.expr) -> Iterator[ast.expr]:
    """The conditions of which any one makes this one hold."""
    match condition:
        case ast.BoolOp(ast.Or(), values):
            yield from (part for each in values for part in _either(each))
        case _:
            yield condition
