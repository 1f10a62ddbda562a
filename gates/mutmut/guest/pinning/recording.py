"""How the project's tests call some functions, written down as source."""

from __future__ import annotations

import sys
from collections import defaultdict
from contextlib import suppress
from operator import itemgetter
from types import CodeType, FrameType
from typing import Any, Collection, Mapping, Sequence

from .....project.guest.values import arguments_of
from .....sandbox.guest.fork import Child
from .callees import RECEIVER, Callee, Row
from .expressions import Unwritable, Writer

_ROWS = 250
_CPU_SECONDS = 30


class Recorder:
    def __init__(
        self, watched: Collection[CodeType], functions: Mapping[CodeType, Any], writer: Writer, tests: Collection[str]
    ) -> None:
        """`functions` are all of the project's, and `tests` the files of its tests."""
        self._callees: dict[CodeType, Callee | None] = {}
        self._watched, self._functions, self._writer, self._tests = watched, functions, writer, tests
        self._rows: dict[str, dict[str, Row]] = defaultdict(dict)
        self._entered: dict[FrameType, tuple[Callee, Row]] = {}

    def record(self, items: Sequence[Any], child: Child[dict[str, list[Row]]]) -> dict[str, list[Row]]:
        """By the functions' symbols."""
        child.step(cpu=_CPU_SECONDS, wall=10 * _CPU_SECONDS)
        for item, following in zip(items, [*items[1:], None]):
            sys.setprofile(self._profile)
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        sys.setprofile(None)
        return {symbol: list(rows.values()) for symbol, rows in self._rows.items()}

    def _profile(self, frame: FrameType, event: str, result: object) -> None:
        if frame.f_code in self._functions:
            with suppress(Exception):
                if event == "call":
                    self._enter(frame)
                elif event == "return" and frame in self._entered:
                    self._leave(frame, result)

    def _enter(self, frame: FrameType) -> None:
        code = frame.f_code
        is_from_test = bool(frame.f_back and frame.f_back.f_code.co_filename in self._tests)
        if not (is_from_test or code in self._watched) or not (callee := self._callee(code)):
            return
        row = self._row(callee, arguments_of(frame))
        if is_from_test and all(row.values()):
            self._entered[frame] = callee, row
        if code in self._watched and len(self._rows[callee.symbol]) < _ROWS:
            self._rows[callee.symbol][repr(row)] = dict(filter(itemgetter(1), row.items()))

    def _leave(self, frame: FrameType, result: object) -> None:
        """An object is best written as the tests got it."""
        callee, row = self._entered.pop(frame)
        made = next(iter(arguments_of(frame).values())) if callee.name == "__init__" else result
        is_exact = callee.name != "__init__" or type(made) is callee.owner
        if is_exact and (self._writer.is_own(type(made)) or getattr(made, "__code__", None) in self._functions):
            source = callee.call(f"({row.get(RECEIVER)})", row)
            self._writer.origins.setdefault(id(made), (made, source))

    def _callee(self, code: CodeType) -> Callee | None:
        if code not in self._callees:
            self._callees[code] = None
            with suppress(Unwritable):
                self._callees[code] = Callee.of(self._functions[code], self._writer)
        return self._callees[code]

    def _row(self, callee: Callee, given: dict[str, Any]) -> Row:
        """An argument that cannot be written is empty."""
        row = {RECEIVER: self._writer.write(next(iter(given.values())))} if callee.has_receiver else {}
        for name, parameter in callee.parameters.items():
            is_rest = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            if name in given and given[name] is not parameter.default and (given[name] if is_rest else True):
                row[name] = self._writer.write(given[name])
        return row
