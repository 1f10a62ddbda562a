"""The plain evaluator: what the rules say about one input. It is the reference that the solver is held to.

Expressions run as Python. That is safe because the type checker lets through only the language's own functions and
methods, and because they run on a meter, with no built-ins.
"""

import ast
import builtins
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, make_dataclass
from datetime import date, datetime, timedelta
from decimal import (
    ROUND_HALF_EVEN,
    Context,
    Decimal,
    DecimalException,
    DivisionByZero,
    InvalidOperation,
    Overflow,
    localcontext,
)
from functools import lru_cache, partial
from types import CodeType
from typing import Any

from .desugar import RUNTIME, to_python
from .fuel import Meter, TooCostly, add_metering
from .model import Arguments, Let, Module, Operation, Raises, Rule
from .outcomes import fixed_value
from .state import ambient, example_context, stateful_lets
from .typecheck.functions import FUNCTIONS
from .typecheck.members import ROUNDING_MODES
from .typecheck.naming import EXCEPTIONS
from .types import PASSWORD, Field, Record
from .values import as_declared, describe, unlisted

__all__ = ["NO_RESULT", "Decision", "Evaluator", "NotFixed", "TooCostly", "Undefined", "error_of", "overflows"]

_DECIMALS = Context(28, ROUND_HALF_EVEN, -999_999, 999_999, traps=[DivisionByZero, InvalidOperation, Overflow])
_LIBRARY: dict[str, Any] = {
    **{name: value for name, value in vars(builtins).items() if name in FUNCTIONS},
    **{each.__name__: each for each in (Decimal, date, datetime, timedelta, math.ceil, math.floor, math.prod)},
    **{name: name for name in ROUNDING_MODES},
    **RUNTIME,
}
NO_RESULT: Any = object()
_LONG = 20
"""With more rules than this, a decision costs more than looking it up."""
_KEPT = 20
"""Decisions, for each rule."""


class Undefined(Exception):
    """Evaluating a rule raised `cause`. `rule` is None for an ASSUME, and for an expression on its own."""

    def __init__(self, rule: Rule | None, cause: Exception) -> None:
        super().__init__(rule, cause)
        self.rule = rule
        self.cause = cause

    def __str__(self) -> str:
        # The decimal module's only message is a list of classes.
        words = "" if isinstance(self.cause, DecimalException) else str(self.cause)
        return f"{type(self.cause).__name__}: {words}" if words else type(self.cause).__name__


def overflows(undefined: Undefined) -> bool:
    """Every sum of dates overflows somewhere. A verdict states that as a limit, and no rule is blamed for it."""
    return isinstance(undefined.cause, OverflowError | Overflow)


class NotFixed(Exception):
    """No rule that applies to the input says `result == e`."""


@dataclass(frozen=True)
class Decision:
    assumed: bool
    """False where an ASSUME fails. The rules then say nothing."""
    rules: tuple[Rule, ...] = ()
    """The rules that apply, as written, examples aside. None at all is a gap."""
    raises: Raises | None = None


def error_of(outcome: Rule | Decision) -> str | None:
    return outcome.raises.error if outcome.raises else None


class _Names(dict[str, Any]):
    """The globals of an expression. A LET is evaluated when it is first read, since an earlier rule may guard it."""

    def __init__(self, values: Mapping[str, Any], lazy: Callable[["_Names", str], Any]) -> None:
        super().__init__(values, __builtins__={})
        self._lazy = lazy

    def __missing__(self, name: str) -> Any:
        value = self[name] = self._lazy(self, name)
        return value


