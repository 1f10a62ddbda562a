"""Texts that a regular expression matches, so that each of its alternatives gets tried."""

from __future__ import annotations

import re
import warnings
from functools import lru_cache
from itertools import cycle, islice, zip_longest
from typing import Any

_MOST = 40
_CATEGORIES = {"DIGIT": "10", "NOT_DIGIT": "a", "SPACE": " \n", "NOT_SPACE": "a", "WORD": "a_1", "NOT_WORD": "-"}


@lru_cache(maxsize=None)
def matches_of(pattern: str) -> list[str]:
    """None for text that is no pattern. Look-arounds and back-references are left out, so a few may not match."""
    if not re.search(r"[\\|\[($^*+?]", pattern):
        return []
    parser = vars(re).get("_parser") or vars(re)["sre_parse"]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _sequence(parser.parse(pattern))
    except (re.error, RecursionError, OverflowError):
        return []


def _sequence(items: Any) -> list[str]:
    """The first choice everywhere, and then each other choice by itself."""
    choices = [_choices(str(kind), value) or [""] for kind, value in items]
    first = [each[0] for each in choices]
    others = [
        "".join([*first[:at], each[rank], *first[at + 1 :]])
        for rank in range(1, _MOST)
        for at, each in enumerate(choices)
        if rank < len(each)
    ]
    return list(dict.fromkeys(["".join(first), *others]))[:_MOST]


def _choices(kind: str, value: Any) -> list[str]:
    if kind == "SUBPATTERN":
        return _sequence(value[-1])
    if kind == "BRANCH":
        return [each for row in zip_longest(*map(_sequence, value[1])) for each in row if each is not None]
    if kind.endswith("REPEAT"):
        return _repeats(value[0], value[1], _sequence(value[2]))
    if kind == "IN":
        return _members(value)
    return _characters(kind, value)


def _repeats(least: int, most: int, inner: list[str]) -> list[str]:
    counts = [count for count in (least, least + 1, least + 2) if count <= min(most, _MOST)]
    once = [each * max(least, 1) for each in inner if most and least <= _MOST]
    return [*once, *("".join(islice(cycle(inner), each)) for each in counts)]


def _members(items: Any) -> list[str]:
    found = [each for kind, value in items for each in _characters(str(kind), value)]
    return [each for each in "b1Z -" if each not in found] if str(items[0][0]) == "NEGATE" else found


def _characters(kind: str, value: Any) -> list[str]:
    if kind in ("LITERAL", "RANGE"):
        return list(map(chr, value if kind == "RANGE" else [value]))
    if kind == "CATEGORY":
        return list(_CATEGORIES.get(str(value).replace("CATEGORY_", ""), "a"))
    return ["a", "-"] if kind in ("ANY", "NOT_LITERAL") else []
