"""Inputs at which a rounding meets an exact half, and the outcome shows which way it went.

What is rounded is nearly always linear in each number of the input, so two evaluations give a congruence to solve.
That also serves for a product of two inputs, on which Z3 gives up.
"""

import ast
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import chain, islice

from ..model import Arguments, Module, Operation, Rule
from .calls import Call, holds, rank_inputs, try_call
from .finder import Finder
from .places import Place, one_of_each, replaced
from .roundings import Rounding, RoundingMeter
from .samples import expressions
from .session import Session, repeatable

_NAMES = frozenset({"round", "round_half_up", "quantize", "to_integral_value"})
_STEPS = (Decimal("0.01"), Decimal("0.0001"), Decimal("0.000001"))
_PLACES, _BASES = 6, 6
"""How many numbers of an input are varied, and how many inputs of a rule."""
_SCAN, _SAMPLES = 250, 150
_EVALUATIONS = 400
"""For each rule of the operation, and as many again for the roundings that are then still without a half."""
_OPEN_COST = 20
"""An open result is found by Z3."""
_SIMPLE = 10**9
"""A quotient that was cut to 28 digits is taken for the nearest fraction with at most this denominator."""


@repeatable
def halves(module: Module, operation: Operation, known: Sequence[Sequence[Arguments]]) -> list[Call]:
    """`known` has some inputs for each rule."""
    nodes = (node for root in expressions(module, operation) for node in ast.walk(root))
    if not any(map(_may_round, nodes)):
        return []
    search = _Search(module, operation)
    starts = [search.start_from(inputs) for inputs in known]
    search.insist([each for start in starts for each in start])
    return list(search.found.values())


def _may_round(node: ast.AST) -> bool:
    return getattr(node, "id", getattr(node, "attr", "")) in _NAMES or bool(getattr(node, "format_spec", None))


@dataclass(frozen=True)
class _Trace:
    call: Call
    roundings: list[Rounding]


@dataclass(frozen=True)
class _Line:
    """A rounding's units, as one number of the input moves from `start` in whole steps."""

    start: Decimal
    step: Decimal
    rounding: Rounding
    slope: Fraction

    def halves(self) -> Iterator[Decimal]:
        """The nearest on both sides, above even and odd numbers, and then those beside zero."""
        units = self.rounding.units.limit_denominator(_SIMPLE)
        solutions = [each for half in (1, 3) for each in _congruence(self.slope, Fraction(half, 2) - units)]
        for centre in (0, round(-units / self.slope)):
            for turn in (0, -1, 1, -2, 2, 3):
                for first, period in solutions:
                    yield self.start + (centre + (first - centre) % period + turn * period) * self.step

    def lost_by_floats(self) -> Iterator[Decimal]:
        """Halves that the same line, worked out in floats, falls just short of."""
        unit, units = Fraction(10) ** -self.rounding.places, self.rounding.units.limit_denominator(_SIMPLE)
        rate = self.slope * unit / Fraction(self.step)
        offset = units * unit - rate * Fraction(self.start)
        for first, period in _congruence(2 * self.slope, 1 - 2 * units):
            for number in (self.start + (first + turn * period) * self.step for turn in range(_SCAN)):
                inexact = float(rate) * float(number) + float(offset)
                if abs(Fraction(str(inexact))) < abs(rate * Fraction(number) + offset):
                    yield number


def _congruence(slope: Fraction, target: Fraction) -> Iterator[tuple[int, int]]:
    """The least `n` from 0 up with `slope * n` equal to `target` modulo 2, and the period, if there is one."""
    scale = math.lcm(slope.denominator, target.denominator)
    factor, wanted = int(slope * scale), int(target * scale)
    common = math.gcd(factor, 2 * scale)
    if wanted % common == 0:
        period = 2 * scale // common
        yield wanted // common * pow(factor // common, -1, period) % period, period


