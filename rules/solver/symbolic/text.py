"""Strings and their methods."""

import ctypes
import re
import string as alphabets
from collections.abc import Callable
from decimal import Decimal
from functools import partial

import z3

from .basics import required, some, whole
from .logic import Term, both, either, implies, negate, pick
from .regex import ASCII, anything, between, complement, full_match, one_of, only, ranges_of, widened
from .theory import Theory
from .values import (
    NULL,
    Atom,
    Inexpressible,
    Many,
    Stream,
    Unknown,
    Value,
    as_atom,
    boolean,
    integer,
    never_raises,
    string,
)

# U+3000 is the last character that Python counts as white space.
_WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))


def text_of(theory: Theory, value: Value) -> Term:
    return as_atom(required(theory, value), "str").term


def constant(theory: Theory, value: Value) -> str:
    term = text_of(theory, value)
    if not z3.is_string_value(term):
        raise Inexpressible
    return python_text(term)


def python_text(term: Term) -> str:
    # `as_string` leaves escapes in, and is ambiguous about them.
    size = z3.Z3_get_string_length(term.ctx_ref(), term.ast)
    codes = (ctypes.c_uint * size)()
    z3.Z3_get_string_contents(term.ctx_ref(), term.ast, size, codes)
    return "".join(map(chr, codes))


def substring(theory: Theory, text: Term, start: Term, size: Term) -> Term:
    return z3.SubString(text, theory.term(start), theory.term(size))


def characters(theory: Theory, text: Term) -> Stream:
    return Stream("list", z3.Length(text), lambda index: string(substring(theory, text, index, 1)))


def is_ascii(theory: Theory, text: Term) -> Term:
    return only(theory, text, ranges_of(ASCII))


def has_character(theory: Theory, text: Term, name: str, wanted: str) -> Term:
    """Whether some character passes a test, of which `wanted` lists the ASCII characters that do."""

    def language(wide: bool) -> Term:
        return z3.Concat(anything(theory), one_of(theory, widened(ranges_of(wanted), wide)), anything(theory))

    return between(theory, text, name, language)


def matches(theory: Theory, text: Value, pattern: Value) -> Value:
    try:
        return boolean(full_match(theory, text_of(theory, text), constant(theory, pattern)))
    except re.error as error:
        raise Inexpressible from error


def _affix(relation: Callable[[Term, Term], Term], theory: Theory, text: Atom, affix: Value) -> Value:
    def fits(option: Value) -> Term:
        return relation(text_of(theory, option), text.term)

    return boolean(some(theory, affix, fits) if isinstance(affix, Many) else fits(affix))


def _find(theory: Theory, text: Atom, wanted: Value) -> Atom:
    return integer(z3.IndexOf(text.term, text_of(theory, wanted), theory.term(0)))


def _index(theory: Theory, text: Atom, wanted: Value) -> Value:
    theory.raises_if(negate(z3.Contains(text.term, text_of(theory, wanted))))
    return _find(theory, text, wanted)


def _count(theory: Theory, text: Atom, wanted: Value) -> Value:
    piece = text_of(theory, wanted)
    found = z3.Contains(text.term, piece)
    most = z3.Length(text.term) + pick(z3.Length(piece) == 0, 1, 0)
    raise Unknown(lambda times: both(times.term >= 0, times.term <= most, (times.term > 0) == found))


def _all_of_class(method: str, theory: Theory, text: Atom) -> Value:
    members = ranges_of(filter(getattr(str, method), ASCII))
    return boolean(between(theory, text.term, method, lambda wide: z3.Plus(one_of(theory, widened(members, wide)))))


def _cased(name: str, case: str, other: str, theory: Theory, text: Atom) -> Value:
    def language(wide: bool) -> Term:
        around = z3.Star(one_of(theory, widened(ranges_of(set(ASCII) - set(other)), wide)))
        return z3.Concat(around, one_of(theory, widened(ranges_of(case), wide)), around)

    return boolean(between(theory, text.term, name, language))


def _recase(changed: str, theory: Theory, text: Atom) -> Value:
    untouched = only(theory, text.term, ranges_of(set(ASCII) - set(changed)))
    theory.hint(untouched)
    size, rest = z3.Length(text.term), anything(theory)
    raise Unknown(
        lambda new: both(
            implies(untouched, new.term == text.term),
            negate(z3.InRe(new.term, z3.Concat(rest, one_of(theory, ranges_of(changed)), rest))),
            z3.Length(new.term) >= size,  # "ß".upper() is "SS".
            z3.Length(new.term) <= 3 * size,
        )
    )


def _strip(left: bool, right: bool, theory: Theory, text: Atom, dropped: Value = NULL) -> Value:
    ranges = ranges_of(_WHITESPACE if dropped is NULL else constant(theory, dropped))
    name = theory.name(f"strip {left} {right}", dropped)
    before, kept, after = (theory.unknown(f"{name}!{piece}", "str", text.term) for piece in range(3))
    edge, rest = one_of(theory, complement(ranges)), anything(theory)
    for strips, margin, shape in ((left, before, (edge, rest)), (right, after, (rest, edge))):
        trimmed = z3.InRe(kept, z3.Option(z3.Concat(*shape)))
        theory.fact(both(only(theory, margin, ranges), trimmed) if strips else z3.Length(margin) == 0)
    theory.fact(text.term == z3.Concat(before, kept, after))
    return string(kept)


