"""What the code does with one call, and whether it, or a mutant, does so again."""

from __future__ import annotations

import dis
import gc
import inspect
import io
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Any, Collection, Sequence

from .callees import RECEIVER, Callee, Row
from .checks import Inspector, holds
from .expressions import Unwritable, Writer, evaluate, execute, imported, new_namespace
from .guard import Guard, Refused, time_limit
from .records import EQUAL, ERROR, OUTPUT, RESULT, Check

OUTCOME = -1
"""In place of a check's position: the call raises where it returned, or does not raise what it raised."""
_FAULTS = (TypeError, AttributeError, NameError, IndexError, ArithmeticError, AssertionError, RuntimeError, MemoryError)
"""Unless the project raises it on purpose, one of these shows a wrong input or a bug. Neither should be pinned."""
_LONG_ITERATOR, _FIRST_ITEMS = 200, 6
_COLLECT = "async def collect():\n    return [each async for each in {}]"


@dataclass
class Observation:
    callee: tuple[str, str, str]
    """Its key."""
    row: Row
    setup: list[str]
    call: str
    form: str = "{}"
    """What is put around the call to run a generator or a coroutine to its end."""
    error: str = ""
    checks: list[Check] = field(default_factory=list)
    lines: set[tuple[str, int]] = field(default_factory=set)
    """All that ran, the set-up included."""
    path: frozenset[tuple[str, int]] = frozenset()
    """What ran in the call itself."""
    refusal: str = ""
    """Why no test should make the call."""
    fault: str = ""
    """The error that the call ends in, if that does not look meant."""


def finish(setup: list[str], call: str, form: str) -> tuple[list[str], str]:
    if form == _COLLECT:
        return [*setup, form.format(call)], f"{imported('asyncio')}.run(collect())"
    return setup, form.format(call)


def find_failing(seen: Observation, *, call: bool = True) -> list[int]:
    """The positions of the checks that do not hold now, or without the `call`. Raises Refused if it does not end."""
    names = new_namespace()
    with time_limit():
        try:
            with _capturing({}):
                execute(seen.setup, names)
        except (Exception, SystemExit):
            return [OUTCOME]
        try:
            with _capturing(names):
                names[RESULT] = evaluate(seen.call, names) if call else None
        except (Exception, SystemExit) as error:
            names[ERROR] = error
        is_alike = isinstance(names.get(ERROR), evaluate(seen.error)) if seen.error else ERROR not in names
        if call and not is_alike:
            return [OUTCOME]
        return [at for at, check in enumerate(seen.checks) if not holds(check, names)]


@contextmanager
def _capturing(names: dict[str, Any]) -> Iterator[None]:
    with redirect_stdout(io.StringIO()) as names[OUTPUT]:
        yield


class Observer:
    def __init__(self, writer: Writer, guard: Guard, inspector: Inspector, code: Collection[str]) -> None:
        self._writer, self._guard, self._inspector, self._code = writer, guard, inspector, code
        memoised = type(lru_cache(print))
        self._caches = [each for each in gc.get_objects() if type(each) is memoised and writer.is_own(each)]

    def observe(self, callee: Callee, row: Row, *, form: str = "{}") -> Observation:
        seen, names = self.run(callee, row, form)
        if seen.refusal or seen.fault:
            return seen
        if form == "{}" and (form := self._ending(names.get(RESULT))):
            return self.observe(callee, row, form=form)
        with _capturing({}):
            seen.checks = [*self._outcome(names), *self._state(callee, row, names)]
        return seen

    def run(self, callee: Callee, row: Row, form: str = "{}") -> tuple[Observation, dict[str, Any]]:
        """Without checks. Returns the variables too."""
        for cache in self._caches:
            cache.cache_clear()
        seen = Observation(callee.key, row, *finish(*callee.program(row, _mutable(row)), form), form=form)
        names = new_namespace()
        self._guard.lines, is_set_up = seen.lines, False
        try:
            with _capturing({}), self._guard.watch():
                execute(seen.setup, names)
            self._guard.lines, is_set_up = set(), True
            with _capturing(names), self._guard.watch():
                names[RESULT] = evaluate(seen.call, names)
        except Refused as refused:
            seen.refusal = refused.args[0]
        except (Exception, SystemExit) as error:
            names[ERROR], seen.error = error, self._name_of(type(error))
            seen.fault = "" if is_set_up and self._is_meant(error) else type(error).__name__
        seen.path, self._guard.lines = frozenset(self._guard.lines if is_set_up else ()), set()
        seen.lines |= seen.path
        return seen, names

    def _name_of(self, kind: type) -> str:
        with suppress(Unwritable):
            return self._writer.name(kind)
        return self._name_of(kind.__mro__[1])

    def _is_meant(self, error: BaseException) -> bool:
        frames: Sequence[Any] = list(traceback.walk_tb(error.__traceback__))
        last: Any = error.__traceback__
        while last.tb_next:
            last = last.tb_next
        code = last.tb_frame.f_code
        is_raised = code.co_filename in self._code and dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
        has_entered = any(frame.f_code.co_filename in self._code for frame, _ in frames)
        return is_raised or (has_entered and not isinstance(error, _FAULTS))

    def _ending(self, result: Any) -> str:
        if inspect.iscoroutine(result):
            result.close()
            return imported("asyncio") + ".run({})"
        if inspect.isasyncgen(result):
            return _COLLECT
        if not isinstance(result, Iterator):
            return ""
        with suppress(Exception, Refused), _capturing({}), self._guard.watch():
            if len(list(islice(result, _LONG_ITERATOR))) == _LONG_ITERATOR:
                return f"list({imported('itertools', 'islice')}({{}}, {_FIRST_ITEMS}))"
        return "list({})"

    def _outcome(self, names: dict[str, Any]) -> Iterator[Check]:
        if ERROR in names:
            yield from self._inspector.parts(ERROR, names[ERROR])
            with suppress(Exception):
                message = self._inspector.checks(f"str({ERROR})", str(names[ERROR]))
                yield from (check._replace(is_detail=True) for check in message)
        else:
            yield from self._inspector.checks(RESULT, names[RESULT])
        if printed := self._writer.write(names[OUTPUT].getvalue()):
            yield Check(f"{OUTPUT}.getvalue()", EQUAL, printed)

    def _state(self, callee: Callee, row: Row, names: dict[str, Any]) -> Iterator[Check]:
        for variable in map(callee.variable_of, _mutable(row)):
            yield from self._inspector.checks(variable, names[variable])
        if callee.has_receiver:
            yield from self._inspector.parts(callee.variable, names[callee.variable])


def _mutable(row: Row) -> list[str]:
    return [name for name, source in row.items() if name != RECEIVER and _may_change(source)]


def _may_change(source: str) -> bool:
    """By its text, since making an argument may run the project's code."""
    is_value = source.startswith(tuple(f'_["{module}:' for module in ("decimal", "datetime", "fractions", "pathlib")))
    return source.startswith(("[", "{", "set(")) or (source.startswith("_[") and source.endswith(")") and not is_value)
