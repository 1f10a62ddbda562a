"""Making a witness as small and as plain as it can be while it remains one."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from datetime import date, datetime
from typing import Any

from ..model import Arguments
from ..types import Choice, Maybe, Record, Scalar, TupleOf, Type
from .concrete import collect, items_of, simplest
from .symbolic.unknowns import item_type

_PLAIN_CHARACTERS = "a0A"


def shrink(
    types: Mapping[str, Type], witness: Arguments, confirm: Callable[[Arguments], object], tries: int
) -> Arguments:
    improved = True
    while improved:
        improved = False
        for name, type in types.items():
            for value in _simpler(type, witness[name]):
                tries -= 1
                if tries < 0:
                    return witness
                if confirm({**witness, name: value}):
                    witness, improved = {**witness, name: value}, True
                    break
    return witness


def _simpler(type: Type, value: Any) -> Iterator[Any]:
    """Strictly simpler values, the simplest first."""
    match type:
        case Scalar():
            return _SCALARS.get(type.name, lambda _: iter(()))(value)
        case Choice():
            return iter(type.values[: type.values.index(value)])
        case Maybe():
            return _simpler_optional(type, value)
        case Record():
            return _simpler_record(type, value)
    return _simpler_collection(type, items_of(value))


def _simpler_optional(type: Maybe, value: Any) -> Iterator[Any]:
    if value is not None:
        yield None
        yield from _simpler(type.item, value)


def _simpler_record(type: Record, record: Any) -> Iterator[Any]:
    for field in type.fields:
        for value in _simpler(field.type, getattr(record, field.name)):
            yield dataclasses.replace(record, **{field.name: value})


def _simpler_collection(type: Type, items: list[Any]) -> Iterator[Any]:
    item = item_type(type)
    if item:
        yield from (collect(type, fewer) for fewer in _shorter(items))
    types = type.items if isinstance(type, TupleOf) and not item else [item or type] * len(items)
    for index, inner in enumerate(types):
        for value in _simpler(inner, items[index]):
            yield collect(type, [*items[:index], value, *items[index + 1 :]])


def _shorter(items: Any) -> Iterator[Any]:
    cut = len(items)
    while cut:
        starts = range(0, len(items), cut) if len(items) <= 8 * cut or len(items) <= 24 else (0,)
        yield from (items[:start] + items[start + cut :] for start in starts)
        cut //= 2


def _simpler_integer(number: int) -> Iterator[int]:
    size, sign = abs(number), -1 if number < 0 else 1
    yield from range(min(size, 3))
    if number < 0:
        yield size
    cut = size // 2
    while cut:
        yield sign * (size - cut)
        cut //= 2


def _simpler_fraction(number: Any) -> Iterator[Any]:
    kind = type(number)
    if number == int(number):
        yield from map(kind, _simpler_integer(int(number))) if abs(number) < 10**15 else ()
        return
    yield from (kind(whole) for whole in (0, 1, int(number), int(number) + (1 if number > 0 else -1)))
    for places in (1, 2, 3):
        shorter = round(number, places) if abs(number) < 10**15 else number
        if shorter != number:
            yield shorter


def _simpler_text(text: str) -> Iterator[str]:
    def rank(character: str) -> int:
        return f"{_PLAIN_CHARACTERS}{character}".index(character)

    yield from _shorter(text)
    for character in dict.fromkeys(text):
        yield from (text.replace(character, plainer) for plainer in _PLAIN_CHARACTERS[: rank(character)])


def _simpler_date(day: date) -> Iterator[date]:
    origin = simplest(Scalar("date"), {}).toordinal()
    for offset in _simpler_integer(day.toordinal() - origin):
        yield date.fromordinal(origin + offset)


def _simpler_datetime(moment: datetime) -> Iterator[datetime]:
    yield from (datetime.combine(day, moment.time()) for day in _simpler_date(moment.date()))
    fields = ("hour", "minute", "second", "microsecond")
    zeroed: list[dict[str, Any]] = [dict.fromkeys(fields[start:], 0) for start in range(len(fields))]
    yield from (rounder for zeros in zeroed if (rounder := moment.replace(**zeros)) != moment)


_SCALARS: dict[str, Callable[[Any], Iterator[Any]]] = {
    "bool": lambda flag: iter([False] if flag else []),
    "int": _simpler_integer,
    "float": _simpler_fraction,
    "Decimal": _simpler_fraction,
    "str": _simpler_text,
    "date": _simpler_date,
    "datetime": _simpler_datetime,
}
