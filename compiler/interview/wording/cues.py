"""Finds the words of a sentence that bear on a rule: bounds, values, inputs, operators and markers."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from . import vocabulary as words
from .prose import QUOTED, Parameter, Signature

_DIGITS = r"(?:(?<![\w)%])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?"
_NUMBER = rf"[$\u20ac\xa3]?(?:{_DIGITS}|(?:{'|'.join(words.NUMBER_WORDS)})\b)"
_UNIT = rf"(?: ?(?:%|\xb0[CF]?|(?!(?:{words.LEADS_TO_A_VALUE}|if|when|for|and|or|to|per)\b)[a-z]+\b)){{0,2}}?"
_IDLE_IN_NAMES = {"is", "has", "in", "of", "num", "number", "n", "count", "a", "the"}


@dataclass(frozen=True)
class Cue:
    """Of the kind `test`, `value`, `name`, `operator`, `function`, or one of the vocabulary's markers."""

    kind: str
    start: int
    end: int
    code: str = ""
    """Python. In a test or a function, `{0}` stands for the input."""
    about: str = ""
    """The type of input that a test needs."""
    bounds: tuple[tuple[str, str], ...] = ()
    """A comparison's operators and operands."""


@dataclass(frozen=True)
class _Finder:
    pattern: re.Pattern[str]
    read: Callable[[re.Match[str]], Cue]


def scan(text: str, signature: Signature | None = None) -> list[Cue]:
    """In the order of the text. No two overlap, but that an input may be named within a bound."""
    cues: list[Cue] = []
    rest = text
    for finder in _finders(signature):
        for match in list(finder.pattern.finditer(rest)):
            cues.append(finder.read(match))
            for start, end in _consumed(match):
                rest = rest[:start] + "\0" * (end - start) + rest[end:]
    return sorted((cue for cue in cues if cue.kind), key=lambda cue: cue.start)


def kind_of(parameter: Parameter) -> str:
    """`number`, `flag`, `text`, `collection`, or `other`."""
    base = re.split(r"\W", parameter.annotation)[0]
    kinds = {"int": "number", "float": "number", "bool": "flag", "str": "text", "Literal": "text"}
    return kinds.get(base, "collection" if base in {"list", "set", "dict", "tuple"} else "other")


def mention(name: str) -> str:
    """A pattern for the ways in which prose refers to the identifier `name`."""
    parts = [part for part in name.lower().split("_") if part and part not in _IDLE_IN_NAMES]
    forms = [re.escape(name), *(["[ -]".join(parts) + "s?"] if len(parts) > 1 else [])]
    forms += [f"{part.removesuffix('s')}(?:s|d|ed|ing|ship)?" for part in parts if len(part) > 2]
    # The article is not the input `a`.
    return r"a(?= (?:is|and|or|plus|minus|times|divided|if|when|[-+*/<>=])|\W*$|,)" if name == "a" else "|".join(forms)


def _consumed(match: re.Match[str]) -> list[tuple[int, int]]:
    """The words between a bound's two parts are left for later finders, since they often name the input."""
    if match.groupdict().get("between"):
        return [(match.start(), match.start("between")), (match.end("between"), match.end())]
    return [match.span()]


def _whole(pattern: str) -> re.Pattern[str]:
    """No match begins or ends in the middle of a word."""
    return re.compile(rf"(?:(?<!\w)|(?!\w))(?:{pattern})(?:(?!\w)|(?<!\w))", re.IGNORECASE)


def _code(text: str) -> str:
    if text[0] in "\"'":
        return repr(text[1:-1])
    if not re.fullmatch(_NUMBER, text, re.IGNORECASE):
        return text
    digits = re.sub(r"[^\w.-]", "", text.lower())
    return words.NUMBER_WORDS.get(digits) or repr(float(digits) if "." in digits else int(digits))


def _fixed(kind: str, pattern: str, code: str = "", about: str = "") -> _Finder:
    return _Finder(_whole(pattern), lambda match: Cue(kind, *match.span(), code, about))


