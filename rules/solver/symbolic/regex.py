"""Python's regular expressions as Z3's.

Classes such as `\\d` hold hundreds of ranges beyond ASCII. Each pattern is therefore built twice: narrow, where they
hold none of those characters, and wide, where they hold all. Python's answer lies between the two.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from typing import Any

import z3

from .logic import Term, both, either
from .theory import LAST_CHARACTER, Theory
from .values import Unknown

Ranges = list[tuple[int, int]]

ASCII = "".join(map(chr, range(128)))
_BEYOND_ASCII = (128, LAST_CHARACTER)
_CATEGORIES = {"DIGIT": r"\d", "NOT_DIGIT": r"\D", "SPACE": r"\s", "NOT_SPACE": r"\S", "WORD": r"\w", "NOT_WORD": r"\W"}


def parse(pattern: str) -> Any:
    """The standard library's own reading of the pattern: a sequence of (operator, argument)."""
    return import_module("re._parser").parse(pattern)


def ranges_of(characters: Iterable[str]) -> Ranges:
    return [(ord(character), ord(character)) for character in characters]


def _merged(ranges: Ranges) -> Ranges:
    merged: Ranges = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        elif low <= LAST_CHARACTER:
            merged.append((low, high))
    return [(low, min(high, LAST_CHARACTER)) for low, high in merged]


def complement(ranges: Ranges) -> Ranges:
    merged = _merged(ranges)
    lows, highs = [0, *(high + 1 for _, high in merged)], [*(low - 1 for low, _ in merged), LAST_CHARACTER]
    return [(low, high) for low, high in zip(lows, highs, strict=True) if low <= high]


def class_ranges(members: Sequence[Any], wide: bool) -> Ranges:
    """The characters of a parsed `[...]`."""
    if members and members[0][0].name == "NEGATE":
        return complement(class_ranges(members[1:], not wide))
    ranges: Ranges = []
    for operator, argument in members:
        if operator.name == "CATEGORY":
            found = re.findall(_CATEGORIES[argument.name.removeprefix("CATEGORY_")], ASCII)
            ranges += widened(ranges_of(found), wide)
        else:
            ranges.append(argument if operator.name == "RANGE" else (argument, argument))
    return _merged(ranges)


def widened(ranges: Ranges, wide: bool) -> Ranges:
    return [*ranges, _BEYOND_ASCII] if wide else ranges


def one_of(theory: Theory, ranges: Ranges) -> Term:
    options = [z3.Range(theory.text(chr(low)), theory.text(chr(high))) for low, high in _merged(ranges)]
    return z3.Union(options) if options else z3.Empty(z3.ReSort(theory.sorts["str"]))


def anything(theory: Theory) -> Term:
    return z3.Full(z3.ReSort(theory.sorts["str"]))


def only(theory: Theory, text: Term, ranges: Ranges) -> Term:
    return z3.InRe(text, z3.Star(one_of(theory, ranges)))


def between(theory: Theory, text: Term, name: str, language: Callable[[bool], Term]) -> Term:
    """Whether the text is in a language that is known only by its narrow and its wide form."""
    narrow, wide = language(False), language(True)
    if narrow.eq(wide):
        return z3.InRe(text, narrow)
    doubt = theory.unknown(name, "bool", text)
    theory.hint(only(theory, text, ranges_of(ASCII)))
    return either(z3.InRe(text, narrow), both(doubt, z3.InRe(text, wide)))


def full_match(theory: Theory, text: Term, pattern: str) -> Term:
    parsed = parse(pattern)
    if parsed.state.flags != re.UNICODE:
        raise Unknown
    steps = list(parsed)
    return between(theory, text, f"matches!{pattern!a}", lambda wide: _whole(theory, steps, wide))


def _whole(theory: Theory, steps: list[Any], wide: bool) -> Term:
    """Steps that cover the whole text, so that anchors and lookaheads at their start have a simple meaning."""
    if steps and steps[-1][0].name == "AT" and steps[-1][1].name in ("AT_END", "AT_END_STRING"):
        return _whole(theory, steps[:-1], wide)
    operator, argument = (steps[0][0].name, steps[0][1]) if steps else ("", None)
    if operator == "AT" and str(argument).startswith("AT_BEGINNING"):
        return _whole(theory, steps[1:], wide)
    if operator.startswith("ASSERT"):
        return z3.Intersect(_lookahead(theory, argument, operator == "ASSERT", wide), _whole(theory, steps[1:], wide))
    return _sequence(theory, steps, wide)


def _lookahead(theory: Theory, argument: Any, wanted: bool, wide: bool) -> Term:
    direction, steps = argument
    if direction < 0:
        raise Unknown
    ahead = z3.Concat(_sequence(theory, steps, wide == wanted), anything(theory))
    return ahead if wanted else z3.Complement(ahead)


def _sequence(theory: Theory, steps: Iterable[Any], wide: bool) -> Term:
    pieces = []
    for operator, argument in steps:
        if operator.name not in _STEPS:
            raise Unknown
        pieces.append(_STEPS[operator.name](theory, argument, wide))
    if len(pieces) > 1:
        return z3.Concat(pieces)
    return pieces[0] if pieces else z3.Re(theory.text(""))


def _repeat(theory: Theory, argument: Any, wide: bool) -> Term:
    least, most, steps = argument
    body = _sequence(theory, steps, wide)
    if most == 0:  # To Z3, an upper bound of 0 means none.
        return z3.Re(theory.text(""))
    if str(most) != "MAXREPEAT":
        return z3.Loop(body, least, most)
    return z3.Concat(z3.Loop(body, least, least), z3.Star(body)) if least else z3.Star(body)


def _group(theory: Theory, argument: Any, wide: bool) -> Term:
    _, flags_on, flags_off, steps = argument
    if flags_on or flags_off:
        raise Unknown
    return _sequence(theory, steps, wide)


_STEPS: dict[str, Callable[[Theory, Any, bool], Term]] = {
    "LITERAL": lambda theory, code, _: z3.Re(theory.text(chr(code))),
    "NOT_LITERAL": lambda theory, code, _: one_of(theory, complement([(code, code)])),
    "ANY": lambda theory, *_: one_of(theory, complement(ranges_of("\n"))),
    "IN": lambda theory, members, wide: one_of(theory, class_ranges(members, wide)),
    "BRANCH": lambda theory, branch, wide: z3.Union([_sequence(theory, steps, wide) for steps in branch[1]]),
    "SUBPATTERN": _group,
    "MAX_REPEAT": _repeat,
    "MIN_REPEAT": _repeat,
}