def _remove_prefix(theory: Theory, text: Atom, prefix: Value) -> Value:
    piece = text_of(theory, prefix)
    rest = substring(theory, text.term, z3.Length(piece), z3.Length(text.term))
    return string(pick(z3.PrefixOf(piece, text.term), rest, text.term))


def _remove_suffix(theory: Theory, text: Atom, suffix: Value) -> Value:
    piece = text_of(theory, suffix)
    rest = substring(theory, text.term, 0, z3.Length(text.term) - z3.Length(piece))
    return string(pick(z3.SuffixOf(piece, text.term), rest, text.term))


def _replace(theory: Theory, text: Atom, old: Value, new: Value) -> Value:
    text_of(theory, new)
    absent = negate(z3.Contains(text.term, text_of(theory, old)))
    theory.hint(absent)
    raise Unknown(lambda replaced: implies(absent, replaced.term == text.term))


def _split(theory: Theory, text: Atom, sep: Value = NULL, maxsplit: Value = NULL) -> Value:
    if sep is NULL:
        blank = only(theory, text.term, ranges_of(_WHITESPACE))
        raise Unknown(lambda words: (words.length == 0) == blank)
    separator = text_of(theory, sep)
    theory.raises_if(z3.Length(separator) == 0)
    cut = both(z3.Contains(text.term, separator), maxsplit is NULL or whole(theory, maxsplit) != 0)
    raise Unknown(lambda pieces: both(pieces.length >= 1, (pieces.length > 1) == cut))


def _join(theory: Theory, glue: Atom, pieces: Value) -> Value:
    if not isinstance(pieces, Many) or not pieces.ordered:
        raise Unknown
    joined, started = theory.text(""), False
    for guard, piece in pieces.entries:
        with theory.under(guard):
            text = text_of(theory, piece)
        joined = pick(guard, pick(started, z3.Concat(joined, glue.term, text), text), joined)
        started = either(started, guard)
    return string(joined)


def to_text(theory: Theory, value: Value) -> Atom:
    if not isinstance(value, Atom) or value.kind not in ("str", "int", "bool"):
        raise Unknown
    if value.kind == "bool":
        return string(pick(value.term, theory.text("True"), theory.text("False")))
    if value.kind == "str":
        return value
    number = theory.term(value.term)
    return string(pick(number < 0, z3.Concat(theory.text("-"), z3.IntToStr(-number)), z3.IntToStr(number)))


def is_format_for(theory: Theory, spec: Value, value: Value) -> bool:
    """Whether formatting never raises. That depends on the value's type alone, except for `c`."""
    try:
        layout = constant(theory, spec)
        format({"int": 0, "float": 0.0, "Decimal": Decimal(), "str": ""}[as_atom(value).kind], layout)
    except (Inexpressible, KeyError, ValueError):
        return False
    return not layout.endswith("c")


def to_integer(theory: Theory, text: Atom) -> Value:
    """Exact for plain digits. Signs, spaces, underscores and other scripts are left unknown."""
    digits = z3.Plus(one_of(theory, ranges_of(alphabets.digits)))
    plain = z3.InRe(text.term, digits)
    signed = z3.InRe(text.term, z3.Concat(z3.Option(one_of(theory, ranges_of("+-"))), digits))
    theory.raises_if(both(negate(signed), theory.unknown("int!raises", "bool", text.term)))
    raise Unknown(lambda number: implies(plain, number.term == z3.StrToInt(text.term)))


METHODS: dict[str, Callable[..., Value]] = {
    "startswith": partial(_affix, z3.PrefixOf),
    "endswith": partial(_affix, z3.SuffixOf),
    "find": _find,
    "index": _index,
    "count": _count,
    "isascii": lambda theory, text: boolean(is_ascii(theory, text.term)),
    "isspace": lambda theory, text: boolean(z3.InRe(text.term, z3.Plus(one_of(theory, ranges_of(_WHITESPACE))))),
    "islower": partial(_cased, "islower", alphabets.ascii_lowercase, alphabets.ascii_uppercase),
    "isupper": partial(_cased, "isupper", alphabets.ascii_uppercase, alphabets.ascii_lowercase),
    "lower": partial(_recase, alphabets.ascii_uppercase),
    "casefold": partial(_recase, alphabets.ascii_uppercase),
    "upper": partial(_recase, alphabets.ascii_lowercase),
    "strip": partial(_strip, True, True),
    "lstrip": partial(_strip, True, False),
    "rstrip": partial(_strip, False, True),
    "removeprefix": _remove_prefix,
    "removesuffix": _remove_suffix,
    "replace": _replace,
    "split": _split,
    "rsplit": _split,
    "join": _join,
    **{name: partial(_all_of_class, name) for name in ("isdigit", "isdecimal", "isnumeric", "isalpha", "isalnum")},
    **dict.fromkeys(("title", "capitalize", "swapcase", "splitlines", "rfind", "istitle", "zfill"), never_raises),
    **dict.fromkeys(("isidentifier", "isprintable"), never_raises),
}