def comparison(start: int, end: int, *bounds: tuple[str, str]) -> Cue:
    code = " and ".join(f"{{0}} {operator} {operand}" for operator, operand in bounds)
    return Cue("test", start, end, code, "measure", bounds)


def _bound(pattern: str, operator: str) -> _Finder:
    def read(match: re.Match[str]) -> Cue:
        start = match.start() if not match.groupdict().get("between") else match.start("operand")
        return comparison(start, match.end(), (operator, _code(match["operand"])))

    return _Finder(_whole(pattern), read)


def _bounds(operand: str) -> Iterator[_Finder]:
    for operator, after in words.AFTER_A_BOUND.items():
        yield _bound(rf"(?P<operand>{_NUMBER})(?P<between>{_UNIT}) ?(?:{after})(?! {_NUMBER}(?! ?\w* is))", operator)
    ranges = rf"between ({operand}){_UNIT} and ({operand})|(?:from )?({_NUMBER}){_UNIT}(?: to | through |-)({_NUMBER})"
    yield _Finder(_whole(ranges), _range)
    for operator, before in words.BEFORE_A_BOUND.items():
        between = r"(?: (?:an?|the) [a-z_]+(?: [a-z]+)? of| ages?)?"
        yield _bound(
            rf"(?:{before})(?P<between>{between}) ?(?:the )?(?P<operand>{operand})(?: ?%|(?<=\d)[a-z]+)?", operator
        )


def _range(match: re.Match[str]) -> Cue:
    low, high = (_code(group) for group in match.groups() if group)
    return comparison(*match.span(), (">=", low), ("<=", high))


def _relation(pattern: str, about: str, code: str, operand: str) -> _Finder:
    def read(match: re.Match[str]) -> Cue:
        return Cue("test", *match.span(), code.format("{0}", _code(match["operand"])), about)

    return _Finder(_whole(rf"(?:{pattern}) (?:an? )?(?P<operand>{operand}|{QUOTED})"), read)


def _sign(pattern: str, operator: str) -> _Finder:
    return _Finder(_whole(pattern), lambda match: replace(comparison(*match.span(), (operator, "0")), about="number"))


def _value(match: re.Match[str]) -> Cue:
    return Cue("value", *match.span(), _code(match["operand"]))


def _tests(operand: str) -> Iterator[_Finder]:
    yield from (_relation(*relation, operand) for relation in words.RELATIONS)
    yield _Finder(re.compile(f"(?P<operand>{QUOTED})"), _value)
    yield from _bounds(operand)
    yield from (_sign(pattern, operator) for pattern, operator in words.SIGNS.items())
    yield from (_fixed("test", pattern, code, about) for pattern, about, code in words.PROPERTIES)


def _names(signature: Signature) -> Iterator[_Finder]:
    """An input's exact name comes before a word of another's, and neither is a warning."""
    own = [part for part in signature.name.split("_") if part]
    for each in signature.parameters:
        if len(each.name) > 1:
            yield _fixed("name", re.escape(each.name).replace("_", "[_ ]"), each.name)
    yield _fixed("", "[_ ]".join(own))
    yield from (_fixed("name", mention(each.name), each.name) for each in signature.parameters)
    yield _fixed("", "|".join(part for part in own if part in {"discount", "surcharge", "limit", "max", "min"}) or "\0")


@lru_cache(maxsize=8)
def _finders(signature: Signature | None) -> list[_Finder]:
    numeric = [each.name for each in signature.parameters if kind_of(each) == "number"] if signature else []
    operand = "|".join([_NUMBER, *(rf"{re.escape(name)}\b(?! (?:of )?[$\d])" for name in numeric)])
    return [
        *_tests(operand),
        *(_fixed("operator", pattern, code) for pattern, code in words.OPERATORS.items()),
        *(_fixed("value", pattern, code) for pattern, code in words.VALUES.items()),
        _Finder(re.compile(rf"(?<![\w.])(?P<operand>{_NUMBER})", re.IGNORECASE), _value),
        *(_names(signature) if signature else ()),
        *(_fixed("function", pattern, code) for pattern, code in words.FUNCTIONS.items()),
        *(_fixed(kind, pattern) for kind, pattern in words.MARKERS.items()),
    ]
