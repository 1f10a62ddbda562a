"""What a translation accumulates besides its value."""

import ctypes
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeVar

import z3

from .logic import Term, all_of, any_of, both, implies, known, negate
from .values import Atom, Inexpressible, Many, Option, Row, Stream, Value

LAST_CHARACTER = 0x2FFFF
"""Z3's alphabet ends here."""

MOST_STEPS = 60_000
EFFORT = 300_000
"""For one question, in Z3's own count of steps, which unlike time gives the same verdict on every machine."""

T = TypeVar("T")


class TooLarge(Exception):
    """The formula would take longer to build than it is worth."""


@dataclass(frozen=True)
class Test:
    """One elementary question that an expression asks. `margin` is left minus right, where numbers are compared."""

    reached: Term
    truth: Term
    margin: Term | None = None
    step: Term = 1

    @cached_property
    def sides(self) -> list[Term]:
        """The conditions of being right at it, or right beside it."""
        if self.margin is None:
            return [self.truth, negate(self.truth)]
        return [self.margin == 0, self.margin == self.step, self.margin == -self.step]


class Theory:
    def __init__(self, context: z3.Context) -> None:
        self.context = context
        self.effort = EFFORT
        self.facts: list[Term] = []
        """True of Python, whatever the input, or of every state in which a call can begin."""
        self.hints: list[Term] = []
        """Where these hold, a model is likely to be real. They steer the choice of a model and prove nothing."""
        self.limits: dict[str, list[Term]] = {}
        """The formula is Python's meaning only where these hold. The keys are the words by which a verdict says so."""
        self.guesses = 0
        """How often a value was left unknown or only described by facts."""
        self.has_exact_decimals = False
        """Whether sums and products of short Decimals are exact, as they are until one needs over 28 digits."""
        self.short_terms: dict[int, tuple[Term, bool]] = {}
        """What `digits` has found out, by a term's id."""
        self.tests: list[Test] = []
        self.path: Term = True
        self.bound: tuple[Term, ...] = ()
        self._faults: list[Term] = []
        self._names: dict[Hashable, str] = {}
        self._done: dict[Hashable, tuple[Any, Term, list[Test], dict[str, list[Term]]]] = {}
        self._kept: list[Term] = []
        self._steps = 0
        self.sorts = {"int": z3.IntSort(context), "bool": z3.BoolSort(context)}
        self.sorts |= {"real": z3.RealSort(context), "str": z3.StringSort(context)}

    def step(self, cost: int = 1) -> None:
        self._steps += cost
        if self._steps > MOST_STEPS:
            raise TooLarge

    def term(self, term: Term) -> Term:
        if isinstance(term, bool):
            return z3.BoolVal(term, self.context)
        return z3.IntVal(term, self.context) if known(term) else term

    def real(self, number: Any) -> Term:
        if isinstance(number, z3.ArithRef):
            return z3.ToReal(number) if number.is_int() else number
        return z3.RealVal(str(Fraction(number)), self.context)

    def text(self, text: str) -> Term:
        # z3.StringVal would read a backslash in the text as the start of an escape.
        codes = [ord(character) for character in text]
        if max(codes, default=0) > LAST_CHARACTER:
            raise Inexpressible
        array = (ctypes.c_uint * len(codes))(*codes)
        return z3.SeqRef(z3.Z3_mk_u32string(self.context.ref(), len(codes), array), self.context)

    def symbol(self, name: str, sort: str, *arguments: Term) -> Term:
        """An unknown, or an unknown function applied to the arguments."""
        terms = [self.term(argument) for argument in arguments]
        return z3.Function(name, *(term.sort() for term in terms), self.sorts[sort])(*terms)

    def unknown(self, name: str, sort: str, *arguments: Term) -> Term:
        """A value that Python fixes and the formula does not."""
        self.guesses += 1
        return self.symbol(name, sort, *arguments)

    def fact(self, *facts: Term) -> None:
        # Under a quantifier the fact would need one too. Leaving it out only allows more.
        if not self.bound:
            self.facts.extend(facts)

    def hint(self, *hints: Term) -> None:
        if not self.bound:
            self.hints.extend(hints)

    def limit(self, words: str, condition: Term) -> None:
        self.limits.setdefault(words, []).append(False if self.bound else implies(self.path, condition))
        self.hint(condition)

    def test(self, truth: Term, margin: Term | None = None, step: Term = 1) -> None:
        if not self.bound and not known(truth):
            self.tests.append(Test(self.path, truth, margin, step))

    def raises_if(self, condition: Term) -> None:
        self._faults.append(both(self.path, condition))

    @contextmanager
    def under(self, condition: Term) -> Iterator[None]:
        """What is translated inside is evaluated only where the condition holds."""
        outer = self.path
        self.path = both(outer, condition)
        try:
            yield
        finally:
            self.path = outer

    def attempt(self, translate: Callable[[], T]) -> tuple[T, Term]:
        """The translation and the condition under which it raises, which is not passed on."""
        outer, self._faults = self._faults, []
        try:
            return translate(), any_of(self._faults)
        finally:
            self._faults = outer

    def quietly(self, translate: Callable[[], T]) -> T:
        return self.attempt(translate)[0]

    def once(self, key: Hashable, translate: Callable[[], T]) -> T:
        """Translates what does not depend on where it is used, and repeats only its effects."""
        if key not in self._done:
            outer = self.path, self.bound, self.tests, self.limits
            self.path, self.bound, self.tests, self.limits = True, (), [], {}
            try:
                self._done[key] = (*self.attempt(translate), self.tests, self.limits)
            finally:
                self.path, self.bound, self.tests, self.limits = outer
        value, fault, tests, limits = self._done[key]
        self.raises_if(fault)
        for words, conditions in limits.items():
            self.limits.setdefault(words, []).append(not self.bound and implies(self.path, all_of(conditions)))
        if not self.bound:
            self.tests += [replace(test, reached=both(self.path, test.reached)) for test in tests]
        return value

    @contextmanager
    def any_index(self) -> Iterator[Term]:
        """A variable to quantify over. It is named by depth, so that equal expressions give equal terms."""
        outer = self.bound
        self.bound = (*outer, self.symbol(f"index!{len(outer)}", "int"))
        try:
            yield self.bound[-1]
        finally:
            self.bound = outer

    def exists(self, length: Term, holds: Callable[[Term], Term]) -> Term:
        with self.any_index() as index:
            inside = both(index >= 0, index < length)
            body, fault = self.attempt(lambda: both(inside, holds(index)))
        if fault is not False:
            # Whether Python gets as far as the item that raises depends on those before it.
            reached = self.unknown(self.name("reached", Atom("bool", fault)), "bool", *self.bound)
            self.raises_if(both(reached, z3.Exists([index], self.term(both(inside, fault)))))
        return body if known(body) else z3.Exists([index], body)

    def forall(self, length: Term, holds: Callable[[Term], Term]) -> Term:
        return negate(self.exists(length, lambda index: negate(holds(index))))

    def name(self, step: str, *operands: Value) -> str:
        """The same name whenever the same step is applied to the same operands."""
        key = (step, *map(self.fingerprint, operands))
        return self._names.setdefault(key, f"step!{len(self._names)}")

    def new_name(self) -> str:
        return self.name(f"new {len(self._names)}")

    def fingerprint(self, value: Value) -> Hashable:
        match value:
            case Atom():
                return value.kind, self._identity(value.term)
            case Option():
                return "option", self._identity(value.present), self.fingerprint(value.value)
            case Row():
                return value.name, *map(self.fingerprint, value.fields.values())
            case Many():
                return value.kind, *((self._identity(guard), self.fingerprint(item)) for guard, item in value.entries)
            case Stream():
                with self.any_index() as index:
                    return "stream", value.kind, self._identity(value.length), self.fingerprint(value.at(index))
        return None

    def _identity(self, term: Term) -> Hashable:
        if known(term):
            return repr(term)
        self._kept.append(term)  # Z3 reuses the id of a term that was freed.
        return term.get_id()
