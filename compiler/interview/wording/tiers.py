"""A price for the first few, and a rate for each one beyond: "the first 5 GB are free, each further GB costs 2"."""

import re
from collections.abc import Sequence

from . import vocabulary as words
from .cues import mention, numbers_of
from ..prose import Signature

_PRICE = r"[$\u20ac\xa3]?(?P<price>\d+(?:\.\d+)?)"
_COSTS = r"(?:is|are|costs?|pays?|charges?|at|adds?)"
_FIRST = r"the first(?: (?P<count>\d+))? (?P<unit>[a-z]+)"
_START = (
    rf"{_FIRST} {_COSTS} (?:free|included|nothing)",
    rf"(?:\w+ )?(?:{_COSTS} )?(?:free|nothing) for {_FIRST}",
    rf"{_FIRST} {_COSTS} {_PRICE}(?P<each> each)?",
    rf"(?:(?:the )?\w+ )?(?:{_COSTS} )?{_PRICE} for {_FIRST}",
)
_MORE = r"(?:further|additional|extra|later|subsequent)"
_LATER = r"(?:after that|thereafter|beyond that|after|then)"
_EACH = r"(?:per|an?|for (?:each|every))"
_RATE = (
    rf"(?:each|every) {_MORE} (?P<unit>[a-z]+) {_COSTS} {_PRICE}",
    rf"(?:each|every) (?P<unit>[a-z]+) {_LATER} {_COSTS} {_PRICE}",
    rf"{_LATER},? (?:each|every) (?P<unit>[a-z]+) {_COSTS} {_PRICE}",
    rf"{_MORE} (?P<unit>[a-z]+) {_COSTS} {_PRICE} each",
    rf"(?:(?:then|plus) )?(?:it {_COSTS} )?{_PRICE} {_EACH} {_MORE} (?P<unit>[a-z]+)",
    rf"(?:it {_COSTS} )?{_PRICE} {_EACH} (?P<unit>[a-z]+) {_LATER}",
)


def tiered(sentences: Sequence[str], signature: Signature) -> tuple[str, list[str]] | None:
    """The formula, and the one or two sentences that say nothing else."""
    for size in (1, 2):
        for at in range(len(sentences) - size + 1):
            used = list(sentences[at : at + size])
            parts = re.split(r"[.;,] (?:and )?| and ", " ".join(used).rstrip(".").lower(), maxsplit=1)
            if len(parts) == 2 and (formula := _formula(_match(_START, parts[0]), _match(_RATE, parts[1]), signature)):
                return formula, used
    return None


def _match(forms: Sequence[str], text: str) -> dict[str, str]:
    return next((found.groupdict("") for form in forms if (found := re.fullmatch(form, text))), {})


def _formula(start: dict[str, str], rate: dict[str, str], signature: Signature) -> str:
    name = start and rate and _counted(start["unit"], signature)
    if not name or name != _counted(rate["unit"], signature):
        return ""
    count, price = start["count"] or "1", start.get("price")
    beyond = f"{rate['price']} * max({name} - {count}, 0)"
    if not price:
        return beyond
    return f"{price} * min({name}, {count}) + {beyond}" if start.get("each") else f"{price} + {beyond}"


def _counted(unit: str, signature: Signature) -> str:
    names = numbers_of(signature)
    named = [name for name in names if re.fullmatch(mention(name), unit)]
    fitting = named or [name for name in names if re.fullmatch(words.COUNTS, name)]
    return fitting[0] if len(fitting) == 1 else ""
