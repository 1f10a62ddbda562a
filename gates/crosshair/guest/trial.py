"""Make many plain calls in one process, where each meets what the earlier ones left, and judge each."""

from __future__ import annotations

import copy
import decimal
import inspect
import math
import os
import pickle
import re
import resource
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import cycle, islice, takewhile
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

from crosshair.condition_parser import Conditions

from ....sandbox.guest.fork import limit_cpu
from .forks import Report
from .inputs import Arguments
from .records import Request
from .shapes import magnitude

_CALL_SECONDS = 0.25
_MEMORY = 1 << 29
_MODEST = 20
"""Once a call has been too slow, none of its magnitude is made again, unless that is below this."""
_MOST_COSTLY = 5
_OUT_OF_RANGE = re.compile("out of range|not in range|Exceeds the limit|must be in")
MOST_CALLS = 10_000
_LEAST_CALLS = 1100
"""Calls that are made of code with state, which may go wrong once a counter or a cache is full."""


class Call(NamedTuple):
    function: str
    arguments: Arguments
    by_name: bool = False
    claim: str = ""
    """The only one that judges the call, if not all do."""

    def __str__(self) -> str:
        given = (
            f"{name}={shortened(value)}" if self.by_name else shortened(value) for name, value in self.arguments.items()
        )
        return f"{self.function}({', '.join(given)})"


Judge = Callable[[Call], "dict[str, str]"]
"""For each claim that applies to the call: how the call broke it, or nothing."""


class TooLarge(BaseException):
    """The call ran out of stack or of a type's range, which says nothing about what is claimed."""


class _TooCostly(TooLarge):
    """The call ran out of time or memory, as any larger one would."""


def shortened(value: object) -> str:
    text = re.sub(r"\bdatetime\.(?=date|time)", "", repr(value))
    size = f" (length {len(value)})" if isinstance(value, (str, list, tuple, set, dict)) else ""
    return text if len(text) <= 160 else f"{text[:140]}…{size}"


def in_sequence(calls: Sequence[Call], others: Sequence[Call], more: Sequence[Call], is_stateful: bool) -> list[Call]:
    """Where there is state: each call twice, after each of the `others`, and all again in the opposite order."""
    if not is_stateful:
        return [*calls, *more]
    twice = [each for call in calls for each in (call, call)]
    mixed = [each for other in others for each in (other, *calls[:20])]
    sequence = [*twice, *calls[::-1], *mixed, *more, *more[::-2], *calls]
    return [*sequence, *islice(cycle(calls), max(_LEAST_CALLS - len(sequence), 0))]


def breach(conditions: Conditions, arguments: Arguments) -> str | None:
    """What the call does against the postcondition: nothing if it keeps it, and None if that does not apply."""
    bound = inspect.BoundArguments(conditions.sig, arguments)  # pyright: ignore[reportArgumentType]
    bound.apply_defaults()
    (post,) = conditions.post
    assert post.evaluate
    try:
        old = copy.deepcopy(bound.arguments) if "old" in post.expr_source.lower() else bound.arguments
        names = {**bound.arguments, "__old__": SimpleNamespace(**old)}
        if not all(each.evaluate(names) for each in conditions.pre if each.evaluate):
            return None
    except Exception:
        return None
    try:
        result = conditions.fn(*bound.args, **bound.kwargs)
        names = {conditions.fn.__name__: conditions.fn, **names, "__return__": result, "_": result}
        return "" if post.evaluate(names) else f"returns {shortened(result)}"
    except tuple(conditions.raises):
        return None
    except (Exception, SystemExit) as error:
        _pass_over_limits(error)
        return f"raises {error!r}"


def _pass_over_limits(error: BaseException) -> None:
    if isinstance(error, MemoryError):
        raise _TooCostly from error
    limits = (RecursionError, OverflowError, decimal.Overflow, decimal.InvalidOperation)
    if isinstance(error, limits) or (isinstance(error, ValueError) and _OUT_OF_RANGE.search(str(error))):
        raise TooLarge from error


