"""Finds the words of a sentence that bear on a rule: bounds, values, inputs, operators and markers."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from . import vocabulary as words
from ..prose import QUOTED, Parameter, Signature, parse_expression

_DIGITS = r"(?:(?<![\w)%])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?"
_NO_PRONOUN = r"(?<!any)(?<!no )(?:(?<!er )|(?!one\b))"
"""As in "a longer one"."""
_NUMBER = rf"[$\u20ac\xa3]?(?:{_DIGITS}|{_NO_PRONOUN}(?:{'|'.join(words.NUMBER_WORDS)})\b)"
_NO_UNIT = f"{words.LEADS_TO_A_VALUE}|if|when|for|and|or|to|per|up|down|from|at|with|on"
_UNIT = rf"(?: ?(?:%|\xb0[CF]?|km/h|(?!(?:{_NO_UNIT})\b)[a-z]+\b)){{0,3}}?"
_NO_PRICE = "".join(f"(?<!{verb} )(?<!{verb}s )" for verb in ("cost", "pay", "get"))
"""In "two guests pay 90 and more guests 140" there is no "90 and more"."""
_IDLE_IN_NAMES = {"is", "has", "in", "of", "num", "number", "n", "count", "a", "the", "at", "on"}


@dataclass(frozen=True)
class Cue:
    """A `test`, `value`, `name`, `operator`, `function`, `limit`, `follow-up`, `concession`, `verdict` or marker."""

    kind: str
    start: int
    end: int
    code: str = ""
    """Python. In a test, a function or a limit, `{0}` stands for what it is applied to."""
    about: str = ""
    """The type of input that a test needs. For a name, `maybe` if the word may not mean the input."""
    bounds: tuple[tuple[str, str], ...] = ()
    """A comparison's operators and operands."""


@dataclass(frozen=True)
class _Finder:
    pattern: re.Pattern[str]
    read: Callable[[re.Match[str]], Cue]


@lru_cache(maxsize=256)
def scan(text: str, signature: Signature | None = None) -> tuple[Cue, ...]:
    """In the order of the text. No two overlap, but that an input may be named within a bound."""
    cues: list[Cue] = []
    rest = text
    for finder in _finders(signature):
        for match in finder.pattern.finditer(rest):
            cues.append(finder.read(match))
            for start, end in _consumed(match):
                rest = rest[:start] + "\0" * (end - start) + rest[end:]
    return tuple(sorted((cue for cue in cues if cue.kind), key=lambda cue: cue.start))


def kind_of(parameter: Parameter) -> str:
    """`number`, `flag`, `text`, `collection`, or `other`."""
    base = re.split(r"\W", parameter.annotation)[0]
    kinds = {"int": "number", "float": "number", "bool": "flag", "str": "text", "Literal": "text"}
    return kinds.get(base, "collection" if base in {"list", "set", "dict", "tuple"} else "other")


def numbers_of(signature: Signature) -> list[str]:
    return [each.name for each in signature.parameters if kind_of(each) == "number"]


def is_predicate(signature: Signature) -> bool:
    return signature.returns == "bool" or (not signature.returns and bool(re.match("(?:is|can|has)_", signature.name)))


def mention(name: str) -> str:
    """A pattern for the ways in which prose refers to the identifier `name`."""
    if name == "a":  # Not the article.
        return r"a(?= (?:is|and|or|plus|minus|times|divided|if|when|otherwise|[-+*/<>=\0])|\W*$|,)"
    parts = _telling_words(name)
    return "|".join([re.escape(name), *(["[ -]".join(map(_inflected, parts))] if parts else [])])


def comparison(start: int, end: int, *bounds: tuple[str, str]) -> Cue:
    code = " and ".join(f"{{0}} {operator} {operand}" for operator, operand in bounds)
    return Cue("test", start, end, code, "measure", bounds)


def _telling_words(name: str) -> list[str]:
    return [part for part in name.lower().split("_") if part and part not in _IDLE_IN_NAMES]


def _inflected(word: str) -> str:
    if len(word) <= 2 or word in words.IRREGULAR:
        return words.IRREGULAR.get(word, word)
    stem = re.sub("(?<=[a-z]{3})(?:ies|y)$|(?<=[xh])es$|(?<!s)s$|(?<=weigh)t$", "", word)
    return f"(?:{word}s?|{stem}(?:s|es|y|ies|d|ed|ing|ship)?)"


def _consumed(match: re.Match[str]) -> list[tuple[int, int]]:
    """The words between a bound's two parts are left for later finders, since they often name the input."""
    if match.groupdict().get("between"):
        return [(match.start(), match.start("between")), (match.end("between"), match.end())]
    return [match.span()]


@lru_cache(maxsize=1024)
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


def _in_template(text: str) -> str:
    """The user's text may hold the very mark that stands for the input."""
    return _code(text).replace("{", r"\x7b")


def _fixed(kind: str, pattern: str, code: str = "", about: str = "") -> _Finder:
    return _Finder(_whole(pattern), lambda match: Cue(kind, *match.span(), code, about))


def _bound(pattern: str, operator: str) -> _Finder:
    return _Finder(_whole(pattern), lambda match: comparison(*match.span(), (operator, _code(match["operand"]))))


