"""Checks every expression of a Module, each with what is known at the point where it is evaluated."""

import ast
from collections import ChainMap
from collections.abc import Iterable
from dataclasses import replace

from ..diagnostics import Mistake, Mistakes, quote
from ..model import Let, Module, Operation, Rule
from ..names import depending_on, free_names
from ..outcomes import fixes_result
from ..state import ambient, is_stateful, stateful_lets
from ..type_relations import UNKNOWN, plain
from ..types import BOOL, NONE, PASSWORD, STR, Field, Type
from .effects import check_effects
from .expressions import infer
from .flows import check_flows
from .functions import FUNCTIONS
from .narrowing import Fact
from .operators import truth
from .scope import Binding, Function, Need, Notes, Scope, Unusable, Value, is_view
from .signatures import check_arguments
from .taint import check_exposure, check_invariant_names

_NO_RESULT = Unusable(
    "`result` is known only in what a rule concludes, and not in a condition or a LET.",
    "Speak of the parameters here. A helper can take the result as an argument.",
)
_CONSTANT = "Write the value out."


def check_module(module: Module, mistakes: Mistakes) -> Scope:
    """Checks what lies outside the operations, and returns the scope that they start from."""
    names = {"result": _NO_RESULT} | _unusable(module)
    names |= {operation.name: _callable(module, operation) for operation in module.operations}
    names |= _of_service(module)
    names |= {record.name: Function(record.fields, record) for record in module.records}
    scope = Scope(infer, module, mistakes, Notes(), ChainMap(names))
    for let in module.lets:
        names[let.name] = _check_let(scope, let)
    for record in module.records:
        _check_defaults(scope, record.fields)
    for invariant in module.invariants:
        with mistakes.within("", invariant.label):
            _check_invariant(scope, invariant.condition)
    check_flows(scope)
    return scope


def _unusable(module: Module) -> dict[str, Binding]:
    names: dict[str, Binding] = {}
    for operation in module.operations:
        names |= {let.name: _private(let, operation) for let in operation.lets if let.name not in FUNCTIONS}
    names |= {
        name: Unusable(f"`{name}` is a type, not a value.", "Write one of its values.") for name in module.aliases
    }
    errors = (error.name for error in module.errors)
    return names | {name: Unusable(f"`{name}` is an error.", "Write it after RAISES.") for name in errors}


def _of_service(module: Module) -> dict[str, Binding]:
    names = _parameters(ambient(module))
    if module.is_service and PASSWORD.name not in module.aliases:
        names[PASSWORD.name] = Function(PASSWORD.fields, PASSWORD)
    if module.caller:
        names["token"] = Function((Field("key", module.entity(module.caller).type.key),), STR)
    return names


def _check_invariant(scope: Scope, condition: ast.expr) -> None:
    truth(scope, condition)
    if (found := plain(scope.notes.types[condition])) not in (BOOL, UNKNOWN):
        help = "For every row, write `all(... for row in table.values())`."
        raise Mistake(condition, f"An invariant is true or false, but {quote(condition)} is {found}.", help)
    check_invariant_names(scope.module, condition, scope.mistakes)


def _private(let: Let, operation: Operation) -> Unusable:
    return Unusable(
        f"`{let.name}` belongs to `{operation.name}`, the operation above its LET.",
        "To share it, move the LET above the first operation.",
    )


def _callable(module: Module, operation: Operation) -> Binding:
    if is_stateful(module, operation):
        return Unusable(
            f"`{operation.name}` cannot be used in a rule, because it depends on the service's state.",
            "Put what the two share in a LET above the first operation.",
        )
    if fixes_result(operation):
        return Function(operation.parameters, operation.returns)
    return Unusable(
        f"`{operation.name}` cannot be used in a rule, because its own rules do not fix its result.",
        "Give each of its cases the form `result == value`, or use a LET.",
    )


def check_operation(outer: Scope, operation: Operation) -> Scope:
    """Returns the scope of an outcome, with notes of its own."""
    outer = replace(outer, notes=Notes())
    with outer.mistakes.within(operation.name):
        _check_defaults(outer, operation.parameters)
        names = _parameters(operation.parameters) | {let.name: Value(UNKNOWN) for let in operation.lets}
        names |= {each.name: Value(outer.module.entity(each.table).type.key) for each in operation.fresh}
        outer = outer.bind(names)
        for let in operation.lets:
            names[let.name] = _check_let(replace(outer, needs=[]), let)
        scope = _assuming(outer, operation.assumptions)
        _Rules(operation, scope).check()
        check_exposure(scope, operation)
        for rule in operation.rules:
            _check_example(outer, operation, rule)
    return outer.bind({"result": Value(operation.returns)})


def _assuming(scope: Scope, assumptions: Iterable[ast.expr]) -> Scope:
    for assumption in assumptions:
        truth(scope, assumption)
        scope = scope.given(assumption)
    return scope


def _parameters(parameters: Iterable[Field]) -> dict[str, Binding]:
    return {parameter.name: Value(parameter.type) for parameter in parameters}


def _check_defaults(scope: Scope, fields: Iterable[Field]) -> None:
    for field in fields:
        if field.default:
            names = free_names(field.default) & scope.names.keys()
            hidden: dict[str, Binding] = {
                name: Unusable(f"A default is a plain constant, and cannot use `{name}`.", _CONSTANT)
                for name in names
                if not _is_record(name, scope.names[name])
            }
            scope.bind(hidden).expect(field.default, field.type)


