"""Inputs with more digits than a float holds, on which arithmetic through a float goes wrong."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from ..model import Arguments, Module, Operation, Rule
from .calls import Call, rank_inputs, try_call
from .places import Place, numbers_in, one_of_each, replaced, shape
from .session import Session, repeatable

# With 19 digits, a product with a rate and a count still fits the 28 of a Decimal, in whatever order it is taken.
_AMOUNT, _FRACTION = Decimal("98765432109876543.21"), Decimal("0.123456789012345")
_INTEGER = 8765432109876543211
_DIGITS = 19
_PLACES = 6
"""How many numbers of an input are varied."""


@repeatable
def long_numbers(
    module: Module, operation: Operation, known: Sequence[Sequence[Arguments]], kinds: tuple[type, ...]
) -> list[Call]:
    """`known` has some inputs for each rule. Only numbers of the given `kinds` are varied."""
    session = Session(module)
    found: dict[tuple[tuple[Rule, ...], object], Call] = {}
    for base, place, number in (each for inputs in known for each in _starts(session, operation, inputs, kinds)):
        key = (base.rules, shape(place))
        if key not in found and (call := _long(session, operation, base, place, number)):
            found[key] = call
        for call in _across(session, operation, base, place, number):
            found.setdefault((call.rules, (base.rules, number)), call)
    return list(found.values())


def _starts(
    session: Session, operation: Operation, inputs: Sequence[Arguments], kinds: tuple[type, ...]
) -> Iterator[tuple[Call, Place, Any]]:
    if not any(type(number) in kinds for each in inputs for _, number in numbers_in(each)):
        return
    for arguments in rank_inputs(session, operation, inputs):
        if base := try_call(session, operation, arguments):
            numbers = [(base, place, number) for place, number in one_of_each(arguments) if type(number) in kinds]
            yield from numbers[:_PLACES]
            if base.is_open:  # Each try then asks Z3.
                return


def _long(session: Session, operation: Operation, base: Call, place: Place, number: Any) -> Call | None:
    """A large number or, if the rule does not apply to one, a long fraction."""
    values: list[Any] = [_INTEGER, -_INTEGER]
    if isinstance(number, Decimal):
        fraction = _FRACTION + Decimal(1).scaleb(min(max(number.adjusted(), 0) - _DIGITS + 1, -1))
        values = [_AMOUNT, -_AMOUNT, number + fraction, number - fraction]
    calls = (try_call(session, operation, replaced(base.arguments, place, value)) for value in values)
    return next((call for call in calls if call and call.rules == base.rules), None)


def _across(session: Session, operation: Operation, base: Call, place: Place, number: Any) -> Iterator[Call]:
    """Where the input is on a boundary, in a condition or an outcome: one beyond it by less than a float tells."""
    if isinstance(number, Decimal) and number and not base.is_open:
        hair = Decimal(1).scaleb(number.adjusted() - _DIGITS + 1)
        for value in (number + hair, number - hair):
            call = try_call(session, operation, replaced(base.arguments, place, value))
            if call and (call.rules, _coarse(call.result)) != (base.rules, _coarse(base.result)):
                yield call


def _coarse(result: Any) -> Any:
    """Without the digits that a hair's change of the input moves."""
    for place, number in list(numbers_in(result)):
        result = replaced(result, place, round(float(number), 6)) if isinstance(number, Decimal) else result
    return result
