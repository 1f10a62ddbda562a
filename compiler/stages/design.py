"""A service's design, read off its rules."""

from collections import defaultdict

from ...rules.format import expression_text, step_text
from ...rules.model import Entity, FlowStep, Module, Operation, Route
from ..design import Column, Contract, Design, Flow, Invariant, Step, Table


def design_of(module: Module) -> Design:
    return Design(
        tables=[_table(entity) for entity in module.entities],
        invariants=[
            Invariant(id=each.label, text=expression_text(each.condition), because=each.because)
            for each in module.invariants
            if each.kind == "written"
        ],
        caller=module.caller,
        contracts=[_contract(module, each, each.route) for each in module.operations if each.route],
        flows=[Flow(title=flow.title, steps=_chain(flow.steps)) for flow in module.flows],
    )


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
        request=[f"{each} ({'path' if each.name in route.path_parameters else rest})" for each in operation.parameters],
        response=f"{route.status} {'redirect' if route.redirects else operation.returns}",
        errors=[f"{module.status_of(error)} {error} ({', '.join(labels)})" for error, labels in raising.items()],
    )