def fails_anew(fresh: Callable[[], Conditions], arguments: inspect.BoundArguments) -> bool:
    """Whether a counterexample is one on a new import.

    CrossHair leaves its symbolic values in the code's state, and its model of `Decimal` is not always Python's.
    """
    try:
        frozen = pickle.dumps(dict(arguments.arguments))
        conditions = fresh()
        return bool(breach(conditions, pickle.loads(frozen)))  # nosec B301: it was pickled just above
    except (Exception, TooLarge):
        return True


def confine(seconds: float) -> None:
    """From now on a call that takes too long or too much is interrupted, and the job goes on."""

    def interrupt(*_: object) -> None:
        raise _TooCostly

    signal.signal(signal.SIGPROF, interrupt)
    time.sleep = lambda _: None
    with suppress(OSError, ValueError):
        # For native code, which takes no notice of a signal.
        most = int(8 * seconds) + 60
        resource.setrlimit(resource.RLIMIT_CPU, (most, most))
    with suppress(OSError, ValueError):
        used = int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")
        resource.setrlimit(resource.RLIMIT_AS, (used + _MEMORY, used + _MEMORY))


@contextmanager
def limited(seconds: float = _CALL_SECONDS) -> Iterator[None]:
    limit_cpu(seconds)
    try:
        yield
    finally:
        limit_cpu(0)


def run_trial(fresh: Callable[[], Judge], calls: Sequence[Call], request: Request, report: Report) -> None:
    """Reports `calls` and `faults`, each by claim, and how many were `too_large`. `fresh` imports the code anew."""
    caller, made, held = _Caller(fresh()), [], Counter()
    faults: dict[str, tuple[int, str]] = {}
    budget, deadline = time.process_time() + request.limit, time.monotonic() + 10 * request.limit
    for call in takewhile(lambda _: time.process_time() < budget and time.monotonic() < deadline, calls):
        verdicts = caller.judge(call)
        if verdicts or call.function != calls[0].function:
            made.append(call)
        held.update(verdicts.keys())
        for claim in filter(verdicts.get, verdicts):
            faults.setdefault(claim, (len(made) - 1, verdicts[claim]))
    # Said at once, in case looking for a shorter way to the fault ends the job.
    report(faults={claim: f"{made[at]} {how}" for claim, (at, how) in faults.items()})
    report(calls=dict(held), too_large=caller.too_large)
    report(faults={claim: _explain(fresh, made[: at + 1], claim, how) for claim, (at, how) in faults.items()})


class _Caller:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._ceiling = math.inf
        self._costly = self.too_large = 0

    def judge(self, call: Call) -> dict[str, str]:
        try:
            if self._ceiling == math.inf or magnitude(call.arguments) < self._ceiling:
                with limited():
                    return self._judge(call)
        except TooLarge as error:
            if isinstance(error, _TooCostly):
                self._costly += 1
                self._ceiling = max(magnitude(call.arguments), _MODEST) if self._costly < _MOST_COSTLY else 0
        self.too_large += 1
        return {}


def _explain(fresh: Callable[[], Judge], calls: Sequence[Call], claim: str, how: str) -> str:
    """The last call, and as few of those before it as the fault needs."""

    def fault(some: Sequence[Call]) -> str:
        return list(map(_Caller(fresh()).judge, some))[-1].get(claim, "")

    *earlier, last = calls
    if not earlier or fault([last]):
        return f"{last} {how}"
    start, end = 0, len(earlier)
    while end - start > 1:
        middle = (start + end) // 2
        start, end = (middle, end) if fault(calls[middle:]) else (start, middle)
    if again := fault([earlier[start], last]):
        return f"after {earlier[start]}, {last} {again}"
    return f"after {len(earlier) - start:,} other calls, from {earlier[start]} on, {last} {fault(calls[start:]) or how}"
