"""Try one of the code's own conditions on plain calls."""

from __future__ import annotations

import ast
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from crosshair.condition_parser import Conditions

from .forks import Report
from .inputs import Arguments, Inputs, constants_of
from .records import ConditionItem, Request
from .shapes import Unsupported, build, magnitude, shapes_of
from .trial import MOST_CALLS, Call, TooLarge, breach, confine, in_sequence, limited, run_trial

_DRAWN = 400
_SEEDS = 12
_BASES = 4


def try_condition(fresh: Callable[[], Conditions], item: ConditionItem, request: Request, report: Report) -> None:
    """Reports nothing if the annotations do not say how to make the arguments."""
    conditions = fresh()
    try:
        shapes = shapes_of(conditions.sig, {}, request.tree.root)
    except Unsupported:
        return
    confine(request.seconds)
    with limited(request.limit):
        inputs = Inputs(shapes, [*_stated(conditions), *constants_of(item.constants, request.tree)])
    seeds = _seeds(conditions, inputs, request.seconds)
    more = inputs.around(seeds[:: max(len(seeds) // _BASES, 1)], MOST_CALLS)
    first, rest = ([Call(item.symbol, each, by_name=True) for each in some] for some in (seeds, more))
    run_trial(lambda: partial(_judge, fresh()), in_sequence(first, [], rest, item.stateful), request, report)


def _seeds(conditions: Conditions, inputs: Inputs, seconds: float) -> list[Arguments]:
    """A few inputs that meet the preconditions, from the plainest on."""
    drawn = sorted(inputs.drawn(_DRAWN), key=lambda each: (len(repr(each)), magnitude(each)))
    allowed = []
    with suppress(TooLarge), limited(seconds):
        for each in {repr(each): each for each in drawn}.values():
            if _is_allowed(conditions, each):
                allowed.append(each)
    return allowed[:: max(len(allowed) // _SEEDS, 1)] or drawn[:1]


def _stated(conditions: Conditions) -> list[object]:
    """The constants in the conditions themselves."""
    found = []
    for condition in (*conditions.pre, *conditions.post):
        with suppress(SyntaxError):
            nodes = ast.walk(ast.parse(condition.expr_source.strip()))
            found += [node.value for node in nodes if isinstance(node, ast.Constant)]
    return found


def _is_allowed(conditions: Conditions, recipe: Arguments) -> bool:
    try:
        names = build(recipe)
        return all(each.evaluate(names) for each in conditions.pre if each.evaluate)
    except Exception:
        return False


def _judge(conditions: Conditions, call: Call) -> dict[str, str]:
    try:
        arguments = build(call.arguments)
    except Exception:
        return {}
    how = breach(conditions, arguments)
    return {} if how is None else {"post": how}
