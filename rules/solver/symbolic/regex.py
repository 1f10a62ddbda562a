"""Python's regular expressions as Z3's.

Classes such as `\\d` hold hundreds of ranges beyond ASCII. Each pattern is therefore built twice: narrow, where they
hold none of those characters, and wide, where they hold all. Python's answer lies between the two.
"""

import re
from collections.abc import Callable, Iterable

import z3

from ...regex_syntax import Branch, Character, Group, LookAround, Node, Nodes, Repeat, parse
from .logic import Term, both, either
from .theory import LAST_CHARACTER, Theory
from .values import Unknown

Ranges = list[tuple[int, int]]

ASCII = "".join(map(chr, range(128)))
_BEYOND_ASCII = (128, LAST_CHARACTER)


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


def class_ranges(node: Character, wide: bool) -> Ranges:
    ranges = list(node.ranges)
    for category in node.categories:
        ranges += widened(ranges_of(re.findall(category, ASCII)), wide != node.negated)
    return complement(ranges) if node.negated else _merged(ranges)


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
    nodes, flags = parse(pattern)
    if flags != re.UNICODE:
        raise Unknown
    return between(theory, text, f"matches!{pattern!a}", lambda wide: _whole(theory, nodes, wide))


def _whole(theory: Theory, nodes: Nodes, wide: bool) -> Term:
    """Nodes that cover the whole text, so that anchors and lookaheads at their start have a simple meaning."""
    match nodes:
        case (*rest, "end") | ("start", *rest):
            return _whole(theory, tuple(rest), wide)
        case LookAround(body, True, positive), *rest:
            ahead = z3.Concat(_sequence(theory, body, wide == positive), anything(theory))
            return z3.Intersect(ahead if positive else z3.Complement(ahead), _whole(theory, tuple(rest), wide))
    return _sequence(theory, nodes, wide)


def _sequence(theory: Theory, nodes: Nodes, wide: bool) -> Term:
    pieces = [_language(theory, node, wide) for node in nodes]
    if len(pieces) > 1:
        return z3.Concat(pieces)
    return pieces[0] if pieces else z3.Re(theory.text(""))


def _language(theory: Theory, node: Node, wide: bool) -> Term:
    match node:
        case Character("literal", [(code, _)]):
            return z3.Re(theory.text(chr(code)))
        case Character():
            return one_of(theory, class_ranges(node, wide))
        case Branch(options):
            return z3.Union([_sequence(theory, option, wide) for option in options])
        case Group(body, flags_on=0, flags_off=0, atomic=False):
            return _sequence(theory, body, wide)
        case Repeat(body, least, most):
            return _repeat(theory, _sequence(theory, body, wide), least, most)
    raise Unknown


def _repeat(theory: Theory, body: Term, least: int, most: int | None) -> Term:
    if most == 0:  # To Z3, an upper bound of 0 means none.
        return z3.Re(theory.text(""))
    if most is not None:
        return z3.Loop(body, least, most)
    return z3.Concat(z3.Loop(body, least, least), z3.Star(body)) if least else z3.Star(body)
