"""Walks every path of every flow with the plain evaluator, and reports the steps that the rules contradict."""

import ast
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from .diagnostics import Mistake, Mistakes, Span, quote
from .effects import after
from .evaluate import Evaluator, NotFixed, TooCostly, Undefined
from .model import Arguments, FlowStep, Module, Operation, Rule, State
from .outcomes import fixed_value
from .state import EXAMPLE_TIME, context
from .types import STR
from .values import as_declared, conforms, source

_FIRST_KEY = 7_000_001
"""Far from any number that someone would guess: a flow cannot know a NEW key other than by naming it."""
_EITHER = "Correct the step, or the rule."


@dataclass(frozen=True)
class _Point:
    state: State
    names: Arguments
    now: datetime = EXAMPLE_TIME
    next_key: int = _FIRST_KEY


def walk_flows(module: Module, mistakes: Mistakes) -> None:
    evaluator = Evaluator(module)
    start = _Point({entity.table: {} for entity in module.entities}, {})
    pending = [(start, step) for flow in module.flows for step in flow.steps]
    while pending:
        point, step = pending.pop()
        with mistakes.within(step.operation):
            try:
                reached = _Walk(evaluator, step, point).take()
            except (Undefined, TooCostly) as fault:
                raise Mistake(step.call, f"This step cannot be evaluated: {fault}.", _EITHER, "undefined") from None
            pending += [(reached, child) for child in step.children]


def check_errors_are_raised(module: Module, mistakes: Mistakes) -> None:
    rules = [rule for operation in module.operations for rule in operation.rules if rule.kind != "example"]
    raised = {rule.raises.error for rule in rules if rule.raises}
    for error in (error for error in module.errors if error.name not in raised):
        help = "Add the rule that raises it, or remove it."
        mistakes.add(Mistake(Span(error.line, 0, 0), f"No rule raises `{error.name}`.", help, "dead"))


class _Walk:
    def __init__(self, evaluator: Evaluator, step: FlowStep, point: _Point) -> None:
        self._evaluator = evaluator
        self._module = evaluator.module
        self._step = step
        self._operation = self._module.operation(step.operation)
        self._point = point

    def take(self) -> _Point:
        step, operation = self._step, self._operation
        point = self._point = replace(self._point, now=self._value(step.time)) if step.time else self._point
        arguments = {**self._parameters(), **self._context()}
        rules = self._rules(arguments)
        if step.raises:
            return point
        result = self._result(arguments)
        if step.outcome and not self._evaluator.value(None, step.outcome, point.names, result):
            message = f"By {_labels(rules)} the result is {quote(source(result))}, so {quote(step.outcome)} is false."
            raise Mistake(step.outcome, message, _EITHER, "conflict")
        state = {**point.state, **after(self._evaluator, operation, arguments, result, rules)}
        names = {**point.names, step.name: result} if step.name else point.names
        return _Point(state, names, point.now, point.next_key + len(operation.fresh))

    def _value(self, node: ast.expr) -> Any:
        return self._evaluator.value(None, node, self._point.names)

    def _parameters(self) -> Arguments:
        given = self._step.arguments(self._operation)
        values = {}
        for each in self._operation.parameters:
            node = given.get(each.name, each.default)
            assert node, "the type checker has matched arguments to parameters"
            value = values[each.name] = as_declared(each.type, self._value(node))
            if not conforms(each.type, value):
                raise Mistake(node, f"{quote(source(value))} is not a value of {each.type}.", "Give one that is.")
        return values

    def _context(self) -> Arguments:
        module, point, node = self._module, self._point, self._step.caller
        caller = self._value(node) if node else None
        if node and module.caller and caller not in point.state[module.caller]:
            message = f"{quote(source(caller))} is not in `{module.caller}` at this step, and so cannot sign in."
            raise Mistake(node, message, "Add an earlier step that registers them.", "conflict")
        values = {**point.state, "now": point.now, "caller": caller}
        for key, each in enumerate(self._operation.fresh, point.next_key):
            values[each.name] = str(key) if module.entity(each.table).type.key == STR else key
        return {each.name: values[each.name] for each in context(module, self._operation)}

    def _rules(self, arguments: Arguments) -> tuple[Rule, ...]:
        step, decision = self._step, self._evaluator.decide(self._operation, arguments)
        if not decision.assumed:
            raise Mistake(step.call, "This call breaks an ASSUME.", "Give other arguments.", "conflict")
        if not decision.rules:
            raise Mistake(step.call, f"No rule of `{step.operation}` applies to this step.", "Add one.", "gap")
        found, wanted = (f"raises {each.error}" if each else "succeeds" for each in (decision.raises, step.raises))
        if found != wanted:
            message = f"By {_labels(decision.rules)} this call {found}, but the step says that it {wanted}."
            raise Mistake(step.call, message, _EITHER, "conflict")
        return decision.rules

    def _result(self, arguments: Arguments) -> Any:
        try:
            return self._evaluator.result(self._operation, arguments)
        except NotFixed:
            if self._step.outcome and fixed_value(self._step.outcome):
                message = f"The rules leave the result of `{self._step.operation}` open, so no step can know it."
                raise Mistake(self._step.outcome, message, "Name it: `STEP name = ...`.", "conflict") from None
            return _chosen(self._module, self._operation, arguments, self._step)


def _chosen(module: Module, operation: Operation, arguments: Arguments, step: FlowStep) -> Any:
    from .solver import some_result  # Z3 is slow to import, and most files never get here.

    try:
        return some_result(module, operation, arguments)
    except LookupError:
        message = "No result was found that the rules allow for this step."
        raise Mistake(step.call, message, _EITHER, "conflict") from None


def _labels(rules: tuple[Rule, ...]) -> str:
    return ", ".join(rule.label for rule in rules)
