"""The single values that a trial tries: awkward ones, large ones, and the code's constants and their neighbours."""

from __future__ import annotations

import string
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import product
from random import Random
from typing import Any

_LONGEST = 5000
_SIZES = (*range(4, 21), 24, 31, 32, 33, 50, 64, 65, 100, 101, 128, 255, 256, 257, 1000)
_HALVES = [Decimal(digits).scaleb(shift) for digits in (5, 15, 25, 75, 125, 375, 625) for shift in range(-4, 5)]
"""Times a rate in percent, some of these end in an exact half, after an odd digit and after an even one."""
_LARGE = (
    *(10**power + offset for power in (3, 4, 5, 6, 7, 8, 9, 12, 15, 16, 18, 20) for offset in (-1, 0, 1)),
    *(2**power + offset for power in (8, 15, 16, 31, 32, 53, 63, 64) for offset in (-1, 0, 1, 3)),
    *(123456789, 1234567890123456789, 98765432109876543),
)
_FRACTIONS = ("0.001", "0.01", "0.07", "0.1", "0.29", "0.57", "1.0", "1.00", "1.005", "1.10", "2.675", "19.99", "1E+3")
_LONG_FRACTIONS = ("99999999999999.99", "12345678901234567.89", "1000.0000000000000001", "0.1234567890123456789")
_TEXTS = (
    *("", " ", "a", "A", "0", "007", "-1", "1.5", "a b", " a ", "a  b", "a\n", "1\n", "\t", "a,b", "a-b_c", "'\"\\"),
    *("\0", "\xe9", "e\u0301", "\xdf", "\u0130", "\xb2", "\u0663\u0663", "\xa0", "\U0001f600", "Hello, World!"),
)
_DAYS = (
    *(date(2024, 1, 1) + timedelta(days) for days in range(366)),
    *(date(year, *day) for year in (1900, 1969, 1999, 2000, 2023, 2038, 2100) for day in ((1, 1), (2, 28), (12, 31))),
    *(date(1900, 3, 1), date(2000, 2, 29), date(2021, 1, 3), date(2100, 3, 1)),
)
_TIMES = (time(), time(0, 0, 0, 1), time(12), time(23, 59, 59, 999_999))
_SECONDS = (0, 1, 59, 60, 61, 1800, 3599, 3600, 3601, 5400, 86_399, 86_400, 86_401, 31_536_000, 10**10)


