"""The numbers in a sentence, each with its unit and with the side of a bound on which the words put it.

This is for checking drafts. It can refuse one or raise a question, and it never supplies a rule.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from text_to_num import alpha2digit

from ..bound_words import comparison_between
from .prose import QUOTED

HALF = Fraction(1, 2)
_DESIGNATION = re.compile(r"\b[A-Z]{2,}[- ]?\d+\b|#\d+|(?i:\b(?:section|clause|article|ticket) \d[\d.]*(?=[:,)]))")
"""As in ISO 8601."""
_SCALED = re.compile(r"(\d+(?:\.\d+)?) ?(k|thousand|million)\b")
_NUMBER = re.compile(
    r"(?<![\w.])(?P<sign>(?<![\w%)] )(?<![%)])-(?=\d)|(?<=[a-z] )-(?=\d)|minus )?(?P<money>[$€£])?"
    r"(?P<digits>(?:\d{1,3}(?:,\d{3}){1,9}(?!\d)|\d[\d_]{0,39})(?:\.\d{1,30})?)"
    r"(?:st|nd|rd|th)?(?P<percent> ?(?:%|per ?cent\b))?"
)
_LOOSE_BOUNDS = (
    (">=", "from|reach(?:es|ed)?|hits?|between|at"),
    ("<=", r"within|1st|\d(?:%| [a-z]+)? ?(?:to|through|-)|between \S+(?: [a-z]+)? and"),
    ("<", "before"),
)
"""These set a bound in a rule. In a request for a change they need not, as in "from 5 to 9"."""
_SIGNS = (
    (("<=", r"\b0 (?:or|and) (?:a )?negative|negative (?:\w+ )?(?:or|and) 0\b"), ("<", "negative")),
    ((">=", r"\b0 (?:or|and) (?:a )?positive|positive (?:\w+ )?(?:or|and) 0\b"), (">", "positive")),
)
_SPAN = r"(?: [a-z]+)? ?(?:to|through|-) ?\W?\d"
_IMPLIED = {
    r"half|halve|doubl|twice|even\b|odd\b|pair": (2, HALF, 50, 100),
    "free|nothing|no |none|never|waive|empty": (0,),
    "once|single": (1,),
    "squar": (2,),
    "tripl|thrice|cub(?:e|ic)": (3,),
    "quarter": (4, Fraction(1, 4), 15, 25, 100),
    "dozen|month|noon|midday": (12,),
    "hour|minute": (60,),
    "midnight": (24,),
    "week": (7,),
    r"cents?\b|pence|%|percent": (100,),
}
_UNITS = {
    "time": {"seconds?|secs?": 1, "minutes?|mins?": 60, "hours?|hrs?": 3600, "days?": 86_400, "weeks?": 604_800},
    "mass": {"grams?|g": 1, "kilo(?:gram)?s?|kg": 1000, "tonnes?": 10**6, "lbs?": "453.59237", "ounces?|oz": "28.35"},
    "length": {"mm": 1, "cm": 10, "met(?:re|er)s?": 1000, "kilomet(?:re|er)s?|km": 10**6, "miles?": 1_609_344}
    | {"inch(?:es)?": "25.4", "feet|ft": "304.8"},
    "volume": {"ml": 1, "lit(?:re|er)s?": 1000, "gallons?": "3785.41"},
    "money": {"cents?|pence": 1, r"dollars?|usd|\$": 100, "euros?|eur|€": 100, "gbp|£": 100},
}


@dataclass(frozen=True)
class Unit:
    dimension: str
    size: Fraction
    spellings: str

    def per(self, other: "Unit") -> Fraction:
        return self.size / other.size


@dataclass(frozen=True)
class Quantity:
    value: Fraction
    text: str
    operator: str = ""
    """The comparison that the words around it make, if they make one."""
    is_percent: bool = False
    unit: Unit | None = None

    @property
    def is_significant(self) -> bool:
        """Words such as "one", "first" and "second" come into sentences that mean no such number."""
        return self.value not in (0, 1) and self.text != "2nd"

    @property
    def forms(self) -> set[Fraction]:
        """The ways in which code may hold it, units aside."""
        share = self.value / 100
        if not (self.is_percent and share):
            return {self.value}
        tenths = {10 * self.value} if self.value.denominator > 1 else set()
        return {self.value, share, 1 / share, 1 - share, 1 + share, 100 - self.value, 100 + self.value, *tenths}


def cut(operator: str, value: Fraction) -> Fraction:
    """Where a comparison parts the whole numbers: `< 18`, `>= 18` and `<= 17` all cut at 17.5."""
    return value - HALF if operator in ("<", ">=") else value + HALF


def quantities(sentence: str) -> list[Quantity]:
    text = _in_digits(_DESIGNATION.sub("_", re.sub(QUOTED, "_", sentence))).lower()
    found = [_quantity(text, match) for match in _NUMBER.finditer(text)]
    signs = (next(filter(lambda each: re.search(each[1], text), forms), None) for forms in _SIGNS)
    return found + [Quantity(Fraction(0), "0", each[0]) for each in signs if each]


def implied_numbers(text: str) -> set[Fraction]:
    """The numbers that words such as "double" or "hour" bring into code."""
    found = (numbers for words, numbers in _IMPLIED.items() if re.search(rf"(?i)(?<![a-z])(?:{words})", text))
    return {Fraction(number) for numbers in found for number in numbers}


def units_in(name: str) -> Iterator[Unit]:
    for word in name.lower().split("_"):
        for dimension, units in _UNITS.items():
            yield from (Unit(dimension, Fraction(n), each) for each, n in units.items() if re.fullmatch(each, word))


def _in_digits(text: str) -> str:
    text = _SCALED.sub(lambda found: f"{float(found[1]) * (10**6 if found[2] == 'million' else 1000):.0f}", text)
    return alpha2digit(re.sub(r"(?<=[a-z])-(?=[a-z])", " ", text), "en", threshold=0)


def _quantity(text: str, match: re.Match[str]) -> Quantity:
    before, after = text[: match.start()], text[match.end() :]
    value = Fraction(re.sub("[,_]", "", match["digits"]))
    is_negative = match["sign"] == "-" or (match["sign"] and _operator(before, ""))
    named = match["money"] or "".join(re.findall(r"^[- ]?([a-z]+)", after))
    return Quantity(
        -value if is_negative else value,
        match[0].removeprefix("minus "),
        _operator(before, after),
        bool(match["percent"]),
        next(units_in(named), None),
    )


def _operator(before: str, after: str) -> str:
    return comparison_between(before, after, _LOOSE_BOUNDS) or (">=" if re.match(_SPAN, after) else "")
