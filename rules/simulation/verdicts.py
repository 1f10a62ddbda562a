"""What an operation's rules give for an input, and which of them decided it."""

import ast
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from ..evaluate import Decision, Evaluator, TooCostly, Undefined
from ..model import Arguments, Module, Operation, Rule
from ..names import free_names
from ..outcomes import fixed_value
from ..values import as_declared, conforms, source, to_json
from .condition_index import ConditionIndex
from .dependencies import selectors, varying_names

if TYPE_CHECKING:
    from ..solver.session import Session

Kind = Literal["result", "error", "unspecified", "gap", "conflict", "open", "undefined", "invalid"]

_NO_OUTCOME = {
    "unspecified": "outside an ASSUME",
    "gap": "a gap",
    "conflict": "a conflict",
    "open": "an open result",
    "undefined": "undefined",
    "invalid": "invalid",
}
_MOST_REMEMBERED = 4_096
"""Combinations of conditions, so that memory does not grow with the data."""


@dataclass(frozen=True, eq=False)
class Verdict:
    kind: Kind
    rules: tuple[Rule, ...] = ()
    result: Any = None
    error: str = ""
    message: str = ""

    @property
    def is_decided(self) -> bool:
        return self.kind in ("result", "error")

    def agrees_with(self, other: "Verdict") -> bool:
        """Errors are told apart by their names alone."""
        return self.kind == other.kind and self.error == other.error and self.result == other.result

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(rule.label for rule in self.rules)

    @property
    def text(self) -> str:
        if self.kind == "error":
            return f"the error {self.error}"
        return source(self.result) if self.kind == "result" else _NO_OUTCOME[self.kind]

    def document(self) -> dict[str, Any]:
        said = {"result": to_json(self.result), "error": self.error or None, "message": self.message}
        return {"outcome": self.kind, **said, "rules": list(self.labels)}


@dataclass(frozen=True)
class _Plan:
    """What is left to do once it is known which rules apply."""

    rules: tuple[Rule, ...]
    naming: tuple[Rule, ast.expr] | None
    """The first rule that says `result == e`, and its `e`."""
    checks: tuple[tuple[Rule, ast.expr], ...]


class Decider:
    """The evaluator's answers for an operation that keeps no state. It remembers those that many inputs share."""

    def __init__(self, module: Module, operation: Operation) -> None:
        self.module, self.operation = module, operation
        self.evaluator = Evaluator(module)
        chosen = selectors(operation)
        conditions = [*operation.assumptions, *(rule.condition for rule in operation.rules if rule.condition)]
        self._index = ConditionIndex(self.evaluator, operation, [*conditions, *chosen.values()])
        self._unsettled = varying_names(operation, chosen)
        self._known: dict[int | None, Verdict | _Plan] = {}

    def decide(self, arguments: Arguments) -> Verdict:
        failing = self._index.failing(arguments)
        try:
            known = self._known.get(failing) or self._learn(failing, arguments)
            return known if isinstance(known, Verdict) else self._follow(known, arguments)
        except Undefined as fault:
            blamed = fault.rule.label if fault.rule else "An expression"
            rules = (fault.rule,) if fault.rule else ()
            return Verdict("undefined", rules, message=f"{blamed} cannot be evaluated: {fault}.")
        except TooCostly as cost:
            return Verdict("undefined", message=f"The evaluation was given up: {cost}.")

    def _learn(self, failing: int | None, arguments: Arguments) -> Verdict | _Plan:
        decision = self.evaluator.decide(self.operation, arguments)
        known = _without_result(decision) or _plan(decision.rules, self._written(decision.rules))
        if failing is None:
            return known
        if isinstance(known, _Plan) and self._is_settled(known):
            known = self._follow(known, arguments)
        if len(self._known) >= _MOST_REMEMBERED:
            self._known.clear()
        self._known[failing] = known
        return known

    def _written(self, rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
        """A table that collects has a rule of its own, which says no more than any of its rows."""
        table = self.operation.table
        if not table or table.rows.keys().isdisjoint(rule.label for rule in rules):
            return rules
        return tuple(rule for rule in rules if rule.line != table.line)

    def _is_settled(self, plan: _Plan) -> bool:
        return all(self._unsettled.isdisjoint(free_names(rule.outcome)) for rule in plan.rules if rule.outcome)

    def _follow(self, plan: _Plan, arguments: Arguments) -> Verdict:
        if not plan.naming:
            return self._solve(plan.rules, arguments)
        first, returns = plan.naming[0], self.operation.returns
        result = as_declared(returns, self._value(*plan.naming, arguments))
        if not conforms(returns, result):
            message = f"{first.label} gives {source(result)}, which is not a value of {returns}."
            return Verdict("conflict", (first,), message=message)
        for rule, outcome in plan.checks:
            if not self._value(rule, outcome, {**arguments, "result": result}):
                message = f"{first.label} gives {source(result)}, which {rule.label} does not allow."
                return Verdict("conflict", tuple(dict.fromkeys((first, rule))), message=message)
        return Verdict("result", plan.rules, result)

    def _value(self, rule: Rule, node: ast.expr, arguments: Arguments) -> Any:
        try:
            return self.evaluator.value(self.operation, node, arguments)
        except Undefined as fault:
            raise Undefined(rule, fault.cause) from fault

    @cached_property
    def _session(self) -> "Session":
        from ..solver.session import Session

        return Session(self.module)

    def _solve(self, rules: tuple[Rule, ...], arguments: Arguments) -> Verdict:
        """The rules may still fix the result, field by field or by what holds of it."""
        from ..solver.results import Results

        results = Results(self._session, self.operation, arguments)
        allowed = results.allowed(rules, most=2)
        if allowed.complete and len(allowed.results) == 1:
            return Verdict("result", rules, allowed.results[0])
        if allowed.impossible:
            if fault := results.fault(rules):
                raise fault
            return Verdict("conflict", rules, message="No result satisfies all the rules that apply.")
        examples = " or ".join(map(source, allowed.results))
        message = "The rules do not name one result." + (f" It could be {examples}." if examples else "")
        return Verdict("open", rules, message=message)


def _without_result(decision: Decision) -> Verdict | None:
    if not decision.assumed:
        return Verdict("unspecified", message="The input breaks an ASSUME, so the rules say nothing of it.")
    if decision.raises:
        return Verdict("error", decision.rules, error=decision.raises.error, message=decision.raises.message)
    return None if decision.rules else Verdict("gap", message="No rule applies.")


def _plan(rules: tuple[Rule, ...], shown: tuple[Rule, ...]) -> _Plan:
    naming = next(((rule, node) for rule in rules if (node := fixed_value(rule.outcome))), None)
    # The rows of a table that collects all say the same, which is worked out once.
    checks = {ast.dump(rule.outcome): (rule, rule.outcome) for rule in reversed(rules) if rule.outcome}
    if naming and isinstance(said := naming[0].outcome, ast.Compare):
        del checks[ast.dump(said)]
    return _Plan(shown, naming, tuple(reversed(checks.values())))
