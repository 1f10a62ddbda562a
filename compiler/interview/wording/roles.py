"""Gives a cue the role that its neighbours show: "2" is a result in "costs 2", and a test in "zone 2 costs 5"."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from . import vocabulary as words
from .cues import Cue, comparison, is_predicate, kind_of, numbers_of, scan
from ..prose import QUOTED, Parameter, Signature

_ALL_INPUTS = re.compile(r"\b(?:inputs?|arguments?|values?|numbers?|either|any)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Phrase:
    text: str
    signature: Signature
    context: str = ""
    """All that was said about the operation."""
    last_bounds: tuple[tuple[str, str], ...] = ()
    """The comparison that came last before this text."""

    def parameter(self, name: str) -> Parameter:
        return next(each for each in self.signature.parameters if each.name == name)

    def between(self, one: Cue, other: Cue) -> str:
        return self.text[one.end : other.start].strip().lower()

    def words_of(self, cue: Cue) -> str:
        return self.text[cue.start : cue.end].lower()


@dataclass(frozen=True)
class _Place:
    """A cue among its neighbours."""

    phrase: Phrase
    before: list[Cue]
    cue: Cue
    after: list[Cue]

    @property
    def left(self) -> Cue:
        return self.before[-1] if self.before else Cue("", 0, 0)

    @property
    def right(self) -> Cue:
        return self.after[0] if self.after else Cue("", len(self.phrase.text), len(self.phrase.text))

    @property
    def words_before(self) -> str:
        return self.phrase.between(self.left, self.cue)

    @property
    def words_after(self) -> str:
        return self.phrase.between(self.cue, self.right)

    def has(self, *kinds: str) -> bool:
        return any(other.kind in kinds for other in [*self.before, *self.after])

    def becomes(self, cue: Cue, *, with_left: int = 0, with_right: int = 0) -> list[Cue]:
        """All the cues, with `cue` in the place of this one and of so many neighbours."""
        return [*self.before[: len(self.before) - with_left], cue, *self.after[with_right:]]


Role = Callable[[_Place], list[Cue] | None]


def assign(phrase: Phrase) -> list[Cue]:
    cues = _with_choices(phrase, list(scan(phrase.text, phrase.signature)))
    for kind, role in _ROLES:
        for cue in [each for each in cues if each.kind == kind]:
            if cue in cues:
                index = cues.index(cue)
                cues = role(_Place(phrase, cues[:index], cue, cues[index + 1 :])) or cues
    return _with_bare_word(phrase, cues)


def _with_choices(phrase: Phrase, cues: list[Cue]) -> list[Cue]:
    """To name one of the values of a `Literal` input, quoted or not, is to test for it."""
    for each in phrase.signature.parameters:
        for choice in re.findall(r"'([^'{]+)'", each.annotation):
            for match in re.finditer(rf"""["']?(?<!\w){re.escape(choice)}s?(?!\w)["']?""", phrase.text, re.IGNORECASE):
                cues = [cue for cue in cues if not match.start() <= cue.start < match.end()]
                cues.append(Cue("test", *match.span(), f"{each.name} == {choice!r}"))
    return sorted(cues, key=lambda cue: cue.start)


def _flag(place: _Place) -> list[Cue] | None:
    """To name a boolean input is to test it. A "true" or "false" right after it is part of that test."""
    name = place.cue.code
    if kind_of(place.phrase.parameter(name)) != "flag":
        return None
    if place.right.code in {"True", "False"} and place.words_after in {"is", "=", "=="}:
        code = name if place.right.code == "True" else f"not {name}"
        return place.becomes(Cue("test", place.cue.start, place.right.end, code), with_right=1)
    return place.becomes(replace(place.cue, kind="test", about=""))


def _verdict(place: _Place) -> list[Cue] | None:
    """For `is_eligible`, "is eligible" is the result."""
    if place.has("value", "error"):
        return None
    is_denied = place.left.kind in {"not", "forbid"} and not place.words_before
    if is_denied:
        return place.becomes(Cue("value", place.left.start, place.cue.end, "False"), with_left=1)
    verb = place.phrase.signature.name.partition("_")[0].removesuffix("s")
    is_said = re.search(rf"\b(?:is|are|can|may|counts? as|{verb}s?)(?: an?| for)?$", place.words_before)
    return place.becomes(replace(place.cue, kind="value", code="True")) if is_said else None


def _as_declared(place: _Place) -> list[Cue] | None:
    """Where the result is a number, "none" is 0."""
    phrase, returns = place.phrase, place.phrase.signature.returns
    is_zero = place.cue.code == "None" and (
        returns in {"int", "float"} or (not returns and "None" not in phrase.context)
    )
    return place.becomes(replace(place.cue, code="0")) if is_zero else None


def _by_how_much(place: _Place) -> list[Cue] | None:
    """In "late by more than 20" the "by" only leads to the bound."""
    leads = place.phrase.words_of(place.cue) == "by" and place.right.bounds and not place.words_after
    return [*place.before, *place.after] if leads else None


def _counted(place: _Place) -> list[Cue] | None:
    """What follows "per" is an input, by its name or by its unit."""
    if place.cue.code != "per":
        return None
    cue, phrase = place.cue, place.phrase
    noun = re.match(r" [a-z]+", phrase.text[cue.end : place.right.start])
    if noun and not any(map(_can_be_counted, numbers_of(phrase.signature))):
        return [*place.before, *place.after]  # "20 per month", for an age.
    if _is_a_rate(phrase.signature):
        return place.becomes(replace(cue, kind="warning"))
    name = noun and _measured_in(noun[0].strip(), phrase.signature)
    if noun and name:
        return [*place.before, cue, Cue("name", cue.end + 1, cue.end + noun.end(), name), *place.after]
    return place.becomes(replace(cue, kind="warning")) if noun or place.right.kind != "name" else None


def _can_be_counted(name: str) -> bool:
    return name not in {"age", "score"}


def _is_a_rate(signature: Signature) -> bool:
    return any(re.fullmatch(words.RATE, word) for word in signature.name.split("_"))


def _measured_in(noun: str, signature: Signature) -> str | None:
    measures = [names for names, units in words.MEASURES.items() if re.fullmatch("|".join(units), noun)]
    fitting = [name for name in numbers_of(signature) if re.fullmatch("|".join(measures) or words.COUNTS, name)]
    return fitting[0] if len(fitting) == 1 else None


def _each(place: _Place) -> list[Cue] | None:
    """As in "4 each" and "each page costs 4"."""
    signature = place.phrase.signature
    counts = [name for name in numbers_of(signature) if re.fullmatch(rf"{words.COUNTS}|\w+[^s]s", name)]
    match place.after:
        case _ if _is_a_rate(signature):
            return None
        case [Cue("name", code=name), Cue("value") as value, *_] if name in counts and not place.words_after:
            return place.becomes(replace(value, code=f"{value.code} * {name}"), with_right=2)
        case _ if len(counts) == 1 and _ends_a_price(place):
            return place.becomes(replace(place.left, code=f"{place.left.code} * {counts[0]}"), with_left=1)
        case _:
            return None


def _ends_a_price(place: _Place) -> bool:
    is_final = not place.words_after.strip(".") or place.words_after.startswith("for")
    return place.left.kind == "value" and len(place.words_before.split()) <= 1 and is_final


def _apiece(place: _Place) -> list[Cue] | None:
    """As in "4 a day"."""
    if place.left.kind != "value" or place.words_before not in {"a", "an"} or _is_a_rate(place.phrase.signature):
        return None
    per = Cue("operator", place.left.end, place.cue.start, "per")
    return [*place.before, per, place.cue, *place.after]


def _excess(place: _Place) -> list[Cue] | None:
    """In "18 for every hour over 40" only the hours beyond the bound count."""
    match place.before[-2:], place.cue.bounds:
        case [Cue(code="per"), Cue("name") as name], [(">", bound)] if not place.words_before:
            if place.right.kind != "name" and not place.words_after.strip("."):
                excess = Cue("value", name.start, place.cue.end, f"max({name.code} - {bound}, 0)")
                return place.becomes(excess, with_left=1)
    return None


def _after(place: _Place) -> list[Cue] | None:
    """Only an "up to 3" elsewhere shows whether "after 3 visits" takes in the third."""
    bounds = place.cue.bounds
    said = place.phrase.words_of(place.cue)
    if "first" in said:  # With a rate, the first few are a tier and not a case.
        is_open = bool(re.search(r"\b(?:per|each|every|times|an? (?:hour|day|minute))\b|\*", place.phrase.context))
    else:
        closed = bounds and re.search(rf"(?i)\b(?:within|up to|first) {bounds[0][1]}\b", place.phrase.context)
        is_open = said.startswith("after") and not closed and ("<=", bounds[0][1]) not in place.phrase.last_bounds
    return place.becomes(Cue("warning", place.cue.start, place.cue.end)) if is_open else None


def _follow_up(place: _Place) -> list[Cue]:
    """A comparative with no number takes up where the last bound left off. After a value, it changes that value."""
    cue = place.cue
    beyond = [(words.OPPOSITE[operator], operand) for operator, operand in place.phrase.last_bounds]
    fitting = [(cue.code, b[1]) if b[0] == "!=" else b for b in beyond if b[0][0] in (cue.code, "!")]
    if not fitting or (" " not in place.phrase.words_of(cue) and _qualifies_a_value(place)):
        return place.becomes(replace(cue, kind="warning"))
    return place.becomes(comparison(cue.start, cue.end, fitting[0]))


def _qualifies_a_value(place: _Place) -> bool:
    """As in "4 more" and "a further 4"."""
    follows = place.left.kind in {"value", "name"} and not re.search(r"\b(?:for|if|when)\b", place.words_before)
    return follows or (place.right.kind == "value" and not place.words_after)


def _limit(place: _Place) -> list[Cue] | None:
    """In "2 per day, but at most 20" the bound is on the result."""
    if not _follows_a_sum(place) or place.has("test") or len(place.cue.bounds) != 1:
        return None
    operator, operand = place.cue.bounds[0]
    is_denied = place.left.kind == "not"
    function = {"<=": "min", ">=": "max"}.get(words.OPPOSITE[operator] if is_denied else operator)
    limit = Cue("limit", place.cue.start, place.cue.end, f"{function}({{0}}, {operand})")
    return place.becomes(limit, with_left=is_denied) if function else None


def _follows_a_sum(place: _Place) -> bool:
    follows_but = re.search(r"\bbut (?:not? )?$", place.phrase.text[: place.cue.start])
    is_last = not (place.after or place.words_after.strip("."))
    return bool(follows_but) and is_last and place.has("operator")


def _none_of(place: _Place) -> list[Cue] | None:
    """As in "no items"."""
    is_count = place.right.kind == "name" and place.right.code in numbers_of(place.phrase.signature)
    if place.phrase.words_of(place.cue) == "no" and is_count and not place.words_after:
        return place.becomes(comparison(place.cue.start, place.cue.end, ("==", "0")))
    return None


def _equality(place: _Place) -> list[Cue] | None:
    cue = place.cue
    is_text = cue.code[0] in "'\""
    is_compared = _is_compared_text(place) if is_text else _is_number(place) and _is_compared_number(place)
    if _is_operand(place) or not is_compared:
        return None
    test = comparison(cue.start, cue.end, ("==", cue.code.replace("{", r"\x7b")))
    return place.becomes(replace(test, about="text") if is_text else test)


def _is_operand(place: _Place) -> bool:
    sides = ((place.left, place.words_before), (place.right, place.words_after))
    return any(cue.kind == "operator" and not link for cue, link in sides)


def _is_number(place: _Place) -> bool:
    said = place.phrase.words_of(place.cue)
    return bool(re.fullmatch(r"-?[\d.]+", place.cue.code)) and (said in words.NUMBER_WORDS or said[-1].isdigit())


def _is_compared_text(place: _Place) -> bool:
    if not any(kind_of(each) == "text" for each in place.phrase.signature.parameters):
        return False
    others = [other for other in [*place.before, *place.after] if other.kind in {"value", "error"}]
    return any(other.code[:1] not in {"'", '"'} for other in others) or (
        _is_beside_a_name(place) and _cannot_be_the_outcome(place)
    )


def _is_compared_number(place: _Place) -> bool:
    """People say "free at 50" and "free for 2 hours" of more than that one number."""
    lead = place.phrase.text[: place.cue.start].lower()
    is_zero = place.cue.code == "0"
    if not is_zero and re.search(r"\b(?:at|once|with|for)\b(?:(?! (?:if|when) )[a-z_ ])*$", lead):
        return place.cue.code == "1" and place.right.kind == "name" and _has_other_outcome(place)
    is_introduced = re.search(r"^\W*$|\b(?:for|at|with|reject|(?:if|when) (?:it is|it's|there (?:is|are))) $", lead)
    opens = not lead.strip()
    if is_introduced and (_cannot_be_the_outcome(place) if opens else _has_other_outcome(place)):
        return not opens or not re.match(r"if\b|when\b|for\b", place.phrase.text[place.cue.end :].strip())
    return _is_beside_a_name(place) and _cannot_be_the_outcome(place)


def _has_other_outcome(place: _Place) -> bool:
    return place.has("value", "error")


def _is_beside_a_name(place: _Place) -> bool:
    left = place.before[-2] if place.left.kind == "not" and len(place.before) > 1 else place.left
    links = {"", "is", "of", "=", "equals", "is not"}
    return (left.kind == "name" and place.phrase.between(left, place.cue) in links) or (
        place.right.kind == "name" and not place.words_after
    )


def _cannot_be_the_outcome(place: _Place) -> bool:
    kinds = [other.kind for other in place.before]
    follows_if = "if" in kinds and "test" not in kinds[kinds.index("if") :]
    return follows_if or place.has("error") or any(other.kind == "value" for other in place.after)


def _shared_test(place: _Place) -> list[Cue] | None:
    """One test of several inputs: "width or height is negative"."""
    match place.before[-3:]:
        case [Cue("name") as one, Cue("or" | "and") as joint, Cue("name") as other] if place.cue.about:
            return place.becomes(_of_each(place.cue, [one.code, other.code], joint.kind), with_left=3)
    match place.before[-4:]:
        case [Cue("name") as one, Cue("or" | "and"), Cue("name") as other, Cue("must" | "forbid") as pivot]:
            test = _of_each(place.cue, [one.code, other.code], "and" if pivot.kind == "must" else "or")
            return [*place.before[:-4], pivot, test, *place.after]
    return _shared_error(place) if place.has("error") and not place.has("test") else None


def _shared_error(place: _Place) -> list[Cue] | None:
    match place.after[:3]:
        case [Cue("name") as one, Cue("or" | "and"), Cue("name") as other]:
            return place.becomes(_of_each(place.cue, [one.code, other.code], "or"), with_right=3)
    inputs = numbers_of(place.phrase.signature)
    speaks_of_all = _ALL_INPUTS.search(place.phrase.text) and not place.has("name") and place.cue.about == "number"
    return place.becomes(_of_each(place.cue, inputs, "or")) if speaks_of_all and len(inputs) > 1 else None


def _of_each(test: Cue, names: list[str], joint: str) -> Cue:
    code = f" {joint} ".join(f"({test.code.replace('{0}', name)})" for name in names)
    return Cue("test", test.start, test.end, code)


def _obligation(place: _Place) -> list[Cue] | None:
    """ "Children must pay 5" requires nothing of the input."""
    return [*place.before, *place.after] if place.right.kind == "value" and not place.has("error") else None


def _other_of(place: _Place) -> list[Cue] | None:
    """The name in "any other zone" tests nothing."""
    is_other = (place.left.kind == "default" and not place.words_before) or (
        place.right.kind == "default" and not place.words_after
    )
    return place.becomes(replace(place.cue, about="maybe")) if is_other else None


def _with_bare_word(phrase: Phrase, cues: list[Cue]) -> list[Cue]:
    """A text result may lack its quotes, as in "90 or more is an A", unless others have theirs."""
    if not _may_have_bare_words(phrase) or {"value", "error"} & {cue.kind for cue in cues}:
        return cues
    lead = rf"(?i:(?:{words.LEADS_TO_A_VALUE}|otherwise)(?: an?)?)"
    found = re.search(
        rf"(?:\b{lead}|\ban?(?= [A-Z])|:|->) ([A-Za-z]+[+-]?)(?:\.?$| (?:if|when|otherwise)\b)", phrase.text
    )
    if not found or any(cue.start < found.end(1) and cue.end > found.start(1) for cue in cues):
        return cues
    return sorted([*cues, Cue("value", *found.span(1), repr(found[1]))], key=lambda cue: cue.start)


def _may_have_bare_words(phrase: Phrase) -> bool:
    returns = phrase.signature.returns
    may_be_text = returns.startswith(("str", "Literal")) or not (returns or is_predicate(phrase.signature))
    return may_be_text and not re.search(QUOTED, phrase.context)


_ROLES: tuple[tuple[str, Role], ...] = (
    ("name", _flag),
    ("verdict", _verdict),
    ("value", _as_declared),
    ("warning", _by_how_much),
    ("operator", _counted),
    ("each", _each),
    ("name", _apiece),
    ("test", _excess),
    ("test", _after),
    ("follow-up", _follow_up),
    ("test", _limit),
    ("not", _none_of),
    ("value", _equality),
    ("must", _obligation),
    ("test", _shared_test),
    ("name", _other_of),
)