class Scalars:
    def __init__(self, constants: Iterable[Any], random: Random) -> None:
        self._random = random
        self._constants = list(constants)
        numbers = (Decimal(str(each)) for each in self._own(int, float, Decimal) if -(10**24) < each < 10**24)
        self._numbers = list(dict.fromkeys(numbers))
        self._counts = [int(each) for each in self._numbers if each == int(each) and 0 <= each <= _LONGEST]
        self.sizes = list(dict.fromkeys([*_around(self._counts, 1), *_SIZES]))
        self.sizes = [size for size in self.sizes if size >= 0]
        self._texts = [each for each in self._own(str) if len(each) <= _LONGEST]
        self._made: dict[tuple[str, bool], list[Any]] = {}

    def _own(self, *kinds: type) -> list[Any]:
        return [each for each in self._constants if type(each) in kinds]

    def of(self, kind: str, *, is_common: bool = False) -> list[Any]:
        """The common ones are fit to go together: the code's own, and small ones."""
        if (kind, is_common) not in self._made:
            own, usual, rare = _MAKERS[kind](self)
            values = [*own, *usual] if is_common else [*own, *usual, *rare]
            self._made[kind, is_common] = list({repr(each): each for each in values}.values())
        return self._made[kind, is_common]

    def draw(self, kind: str) -> Any:
        if (kind, True) not in self._made:
            self.of(kind, is_common=True)
        values = self._made[kind, True]
        # The code's own come first.
        return values[int(len(values) * self._random.random() ** 2)]

    def _integers(self) -> tuple[list[Any], ...]:
        own = [int(each) for each in self._numbers]
        halves = [int(each) for each in _HALVES if each == int(each)]
        multiples = [each * factor // 2 for each in own for factor in (-2, 1, 3, 4, 5, 6)]
        rare = [*range(13, 101), *halves, *multiples, *_LARGE]
        return [*own, *_around(own, 1)], list(range(-3, 13)), [*rare, *(-each for each in (*halves[:9], *_LARGE))]

    def _decimals(self) -> tuple[list[Any], ...]:
        near = [*_around(self._numbers, Decimal("0.01")), *_around(self._numbers, Decimal("0.001"))]
        usual = [*map(Decimal, _FRACTIONS), *map(Decimal, range(-1, 6)), Decimal(100)]
        shares = [each * half for each in self._numbers[:20] for half in _HALVES[1:4] + _HALVES[19:22]]
        large = [*map(Decimal, _LONG_FRACTIONS), *(Decimal(each).scaleb(-2) for each in _LARGE)]
        rare = [*_around(self._numbers, 1), *shares, *(Decimal(cents).scaleb(-2) for cents in range(101))]
        return [*self._numbers, *near], usual, [*rare, *_HALVES, *large, *(-each for each in (*_HALVES, *large[:4]))]

    def _floats(self) -> tuple[list[Any], ...]:
        own, usual, rare = ([float(each) for each in some] for some in self._decimals())
        return own, usual, [*rare, 1 / 3, 0.1 + 0.2, 1e-9]

    def _strings(self) -> tuple[list[Any], ...]:
        changed = [
            form for text in self._texts for form in (text.swapcase(), f" {text}", f"{text}x", f"x{text}", text[:-1])
        ]
        long = [self._text(letters, size) for size in self.sizes for letters in (string.digits,) * 2 + ("abAB", "ab ")]
        starts = product(self._texts[:12], self._counts[:12], (string.digits, string.ascii_lowercase))
        filled = [text + self._text(letters, size - len(text)) for text, size, letters in starts if size > len(text)]
        pairs = [first + second for first, second in product(self._texts[:12], repeat=2)]
        return self._texts, list(_TEXTS), [*changed, *long, *filled, *pairs]

    def _text(self, letters: str, size: int) -> str:
        return "".join(self._random.choices(letters, k=size))

    def stretched(self, text: str) -> Iterator[str]:
        """Longer texts that may meet the conditions which this one meets."""
        for size in self.sizes if text else ():
            yield from ((text * size)[:size], text.ljust(size, text[-1]), text.rjust(size, text[0]))
        yield from (form for own in self._texts[:40] for form in (own + text, text + own, own + text[len(own) :]))

    def _bytes(self) -> tuple[list[Any], ...]:
        own, usual, rare = ([each.encode(errors="replace") for each in some] for some in self._strings())
        return [*self._own(bytes), *own], [*usual, b"\xff"], rare

    def _dates(self) -> tuple[list[Any], ...]:
        own = [*self._own(date), *(each.date() for each in self._own(datetime))]
        years = [date(year, *day) for year in self._counts if year > 1000 for day in ((1, 1), (6, 15), (12, 31))]
        spans = [_DAYS[0] + timedelta(days) for days in _around(self._counts, 1)]
        return [*own, *_around([*own, *years], timedelta(1))], list(_DAYS[::29]), [*_DAYS, *spans]

    def _datetimes(self) -> tuple[list[Any], ...]:
        own, usual, rare = self._dates()
        hours = [datetime.combine(_DAYS[0], time(hour, minute)) for hour in range(24) for minute in (0, 30, 59)]
        edges = [datetime.combine(day, at) for day in (*own, *usual) for at in _TIMES]
        return _around(self._own(datetime), timedelta.resolution), edges, [*hours, *map(_midnight, rare)]

    def _spans(self) -> tuple[list[Any], ...]:
        counted = [timedelta(seconds=count * unit) for count in self._counts for unit in (1, 60, 3600, 86_400)]
        usual = [timedelta(seconds=each) for each in _SECONDS]
        rare = [*_around([*usual, *counted], timedelta.resolution), *(-each for each in usual)]
        return [*_around(self._own(timedelta), timedelta.resolution), *counted], usual[:-1], rare


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time())


def _around(values: Iterable[Any], step: Any) -> list[Any]:
    found = []
    for value in values:
        found.append(value)
        with suppress(OverflowError):
            found += [value - step, value + step]
    return found


_MAKERS = {
    "int": Scalars._integers,
    "float": Scalars._floats,
    "Decimal": Scalars._decimals,
    "str": Scalars._strings,
    "bytes": Scalars._bytes,
    "date": Scalars._dates,
    "datetime": Scalars._datetimes,
    "timedelta": Scalars._spans,
}