class Evaluator:
    """Every method may raise Undefined or TooCostly. One evaluator serves one thread."""

    def __init__(self, module: Module, meter: Meter | None = None) -> None:
        self.module = module
        self.records: dict[str, type] = {PASSWORD.name: Password} if module.is_service else {}
        self.records |= {record.name: self._record(record) for record in module.records}
        self.errors: dict[str, type[Exception]] = {name: getattr(builtins, name) for name in EXCEPTIONS}
        self.errors |= {error.name: type(error.name, (Exception,), {}) for error in module.errors}
        self._meter = meter or Meter()
        self._compiled = _compiled(module)
        self._globals = _Names(self._functions(), partial(self._let, None, module.lets, _unknown))
        self._ambient = {each.name for each in ambient(module)}
        self._stateful_lets = stateful_lets(module)

    def value(
        self,
        operation: Operation | None,
        node: ast.expr,
        arguments: Arguments,
        result: Any = NO_RESULT,
        inner: Arguments | None = None,
    ) -> Any:
        """`inner` hides other names from `node`, but not from the LETs that it uses."""
        with self._evaluating():
            names = self._names(operation, arguments, result)
            return self._evaluate_for(None, operation, node, _within(names, inner) if inner else names)

    def decide(self, operation: Operation, arguments: Arguments) -> Decision:
        with self._evaluating():
            return self._recall(operation, arguments, self._names(operation, arguments))

    def broken(self, operation: Operation, arguments: Arguments, result: Any) -> tuple[Rule, ...]:
        """The rules that returning `result` would break. Returning at all breaks an error rule."""
        with self._evaluating():
            names = self._names(operation, arguments, result)
            rules = self._recall(operation, arguments, names).rules
            return tuple(
                rule
                for rule in rules
                if not (rule.outcome and self._evaluate_for(rule, operation, rule.outcome, names))
            )

    def result(self, operation: Operation, arguments: Arguments) -> Any:
        """The value of the first rule that applies and says `result == e`. Other rules may still refuse it."""
        with self._evaluating():
            names = self._names(operation, arguments)
            return self._fixed(operation, self._recall(operation, arguments, names), names)

    def example(self, operation: Operation, rule: Rule) -> Arguments:
        """The input of an EXAMPLE, with every parameter and any context."""
        assert rule.call, "only an example has a call"
        with self._evaluating():
            evaluate = partial(self._evaluate_for, rule, operation, names=self._names(operation, {}))
            named = {str(keyword.arg): evaluate(keyword.value) for keyword in rule.call.keywords}
            given = self._bind(operation.parameters, [evaluate(node) for node in rule.call.args], named)
            values = {each.name: as_declared(each.type, given[each.name]) for each in operation.parameters}
            return {**values, **example_context(self.module, operation)}

    def constant(self, operation: Operation | None, node: ast.expr) -> Any:
        """As `value` with no arguments, but all calls share one budget."""
        with localcontext(_DECIMALS):
            return self._evaluate_for(None, operation, node, self._names(operation, {}))

    def share_code(self, operation: Operation, other: "Evaluator", original: Operation) -> None:
        """Takes over what another has compiled, for an operation that differs from its own only in some rules."""
        self._compiled |= {
            (operation, node): code for (owner, node), code in other._compiled.copy().items() if owner is original
        }

    def _functions(self) -> dict[str, Any]:
        module = self.module
        lets = {let.name for let in module.lets}
        names = {name: value for name, value in _LIBRARY.items() if name not in lets} | self.records
        names |= {each.name: self._callable(each.parameters, partial(self._call, each)) for each in module.operations}
        token = {"token": lambda key: f"token:{key}"} if module.caller else {}
        return {**names, **token, "_meter": self._meter}

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        self._meter.refill()
        with localcontext(_DECIMALS):
            yield

    def _recall(self, operation: Operation, arguments: Arguments, names: _Names) -> Decision:
        """A build puts the same inputs to a table many times, and each decision goes through all its rules."""
        if len(operation.rules) <= _LONG:
            return self._decide(operation, names)
        known, key = _decisions(self.module, operation), repr(arguments)
        if (decision := known.get(key)) is None:
            decision = self._decide(operation, names)
            if len(known) < _KEPT * len(operation.rules):
                known[key] = decision
        return decision

    def _decide(self, operation: Operation, names: _Names) -> Decision:
        if not all(self._evaluate_for(None, operation, node, names) for node in operation.assumptions):
            return Decision(assumed=False)
        for rule in operation.rules:
            if rule.condition and rule.raises and self._evaluate_for(rule, operation, rule.condition, names):
                return Decision(True, (rule,), rule.raises)
        return _with_always(operation, self._cases(operation, names))

    def _cases(self, operation: Operation, names: _Names) -> list[Rule]:
        """The IF rules that apply. A condition is not evaluated where its rule yields."""
        rules = {rule.label: rule for rule in operation.rules if rule.condition and not rule.raises}
        prevailing: dict[str, bool] = {}
        applying: set[str] = set()

        def prevails(label: str) -> bool:
            """Whether the rules that name this one yield: its condition holds, or it yields itself."""
            rule = rules.get(label)
            if rule and rule.condition and label not in prevailing:
                yields = any(map(prevails, rule.unless))
                if not yields and self._evaluate_for(rule, operation, rule.condition, names):
                    applying.add(label)
                prevailing[label] = yields or label in applying
            return prevailing.get(label, False)

        return [rule for label, rule in rules.items() if prevails(label) and label in applying]

    def _fixed(self, operation: Operation, decision: Decision, names: _Names) -> Any:
        for rule in decision.rules:
            if node := fixed_value(rule.outcome):
                return as_declared(
                    operation.returns, self._meter.weigh(self._evaluate_for(rule, operation, node, names))
                )
        raise NotFixed(f"the rules of {operation.name} do not fix its result for this input")

    def _call(self, operation: Operation, arguments: Arguments) -> Any:
        for parameter in operation.parameters:
            for value in unlisted(parameter.type, arguments[parameter.name]):
                raise ValueError(f"{operation.name} is given {value!r} for `{parameter.name}`, whose Literal lacks it")
        names = self._names(operation, arguments)
        decision = self._decide(operation, names)
        if decision.raises:
            raise self.errors[decision.raises.error](f"raised by {operation.name}({describe(arguments)})")
        if not decision.assumed:
            raise NotFixed(f"{operation.name}({describe(arguments)}) breaks an ASSUME")
        return self._fixed(operation, decision, names)

    def _evaluate_for(self, rule: Rule | None, operation: Operation | None, node: ast.expr, names: _Names) -> Any:
        try:
            return self._run(operation, node, names)
        except TooCostly:
            raise
        except RecursionError:
            raise TooCostly("its calls are nested too deeply") from None
        except Exception as error:
            raise Undefined(rule, error.cause if isinstance(error, Undefined) else error) from error

    def _run(self, operation: Operation | None, node: ast.expr, names: _Names) -> Any:
        code = self._compiled.get((operation, node))
        if code is None:
            tree = ast.Expression(add_metering(to_python(self.module, operation, node)))
            code = self._compiled[operation, node] = compile(tree, "<rules>", "eval")
        self._meter.spend(1 + len(code.co_code) // 256)
        return eval(code, names)  # nosec B307: the checker admits only the rules' own expressions

    def _names(self, operation: Operation | None, arguments: Arguments, result: Any = NO_RESULT) -> _Names:
        values = arguments if result is NO_RESULT else {**arguments, "result": result}
        outer = self._globals
        if self._ambient:
            context = {name: _in_key_order(arguments[name]) for name in self._ambient & arguments.keys()}
            outer = _Names(context, partial(self._let, None, self._stateful_lets, outer.__getitem__))
            values = {**values, **context}
        return _Names(values, partial(self._let, operation, operation.lets if operation else (), outer.__getitem__))

    def _let(
        self, operation: Operation | None, lets: Sequence[Let], outer: Callable[[str], Any], names: _Names, name: str
    ) -> Any:
        let = next((let for let in lets if let.name == name), None)
        if let is None:
            return outer(name)
        if let.parameters is None:
            return self._run(operation, let.value, names)
        return self._callable(let.parameters, lambda given: self._run(operation, let.value, _within(names, given)))

    def _callable(self, parameters: Sequence[Field], body: Callable[[Arguments], Any]) -> Callable[..., Any]:
        return lambda *given, **named: body(self._bind(parameters, given, named))

    def _bind(self, parameters: Sequence[Field], given: Sequence[Any], named: Arguments) -> Arguments:
        values = {**dict(zip((each.name for each in parameters), given, strict=False)), **named}
        return {each.name: values[each.name] if each.name in values else self._default(each) for each in parameters}

    def _default(self, field: Field) -> Any:
        assert field.default, "the type checker has matched arguments to parameters"
        return as_declared(field.type, self._run(None, field.default, self._globals))

    def _record(self, record: Record) -> type:
        if not any(each.default for each in record.fields):
            return _plain_record(record.name, tuple(each.name for each in record.fields))
        fields = [
            (each.name, Any, field(default_factory=partial(self._default, each)) if each.default else field())
            for each in record.fields
        ]
        return make_dataclass(record.name, fields, bases=(_Record,), frozen=True, eq=False)


class _Record:
    """Equal by name and fields, so that a value serves the evaluators of a module and of its mutants alike."""

    def __eq__(self, other: object) -> bool:
        return type(self).__name__ == type(other).__name__ and vars(self) == getattr(other, "__dict__", None)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))


