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
from importlib import import_module
from itertools import islice
from types import CodeType, FunctionType
from typing import Any, Callable, Literal, NamedTuple, Union, get_args, get_origin

core: Any = import_module("crosshair.core")
states: Any = import_module("crosshair.statespace")
tracers: Any = import_module("crosshair.tracers")
import_module("crosshair.core_and_libs")  # Registers its models of the standard library.
_typing: Any = import_module("crosshair.dynamic_typing")
_UNIFY = _typing.unify
_OPTIONS: Any = import_module("crosshair.options").DEFAULT_OPTIONS


def _one_of(factory: Any, *values: object) -> object:
    return next((value for value in values[:-1] if factory.space.smt_fork()), values[-1])


def _unify(value_type: Any, recv_type: Any, bindings: Any = None) -> bool:
    """CrossHair's own raises on a Literal, which it meets at the second item of a list of them."""
    if Literal in (get_origin(value_type), get_origin(recv_type)):
        return value_type == recv_type or (get_origin(recv_type) is Union and value_type in get_args(recv_type))
    return _UNIFY(value_type, recv_type, bindings)


# CrossHair cannot make a value of a Literal type by itself.
core._SIMPLE_PROXIES[Literal] = _one_of
_typing.unify = _unify


class Outcome(NamedTuple):
    result: object
    error: BaseException | None
    arguments: dict[str, object]
    """As the call left them."""


@dataclasses.dataclass
class Comparison:
    target: FunctionType
    signature: inspect.Signature
    mutated: Any
    codes: tuple[CodeType, CodeType]
    """Of `mutated`: the original and the mutant."""
    assumed: Callable[..., object]
    paths: int = 0

    def explore(self, seconds: float, most: int) -> dict[str, object]:
        """Stops at `most` differences."""
        options = dataclasses.replace(_OPTIONS, analysis_kind=(), per_condition_timeout=seconds)
        root = states.RootNode()
        search = core.explore_paths(self._differs, self.signature, options, root, self._note)
        found = [self._replay(arguments) for arguments in islice(search, most)]
        confirmed = (
            search.exhausted and root.child.get_result().verification_status == states.VerificationStatus.CONFIRMED
        )
        return {
            "same": bool(confirmed and self.paths and not found),
            "paths": self.paths,
            "differences": [each for each in found if each],
        }

    def _differs(self, call: inspect.BoundArguments) -> bool | None:
        if not self.assumed(**call.arguments):
            return None
        original, mutant = (self._run(code, call) for code in self.codes)
        return not _alike(original, mutant)

    def _note(self, space: Any, call: Any, _after: Any, differs: bool | None, error: object, _stack: Any) -> Any:
        if error:
            raise states.UnexploredPath
        self.paths += differs is not None
        if not differs:
            return None
        space.detach_path()
        return core.deep_realize(call)

    def _run(self, code: CodeType, call: inspect.BoundArguments) -> Outcome:
        call = copy.deepcopy(call)
        with tracers.NoTracing():
            self.mutated.__code__ = code
        with core.ExceptionFilter() as caught:
            return Outcome(self.target(*call.args, **call.kwargs), None, dict(call.arguments))
        if not caught.user_exc:
            raise states.UnexploredPath
        return Outcome(None, caught.user_exc[0], dict(call.arguments))

    def _replay(self, call: inspect.BoundArguments) -> dict[str, object] | None:
        """With plain values, since CrossHair's model of a type can differ from the type."""
        original, mutant, again = (self._run(code, call) for code in (*self.codes, self.codes[0]))
        # A result that does not even equal its twin, such as a generator, tells nothing apart.
        if _alike(original, mutant) or not _alike(original, again):
            return None
        return {
            "arguments": _to_json(dict(call.arguments)),
            "shown": ", ".join(f"{name}={value!r}" for name, value in call.arguments.items()),
            "outcomes": [_describe(each, call) for each in (original, mutant)],
        }


def _alike(one: Outcome, other: Outcome) -> bool:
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


def _describe(outcome: Outcome, call: inspect.BoundArguments) -> dict[str, object]:
    error = outcome.error
    return {
        "result": _to_json(outcome.result),
        "errors": [kind.__name__ for kind in type(error).__mro__] if error else [],
        "changes_arguments": not _same(outcome.arguments, dict(call.arguments)),
        "shown": f"raises {type(error).__name__}" if error else f"returns {outcome.result!r}",
    }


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
