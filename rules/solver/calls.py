"""What the rules make of an input that was put together by hand, and so may be of no use to a test."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from ..effects import after
from ..evaluate import TooCostly, Undefined
from ..model import Arguments, Operation, Rule, State
from ..state import is_stateful
from ..values import unlisted
from .places import numbers_in, replaced, shape
from .results import Results
from .session import Session
from .states import is_valid

_PRIMES = (3, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43)
_LARGE = 10**9


@dataclass(frozen=True)
class Call:
    arguments: Arguments
    rules: tuple[Rule, ...]
    result: Any = None
    state: State | None = None
    is_open: bool = False
    """The rules do not name the result, and this is one that they allow."""


def try_call(session: Session, operation: Operation, arguments: Arguments) -> Call | None:
    """None unless a call can begin so, some rule applies, and there is an outcome that satisfies all that do."""
    evaluator = session.evaluator
    with suppress(Undefined, TooCostly):
        if not _can_begin(session, operation, arguments):
            return None
        decision = evaluator.decide(operation, arguments)
        if decision.raises or not decision.rules:
            return Call(arguments, decision.rules) if decision.rules else None
        results = Results(session, operation, arguments)
        for result in results.allowed(decision.rules).results:
            state = after(evaluator, operation, arguments, result, decision.rules)
            return Call(arguments, decision.rules, result, state, not results.has_pin(decision.rules))
    return None


def _can_begin(session: Session, operation: Operation, arguments: Arguments) -> bool:
    if any(unlisted(each.type, arguments[each.name]) for each in operation.parameters):
        return False
    return not is_stateful(session.module, operation) or is_valid(session.evaluator, operation, arguments)


def rank_inputs(session: Session, operation: Operation, inputs: Sequence[Arguments]) -> list[Arguments]:
    """Inputs of one rule, led by one or two with no zero or one among their numbers, which would hide the others."""

    def fullness(arguments: Arguments) -> tuple[int, int]:
        numbers = dict(numbers_in(arguments))
        return -len(set(map(shape, numbers))), -sum(map(_is_telling, numbers.values()))

    ranked = sorted(inputs, key=fullness)
    calls = filter(None, (try_call(session, operation, each) for each in ranked[:2]))
    found = [*(_enrich(session, operation, call) for call in calls), *ranked]
    return list({repr(each): each for each in found}.values())


def _is_telling(number: Any) -> bool:
    return number not in (0, 1) and abs(number) < _LARGE and len(str(number)) < len(str(_LARGE)) + 3


def _enrich(session: Session, operation: Operation, call: Call) -> Arguments:
    for (place, number), prime in zip(numbers_in(call.arguments), _PRIMES, strict=False):
        values = [prime, -prime] if isinstance(number, int) else [prime, Decimal(prime) / 100, -prime]
        changed = (replaced(call.arguments, place, type(number)(value)) for value in values if not _is_telling(number))
        calls = (try_call(session, operation, each) for each in changed)
        call = next((each for each in calls if each and each.rules == call.rules), call)
    return call.arguments


def holds(session: Session, operation: Operation, call: Call) -> bool:
    """Whether the rules, evaluated once more, give this outcome."""
    evaluator, arguments = session.evaluator, call.arguments
    with suppress(Undefined, TooCostly):
        if evaluator.decide(operation, arguments).rules != call.rules:
            return False
        return call.state is None or (
            not evaluator.broken(operation, arguments, call.result)
            and after(evaluator, operation, arguments, call.result, call.rules) == call.state
        )
    return False
