"""Put one condition to CrossHair, and report more than its verdict says: whether the condition was ever evaluated."""

from __future__ import annotations

import dis
import inspect
import math
import re
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import replace
from functools import wraps
from inspect import BoundArguments
from itertools import count
from typing import Any

from crosshair.auditwall import SideEffectDetected
from crosshair.condition_parser import PRECONDITION, ConditionExpr, Conditions, NoEnforce, default_counterexample
from crosshair.core import ConditionCheckable
from crosshair.options import AnalysisOptions
from crosshair.statespace import MessageType
from crosshair.tracers import NoTracing
from crosshair.util import CrossHairInternal

from ....sandbox.guest.crosshair_adapter import assume, frontier, limit_queries_by_steps
from ....sandbox.guest.fork import limit_cpu
from .forks import Report
from .records import Request
from .trial import fails_anew

_VERDICTS = {
    MessageType.CONFIRMED: "confirmed",
    MessageType.CANNOT_CONFIRM: "unknown",
    MessageType.PRE_UNSAT: "unknown",
}
_FEWEST_CALLS = 20
"""A search that cannot finish still puts this many paths to the postcondition, if its time allows."""
_DECLARES_RAISES = re.compile(r"^\s*raises:[ \t]*\S", re.MULTILINE)


def analyse(
    checkable: ConditionCheckable,
    name: str,
    request: Request,
    report: Report,
    fresh: Callable[[], Conditions] | None = None,
    *,
    is_stateful: bool,
    may_stop: bool = False,
) -> BoundArguments | None:
    """Reports `verdict`, `message`, `paths`, `exercised` and perhaps `call`. Returns a counterexample's arguments.

    `fresh` gives the conditions on a new import of the code. With it, a counterexample must hold on a plain call.
    If it `may_stop`, the search ends once it can neither finish in time nor take a branch that is new.
    """
    limit_cpu(request.limit)
    limit_queries_by_steps()
    paths: Counter[str] = Counter()
    options: AnalysisOptions = replace(checkable.options, per_condition_timeout=request.seconds, stats=paths)
    calls: list[tuple[str, BoundArguments]] = []

    def describe(arguments: BoundArguments, result: object, reprs: Any) -> tuple[str, str]:
        call, returned = default_counterexample(name, arguments, result, reprs)
        calls.append((call, arguments))
        return call, returned

    conditions = replace(_observe(checkable.conditions, report), counterexample_description_maker=describe)
    if may_stop:
        conditions = _stop_when_futile(conditions, options, paths)
    verdict, message = _decide(ConditionCheckable(checkable.ctxfn, options, conditions), is_stateful=is_stateful)
    # A counterexample may also set the clock or chance, which a plain call cannot.
    if verdict == "refuted" and fresh and calls and "patch_to_return" not in message:
        verdict = "refuted" if fails_anew(fresh, calls[-1][1]) else "unknown"
    report(verdict=verdict, message=message, paths=paths["num_paths"])
    if verdict != "refuted" or not calls:
        return None
    report(call=calls[-1][0])
    return calls[-1][1]


def _decide(checkable: ConditionCheckable, *, is_stateful: bool) -> tuple[str, str]:
    try:
        found = max(checkable.analyze(), key=lambda each: each.state)
    except (Exception, CrossHairInternal) as error:
        if not is_stateful:
            raise
        return "unknown", str(error)
    return "unknown" if "NotDeterministic" in found.message else _VERDICTS.get(found.state, "refuted"), found.message


def _observe(conditions: Conditions, report: Report) -> Conditions:
    (post,) = conditions.post
    evaluate, seen = post.evaluate, []
    assert evaluate

    def observe(bindings: Mapping[str, object]) -> bool:
        with NoTracing():
            if not seen:
                seen.append(True)
                report(exercised=True)
        return evaluate(bindings)

    return replace(conditions, post=[replace(post, evaluate=observe)])