def _is_record(name: str, binding: Binding) -> bool:
    return isinstance(binding, Function) and binding.returns.spelt_out() == name


def _check_let(scope: Scope, let: Let) -> Binding:
    if is_view(let.value):
        scope.mistakes.add(Mistake(let.value, "This is neither a list nor a set.", "Wrap it in `list` or `set`."))
    if let.parameters is None:
        found = scope.type_of(let.value)
        meaning = {holds: scope.fact(let.value, holds) for holds in (True, False)} if found == BOOL else {}
        return Value(found, let.value, meaning, _needs(scope))
    _check_defaults(scope, let.parameters)
    found = scope.bind(_parameters(let.parameters)).type_of(let.value)
    return Function(let.parameters, found, _needs(scope))


def _needs(scope: Scope) -> tuple[Need, ...]:
    return tuple(scope.needs or ())


class _Rules:
    """Follows the order of evaluation: errors as written, then each condition after those that it yields to."""

    def __init__(self, operation: Operation, scope: Scope) -> None:
        self._operation = operation
        self._scope = scope
        self._conditions = {rule.label: rule.condition for rule in operation.rules if rule.condition}
        self._unless = {rule.label: rule.unless for rule in operation.rules}
        self._failed: dict[str, Fact] = {label: scope.fact(node, False) for label, node in self._conditions.items()}

    def check(self) -> None:
        rules = [rule for rule in self._operation.rules if rule.kind != "example"]
        for rule in sorted(rules, key=lambda rule: not (rule.raises and rule.condition)):
            with self._scope.mistakes.within(self._operation.name, rule.label):
                self._check(rule)

    def _check(self, rule: Rule) -> None:
        scope = self._without(self._conditions if rule.kind == "otherwise" else self._yielded_to(rule))
        if rule.condition:
            truth(scope, rule.condition)
            scope = scope.given(rule.condition)
        if rule.condition and rule.raises:
            self._scope = self._without([rule.label])
        if rule.outcome:
            self._conclude(scope.bind({"result": Value(self._operation.returns)}), rule, rule.outcome)

    def _conclude(self, scope: Scope, rule: Rule, outcome: ast.expr) -> None:
        returns = self._operation.returns
        if rule.only_effects and returns not in (NONE, UNKNOWN):
            help = "Write `result == value` before DO, or make the operation `-> None`."
            raise Mistake(outcome, f"{rule.label} does not say which {returns} is returned.", help)
        _check_outcome(scope, outcome)
        if rule.effects:
            check_effects(scope.given(outcome), self._operation, rule)

    def _without(self, labels: Iterable[str]) -> Scope:
        failed = [self._failed[label] for label in labels if label in self._failed]
        return replace(self._scope, known=(*self._scope.known, *failed))

    def _yielded_to(self, rule: Rule) -> list[str]:
        found: dict[str, None] = {}
        pending = list(rule.unless)
        while pending:
            if (label := pending.pop()) not in found:
                found[label] = None
                pending += self._unless.get(label, ())
        return list(found)


def _check_outcome(scope: Scope, outcome: ast.expr) -> None:
    truth(scope, outcome)
    found = plain(scope.notes.types[outcome])
    if found not in (BOOL, UNKNOWN):
        help = (
            "Compare it." if "result" in free_names(outcome) else f"Write {quote(f'result == {ast.unparse(outcome)}')}."
        )
        raise Mistake(outcome, f"A rule concludes something true or false, but {quote(outcome)} is {found}.", help)
    if "result" not in free_names(outcome) and not any(type == UNKNOWN for type in _operand_types(scope, outcome)):
        help = "Write `result == ...`. What must hold of the inputs goes in ASSUME or in an error rule."
        raise Mistake(outcome, f"{quote(outcome)} says nothing about `result`.", help)


def _operand_types(scope: Scope, node: ast.expr) -> Iterable[Type | None]:
    return (scope.notes.types.get(part) for part in ast.walk(node))


def _check_example(scope: Scope, operation: Operation, rule: Rule) -> None:
    if not rule.call:
        return
    module = scope.module
    given = {each.name for each in (*operation.parameters, *operation.fresh, *ambient(module), *stateful_lets(module))}
    varying = depending_on(given, operation.lets)
    hidden = {name: Unusable(f"An example is one fixed case, and cannot use `{name}`.", _CONSTANT) for name in varying}
    with scope.mistakes.within(operation.name, rule.label):
        _check_case(scope.bind(dict(hidden)), operation, rule.call, rule.outcome)


def _check_case(scope: Scope, operation: Operation, call: ast.Call, outcome: ast.expr | None) -> None:
    if ast.unparse(call.func) != operation.name:
        message = f"This example is under `{operation.name}`, but calls {quote(call.func)}."
        raise Mistake(call.func, message, f"Call `{operation.name}`, or move the example.")
    check_arguments(scope, call, operation.parameters)
    scope.notes.types[call] = operation.returns
    if isinstance(outcome, ast.Compare):
        scope.notes.types |= {outcome: BOOL, outcome.left: operation.returns}
        scope.expect(outcome.comparators[0], operation.returns)
