"""Holds a lifted draft to the user's words. Drafts often share a mistake, so their agreement is not enough."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from ...bound_words import LESS, MORE
from ..prose import QUOTED, Signature, stems
from ..quantities import implied_numbers, quantities
from .brief import Brief
from .candidates import Candidate, Contents
from .error_checks import ErrorChecks, is_about_errors
from .exact import is_whole
from .number_checks import NumberChecks

_ROUNDS_UP = r"(?i:\bround\w* (?:\w+ ){0,3}up\b|\bor (?:any )?part\b|\bstarted\b|\bpart(?:ial|ly)\b.*\bcounts?\b)"
_CEILING = re.compile(r"(?:\+ \w+|- 1)\) //|// \w+ \+ 1\b|\bint\(-|\(-.*//| % ")
_FURTHER_CASE = re.compile(rf"{QUOTED}|{_ROUNDS_UP}|\b(?:otherwise|else|the rest|any other|round|{MORE}|{LESS})", re.I)
_QUALIFIES = re.compile(r"\b(?:no|never|exempt|free|always|except|unless|only|if|when|waived)\b", re.IGNORECASE)
_VAGUE = re.compile(
    r"(?i)\b(?:(?:reasona|sensi)bl[ey]|appropriate|roughly|approximately|(?:about|around) \d+|or so|a bit|TBD)\b"
)


@dataclass(frozen=True)
class Fault:
    text: str
    cut: Fraction | None = None
    """For a bound on the wrong side, where the words put it."""


@dataclass(frozen=True)
class Grounding:
    """The checks for one brief."""

    brief: Brief
    signature: Signature
    before: Contents | None = None
    """What the rules held, if the brief asks for a change."""

    @cached_property
    def numbers(self) -> NumberChecks:
        return NumberChecks(self.brief, self.signature, self.before.numbers if self.before else frozenset())

    @cached_property
    def refusals(self) -> ErrorChecks:
        return ErrorChecks(self.brief, self.signature, self.before)

    def faults(self, candidate: Candidate, remarks: frozenset[str]) -> list[Fault]:
        held = candidate.contents
        left_out = [each for s in self.brief.sentences if s not in remarks for each in self._left_out(s, candidate)]
        texts = [*left_out, *self._invented(held), *self._unsuited(candidate)]
        bounds = [
            Fault(f'A rule puts {bound.text} on the wrong side of the bound in "{sentence}"', place)
            for sentence, bound, place in self.numbers.misplaced(held)
        ]
        return list(dict.fromkeys([*map(Fault, texts), *bounds]))

    def unused_numbers(self, candidate: Candidate) -> list[int]:
        unused = (each for _, each in self.brief.quantities if not self.numbers.is_used(each, candidate.contents))
        return sorted({int(each.value) for each in unused if each.is_significant})

    def passes_over(self, sentence: str, candidate: Candidate) -> bool:
        """Whether nothing in the draft can be traced to the sentence, and nothing ties it to an input."""
        said = [each for each in quantities(sentence) if each.is_significant]
        if not said:
            return not self._is_anchored(sentence)
        is_tied = any(each.operator or self.numbers.is_used(each, candidate.contents) for each in said)
        return not (is_tied or self.numbers.shown(sentence, candidate))

    def _is_anchored(self, sentence: str) -> bool:
        """Whether it holds anything that code could share with it."""
        inputs = stems(" ".join(each.name for each in self.signature.parameters))
        is_about_result = stems(f"{self.signature.name} return") & stems(sentence) and not _QUALIFIES.search(sentence)
        has_numbers = quantities(sentence) or implied_numbers(sentence) & {2, 3, 4}
        has_case = is_about_errors(sentence) or _FURTHER_CASE.search(sentence)
        return bool(has_numbers or has_case or inputs & stems(sentence) or is_about_result)

    def _left_out(self, sentence: str, candidate: Candidate) -> Iterator[str]:
        held = candidate.contents
        for each in self.numbers.left_out(sentence, candidate):
            yield f'No rule uses the {each.text} of "{sentence}"'
        known = held.texts | held.messages | (self.before.texts if self.before else set())
        for text in (each[1:-1] for each in re.findall(QUOTED, sentence)):
            if text not in known and repr(text) not in str(self.signature):
                yield f"No rule uses the text {text!r}."
        yield from self.refusals.left_out(sentence, held)
        yield from _wrong_rounding(sentence, held)
        if vague := _VAGUE.search(re.sub(QUOTED, "", sentence)):
            yield f'"{vague[0]}" leaves the rule open in "{sentence}"'
        if not self._is_anchored(sentence) and not self.before:
            yield f'No rule could be traced to "{sentence}"'

    def _invented(self, held: Contents) -> Iterator[str]:
        for number in self.numbers.invented(held):
            yield f"The rules use {number if number.denominator == 1 else float(number)}, which is not in the request."
        known = f"{self.brief.text} {self.signature} {self.brief.code} {self.brief.examples}".lower()
        for text in sorted(each for each in held.texts if re.search(r"[^\W\d]", each) and each.lower() not in known):
            yield f"The rules use the text {text!r}, which is not in the request."
        yield from self.refusals.invented(held, known)

    def _unsuited(self, candidate: Candidate) -> Iterator[str]:
        """The faults that belong to no one sentence."""
        if not self.brief.sentences:
            yield "The request has only examples, so the rules are a guess."
        for sentence, each in self.numbers.unconverted(candidate.contents):
            yield f'The units differ, and no rule is known to convert the {each.text} of "{sentence}"'
        for each in () if self.before else self.signature.parameters:
            if each.name not in candidate.contents.names:
                yield f"No rule of {self.signature.name} uses its input `{each.name}`."
        outcomes = (rule.outcome for rule in candidate.operation.rules if rule.outcome)
        if self.signature.returns == "int" and not all(map(is_whole, outcomes)):
            yield "A rule gives a fraction, and nothing says how to round it."


def _wrong_rounding(sentence: str, held: Contents) -> Iterator[str]:
    if re.search(_ROUNDS_UP, sentence) and "half" not in sentence and not _CEILING.search(held.code):
        yield f'No rule rounds up, as in "{sentence}"'
    if "round(" in held.code and re.search(r"\b(?:up|down)\b", sentence) and "round" in sentence.lower():
        yield f'A rule rounds halves to even, which is not as in "{sentence}"'
