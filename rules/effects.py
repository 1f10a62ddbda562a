"""The reference meaning of a call to a service: what it returns or raises, and the state that it leaves."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from .evaluate import NO_RESULT, Evaluator, NotFixed, Undefined
from .model import EVENTS, Arguments, Effect, Invariant, Module, Operation, Raises, Rule, State
from .values import as_declared, source


@dataclass(frozen=True)
class Transition:
    state: State
    result: Any = None
    raises: Raises | None = None


def step(evaluator: Evaluator, operation: Operation, arguments: Arguments, result: Any = NO_RESULT) -> Transition:
    """One whole call. Where the rules leave the result open, pass the one that was chosen.

    Raises NotFixed for an input that breaks an ASSUME or that no rule covers, and for an open result that is not given.
    """
    decision = evaluator.decide(operation, arguments)
    if decision.raises:
        return Transition(tables(evaluator.module, arguments), raises=decision.raises)
    if not decision.rules:
        raise NotFixed(f"no rule of {operation.name} applies to this input")
    if result is NO_RESULT:
        result = evaluator.result(operation, arguments)
    return Transition(after(evaluator, operation, arguments, result, decision.rules), result)


def tables(module: Module, arguments: Arguments) -> dict[str, dict[Any, Any]]:
    """A copy of the state within `arguments`."""
    return {each.table: dict(arguments[each.table]) for each in module.entities if each.table in arguments}


def after(
    evaluator: Evaluator, operation: Operation, arguments: Arguments, result: Any, rules: Iterable[Rule]
) -> State:
    """The state once the DO lines of `rules` have run, in the order given. `arguments` stays as it is."""
    call = _Call(evaluator, operation, arguments, result)
    for rule in rules:
        try:
            for effect in rule.effects:
                call.run(effect)
        except Undefined as undefined:
            raise Undefined(rule, undefined.cause) from undefined
    # Events are delivered in no order, so the order in which they were emitted is no part of the state.
    events = {EVENTS: dict(enumerate(sorted(call.events, key=source)))} if call.events else {}
    return {table: dict(sorted(rows.items())) for table, rows in call.state.items()} | events


def violated(evaluator: Evaluator, state: State) -> tuple[Invariant, ...]:
    """An invariant that cannot be evaluated on a state does not hold of it."""
    return tuple(each for each in evaluator.module.invariants if not keeps(evaluator, each, state))


def keeps(evaluator: Evaluator, invariant: Invariant, state: State) -> bool:
    try:
        return bool(evaluator.value(None, invariant.condition, state))
    except Undefined:
        return False


class _Call:
    def __init__(self, evaluator: Evaluator, operation: Operation, arguments: Arguments, result: Any) -> None:
        self._evaluator = evaluator
        self._operation = operation
        self._arguments = arguments
        self._result = result
        self.state = tables(evaluator.module, arguments)
        self.events: list[Any] = []

    def run(self, effect: Effect) -> None:
        for variables in self._rounds(effect):
            seen = {**{table: dict(sorted(rows.items())) for table, rows in self.state.items()}, **variables}
            if effect.event and effect.value:
                self.events.append(self._value(effect.value, seen))
            else:
                self._change(effect, seen)

    def _change(self, effect: Effect, seen: Arguments) -> None:
        key = self._value(effect.key, seen)
        if key not in self.state[effect.table] and _needs_row(effect):
            raise Undefined(None, KeyError(key))
        if effect.value:
            self._store(effect, key, self._value(effect.value, seen))
        else:
            self._delete(effect.table, key)

    def _value(self, node: ast.expr, seen: Arguments) -> Any:
        return self._evaluator.value(self._operation, node, self._arguments, self._result, seen)

    def _rounds(self, effect: Effect) -> Iterator[Arguments]:
        names = effect.variables
        for item in self._value(effect.loop, {}) if effect.loop else [()]:
            yield dict(zip(names, [item] if len(names) == 1 else item, strict=True))

    def _store(self, effect: Effect, key: Any, value: Any) -> None:
        rows = self.state[effect.table]
        row = replace(rows[key], **{effect.field: value}) if effect.field else value
        rows[key] = as_declared(self._evaluator.module.entity(effect.table).record, row)

    def _delete(self, table: str, key: Any) -> None:
        pending = [(table, key)]
        while pending:
            table, key = pending.pop()
            if self.state[table].pop(key, None) is not None:
                pending += self._children(table, key)

    def _children(self, table: str, key: Any) -> Iterator[tuple[str, Any]]:
        for child in self._evaluator.module.entities:
            fields = [to.field for to in child.references if to.cascade and to.table == table]
            for child_key, row in self.state[child.table].items():
                if any(getattr(row, field) == key for field in fields):
                    yield child.table, child_key


def _needs_row(effect: Effect) -> bool:
    return bool(effect.field) or (effect.action == "del" and not effect.loop)
