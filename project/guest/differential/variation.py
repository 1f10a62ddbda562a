"""The neighbours of a value: its bounds, the constants of the code, and empty, shorter and longer ones."""

from __future__ import annotations

import dataclasses
import datetime
import math
import re
from collections import OrderedDict
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from functools import partial
from itertools import chain, islice, zip_longest
from typing import Any, Iterable, Iterator, Sequence, TypeVar

from .patterns import matches_of

T = TypeVar("T")

_DEEPEST, _PARTS, _LONGEST_SOURCE = 3, 6, 2000
_LONGEST_LITERAL, _MOST_LITERALS = 60, 60
_MARKS = (" ", "\n", "_", "-", ".", "0", "é", "/", ",", "'", "%", "{}", "\\", "+", ":", "ß")
_FRACTIONS = ("0", "0.5", "-0.01", "0.005")
_SEQUENCES = (list, tuple, set, frozenset)
_CLASSES = (str, int, object, float, bool, list, dict, bytes, tuple, set)
_GAP: Any = object()


class Pool:
    """The constants to try. No text is made from one of the `secrets`, since a part of one would not be masked."""

    def __init__(self, literals: Sequence[object], secrets: Sequence[str] = ()) -> None:
        self._secrets = secrets
        self.numbers = _distinct(_numbers_among(literals))[:_MOST_LITERALS]
        texts = filter(self.allows, _texts_among(literals))
        matching = interleave((each, *matches_of(each)) for each in texts)
        short = (each for each in matching if len(each) <= _LONGEST_LITERAL)
        self.texts: list[str] = _distinct(islice(short, 2 * _MOST_LITERALS))[:_MOST_LITERALS]
        steps = (int(each) + step for each in self.numbers for step in (0, -1, 1))
        self.integers: list[int] = _distinct(steps)

    def allows(self, text: str) -> bool:
        return not any(each in text for each in self._secrets)


