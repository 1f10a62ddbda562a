"""Hill climbing: small changes to an input, each kept if it leads no further from the goal.

It passes one guard after another, where a random input would have to pass them all at once.
"""

import dataclasses
import string
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from itertools import compress
from operator import mul
from random import Random
from typing import Any

from ..evaluate import TooCostly
from ..model import Arguments
from ..types import Maybe, Record, Scalar, TupleOf, Type
from .concrete import collect, items_of, landmarks
from .distance import Goal
from .samples import Sampler, nth
from .symbolic.unknowns import LONGEST, item_type

_ROUNDS, _STEPS, _PATIENCE = 3, 500, 100
_CHARACTERS = (string.digits, string.digits, string.ascii_lowercase, string.ascii_uppercase, " .,-_@/:!#")


class Climber:
    def __init__(
        self, sampler: Sampler, types: Mapping[str, Type], goal: Goal, is_valid: Callable[[Arguments], bool]
    ) -> None:
        self._changes, self._goal, self._is_valid = _Neighbours(sampler, types), goal, is_valid
        self._reached: list[tuple[list[float], Arguments]] = []

    def climb(self, starts: Sequence[Arguments]) -> Iterator[Arguments]:
        """The inputs at no distance that it comes upon, the same on every call."""
        self._reached = [
            (gaps, each) for each in starts if each and (gaps := self._gaps(each)) and self._is_valid(each)
        ]
        # In turn from the one that passes the first guards, and from the nearest in all.
        for measure in (list, sum) * _ROUNDS if self._reached else ():
            gaps, start = min(reversed(self._reached), key=lambda pair, measure=measure: measure(pair[0]))
            yield from self._ascent(start, gaps)

    def _gaps(self, arguments: Arguments) -> list[float]:
        with suppress(TooCostly):
            return self._goal.gaps(arguments)
        return []

    def _ascent(self, current: Arguments, gaps: list[float]) -> Iterator[Arguments]:
        """A condition that stays unmet gains weight, until it is worth breaking one other for."""
        weights = [1] * len(gaps)
        for step in range(1, _STEPS):
            if step % _PATIENCE == 0:
                weights = [weight * 3 if gap else weight for weight, gap in zip(weights, gaps, strict=True)]
            changed = self._changes.some(current, next(compress(self._goal.words, gaps), []))
            gain = _gain(found := self._gaps(changed), gaps, weights)
            if (gain > 0 or (gain == 0 and len(repr(changed)) <= len(repr(current)) + 2)) and self._is_valid(changed):
                current, gaps = changed, found
                self._reached.append((gaps, current))
                yield from () if any(gaps) else [current]


def _gain(new: list[float], old: list[float], weights: list[int]) -> float:
    """Below zero if more conditions are unmet, or if one is lost with no way back."""
    if not new or new.count(0) < old.count(0) or (1, 0) in zip(new, old, strict=True):
        return -1
    return sum(map(mul, weights, old)) - sum(map(mul, weights, new))


class _Neighbours:
    def __init__(self, sampler: Sampler, types: Mapping[str, Type]) -> None:
        self._sampler, self._types = sampler, types
        self._random = Random(0)
        self._held: list[str] = []
        self._words: list[str] = []

    def some(self, arguments: Arguments, words: list[str]) -> Arguments:
        """Mostly to what the `words` name, and with the texts among them."""
        if self._random.random() < 0.2:
            return self._sampler.neighbour(self._types, arguments)
        self._held, self._words = ["", *sorted(each for each in landmarks(arguments) if isinstance(each, str))], words
        for _ in range(self._random.choice((1, 1, 2, 3))):
            name = self._one_of(list(self._types))
            with suppress(ArithmeticError):
                arguments = {**arguments, name: self._changed(self._types[name], arguments[name])}
        return arguments

    def _one_of(self, options: list[str]) -> str:
        named = [each for each in options if each in self._words]
        return self._random.choice(named if named and self._random.random() < 0.85 else options)

    def _changed(self, type: Type, value: Any) -> Any:
        match type:
            case Maybe(item):
                return self._sampler.value(item, nested=True) if value is None else self._changed(item, value)
            case Scalar(name) if name not in ("bool", "None"):
                return self._text(value) if name == "str" else value + self._step(name)
            case Record(_, fields):
                return self._record({field.name: field.type for field in fields}, value)
            case TupleOf(parts, False) if parts:
                place = self._random.randrange(len(parts))
                return (*value[:place], self._changed(parts[place], value[place]), *value[place + 1 :])
        item = item_type(type)
        return collect(type, self._items(item, items_of(value))) if item else self._sampler.value(type, nested=True)

    def _record(self, types: Mapping[str, Type], record: Any) -> Any:
        name = self._one_of(list(types))
        return dataclasses.replace(record, **{name: self._changed(types[name], getattr(record, name))})

    def _step(self, kind: str) -> Any:
        step = (
            self._random.choice((-1, 1)) * self._random.randint(1, 9) * 10 ** self._random.choice((0, 0, 0, 1, 2, 3, 5))
        )
        if kind in ("float", "Decimal"):
            exact = Decimal(step).scaleb(self._random.choice((0, -2, -3)))
            return float(exact) if kind == "float" else exact
        unit = "days" if kind == "date" else self._random.choice(("days", "hours", "seconds"))
        return step if kind == "int" else timedelta(**{unit: step})

    def _items(self, item: Type, items: list[Any]) -> list[Any]:
        roll, place = self._random.random(), self._random.randrange(len(items) or 1)
        if not items or roll < 0.15:
            return [*items, self._sampler.value(item, nested=True)]
        if roll < 0.3:
            more = range(1, self._random.randint(1, len(items)) + 1)
            return [*items, *(nth(items[-1], item, index) for index in more)][:LONGEST]
        return [*items[:place], *([] if roll < 0.45 else [self._changed(item, items[place])]), *items[place + 1 :]]

    def _text(self, text: str) -> str:
        choice = self._random.choice
        roll, piece = self._random.random(), choice(choice(_CHARACTERS))
        if roll < 0.1:
            return choice((*self._held, (text * 2)[:LONGEST]))
        if roll < 0.4:
            piece = self._one_of(self._sampler.texts)
        place = choice((0, len(text), max(len(text) - len(piece), 0), *[self._random.randint(0, len(text))] * 3))
        cut = choice((0, len(piece), len(piece)))
        return text[:place] + piece + text[place + cut :] if roll < 0.9 else text[:place] + text[place + 1 :]
