"""Explore a function and its mutant side by side, as `crosshair diffbehavior` does, with CrossHair's own explorer.

The command itself prints "all paths exhausted" even where it gave up on some, and takes any two objects without
`__eq__` for equal. Here every path must be confirmed, and results must be equal.
"""

from __future__ import annotations

import copy
import dataclasses
import inspect
import json
from datetime import date, timedelta
from decimal import Decimal
from types import CodeType, FunctionType
from typing import Any, Callable

from ....project.guest.differential.versions import CallResult
from ....sandbox.guest.crosshair_adapter import NoTracing, call_on_path, explore
from .records import Behaviour, Case, Comparison, Difference


@dataclasses.dataclass
class MutantPair:
    target: FunctionType
    signature: inspect.Signature
    mutated: Any
    codes: tuple[CodeType, CodeType]
    """The original code of `mutated`, and the mutant's."""
    assumed: Callable[..., object]
    paths: int = 0

    def compare(self, case: Case, seconds: float, most: int) -> Comparison:
        """Stops at `most` differences."""
        search = explore(self._differs, self.signature, wanted=self._count_path, most=most, seconds=seconds)
        differences = [each for call, _ in search.found if (each := self._replay(call))]
        return Comparison(case, search.exhausted and bool(self.paths) and not search.found, self.paths, differences)

    def _differs(self, call: inspect.BoundArguments) -> bool | None:
        if not self.assumed(**call.arguments):
            return None
        original, mutant = (self._run(code, call) for code in self.codes)
        return not _alike(original, mutant)

    def _count_path(self, differs: bool | None) -> bool:
        self.paths += differs is not None
        return bool(differs)

    def _run(self, code: CodeType, call: inspect.BoundArguments) -> CallResult:
        call = copy.deepcopy(call)
        with NoTracing():
            self.mutated.__code__ = code
        return CallResult(*call_on_path(self.target, call), dict(call.arguments))

    def _replay(self, call: inspect.BoundArguments) -> Difference | None:
        """Call both with plain values, since CrossHair's model of a type can differ from the type."""
        original, mutant, again = (self._run(code, call) for code in (*self.codes, self.codes[0]))
        # A result that does not even equal its twin, such as a generator, tells nothing apart.
        if _alike(original, mutant) or not _alike(original, again):
            return None
        shown = ", ".join(f"{name}={value!r}" for name, value in call.arguments.items())
        return Difference(_to_json(dict(call.arguments)), shown, _describe(original, call), _describe(mutant, call))


def _alike(one: CallResult, other: CallResult) -> bool:
    errors = [(type(each.error), each.error and (each.error.args, vars(each.error))) for each in (one, other)]
    return _same(one.result, other.result) and errors[0] == errors[1] and _same(one.arguments, other.arguments)


def _same(one: object, other: object) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return len(one) == len(other) and all(key in other and _same(one[key], other[key]) for key in one)
    if isinstance(one, (list, tuple)) and isinstance(other, (list, tuple)) and one == other:
        return all(map(_same, one, other))
    return _same_value(one, other)


def _same_value(one: object, other: object) -> bool:
    """`1`, `1.0` and `True` are equal, and are not printed or divided alike."""
    if any(isinstance(one, kind) != isinstance(other, kind) for kind in (bool, float)):
        return False
    # The second test is for NaN.
    return bool(one == other or (one != one and other != other))


def _describe(outcome: CallResult, call: inspect.BoundArguments) -> Behaviour:
    error = outcome.error
    return Behaviour(
        result=_to_json(outcome.result),
        errors=[kind.__name__ for kind in type(error).__mro__] if error else [],
        changes_arguments=not _same(outcome.arguments, dict(call.arguments)),
        shown=f"raises {type(error).__name__}" if error else f"returns {outcome.result!r}",
    )


def _to_json(value: Any) -> Any:
    """What `rules.values.from_json` reads."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {_key(_to_json(key)): _to_json(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [_to_json(item) for item in value]
    if isinstance(value, timedelta):
        value = Decimal(value // timedelta(microseconds=1)).scaleb(-6)
    if isinstance(value, date):
        return value.isoformat()
    return value if isinstance(value, (str, int, float, type(None))) else str(value)


def _key(data: object) -> str:
    return data if isinstance(data, str) else json.dumps(data)