def interleave(groups: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first of each, then the second of each, and so on."""
    return (each for row in zip_longest(*groups, fillvalue=_GAP) for each in row if each is not _GAP)


def vary(value: Any, pool: Pool, depth: int = _DEEPEST) -> Iterator[Any]:
    """Values of the same type, the simplest first. There are none of a type that is not plain data."""
    kind = type(value)
    if kind in (int, float, Decimal):
        return _numbers(value, pool)
    if kind in (str, bytes):
        texts = _texts(value if kind is str else value.decode("latin-1"), pool)
        return texts if kind is str else (each.encode("latin-1", "replace") for each in texts)
    if kind in _SEQUENCES:
        return _rebuilt(kind, _lists(sorted(value, key=repr) if kind in (set, frozenset) else list(value), pool, depth))
    if kind in (dict, OrderedDict):
        return map(kind, _dicts(dict(value), pool, depth))
    return _records(value, pool, depth) if _fields(value) else iter(_others(value, pool))


def simplify(value: Any) -> Iterator[Any]:
    """Shorter values, the shortest first."""
    kind = type(value)
    if kind is dict:
        yield from map(dict, _pieces(list(value.items())))
        yield from interleave([{**value, key: each} for each in simplify(value[key])] for key in islice(value, _PARTS))
    elif kind in (str, bytes):
        yield from _pieces(value)
    elif kind in _SEQUENCES:
        items = list(value)
        inner = (map(partial(_with, items, at), simplify(item)) for at, item in enumerate(items[:_PARTS]))
        yield from _rebuilt(kind, chain(_pieces(items), interleave(inner)))
    elif kind in (int, float):
        yield from (kind(each) for each in (0, 1) if abs(value) > 1)


def source_of(value: object) -> str:
    """An expression for plain data, in which a class has its bare name. It is empty for any other value."""
    with suppress(ValueError, RecursionError):
        source = _write(value)
        return source if len(source) <= _LONGEST_SOURCE else ""
    return ""


def _write(value: Any) -> str:
    kind = type(value)
    if kind is float and not math.isfinite(value):
        return f"float('{value}')"
    if kind in (type(None), bool, int, float, str, bytes, Decimal, range) or kind.__module__ == "datetime":
        return repr(value)
    if kind in (dict, OrderedDict):
        written = "{" + ", ".join(f"{_write(key)}: {_write(each)}" for key, each in value.items()) + "}"
        return written if kind is dict else f"OrderedDict({written})"
    return _write_items(kind, list(map(_write, value))) if kind in _SEQUENCES else _write_instance(value)


def _write_items(kind: type, items: list[str]) -> str:
    if kind is list:
        return f"[{', '.join(items)}]"
    if kind is tuple:
        return f"({', '.join(items)}{',' if len(items) == 1 else ''})"
    written = "{" + ", ".join(sorted(items)) + "}" if items else ""
    return written if kind is set and items else f"{kind.__name__}({written})"


def _write_instance(value: Any) -> str:
    if any(value is each for each in _CLASSES):
        return value.__name__
    if isinstance(value, Enum):
        return f"{type(value).__name__}.{value.name}"
    if not (fields := _fields(value)):
        raise ValueError(value)
    return f"{type(value).__name__}({', '.join(f'{name}={_write(each)}' for name, each in fields.items())})"


def _numbers(value: Any, pool: Pool) -> Iterator[Any]:
    kind = type(value)
    near = [0, 1, -1, value + 1, value - 1, -value, 2, value * 2, 3, 10, 100, 1001]
    yield from map(kind, interleave([pool.integers, near]))
    if kind is not int:
        fractions = (Decimal(str(each)) + step for each in (*pool.numbers, 0) for step in map(Decimal, _FRACTIONS))
        yield from map(kind, fractions)


def _texts(value: str, pool: Pool) -> Iterator[str]:
    if not pool.allows(value):
        return iter(["", *pool.texts])
    middle = len(value) // 2
    recast = ["", value[:1], value.upper(), value.lower(), value.title(), value * 2, value[::-1], "a", "0"]
    joined = (each for text in pool.texts for each in (value + text, text + value))
    marked = (each for mark in _MARKS for each in (value + mark, mark + value, value[:middle] + mark + value[middle:]))
    sized = (((value or "a") * each)[:each] for each in pool.integers if 0 < each <= 300)
    return interleave([pool.texts, recast, joined, marked, _reworded(value, pool), islice(_pieces(value), 12), sized])


def _reworded(value: str, pool: Pool) -> Iterator[str]:
    """With one number or word changed, since text often has a format."""

    def replaced(match: re.Match[str]) -> list[str]:
        word = match[0]
        others = ["0", f"0{word}", f"-{word}", "10", *map(str, pool.integers[:6])] if word.isdigit() else [word.upper()]
        return [value[: match.start()] + each + value[match.end() :] for each in ("", *others, *pool.texts[:10])]

    return interleave(map(replaced, islice(re.finditer(r"\d+|[^\W\d_]+|.", value), 16)))


def _lists(items: list[Any], pool: Pool, depth: int) -> Iterator[list[Any]]:
    fill = items or [0]
    others = list(islice((each for each in vary(fill[0], pool, depth - 1) if each != fill[0]), 2 if depth > 0 else 0))
    shapes = [[], items[:1], items + others, items[:-1], items[1:], items[::-1], items + items[:1], others + fill * 2]
    sized = ((fill * each)[:each] for each in pool.integers if 1 < each <= 120)
    inner = (map(partial(_with, items, at), vary(each, pool, depth - 1)) for at, each in enumerate(items[:_PARTS]))
    return interleave([shapes, sized, interleave(inner if depth > 0 else ())])


def _entries(table: dict[Any, Any], pool: Pool, depth: int) -> Iterator[dict[Any, Any]]:
    """The table with one of its values varied."""

    def varied(key: object) -> Iterator[dict[Any, Any]]:
        return ({**table, key: each} for each in vary(table[key], pool, depth - 1))

    return interleave(map(varied, islice(table, _PARTS * 2 if depth > 0 else 0)))


def _dicts(value: dict[Any, Any], pool: Pool, depth: int) -> Iterator[dict[Any, Any]]:
    keys, sample = list(value)[:_PARTS], next(iter(value.values()), 1)
    fewer = [{}, *({name: each for name, each in value.items() if name is not key} for key in keys)]
    names = interleave([pool.texts[:12], *(islice(vary(key, pool, 0), 6) for key in keys[:1])])
    more = ({**value, name: sample} for name in names if name not in value)
    return interleave([[*fewer, dict(reversed(value.items()))], more, _entries(value, pool, depth)])


def _records(value: Any, pool: Pool, depth: int) -> Iterator[Any]:
    return _rebuilt(lambda row: type(value)(**row), _entries(_fields(value), pool, depth))


def _others(value: Any, pool: Pool) -> list[Any]:
    if isinstance(value, (bool, Enum)):
        return [not value] if type(value) is bool else list(type(value))
    if any(value is each for each in _CLASSES):
        return list(_CLASSES)
    if type(value) not in (datetime.date, datetime.datetime, datetime.timedelta):
        return []
    days = [each * sign for each in (1, *pool.integers[:12], 31, 366) for sign in (1, -1)]
    return list(_rebuilt(lambda each: value + datetime.timedelta(each), [*days, 1 / 86400, -1 / 86400]))


def _fields(value: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(type(value)):
        return {each.name: getattr(value, each.name, None) for each in dataclasses.fields(value) if each.init}
    return dict(zip(getattr(type(value), "_fields", ()), value)) if issubclass(type(value), tuple) else {}


def _rebuilt(make: Any, contents: Iterable[Any]) -> Iterator[Any]:
    for each in contents:
        try:
            yield make(each)
        except Exception:  # A constructor may refuse it.  # nosec B112
            continue


def _pieces(whole: Any) -> Iterator[Any]:
    """Ever longer runs of its items, and then the whole without such a run."""
    widths = sorted({max(len(whole) // parts, 1) for parts in (2, 4, 16)} | {1}) if len(whole) > 1 else []
    starts = [(at, width) for width in widths for at in range(0, len(whole), width)[:16]]
    yield from (whole[at : at + width] for at, width in starts)
    yield from (whole[:at] + whole[at + width :] for at, width in reversed(starts))


def _with(items: list[T], at: int, item: T) -> list[T]:
    return [*items[:at], item, *items[at + 1 :]]


def _numbers_among(literals: Iterable[Any]) -> list[Any]:
    return [each for each in literals if type(each) in (int, float) and abs(each) < 1e30]


def _texts_among(literals: Iterable[Any]) -> list[str]:
    return [each.decode("latin-1") if type(each) is bytes else each for each in literals if type(each) in (str, bytes)]


def _distinct(values: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(values))
