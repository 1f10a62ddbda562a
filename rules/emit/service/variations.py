"""Calls in which one argument makes the difference, so that the tests notice a service that ignores it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any

from ...evaluate import Evaluator, NotFixed, TooCostly, Undefined
from ...model import Arguments, Operation
from ...types import Choice, Field, ListOf, Maybe, Record, SetOf, Type
from ...values import as_declared
from .passwords import password_check
from .unit_tests import outcome

_SAMPLES: dict[str, list[Any]] = {
    "str": ["changed", "a much longer text than that"],
    "int": [1, 7],
    "bool": [True, False],
    "float": [1.5],
    "Decimal": [Decimal("1.50")],
    "date": [date(2031, 2, 3)],
    "datetime": [datetime(2031, 2, 3, 4)],
    "timedelta": [timedelta(days=1)],
}


def variations(evaluator: Evaluator, operation: Operation, calls: Sequence[Arguments]) -> Iterator[Iterator[Arguments]]:
    """For each optional argument, the calls that need it. For each password, those that fail only for a wrong one."""
    check = password_check(evaluator.module, operation)
    for each in operation.parameters:
        if isinstance(each.type, Maybe):
            yield _needing(evaluator, operation, calls, each)
        if check and each.name in check.offered:
            yield _mistyped(evaluator, operation, calls, each.name)
        for flag in (name for name, field in operation.presence.items() if field == each.name):
            yield from (_resetting(evaluator, operation, calls, each, flag, sent) for sent in (True, False))


def _resetting(
    evaluator: Evaluator, operation: Operation, calls: Sequence[Arguments], of: Field, flag: str, sent: bool
) -> Iterator[Arguments]:
    """Where it matters whether the default is sent or left out. It may once another call has stored a value."""
    assert of.default, "only a field with a default can be left out"
    default = as_declared(of.type, evaluator.value(None, of.default, {}))
    storing = ({**call, of.name: value, flag: True} for value in _samples(evaluator, of.type) for call in calls)
    for call in chain(calls, (_afterwards(evaluator, operation, each) for each in storing)):
        found = {**call, of.name: default, flag: sent}
        if _differ(evaluator, operation, found, {**found, flag: not sent}):
            yield found


def _afterwards(evaluator: Evaluator, operation: Operation, call: Arguments) -> Arguments:
    """The same call, on the rows that it leaves. Its NEW keys would be taken by then."""
    with suppress(NotFixed, Undefined, TooCostly):
        state = {} if operation.fresh else outcome(evaluator, operation, call)[0].state
        return {name: state.get(name, value) for name, value in call.items()}
    return call


def _needing(evaluator: Evaluator, operation: Operation, calls: Sequence[Arguments], of: Field) -> Iterator[Arguments]:
    others = ({**call, of.name: value} for value in _samples(evaluator, of.type) for call in calls)
    return (call for call in chain(calls, others) if _differ(evaluator, operation, call, {**call, of.name: None}))


def _mistyped(evaluator: Evaluator, operation: Operation, calls: Sequence[Arguments], name: str) -> Iterator[Arguments]:
    for call in (each for each in calls if isinstance(each[name], str)):
        wrong = {**call, name: call[name][:-1] + ("2" if call[name].endswith("1") else "1")}
        if _differ(evaluator, operation, call, wrong):
            yield wrong


def _differ(evaluator: Evaluator, operation: Operation, first: Arguments, second: Arguments) -> bool:
    """Whether the first call succeeds, and the second does something else."""
    with suppress(NotFixed, Undefined, TooCostly):
        step = outcome(evaluator, operation, first)[0]
        return not step.raises and step != outcome(evaluator, operation, second)[0]
    return False


def _samples(evaluator: Evaluator, kind: Type) -> list[Any]:
    match kind:
        case Maybe():
            return _samples(evaluator, kind.item)
        case Choice():
            return list(kind.values)
        case ListOf():
            return [[each] for each in _samples(evaluator, kind.item)]
        case SetOf():
            return [{each} for each in _samples(evaluator, kind.item)]
        case Record():
            fields = [_samples(evaluator, each.type) for each in kind.fields]
            return [evaluator.records[kind.name](*values) for values in zip(*fields, strict=False)]
    return _SAMPLES.get(kind.spelt_out(), [])