def _bounds(operand: str) -> Iterator[_Finder]:
    for operator, after in words.AFTER_A_BOUND.items():
        yield _bound(rf"{_NO_PRICE}(?P<operand>{_NUMBER})(?P<between>{_UNIT}) ?(?:{after})(?! {_NUMBER})", operator)
    yield _Finder(_whole(rf"between ({operand})(?P<between>{_UNIT}) and ({operand})"), _range)
    yield _Finder(_whole(rf"(?:from )?({_NUMBER})(?P<between>{_UNIT})(?: to | through |-|\.\.)({_NUMBER})"), _range)
    for operator, before in words.BEFORE_A_BOUND.items():
        between = r"(?: (?:an?|the) [a-z_]+(?: [a-z]+)? of| ages?)?"
        unit = r"(?: ?%|(?<=\d)[a-z]+)?"
        yield _bound(rf"(?:{before})(?P<between>{between})[ -]??(?:the )?(?P<operand>{operand}){unit}", operator)


def _range(match: re.Match[str]) -> Cue:
    return comparison(*match.span(), (">=", _code(match[1])), ("<=", _code(match[3])))


def _relation(kind: str, pattern: str, about: str, code: str, operand: str) -> _Finder:
    def read(match: re.Match[str]) -> Cue:
        return Cue(kind, *match.span(), code.format("{0}", _in_template(match["operand"])), about)

    return _Finder(_whole(rf"(?:{pattern}) (?:an? )?(?P<operand>{operand}|{QUOTED})"), read)


def _pairing(pattern: str, code: str, operand: str) -> _Finder:
    def read(match: re.Match[str]) -> Cue:
        return Cue("value", *match.span(), f"({code.format(_code(match[1]), _code(match[2]))})")

    return _Finder(_whole(rf"(?:{pattern}) of ({operand}) and ({operand})"), read)


def _bracketed(operand: str) -> _Finder:
    def read(match: re.Match[str]) -> Cue:
        code = match[0].replace(" plus ", " + ").replace(" minus ", " - ")
        return Cue("value" if parse_expression(code) else "warning", *match.span(), code)

    return _Finder(re.compile(rf"\((?:{operand})(?: ?(?:[-+*/]|plus|minus) ?(?:{operand}))+\)"), read)


def _sign(pattern: str, operator: str) -> _Finder:
    return _Finder(_whole(pattern), lambda match: replace(comparison(*match.span(), (operator, "0")), about="number"))


def _value(match: re.Match[str]) -> Cue:
    return Cue("value", *match.span(), _code(match["operand"]))


def _tests(operand: str) -> Iterator[_Finder]:
    yield from (_relation("test", *relation, operand) for relation in words.RELATIONS)
    yield _Finder(re.compile(f"(?P<operand>{QUOTED})"), _value)
    yield _fixed("warning", r"\d[\d.]*(?:k|bn|mn|e-?\d+|st|nd|rd|th|:\d\d|/\d+| \d{3}|,\d\d?)")
    yield _fixed("concession", words.CONCESSION)
    yield _bracketed(operand)
    yield from (_pairing(pattern, code, operand) for pattern, code in words.PAIRINGS.items())
    yield from (_relation("limit", pattern, "", code, operand) for pattern, code in words.LIMITS.items())
    yield from (_sign(pattern, operator) for pattern, operator in words.SIGNS.items())
    yield from _bounds(operand)
    yield from (_fixed("test", pattern, code, about) for pattern, about, code in words.PROPERTIES)


def _names(signature: Signature) -> Iterator[_Finder]:
    """The function's name, each input's, and then single words of them. None of these is a warning."""
    own = signature.name.lower().split("_")
    if signature.name not in {each.name for each in signature.parameters}:
        yield _fixed("", "[_ ]".join(own) if not is_predicate(signature) else signature.name)
    longest_first = sorted(signature.parameters, key=lambda each: -len(each.name))
    yield from (_fixed("name", mention(each.name), each.name) for each in longest_first)
    yield from _words_of_names(signature.parameters)
    if is_predicate(signature):
        yield from _verdicts(own)
    yield _fixed("verdict" if is_predicate(signature) else "", f"{own[-1]}s?")


def _verdicts(own: list[str]) -> Iterator[_Finder]:
    """For `qualifies_for_loan`, "you qualify if" is a yes. For `heater_on`, "off" is a no."""
    if own[0].endswith("s") and own[0] not in _IDLE_IN_NAMES:
        yield _fixed("value", rf"(?<!not )(?<!n't )(?<!never ){_inflected(own[0])}(?= (?:only )?(?:if|when)\b)", "True")
    if opposite := words.ANTONYMS.get(own[-1]):
        yield _fixed("value", opposite, "False")


def _words_of_names(parameters: tuple[Parameter, ...]) -> Iterator[_Finder]:
    """Of `large_party`, only "large" says that it is true."""
    every = [word for each in parameters for word in _telling_words(each.name)]
    for each in parameters:
        telling = _telling_words(each.name)[: 1 if kind_of(each) == "flag" else None]
        for word in telling:
            if every.count(word) == 1:
                yield _fixed("name", _inflected(word), each.name, "maybe")


@lru_cache(maxsize=16)
def _finders(signature: Signature | None) -> list[_Finder]:
    names = numbers_of(signature) if signature else []
    operand = "|".join([_NUMBER, *(rf"(?<!\w){re.escape(name)}\b(?! (?:of )?[$\d])" for name in names)])
    return [
        *_tests(operand),
        *(_fixed("operator", pattern, code) for pattern, code in words.OPERATORS.items()),
        *(_fixed("value", pattern, code) for pattern, code in words.VALUES.items()),
        _Finder(re.compile(rf"(?<![\w.])(?P<operand>{_NUMBER})", re.IGNORECASE), _value),
        *(_names(signature) if signature else ()),
        *(_fixed("follow-up", pattern, code) for code, pattern in words.FOLLOWS_UP_A_BOUND.items()),
        *(_fixed("function", pattern, code) for pattern, code in words.FUNCTIONS.items()),
        *(_fixed(kind, pattern) for kind, pattern in words.MARKERS.items()),
    ]
