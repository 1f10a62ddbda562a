"""Holds a lifted draft to the user's words. Drafts often share a mistake, so their agreement is not enough."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import combinations, permutations

from ....rules.typecheck.naming import EXCEPTIONS
from ..prose import QUOTED, Signature, stems
from ..quantities import HALF, LESS, MORE, Quantity, Unit, cut, implied_numbers, quantities, units_in
from .brief import Brief
from .candidates import Candidate, Contents
from .exact import is_whole
from .probes import Probe

ERROR_WORDS = re.compile(
    r"errors?\b|\b(?:exceptions?|throws?|rais(?:e|es|ed|ing)\b(?! (?:the|it|to|by|of)))", re.IGNORECASE
)
REFUSAL_WORDS = re.compile(r"\b(?:invalid|reject|refus|impossible|not (?:allowed|accepted|permitted|valid))", re.I)
_PROHIBITION = re.compile(r"\b(?:can(?:no|')t|must|may not|do(?: not|n't)|no sense)", re.IGNORECASE)
_ROUNDS_UP = re.compile(
    r"\bround\w* (?:\w+ ){0,3}up\b|\bor (?:any )?part\b|\bstarted\b|\bpart(?:ial|ly)\b.*\bcounts?\b", re.I
)
_ROUNDS_DOWN = re.compile(r"\bround\w* (?:\w+ ){0,3}down\b", re.IGNORECASE)
_CEILING = re.compile(r"(?:\+ \w+|- 1)\) //|// \w+ \+ 1\b|\bint\(-|\(-.*//| % ")
_FURTHER_CASE = re.compile(rf"\b(?:otherwise|else|the rest|any other|round|{MORE}|{LESS})", re.IGNORECASE)
_QUALIFIES = re.compile(r"\b(?:no|never|exempt|free|always|except|unless|only|if|when|waived)\b", re.IGNORECASE)
_SIGNS = re.compile(r"negative|positive|overdr|freez", re.IGNORECASE)
_MOST_NUMBERS_IN_AN_EXAMPLE = 7


@dataclass(frozen=True)
class Fault:
    text: str
    cut: Fraction | None = None
    """For a bound on the wrong side, where the words put it."""


@dataclass(frozen=True)
class Account:
    """The checks for one brief."""

    brief: Brief
    signature: Signature
    before: Contents | None = None
    """What the rules held, if the brief asks for a change."""

    @cached_property
    def may_raise(self) -> bool:
        text = re.sub(QUOTED, "", self.brief.text)
        is_test = self.signature.returns == "bool"
        hints = (
            "invalid" in text.lower() if is_test else any(e.search(text) for e in (REFUSAL_WORDS, _PROHIBITION, _SIGNS))
        )
        is_shown = any("RAISES" in each.body for each in self.brief.examples)
        return bool(ERROR_WORDS.search(text) or hints or is_shown or (self.before and self.before.errors))

    @cached_property
    def signed_inputs(self) -> set[str]:
        """Those whose negative values the words speak of."""
        names = [each.name for each in self.signature.parameters]
        sentences = filter(_speaks_of_signs, self.brief.sentences)
        named = ([name for name in names if stems(name) & stems(each)] or names for each in sentences)
        return set(names) if self.before else set().union(*named)

    @cached_property
    def may_refuse_signs(self) -> bool:
        """False if every error that the words speak of is for some other bound."""
        errors = [each for each in self.brief.sentences if is_about_errors(each)]
        are_bounded = errors and all(any(q.is_telling for q in quantities(each)) for each in errors)
        return self.may_raise and bool(self.signed_inputs or self.brief.examples or not are_bounded)

    def faults(self, candidate: Candidate, remarks: frozenset[str]) -> list[Fault]:
        held = candidate.contents
        left_out = [each for s in self.brief.sentences if s not in remarks for each in self._left_out(s, candidate)]
        texts = [*left_out, *self._invented(held), *self._unconverted(held), *self._unused_inputs(held)]
        outcomes = (rule.outcome for rule in candidate.operation.rules if rule.outcome)
        if self.signature.returns == "int" and not all(map(is_whole, outcomes)):
            texts.append("A rule gives a fraction, and nothing says how to round it.")
        return list(dict.fromkeys([*map(Fault, texts), *self._misplaced(held)]))

    def unused_numbers(self, candidate: Candidate) -> list[int]:
        unused = (each for _, each in self.brief.quantities if not self._uses(candidate.contents, each))
        return sorted({int(each.value) for each in unused if each.is_telling})

    def passes_over(self, sentence: str, candidate: Candidate) -> bool:
        """Whether nothing in the draft can be traced to the sentence, and nothing ties it to an input."""
        said = [each for each in quantities(sentence) if each.is_telling]
        if not said:
            return not self._is_anchored(sentence)
        is_unused = not any(self._uses(candidate.contents, each) for each in said)
        return is_unused and not self._shows(sentence, candidate) and not any(each.operator for each in said)

    def _is_anchored(self, sentence: str) -> bool:
        inputs = stems(" ".join(each.name for each in self.signature.parameters))
        words = (ERROR_WORDS, REFUSAL_WORDS, _FURTHER_CASE, _ROUNDS_UP, re.compile(QUOTED))
        is_about_result = stems(f"{self.signature.name} return") & stems(sentence) and not _QUALIFIES.search(sentence)
        has_numbers = quantities(sentence) or implied_numbers(sentence) & self._all_implied - {100}
        return bool(
            has_numbers or inputs & stems(sentence) or is_about_result or any(w.search(sentence) for w in words)
        )

    def _left_out(self, sentence: str, candidate: Candidate) -> Iterator[str]:
        held = candidate.contents
        unused = [each for each in quantities(sentence) if each.is_telling and not self._uses(held, each)]
        shown = self._shows(sentence, candidate) if unused else set()
        yield from (f'No rule uses the {each.text} of "{sentence}"' for each in unused if each.value not in shown)
        for text in (each[1:-1] for each in re.findall(QUOTED, sentence)):
            if text not in held.texts | held.messages and not (self.before and text in self.before.texts):
                yield f"No rule uses the text {text!r}."
        yield from self._left_out_errors(re.sub(QUOTED, "", sentence), held)
        yield from self._wrong_rounding(sentence, held)
        yield from self._left_out_zero(sentence, held)
        if not self._is_anchored(sentence) and not self.before:
            yield f'No rule could be traced to "{sentence}"'

    def _left_out_errors(self, sentence: str, held: Contents) -> Iterator[str]:
        refuses = self.signature.returns not in ("bool", "str") and REFUSAL_WORDS.search(sentence)
        named = set(re.findall(r"\b[A-Z]\w+Error\b", sentence))
        is_missing = (ERROR_WORDS.search(sentence) or refuses) and not held.errors
        if (is_missing or named - held.errors) and not self.before:
            yield f'No rule raises the error of "{sentence}"'

    def _left_out_zero(self, sentence: str, held: Contents) -> Iterator[str]:
        """Any code may hold a 0, so here it must be a bound or a floor."""
        forbids = is_about_errors(sentence) or (_SIGNS.search(sentence) and _PROHIBITION.search(sentence))
        is_said = any(each.operator and each.value == 0 for each in quantities(sentence))
        is_held = {-HALF, HALF} & held.cuts or re.search(r"max\(0,|, 0\)", held.code)
        if forbids and is_said and not is_held:
            yield f'No rule has the bound at 0 of "{sentence}"'

    def _wrong_rounding(self, sentence: str, held: Contents) -> Iterator[str]:
        if _ROUNDS_UP.search(sentence) and "half" not in sentence and not _CEILING.search(held.code):
            yield f'No rule rounds up, as in "{sentence}"'
        if "round(" in held.code and re.search(r"\b(?:up|down)\b", sentence) and "round" in sentence.lower():
            yield f'A rule rounds halves to even, which is not as in "{sentence}"'

    def _uses(self, held: Contents, quantity: Quantity) -> bool:
        value = abs(quantity.value)
        if self._forms(quantity) & held.numbers or (self.before and value in self.before.numbers):
            return True
        derived = {each for other in self._said - {value} for each in _combined(value, other)}
        return bool({quantity.value - HALF, quantity.value + HALF} & held.cuts or derived & held.numbers - self._plain)

    def _shows(self, sentence: str, candidate: Candidate) -> set[Fraction]:
        """The numbers of a worked example in prose that the draft bears out, as in "25 items need 3 boxes"."""
        numbers = [int(each.value) for each in quantities(sentence) if each.value.denominator == 1]
        numbers = numbers[:_MOST_NUMBERS_IN_AN_EXAMPLE]
        found = set()
        for at, expected in enumerate(numbers):
            for probe, given in self._calls(numbers[:at]):
                found |= {expected, *given} if candidate.result(probe) in (f"{expected}", f"{expected}.0") else set()
        return set(map(Fraction, found))

    def _calls(self, numbers: list[int]) -> Iterator[tuple[Probe, tuple[int, ...]]]:
        parameters = self.signature.parameters
        counted = [each.name for each in parameters if each.annotation in ("int", "float")]
        others = [each for each in parameters if each.name not in counted]
        for given in permutations(numbers, len(counted)):
            for flags in range(2 ** min(len(others), 3)):
                values = {"bool": False, "list[int]": [each for each in numbers if each not in given]}
                if all(each.annotation in values for each in others):
                    rest = {p.name: values[p.annotation] or bool(flags >> at & 1) for at, p in enumerate(others)}
                    named = dict(zip(counted, given, strict=True)) | rest
                    listed = tuple(numbers) if any(each.annotation != "bool" for each in others) else given
                    yield Probe.of(self.signature.name, {each.name: named[each.name] for each in parameters}), listed

    @cached_property
    def _said(self) -> set[Fraction]:
        return {abs(each.value) for _, each in self.brief.quantities}

    @cached_property
    def _all_implied(self) -> set[Fraction]:
        return implied_numbers(f"{self.brief.text} {self.signature}")

    @cached_property
    def _plain(self) -> set[Fraction]:
        """The numbers that a draft may hold without working anything out."""
        forms = {form for _, each in self.brief.quantities for form in self._forms(each)}
        factors = {factor for _, each in self.brief.quantities for factor in self._factors(each)}
        return {
            Fraction(0),
            Fraction(1),
            *forms,
            *factors,
            *self._all_implied,
            *(self.before.numbers if self.before else ()),
        }

    def _forms(self, quantity: Quantity) -> set[Fraction]:
        converted = {
            quantity.value * quantity.unit.size / each.size for each in self._other_units(quantity) if quantity.unit
        }
        return set(map(abs, quantity.forms | converted))

    def _factors(self, quantity: Quantity) -> set[Fraction]:
        ratios = [quantity.unit.size / each.size for each in self._other_units(quantity) if quantity.unit]
        return {max(each, 1 / each) for each in ratios}

    def _other_units(self, quantity: Quantity) -> set[Unit]:
        """The units that it has to be converted to or from: those of the inputs, or else those of other numbers."""
        own = quantity.unit
        names = [self.signature.name, *(each.name for each in self.signature.parameters)]
        names += re.findall(r"\b(?:are|is|given|all) in (\w+)", self.brief.text)
        named = {each for name in names for each in units_in(name) if own and each.dimension == own.dimension}
        beside = {q.unit for _, q in self.brief.quantities if q.unit and own and q.unit.dimension == own.dimension}
        return set() if own in named else (named or beside) - {own}

    def _unconverted(self, held: Contents) -> Iterator[str]:
        """Forge knows no rate between two currencies, and no rounding of pounds to kilograms."""
        mixed = [(s, each) for s, each in self.brief.quantities if each.value and self._other_units(each)]
        converted = {form for _, each in mixed for form in self._forms(each) - each.forms | self._factors(each)}
        for sentence, each in mixed:
            is_exact = all(factor.denominator == 1 and factor > 1 for factor in self._factors(each))
            if not (is_exact and converted & held.numbers):
                yield f'The units differ, and no rule is known to convert the {each.text} of "{sentence}"'

    def _invented(self, held: Contents) -> Iterator[str]:
        beside = {each + step for each in self._plain for step in (-1, 1)}
        derived = {each for pair in combinations(self._said, 2) for each in _combined(*pair)}
        derived |= {each * factor for each in self._said for factor in self._all_implied & {2, 3, HALF}}
        halves = {(each + step) / 2 for each in self._said for step in (-1, 0, 1) if "nearest" in self.brief.text}
        for number in sorted(held.numbers - self._plain - beside - derived - halves):
            yield f"The rules use {float(number):g}, which is not in the request."
        known = f"{self.brief.text} {self.signature} {self.brief.code} {self.brief.examples}".lower()
        for text in sorted(each for each in held.texts if re.search(r"[^\W\d]", each) and each.lower() not in known):
            yield f"The rules use the text {text!r}, which is not in the request."
        if held.errors and not self.may_raise:
            yield "The rules raise an error, and the request speaks of none."
        yield from (
            f"The rules raise {e}, which is not in the request."
            for e in held.errors - set(EXCEPTIONS)
            if e.lower() not in known
        )

    def _unused_inputs(self, held: Contents) -> Iterator[str]:
        for name in (each.name for each in self.signature.parameters if not self.before):
            if name not in held.names:
                yield f"No rule of {self.signature.name} uses its input `{name}`."

    def _misplaced(self, held: Contents) -> Iterator[Fault]:
        """The number must fall on the side where the words put it: `< 18` fits "at least 18", `> 18` does not."""
        bounds = [(s, each, cut(each.operator, each.value)) for s, each in self.brief.quantities if each.operator]
        for sentence, bound, place in bounds:
            of_others = {other for _, each, other in bounds if each.value != bound.value}
            if place not in held.cuts and 2 * bound.value - place in held.cuts - of_others:
                yield Fault(f'A rule puts {bound.text} on the wrong side of the bound in "{sentence}"', place)


def is_about_errors(sentence: str) -> bool:
    return bool(ERROR_WORDS.search(sentence) or REFUSAL_WORDS.search(sentence))


def _speaks_of_signs(sentence: str) -> bool:
    low = [each for each in quantities(sentence) if each.value <= 1]
    if is_about_errors(sentence):
        return bool(low)
    return bool(_SIGNS.search(sentence)) or any(
        each.value < 0 or (each.value, each.operator) == (0, "<=") for each in low
    )


def _combined(one: Fraction, other: Fraction) -> set[Fraction]:
    return {one + other, abs(one - other), one * other, one * other / 100}
