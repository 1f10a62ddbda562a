"""Holds the numbers of a draft to those of the words: none left out, none made up, and each bound on its side."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import combinations, permutations, product, repeat

from ..prose import Signature
from ..quantities import HALF, Quantity, Unit, cut, implied_numbers, quantities, units_in
from .brief import Brief
from .candidates import Candidate, Contents
from .probes import Probe

_MOST_NUMBERS_IN_AN_EXAMPLE = 7
_MOST_INPUTS_OF_AN_EXAMPLE = 5


@dataclass(frozen=True)
class NumberChecks:
    brief: Brief
    signature: Signature
    settled: frozenset[Fraction] = frozenset()
    """The numbers that the rules held before a change."""

    def is_used(self, quantity: Quantity, held: Contents) -> bool:
        """Whether the rules hold it: as it is, as a share, converted, as the next bound, or in a sum or product."""
        value = abs(quantity.value)
        if self._forms(quantity) & held.numbers or value in self.settled:
            return True
        derived = {each for other in self._said - {value} for each in _combined(value, other)}
        return bool({quantity.value - HALF, quantity.value + HALF} & held.cuts or derived & held.numbers - self._plain)

    def left_out(self, sentence: str, candidate: Candidate) -> list[Quantity]:
        telling = [each for each in quantities(sentence) if each.is_significant]
        unused = [each for each in telling if not self.is_used(each, candidate.contents)]
        shown = self.shown(sentence, candidate) if unused else set()
        return [each for each in unused if each.value not in shown]

    def shown(self, sentence: str, candidate: Candidate) -> set[int]:
        """The numbers of a worked example in prose that the draft bears out, as in "25 items need 3 boxes"."""
        numbers = [int(each.value) for each in quantities(sentence) if each.value.denominator == 1]
        found: set[int] = set()
        for at, expected in enumerate(numbers[:_MOST_NUMBERS_IN_AN_EXAMPLE]):
            for probe, given in self._calls(numbers[:at]):
                if candidate.result(probe) in (f"{expected}", f"{expected}.0"):
                    found |= {expected, *given}
        return found

    def _calls(self, numbers: list[int]) -> Iterator[tuple[Probe, tuple[int, ...]]]:
        """Each way to hand the numbers to the inputs, with those that it hands over. A list takes the rest."""
        types = {each.name: each.annotation for each in self.signature.parameters}
        counted = [name for name, type in types.items() if type in ("int", "float")]
        for given in permutations(numbers, len(counted)) if len(types) <= _MOST_INPUTS_OF_AN_EXAMPLE else ():
            rest = [each for each in numbers if each not in given]
            used = tuple(numbers) if "list[int]" in types.values() else given
            yield from zip(self._probes(dict(zip(counted, given, strict=True)), rest), repeat(used))

    def _probes(self, given: dict[str, int], rest: list[int]) -> Iterator[Probe]:
        values: dict[str, list[object]] = {"bool": [False, True], "list[int]": [rest]}
        columns = {each.name: values.get(each.annotation, []) for each in self.signature.parameters}
        columns |= {name: [value] for name, value in given.items()}
        for row in product(*columns.values()):
            yield Probe.of(self.signature.name, dict(zip(columns, row, strict=True)))

    def invented(self, held: Contents) -> list[Fraction]:
        beside = {each + step for each in self._plain for step in (-1, 1)}
        return sorted(held.numbers - self._plain - beside - self._derived)

    def unconverted(self, held: Contents) -> Iterator[tuple[str, Quantity]]:
        """Forge knows no rate between two currencies, and no rounding of pounds to kilograms."""
        mixed = [(sentence, each) for sentence, each in self.brief.quantities if each.value and self._ratios(each)]
        converted = {form for _, each in mixed for form in self._forms(each) - each.forms | self._factors(each)}
        return ((sentence, each) for sentence, each in mixed if not (self._is_exact(each) and converted & held.numbers))

    def misplaced(self, held: Contents) -> Iterator[tuple[str, Quantity, Fraction]]:
        """The number must fall on the side where the words put it: `< 18` fits "at least 18", `> 18` does not."""
        bounds = [(s, each, cut(each.operator, each.value)) for s, each in self.brief.quantities if each.operator]
        for sentence, bound, place in bounds:
            of_others = {other for _, each, other in bounds if each.value != bound.value}
            if place not in held.cuts and 2 * bound.value - place in held.cuts - of_others:
                yield sentence, bound, place

    @cached_property
    def _said(self) -> set[Fraction]:
        return {abs(each.value) for _, each in self.brief.quantities}

    @cached_property
    def _implied(self) -> set[Fraction]:
        return implied_numbers(f"{self.brief.text} {self.signature}")

    @cached_property
    def _plain(self) -> set[Fraction]:
        """The numbers that a draft may hold without working anything out."""
        forms = {form for _, each in self.brief.quantities for form in self._forms(each) | self._factors(each)}
        return {Fraction(0), Fraction(1), *forms, *self._implied, *self.settled}

    @cached_property
    def _derived(self) -> set[Fraction]:
        pairs = {each for pair in combinations(self._said, 2) for each in _combined(*pair)}
        multiples = {each * factor for each in self._said for factor in self._implied & {2, 3, HALF}}
        steps = (-1, 0, 1) if "nearest" in self.brief.text else ()
        return pairs | multiples | {(each + step) / 2 for each in self._said for step in steps}

    def _forms(self, quantity: Quantity) -> set[Fraction]:
        return set(map(abs, quantity.forms | {quantity.value * each for each in self._ratios(quantity)}))

    def _factors(self, quantity: Quantity) -> set[Fraction]:
        return {max(each, 1 / each) for each in self._ratios(quantity)}

    def _is_exact(self, quantity: Quantity) -> bool:
        return all(each.denominator == 1 and each > 1 for each in self._factors(quantity))

    def _ratios(self, quantity: Quantity) -> set[Fraction]:
        """The ratio of its unit to each of the inputs' units, or else to each of the other numbers' units."""
        own = quantity.unit
        if own is None or own in self._declared_units:
            return set()
        declared = {each for each in self._declared_units if each.dimension == own.dimension}
        beside = {q.unit for _, q in self.brief.quantities if q.unit and q.unit.dimension == own.dimension}
        return set(map(own.per, (declared or beside) - {own}))

    @cached_property
    def _declared_units(self) -> set[Unit]:
        names = [self.signature.name, *(each.name for each in self.signature.parameters)]
        names += re.findall(r"\b(?:are|is|given|all) in (\w+)", self.brief.text)
        return {each for name in names for each in units_in(name)}


def _combined(one: Fraction, other: Fraction) -> set[Fraction]:
    return {one + other, abs(one - other), one * other, one * other / 100}
