"""Builds each Flow's tree, and checks its steps with the names that the steps before them gave."""

import ast
from collections.abc import Collection
from dataclasses import replace

from .. import limits
from ..diagnostics import Mistake, Mistakes, did_you_mean
from ..model import Flow, FlowStep, Operation
from ..state import ambient, caller_type, is_command, stateful_lets
from ..syntax.statements import FlowSyntax, StepSyntax
from ..type_relations import UNKNOWN
from ..types import BOOL, DATETIME
from . import naming
from .scope import Binding, Scope, Unusable, Value
from .signatures import check_arguments

_OUTSIDE = "A flow sees only what calls return. Name a result: `STEP name = operation(...)`."


def declare_flow(syntax: FlowSyntax, errors: Collection[str], mistakes: Mistakes) -> Flow:
    """A step follows the one above it, or the one that its AFTER names."""
    if not 0 < len(syntax.steps) <= limits.FLOW_STEPS:
        mistakes.add(
            Mistake(syntax.word, f"A flow has 1 to {limits.FLOW_STEPS} steps.", "Write `STEP operation(...)`.")
        )
        mistakes.raise_any()
    naming.check_unique((each.label for each in syntax.steps if each.label), mistakes)
    labels: dict[str, int] = {}
    parents = list(range(-1, len(syntax.steps) - 1))
    for index, each in enumerate(syntax.steps):
        with mistakes.collect():
            parents[index] = _parent(each, labels, index - 1)
            _check_names(each, errors)
        if each.label:
            labels[each.label.text] = index
    children: dict[int, tuple[FlowStep, ...]] = {}
    for index, each in reversed([*enumerate(syntax.steps)]):
        step = replace(each.step, children=children.get(index, ()))
        children[parents[index]] = (step, *children.get(parents[index], ()))
    return Flow(title=syntax.title, steps=children[-1], line=syntax.word.line)


def _parent(step: StepSyntax, labels: dict[str, int], above: int) -> int:
    if step.after and step.after.text not in labels:
        help = did_you_mean(step.after.text, labels, f"Label one: `{step.after.text}: STEP ...`.")
        raise Mistake(step.after, f"No earlier step of this flow is labelled `{step.after.text}`.", help)
    return labels[step.after.text] if step.after else above


def _check_names(step: StepSyntax, errors: Collection[str]) -> None:
    if step.error:
        naming.check_error(step.error, errors)
    if step.name:
        naming.check_variable(step.name.text, step.name)
    if step.name and step.error:
        raise Mistake(step.name, "A step that raises has no result to name.", f"Remove `{step.name.text} =`.")


def check_flows(scope: Scope) -> None:
    module = scope.module
    inside = {*(each.name for each in (*ambient(module), *stateful_lets(module))), "token"} & scope.names.keys()
    start = scope.bind({name: Unusable(f"A step cannot use `{name}`.", _OUTSIDE) for name in inside})
    pending = [(start, step) for flow in module.flows for step in flow.steps]
    while pending:
        before, step = pending.pop()
        named: dict[str, Binding] = {step.name: Value(UNKNOWN)} if step.name else {}
        with scope.mistakes.within(step.operation):
            operation = _operation(before, step)
            named = dict.fromkeys(named, Value(operation.returns))
            _check_step(before, step, operation)
        pending += [(before.bind(named) if named else before, child) for child in step.children]


def _operation(scope: Scope, step: FlowStep) -> Operation:
    routed = {each.name: each for each in scope.module.operations if each.route or is_command(scope.module, each)}
    if step.operation not in routed:
        help = did_you_mean(step.operation, routed, "A flow is tested through the service's routes.")
        raise Mistake(step.call.func, f"`{step.operation}` is not an operation with a ROUTE.", help)
    return routed[step.operation]


def _check_step(scope: Scope, step: FlowStep, operation: Operation) -> None:
    if step.name in scope.names and not _is_private(scope, step.name):
        raise Mistake(step.call, f"`{step.name}` already has a meaning here.", "Give the result another name.")
    check_arguments(scope, step.call, operation.parameters)
    if step.caller:
        _check_caller(scope, step.caller)
    if step.time:
        scope.expect(step.time, DATETIME)
    if step.outcome:
        scope.bind({"result": Value(operation.returns)}).expect(step.outcome, BOOL)


def _is_private(scope: Scope, name: str) -> bool:
    """Whether the name is known only as some operation's own LET."""
    is_let = any(let.name == name for operation in scope.module.operations for let in operation.lets)
    return is_let and isinstance(scope.names[name], Unusable)


def _check_caller(scope: Scope, key: ast.expr) -> None:
    if not (known := caller_type(scope.module)):
        raise Mistake(key, "AS needs a table of those who sign in.", "Name it: `CALLER users`.")
    scope.expect(key, known)
