"""Call a function under analysis: run a coroutine to its end, and tell a refusal from a failure."""

from __future__ import annotations

import dis
import inspect
import re
from collections.abc import Coroutine
from dataclasses import replace
from functools import wraps
from typing import Any

from crosshair.auditwall import SideEffectDetected
from crosshair.condition_parser import Conditions, NoEnforce
from crosshair.tracers import NoTracing

from .forks import Report

_DECLARES_RAISES = re.compile(r"^\s*raises:[ \t]*\S", re.MULTILINE)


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