def _stop_when_futile(conditions: Conditions, options: AnalysisOptions, paths: Counter[str]) -> Conditions:
    (post,) = conditions.post
    evaluate, began, calls = post.evaluate, time.process_time(), count(1)
    assert evaluate

    def judge(bindings: Mapping[str, object]) -> bool:
        with NoTracing():
            if next(calls) >= _FEWEST_CALLS:
                left, spent = frontier(), time.process_time() - began
                is_too_much = spent * (1 + left.branches / paths["num_paths"]) > options.per_condition_timeout
                if is_too_much and left.is_familiar:
                    options.max_iterations = 0
        return evaluate(bindings)

    return replace(conditions, post=[replace(post, evaluate=judge)])


def assume_preconditions(conditions: Conditions) -> Conditions:
    """A proof then spends no path on showing that a precondition can fail."""

    def assumed(condition: ConditionExpr) -> ConditionExpr:
        evaluate: Any = condition.evaluate
        return replace(condition, evaluate=lambda bindings: assume(evaluate(bindings)))

    return replace(conditions, pre=[*map(assumed, conditions.pre)])


def is_finite(value: object, depth: int = 4) -> bool:
    """Whether `value` holds no NaN and no infinity."""
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, (str, bytes, int)) or not depth:
        return True
    if isinstance(value, Mapping):
        parts = [*value.keys(), *value.values()]
    elif isinstance(value, (list, tuple, set, frozenset)):
        parts = value
    else:
        parts = getattr(value, "__dict__", {}).values()
    return all(is_finite(part, depth - 1) for part in parts)


def only_finite(conditions: Conditions) -> Conditions:
    def evaluate(bindings: Mapping[str, object]) -> bool:
        return all(is_finite(bindings[name]) for name in conditions.sig.parameters if name in bindings)

    finite = ConditionExpr(PRECONDITION, evaluate, conditions.post[0].filename, 0, "finite")
    return replace(conditions, pre=[finite, *conditions.pre])


class _Refused(Exception):
    """The call did not return, and that is no fault of the code. The postcondition says nothing about it."""


def tolerate_refusals(conditions: Conditions, root: str, report: Report) -> Conditions:
    """Reports `refusal`, the name of an exception that was let pass, and `confined` if the sandbox caused one."""
    function = conditions.fn
    is_async = inspect.iscoroutinefunction(function)
    is_declared = bool(_DECLARES_RAISES.search(function.__doc__ or ""))
    seen: set[tuple[str, bool]] = set()

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            result: Any = NoEnforce(function)(*arguments, **keywords)
            return _finish(result) if is_async else result
        except Exception as error:
            with NoTracing():
                confined = _needs_the_world(error)
                if not confined and (is_declared or not _is_deliberate(error, root)):
                    raise
                if (refusal := (type(error).__name__, confined)) not in seen:
                    seen.add(refusal)
                    if confined:
                        report(confined=True)
                    report(refusal=refusal[0])
            raise _Refused from None

    return replace(conditions, fn=call, raises=conditions.raises | {_Refused})


def _finish(coroutine: Coroutine[Any, Any, Any]) -> Any:
    try:
        while True:
            coroutine.send(None)
    except StopIteration as stop:
        return stop.value


def _needs_the_world(error: Exception) -> bool:
    """Files, the network and event loops are not there for the code to use."""
    if isinstance(error, RuntimeError):
        return any(type(part) is str and "event loop" in part for part in error.args)
    return isinstance(error, (OSError, SideEffectDetected))


def _is_deliberate(error: Exception, root: str) -> bool:
    """Whether a `raise` statement of the project's own began it. A failed `assert` is a failure."""
    place = error.__traceback__
    while place and place.tb_next:
        place = place.tb_next
    if place is None or isinstance(error, AssertionError):
        return False
    code = place.tb_frame.f_code
    return code.co_filename.startswith(root) and dis.opname[code.co_code[place.tb_lasti]] == "RAISE_VARARGS"