@lru_cache(maxsize=16)
def _compiled(_module: Module) -> dict[tuple[Operation | None, ast.expr], CodeType]:
    return {}


@lru_cache(maxsize=16)
def _decisions(_module: Module, _operation: Operation) -> dict[str, Decision]:
    """By the `repr` of the input, which tells 1 from 1.0."""
    return {}


@lru_cache(maxsize=256)
def _plain_record(name: str, fields: tuple[str, ...]) -> type:
    """Evaluators share those that have no defaults, since a class is slow to make."""
    return make_dataclass(name, [(each, Any) for each in fields], bases=(_Record,), frozen=True, eq=False)


@dataclass(frozen=True)
class Password:
    """Holds the text itself: rules cannot tell that from a hash."""

    _text: str

    def accepts(self, text: str) -> bool:
        return text == self._text


def _within(outer: _Names, values: Arguments) -> _Names:
    return _Names(values, lambda _, name: outer[name])


def _unknown(name: str) -> Any:
    raise NameError(name)


def _in_key_order(value: Any) -> Any:
    return dict(sorted(value.items())) if isinstance(value, dict) else value


def _with_always(operation: Operation, cases: list[Rule]) -> Decision:
    cases = cases or [rule for rule in operation.rules if rule.kind == "otherwise"]
    if cases and cases[0].raises:
        return Decision(True, (cases[0],), cases[0].raises)
    return Decision(True, tuple(rule for rule in operation.rules if rule.kind == "always" or rule in cases))
