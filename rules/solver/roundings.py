"""Watching the roundings of an evaluation, and sending the halves of one of them the other way."""

import inspect
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any

from .. import runtime
from ..fuel import Meter

_FUNCTIONS = (round, runtime.round_half_up, runtime.round_float_half_up)
_FIXED_POINT = re.compile(r"\.(\d+)([fF%])$")


@dataclass(frozen=True)
class Rounding:
    site: Hashable
    """The same whenever the same call in the rules is evaluated."""
    number: Any
    places: int

    @property
    def units(self) -> Fraction:
        """The number as it prints, counted in the last place that is kept."""
        return Fraction(str(self.number)) * Fraction(10) ** self.places

    @property
    def is_half(self) -> bool:
        return self.units.denominator == 2

    @property
    def tells_modes_apart(self) -> bool:
        """Of a half: whether Python's `round` takes it towards zero, where `round_half_up` takes it away."""
        return abs(round(Fraction(self.number) * Fraction(10) ** self.places)) < abs(self.units)


class RoundingMeter(Meter):
    def __init__(self) -> None:
        super().__init__()
        self.seen: list[Rounding] = []
        self.flipped: Hashable = None
        """The site at which a half goes to the neighbour that the rules do not give it."""

    def function(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
        call = partial(super().function, function)
        if function not in _FUNCTIONS:
            return call(*arguments, **named)
        number, *rest = arguments
        rounding = Rounding(_site(), number, [*rest, *named.values(), 0][0])
        return self._round(rounding, lambda each: call(each, *rest, **named))

    def method(self, owner: Any, name: str, /, *arguments: Any, **named: Any) -> Any:
        call = super().method
        if name not in ("quantize", "to_integral_value"):
            return call(owner, name, *arguments, **named)
        places = -arguments[0].as_tuple().exponent if name == "quantize" else 0
        return self._round(Rounding(_site(), owner, places), lambda each: call(each, name, *arguments, **named))

    def format(self, value: Any, conversion: int, spec: str) -> str:
        call, fixed = super().format, _FIXED_POINT.search(spec)
        if not fixed or type(value) not in (float, Decimal):
            return call(value, conversion, spec)
        places = int(fixed[1]) + (2 if fixed[2] == "%" else 0)
        return self._round(Rounding(_site(), value, places), lambda each: call(each, conversion, spec))

    def _round(self, rounding: Rounding, apply: Callable[[Any], Any]) -> Any:
        number, result = rounding.number, apply(rounding.number)
        self.seen.append(rounding)
        if rounding.site != self.flipped or not rounding.is_half:
            return result
        # Past the next whole unit, so that a rounding in one direction also gives another result.
        nudge = type(number)(Decimal(6).scaleb(-rounding.places - 1))
        below = apply(number - nudge)
        return apply(number + nudge) if below == result else below


def _site() -> Hashable:
    """The instruction that called the meter. An evaluator compiles each expression once."""
    here = inspect.currentframe()
    caller = here and here.f_back and here.f_back.f_back
    assert caller, "metered code has called the meter"
    return id(caller.f_code), caller.f_lasti
