"""Holds what a draft does to the words, by varying its inputs and its numbers.

A draft can hold every number and input, and still let one change nothing, or take a rate for a flat amount.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

from ..differences import ERROR
from ..prose import QUOTED, stems
from ..quantities import Quantity, quantities
from .candidates import Candidate
from .grounding import Fault, Grounding
from .probes import Probe
from .repairs import with_number_changed

_CLAUSE_END = re.compile(r"[;:(),](?!\d)|\b(?:and|but)\b")
_PER = r"(?i)\b(?:per|each|every)\b(?: \S+){{0,4}}? {0}|\d an? {0}"
_ALWAYS = re.compile(r"(?i)\b(?:always|no matter|regardless)\b")
_RELATIVE = re.compile(
    r"(?i)\b(?:adds?|off|extra|more|less|top|plus|further|surcharge|discount|except|unless|if|when"
    r"|per|each|every|apiece|times|for \d)\b|\d\S* (?:\w+ )?an? "
)
_SHIFTS_OF_A_FLAT_AMOUNT = {1, 2}
"""A change to a flat amount moves a result by one amount, or not at all."""


@dataclass(frozen=True)
class Sensitivity:
    grounding: Grounding
    draft: Candidate
    probes: Sequence[Probe]
    lift: Callable[[Iterable[str]], Iterable[Candidate]]
    is_equivalent: Callable[[Candidate], bool]
    """Whether the solver shows that another draft behaves as this one does."""

    def faults(self) -> Iterator[Fault]:
        yield from self._idle_flags()
        for sentence in self.grounding.brief.sentences:
            yield from self._idle_numbers(sentence)
            yield from self._flat_rates(sentence)
            yield from self._exceptions_to_always(sentence)

    def _inputs(self, *annotations: str) -> list[str]:
        return [each.name for each in self.grounding.signature.parameters if each.annotation in annotations]

    def _idle_flags(self) -> Iterator[Fault]:
        result = self.draft.result
        for flag in self._inputs("bool"):
            if all(result(each) == result(each.with_flipped(flag)) for each in self.probes):
                yield Fault(f"The input `{flag}` changed no result that was tried.")

    def _varied(self, quantity: Quantity) -> list[Candidate]:
        """Empty unless the draft holds the number as it is said."""
        return list(self.lift(with_number_changed(self.draft.source, quantity.value)))

    def _idle_numbers(self, sentence: str) -> Iterator[Fault]:
        for quantity in (each for each in quantities(sentence) if each.is_significant):
            varied = self._varied(quantity)
            if varied and not any(map(self._differs, varied)) and all(map(self.is_equivalent, varied)):
                yield Fault(f'The {quantity.text} of "{sentence}" changes no result.')

    def _differs(self, varied: Candidate) -> bool:
        return any(varied.result(each) != self.draft.result(each) for each in self.probes)

    def _flat_rates(self, sentence: str) -> Iterator[Fault]:
        """What a price for each unit adds grows with the units."""
        for rate in _rates(sentence, self._inputs("int", "float", "Decimal")):
            counts = {len(self._shifts(each)) for each in self._varied(rate)}
            if counts and counts <= _SHIFTS_OF_A_FLAT_AMOUNT:
                yield Fault(f'No rule takes the {rate.text} of "{sentence}" for each unit.')

    def _shifts(self, varied: Candidate) -> set[Fraction]:
        found: set[Fraction] = set()
        for probe in self.probes:
            with suppress(ValueError):  # An error, or no number.
                found.add(Fraction(varied.result(probe)) - Fraction(self.draft.result(probe)))
        return found

    def _exceptions_to_always(self, sentence: str) -> Iterator[Fault]:
        """With one flag and one value, as in "Express always costs 15", one side of the flag gives only that."""
        flags = [each for each in self._inputs("bool") if stems(each) & stems(sentence)]
        if len(flags) == 1 and _fixes_a_result(sentence) and all(self._varies(flags[0], s) for s in (True, False)):
            yield Fault(f'A rule makes an exception to "{sentence}"')

    def _varies(self, flag: str, side: object) -> bool:
        return len({self.draft.result(each) for each in self.probes if each.arguments[flag] is side} - {ERROR}) > 1


def _rates(sentence: str, inputs: Sequence[str]) -> Iterator[Quantity]:
    """Each number that its clause gives for one unit of an input, as in "4 per seat"."""
    patterns = [_PER.format(re.escape(name.rpartition("_")[2].removesuffix("s")) + r"s?\b") for name in inputs]
    for clause in _CLAUSE_END.split(sentence):
        amounts = [each for each in quantities(clause) if each.is_significant and not each.operator]
        if len(amounts) == 1 and any(re.search(each, clause) for each in patterns):
            yield amounts[0]


def _fixes_a_result(sentence: str) -> bool:
    numbers = quantities(sentence)
    is_relative = _RELATIVE.search(sentence) or any(each.operator or each.is_percent for each in numbers)
    return bool(_ALWAYS.search(sentence)) and not is_relative and len([*re.findall(QUOTED, sentence), *numbers]) == 1