class _Search:
    def __init__(self, module: Module, operation: Operation) -> None:
        self._meter = RoundingMeter()
        self._session, self._operation = Session(module, self._meter), operation
        self._left = 0
        self._sites: set[Hashable] = set()
        self.found: dict[tuple[Hashable, tuple[Rule, ...], str], Call] = {}
        """By the rounding, the rules that apply, and the kind of half."""

    def start_from(self, inputs: Sequence[Arguments]) -> list[Arguments]:
        """Returns the most telling input, if there is one."""
        self._left = _EVALUATIONS
        bases = rank_inputs(self._session, self._operation, inputs)[:_BASES]
        for arguments in bases:
            self._vary(arguments)
        return bases[:1]

    def insist(self, inputs: Sequence[Arguments]) -> None:
        """For a rounding of what is already rounded, or of a length or a count of days."""
        self._left = 2 * _EVALUATIONS
        samples = Finder.of_inputs(self._session, self._operation).candidates(_SAMPLES, inputs)
        for arguments in chain(_scanned(inputs, self._moves), samples):
            if not self._lacking() or self._left <= 0:
                return
            if trace := self._trace(arguments):
                self._keep(trace)

    def _lacking(self) -> set[Hashable]:
        return self._sites - {site for site, _, kind in self.found if kind == "apart"}

    def _moves(self, arguments: Arguments, moved: Arguments) -> bool:
        before, after = (
            [each.number for each in trace.roundings if each.site in self._lacking()] if trace else []
            for trace in map(self._trace, (arguments, moved))
        )
        return bool(after) and before != after

    def _vary(self, arguments: Arguments) -> None:
        base = self._trace(arguments)
        if base is None:
            return
        self._keep(base)
        for place, number in one_of_each(arguments)[:_PLACES]:
            for step in [Decimal(1)] if isinstance(number, int) else _STEPS:
                if any(not self._has(each, base, "apart") for each in base.roundings):
                    self._follow(arguments, place, type(number), Decimal(str(number)), step)

    def _has(self, rounding: Rounding, trace: _Trace, kind: str) -> bool:
        return (rounding.site, trace.call.rules, kind) in self.found

    def _follow(self, arguments: Arguments, place: Place, kind: type, number: Decimal, step: Decimal) -> None:
        def at(value: Decimal) -> _Trace | None:
            return self._trace(replaced(arguments, place, kind(value)))

        start = round(number / step) * step
        here = at(start)
        for line in _lines(here, at(start + step), start, step) or _lines(here, at(start - step), start, -step):
            for trace in filter(None, map(at, dict.fromkeys(line.halves()))):
                self._keep(trace)
            for trace in filter(None, map(at, islice(line.lost_by_floats(), 2))):
                self._keep(trace, line.rounding.site)

    def _trace(self, arguments: Arguments) -> _Trace | None:
        if self._left <= 0:
            return None
        call = try_call(self._session, self._operation, arguments)
        self._left -= _OPEN_COST if call and call.is_open else 1
        self._meter.seen = []
        return _Trace(call, list(self._meter.seen)) if call and holds(self._session, self._operation, call) else None

    def _keep(self, trace: _Trace, lost_at: Hashable = None) -> None:
        self._sites.update(each.site for each in trace.roundings)
        for rounding in (each for each in trace.roundings if each.is_half):
            kinds = [_kind(rounding), "lost" if rounding.site == lost_at else ""]
            for kind in filter(None, kinds):
                if not self._has(rounding, trace, kind) and self._shows(rounding.site, trace.call):
                    self.found[rounding.site, trace.call.rules, kind] = trace.call

    def _shows(self, site: Hashable, call: Call) -> bool:
        self._meter.flipped = site
        try:
            return call.is_open or not holds(self._session, self._operation, call)
        finally:
            self._meter.flipped = None


def _kind(half: Rounding) -> str:
    """Between them, the kinds tell each of `decimal`'s ways with a half from the others."""
    if half.units < 0:
        return "negative" if half.tells_modes_apart else ""
    return "apart" if half.tells_modes_apart else "alike"


def _lines(here: _Trace | None, there: _Trace | None, start: Decimal, step: Decimal) -> list[_Line]:
    lines: dict[Hashable, _Line] = {}
    for one, other in zip(here.roundings, there.roundings, strict=False) if here and there else ():
        if one.site == other.site and (slope := (other.units - one.units).limit_denominator(_SIMPLE)):
            lines.setdefault(one.site, _Line(start, step, one, slope))
    return list(lines.values())


def _scanned(inputs: Sequence[Arguments], moves: Callable[[Arguments, Arguments], bool]) -> Iterator[Arguments]:
    """Each number that a rounding depends on, a cent or a unit at a time."""
    for arguments in inputs:
        for place, number in one_of_each(arguments)[:_PLACES]:
            step = Decimal(1) if isinstance(number, int) else _STEPS[0]
            values = (type(number)(Decimal(str(number)) + count * step) for count in range(1, _SCAN))
            row = [replaced(arguments, place, value) for value in values]
            yield from row if moves(arguments, row[_SCAN // 10]) else ()
