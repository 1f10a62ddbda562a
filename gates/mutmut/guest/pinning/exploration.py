"""The calls to try: those of the tests, values of each parameter's type, and the neighbours of each new path."""

from __future__ import annotations

import inspect
import sys
import typing
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import lru_cache, partial
from itertools import chain
from typing import Any, Iterable, Mapping, Optional, Sequence, TypeVar

from .....project.guest.differential.inputs import spread
from .....project.guest.differential.variation import interleave
from .....project.guest.values import Describer
from .callees import RECEIVER, Callee, Row
from .expressions import Unwritable, Writer, evaluate
from .guard import ENDLESS
from .observation import Observation, Observer
from .records import RESULT
from .samples import Samples
from .usage import find_literals, guess_kinds

T = TypeVar("T")
Columns = typing.Dict[str, typing.List[Optional[str]]]
"""The sources to try for each parameter. None leaves it out."""

_SAMPLE = 16
_INSTANCES, _STEPS, _FRONTIER = 24, 8, 6
_LONGEST_HISTORY, _MOST_ENDLESS = 3, 3


class Explorer:
    def __init__(
        self, observer: Observer, writer: Writer, describer: Describer, recorded: Mapping[str, list[Row]]
    ) -> None:
        self._observer, self._writer, self._describer, self._recorded = observer, writer, describer, recorded
        self._instances: dict[type, list[str]] = {}
        self._receivers: dict[type, list[str]] = {}
        self._columns = lru_cache(maxsize=None)(self._make_columns)
        self._samples = lru_cache(maxsize=None)(self._make_samples)
        self._methods = lru_cache(maxsize=None)(lambda owner: list(find_methods(owner, writer)))

    def explore(self, callee: Callee, most: int) -> Iterator[Observation]:
        columns = self._columns(callee)
        if callee.has_receiver:
            columns = {RECEIVER: [*self._receivers_of(callee.owner)], **columns}
        rows = [*_thin(self._recorded_rows(callee, columns), most // 3), *_rows(columns, most // 4)]
        tried, paths, endless = set(), set(), 0
        while rows:
            novel = []
            for row in (each for each in rows if repr(each) not in tried):
                tried.add(repr(row))
                yield (seen := self._observer.observe(callee, row))
                endless += seen.refusal == ENDLESS
                if len(tried) >= most or endless >= _MOST_ENDLESS:
                    return
                if (seen.path, seen.fault) not in paths:
                    paths.add((seen.path, seen.fault))
                    novel.append(self._neighbours(callee, row, columns))
            rows = _interleave(novel)

    def leaves_state(self, callee: Callee) -> bool:
        """Whether other methods may show what it does: it makes its receiver, or was seen to change it."""
        steps = "".join(self._receivers.get(callee.owner, ()))
        return callee.kind == "constructor" or f"\n.{callee.name}(" in steps

    def _recorded_rows(self, callee: Callee, columns: Columns) -> list[Row]:
        return [row for each in self._recorded.get(callee.symbol, ()) for row in _completed(each, columns)]

    def _neighbours(self, callee: Callee, row: Row, columns: Columns) -> list[Row]:
        near = {name: self._samples(callee).near(source) for name, source in row.items() if name != RECEIVER}
        changes = [[(name, each) for each in _interleave([near.get(name, ()), columns[name]])] for name in columns]
        return [_row({**dict.fromkeys(columns), **row, name: source}) for name, source in _interleave(changes)]

    def _make_samples(self, callee: Callee) -> Samples:
        siblings = [each.function for each in self._methods(callee.owner)] if callee.owner else []
        literals = find_literals([callee.function, *siblings], self._writer.is_own)
        return Samples(literals, self._writer, self._instances_of)

    def _make_columns(self, callee: Callee) -> Columns:
        hints, samples = callee.hints(), self._samples(callee)
        columns, unknown = {}, []
        for name, parameter in callee.parameters.items():
            given = self._given(callee, name)
            made = _of_parameter(parameter, hints.get(name), given, samples)
            columns[name] = list(dict.fromkeys([*_omission(parameter), *_thin(given, _STEPS), *made]))
            unknown += [] if given or made or parameter.kind is parameter.VAR_KEYWORD else [name]
        return self._guess(callee, columns, unknown) if unknown else columns

    def _given(self, callee: Callee, name: str) -> list[str]:
        """What the tests pass for a parameter. For a function that they never call, what they pass by that name."""
        rows = self._recorded.get(callee.symbol) or [row for each in self._recorded.values() for row in each]
        return list(dict.fromkeys(row[name] for row in rows if name in row))

    def _guess(self, callee: Callee, columns: Columns, unknown: list[str]) -> Columns:
        """Each parameter in turn gets the type with which the fewest calls fail and the most lines run."""
        options = {name: self._options(callee, name, columns[name]) for name in unknown}
        merit = partial(self._merit, callee)
        best = max(({**columns, **dict(zip(options, each))} for each in zip(*options.values())), key=merit)
        for name in unknown if len(unknown) > 1 else ():
            best = max([best, *({**best, name: each} for each in options[name])], key=merit)
        return best

    def _options(self, callee: Callee, name: str, known: list[str | None]) -> list[list[str | None]]:
        classes = [each for each in vars(sys.modules[callee.module]).values() if isinstance(each, type)]
        classes = [each for each in classes if self._writer.is_own(each) and not issubclass(each, BaseException)]
        kinds = guess_kinds(callee.function, name, classes[:_STEPS])
        made = (_as_argument(callee.parameters[name], self._samples(callee).of(kind)) for kind in kinds)
        return [[*known, *each] for each in made if each]

    def _merit(self, callee: Callee, choice: Columns) -> tuple[bool, int]:
        receivers: Columns = {RECEIVER: [*self._instances_of(callee.owner)[:1]]} if callee.has_receiver else {}
        runs = [self._observer.run(callee, row)[0] for row in _rows({**receivers, **choice}, _SAMPLE)]
        fits = not any(each.fault in ("TypeError", "AttributeError") for each in runs)
        return fits, len(callee.own_lines(line for each in runs for line in each.path))

    def _instances_of(self, kind: type) -> list[str]:
        """As the tests have them, and as their constructors make them."""
        if kind not in self._instances:
            self._instances[kind] = []  # A constructor may take its own class.
            rows = (row for each in self._methods(kind) for row in self._recorded.get(each.symbol, ()))
            recorded = _thin(list(dict.fromkeys(row[RECEIVER] for row in rows if RECEIVER in row)), _STEPS)
            kinds = [kind, *filter(self._writer.is_own, type.__subclasses__(kind))]
            made = _interleave([list(self._constructed(each)) for each in kinds[:_FRONTIER]])
            self._instances[kind] = list(dict.fromkeys([*recorded, *made]))[:_INSTANCES]
        return self._instances[kind]

    def _constructed(self, kind: type) -> Iterator[str]:
        if issubclass(kind, Enum):
            yield from map(self._writer.write, kind)
            return
        with suppress(Unwritable, ValueError):
            maker = Callee.constructor(kind, self._writer)
            columns = self._columns(maker)
            for row in [*self._recorded.get(maker.symbol, ())[:_STEPS], *_rows(columns, 2 * _INSTANCES)]:
                seen = self._observer.run(maker, row)[0]
                if not (seen.error or seen.refusal):
                    yield maker.call("", row)

    def _receivers_of(self, owner: type) -> list[str]:
        """The instances, and what a few calls of public methods make of them."""
        if owner not in self._receivers:
            found = level = self._instances_of(owner)
            methods, states = self._methods(owner), set()
            for length in range(_LONGEST_HISTORY):
                later = [list(self._advance(methods, each, states)) for each in _thin(level, _FRONTIER)]
                if length:  # A method that has changed nothing by now is taken only to look.
                    methods = [each for each in methods if f"\n.{each.name}(" in "".join(chain(found, *later))]
                level = _interleave(later)[:_INSTANCES]
                found = [*found, *level]
            self._receivers[owner] = found
        return self._receivers[owner]

    def _advance(self, methods: list[Callee], receiver: str, states: set[str]) -> Iterator[str]:
        states.add(self._state_after(receiver))
        for method, row in interleave(map(self._steps, methods)):
            seen, names = self._observer.run(method, {**row, RECEIVER: receiver})
            state = RESULT in names and self._describer.describe(names[method.variable])
            if state and not seen.refusal and state not in states:
                states.add(state)
                yield f"{receiver}\n{method.call('', row)}"

    def _steps(self, method: Callee) -> list[tuple[Callee, Row]]:
        if method.kind != "method" or method.name[0] == "_":
            return []
        columns = self._columns(method)
        return [(method, row) for row in [*self._recorded_rows(method, columns)[:3], *_rows(columns, _STEPS)][:_STEPS]]

    def _state_after(self, receiver: str) -> str:
        with suppress(Exception):
            return "" if "\n" in receiver else self._describer.describe(evaluate(receiver))
        return ""


def find_methods(owner: type, writer: Writer) -> Iterator[Callee]:
    """Those that the project defines for the class, also in its bases."""
    classes = [each for each in reversed(owner.__mro__) if writer.is_own(each)]
    for member in {name: each for kind in classes for name, each in vars(kind).items()}.values():
        held = next(
            (getattr(member, name) for name in ("fget", "__func__", "func") if hasattr(type(member), name)), member
        )
        with suppress(Unwritable):
            if inspect.isfunction(held) and writer.is_own(held):
                yield Callee.of(inspect.unwrap(held), writer)


def _of_parameter(parameter: inspect.Parameter, hint: Any, given: list[str], samples: Samples) -> list[str]:
    if parameter.kind is parameter.VAR_KEYWORD:
        return []
    if hint not in (None, Any, object):
        return _as_argument(parameter, samples.of(hint))
    kinds = dict.fromkeys(map(type, [*map(_value, given[:_STEPS]), parameter.default]))
    return _interleave(samples.of(kind) for kind in kinds if kind not in (type(None), type, list, tuple, dict, set))


def _value(source: str) -> object:
    with suppress(Exception):
        return evaluate(source)
    return None


def _as_argument(parameter: inspect.Parameter, sources: list[str]) -> list[str]:
    if parameter.kind is not parameter.VAR_POSITIONAL:
        return sources
    return [f"({', '.join(sources[at : at + size])},)" for at in range(len(sources)) for size in (2, 1)]


def _rows(columns: Columns, most: int) -> list[Row]:
    return list(map(_row, spread(columns, most)))


def _row(choice: Mapping[str, str | None]) -> Row:
    return {name: source for name, source in choice.items() if source is not None}


def _completed(recorded: Row, columns: Columns) -> list[Row]:
    """With a value for each argument that could not be written. Empty if there is none."""
    rest = {name: values[:1] for name, values in columns.items() if name not in recorded}
    return [_row({name: {**recorded, **each}[name] for name in columns}) for each in spread(rest, 1)]


def _thin(items: Sequence[T], most: int) -> list[T]:
    """At most so many, evenly spaced."""
    return list(items[:: -(-len(items) // most) or 1])


def _interleave(groups: Iterable[Iterable[T]]) -> list[T]:
    return list(interleave(groups))


def _omission(parameter: inspect.Parameter) -> list[None]:
    """The choice of leaving the argument out, where a call may."""
    return [None] if parameter.default is not parameter.empty or "VAR" in parameter.kind.name else []
