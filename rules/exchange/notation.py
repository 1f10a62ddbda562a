"""Numbers, dates and truth values as people write them. Where one has two readings, only its sheet decides."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Self

TRUTHS = {
    **dict.fromkeys(["true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"], True),
    **dict.fromkeys(["false", "falsch", "faux", "falso", "onwaar"], False),
    **dict.fromkeys(["yes", "y", "ja", "oui", "sí", "sì", "si", "sim"], True),
    **dict.fromkeys(["no", "n", "nein", "nee", "nej", "non", "não"], False),
}
"""As people type them, and as Excel saves its own in several languages."""
_CODES = "AUD|BRL|CAD|CHF|CNY|CZK|DKK|EUR|GBP|HKD|HUF|INR|JPY|MXN|NOK|NZD|PLN|SEK|SGD|USD|ZAR|Kč|kr|zł"
CURRENCY = re.compile(rf"[A-Z]{{1,2}}\$|[$€£¥₹₩₽₺₪]|(?<![^\W\d])(?:{_CODES})(?![\w-])")
_SPACES = " \u00a0\u202f\u2009'\u2019"
_AMOUNT = re.compile(
    rf"([-+\u2212]?)\s?(?:{CURRENCY.pattern})?\s?([-\u2212]?)([0-9.,](?:[0-9.,{_SPACES}]*[0-9])?)"
    rf"([eE][-+]?[0-9]{{1,2}})?\s?(%|{CURRENCY.pattern}|)"
)
_NO_CENTS = re.compile(r"(?<=[0-9][.,])[-\u2013]{1,2}(?![0-9])")
"""The dash of `12.-`."""
_NUMERALS = {
    mark: re.compile(rf"(0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{other}{_SPACES}][0-9]{{3}})+|{more})(?:[{mark}]([0-9]+))?")
    for mark, other, more in ((".", ",", r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}|"), (",", ".", ""))
}
"""India groups as in 12,50,000."""
_DAY_AND_MONTH = re.compile(r"([0-9]{1,2})[/-]([0-9]{1,2})[/-]([0-9]{4})")
_SHORT_YEAR = re.compile(r"[0-9]{1,2}([/.])[0-9]{1,2}\1[0-9]{2}")
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d %Y", "%B %d %Y")
_MOMENT = re.compile(r"(.{8,20})[T ]([0-9]{1,2}):([0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,6})?)?)")


class Ambiguous(Exception):
    def __init__(self, message: str, help: str) -> None:
        super().__init__(message)
        self.message, self.help = message, help


def number_readings(text: str) -> dict[str, str]:
    """The number as rules spell it, by each decimal mark with which it can be read."""
    found = _AMOUNT.fullmatch(_NO_CENTS.sub("00", text))
    if not found or (found[1] and found[2]):
        return {}
    sign = "-" if (found[1] or found[2]) in ("-", "\u2212") else ""
    numerals = {mark: parts for mark, pattern in _NUMERALS.items() if (parts := pattern.fullmatch(found[3]))}
    return {mark: sign + _spelt(parts, found[4] or "", is_share=found[5] == "%") for mark, parts in numerals.items()}


def _spelt(parts: re.Match[str], exponent: str, *, is_share: bool) -> str:
    number = Decimal(f"{re.sub(r'[^0-9]', '', parts[1]) or 0}.{parts[2] or ''}{exponent}")
    _, digits, places = number.as_tuple()
    return format(Decimal((0, digits, int(places) - 2)) if is_share else number, "f")


def date_readings(text: str) -> dict[str, date]:
    """By each order of day and month in which it can be read."""
    text = re.sub(r'\Adate(?: and time)?\("(.*)"\)\Z', r"\1", text)
    readings: dict[str, date] = {}
    if parts := _MOMENT.fullmatch(text):
        with suppress(ValueError):
            clock = time.fromisoformat(f"{parts[2]:0>2}:{parts[3]}")
            days = date_readings(parts[1]).items()
            readings = {order: day if clock == time() else datetime.combine(day, clock) for order, day in days}
    elif parts := _DAY_AND_MONTH.fullmatch(text):
        first, second, year = map(int, parts.groups())
        for order, (month, day) in {"dmy": (second, first), "mdy": (first, second)}.items():
            with suppress(ValueError):
                readings[order] = date(year, month, day)
    elif found := _plain_date(text):
        readings = {"dmy": found, "mdy": found}
    return readings


def _plain_date(text: str) -> date | None:
    for pattern in _DATES if re.search(r"[0-9]{4}", text) else ():
        with suppress(ValueError):
            return datetime.strptime(text.replace(",", ""), pattern).date()
    return None


def is_date(text: str) -> bool:
    return bool(date_readings(text) or _SHORT_YEAR.fullmatch(text))


def may_ascend(values: Sequence[str]) -> bool:
    """Whether these are one or two numbers, or dates, that some reading puts in order."""
    numbers = [[*map(Decimal, number_readings(each).values())] for each in values]
    days = [[day.isoformat() for day in date_readings(each).values()] for each in values]
    return (all(numbers) and min(numbers[0]) <= max(numbers[-1])) or (all(days) and min(days[0]) <= max(days[-1]))


@dataclass(frozen=True)
class Notation:
    delimiter: str = ""
    """That of a CSV file. Only where it is a comma is `1.250` taken to have a decimal point."""
    mark: str = ""
    """The decimal mark, if it is known."""
    order: str = ""
    """`dmy` or `mdy`, if it is known."""
    has_commas: bool = False
    """Whether some number has a decimal comma, even if others have a point."""

    def shown_by(self, values: Iterable[str]) -> Self:
        """With what is not yet known taken from those values that have only one reading, if they all agree."""
        values = set(values)
        marks, orders = (_sole(map(readings, values)) for readings in (number_readings, date_readings))
        has_commas = self.mark == "," or (not self.mark and "," in marks)
        return type(self)(self.delimiter, self.mark or _agreed(marks), self.order or _agreed(orders), has_commas)

    def number(self, text: str) -> str | None:
        """Raises Ambiguous."""
        readings = number_readings(text)
        if len(set(readings.values())) < 2:
            return next(iter(readings.values()), None)
        if mark := self.mark or ("." if self.delimiter == "," and "," not in text else ""):
            return readings[mark]
        help = "Write it without a thousands separator, or pass `--decimal point` or `--decimal comma`."
        raise Ambiguous(f"`{text}` may be {readings['.']} or {readings[',']}.", help)

    def day(self, text: str) -> date | None:
        """Raises Ambiguous."""
        readings = date_readings(text)
        if _SHORT_YEAR.fullmatch(text):
            raise Ambiguous(f"`{text}` does not say which part is the year.", "Write it as 2030-01-31.")
        if len(set(readings.values())) < 2:
            return next(iter(readings.values()), None)
        if self.order:
            return readings[self.order]
        help = "Write it as 2030-01-31, or pass `--dates dmy` or `--dates mdy`."
        raise Ambiguous(f"`{text}` may be {readings['dmy']} or {readings['mdy']}.", help)


def _sole(readings: Iterable[Iterable[str]]) -> set[str]:
    return {keys[0] for keys in map(list, readings) if len(keys) == 1}


def _agreed(found: set[str]) -> str:
    return min(found) if len(found) == 1 else ""
