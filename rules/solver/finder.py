"""Finding values that answer a question, or grounds for saying that there are none.

Z3 is asked about short collections, then about longer ones. Whatever that leaves unproved goes to a seeded search.
Nothing counts as found until the plain evaluator has confirmed it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, islice, tee
from typing import Any, Literal

import z3

from ..evaluate import TooCostly, Undefined
from ..model import Arguments, Operation, Rule
from ..state import context
from ..types import Type
from .concrete import landmarks
from .distance import Goal
from .encoding import Encoding
from .footprint import relevant_tables
from .forms import general_rules
from .hill_climbing import Climber
from .query import LEAST_EFFORT, Query
from .samples import Sampler
from .session import Session
from .shrink import shrink
from .soft_constraints import preferences
from .states import StateSampler, is_valid
from .symbolic.logic import Term, all_of, both, negate
from .symbolic.theory import TooLarge
from .symbolic.unknowns import SIZE, ModelReader, Unknowns
from .symbolic.values import Inexpressible

Grade = Literal["proved", "proved_bounded", "searched"]

_MODELS = 3
"""How many of Z3's models the evaluator may refute before the search takes over."""
_LARGEST_SIZE = 300
_GROWTH = (12, 120)
_LARGEST_TABLE = 8
_STARTS = 100
"""From how many values of the search a climb picks its starts."""


@dataclass(frozen=True, kw_only=True)
class Question:
    formula: Callable[..., Term]
    """From an Encoding and `results` unknown results: a condition that every answer meets."""
    confirm: Callable[[Arguments], object]
    results: int = 0
    tries: int = 400
    """How many values the search may try."""
    insist: bool = False
    """An answer is expected, so much longer collections are worth trying."""
    quantified: bool = False
    goal: Goal | None = None
    """Tells how far some values are from an answer, for the search to climb by."""


@dataclass(frozen=True)
class Answer:
    witness: Arguments | None = None
    grade: Grade = "proved"
    """How well it is established that there is no witness."""

    @property
    def impossible(self) -> bool:
        return self.witness is None and self.grade == "proved"


@dataclass
class _Attempt:
    witness: Arguments | None = None
    refuted: bool = False
    truncated: bool = True
    longest: int = 0
    misses: list[Arguments] = field(default_factory=list)


class Finder:
    def __init__(
        self,
        session: Session,
        operation: Operation,
        types: Mapping[str, Type],
        seeds: Iterable[Any] = (),
        size: int = SIZE,
    ) -> None:
        self.session = session
        self.operation = operation
        self.types = types
        self.size = size
        self.is_stateful = any(each.name in types for each in context(session.module, operation))
        self.filled = relevant_tables(session.module, operation) if self.is_stateful else None
        self.sampler = (StateSampler if self.is_stateful else Sampler)(session, operation, seeds)
        self._encodings: dict[int | None, Encoding] = {}
        self._found: list[Arguments] = []

    @classmethod
    def of_inputs(cls, session: Session, operation: Operation, known: Iterable[Arguments] = ()) -> "Finder":
        inputs = (*operation.parameters, *context(session.module, operation))
        finder = cls(session, operation, {each.name: each.type for each in inputs})
        finder._found += [*session.examples(operation).values(), *known]
        return finder

    @property
    def truncates(self) -> bool:
        return any(encoding.unknowns.truncated for encoding in self._encodings.values())

    def encoding(self, size: int | None) -> Encoding:
        if size not in self._encodings:
            self._encodings[size] = Encoding(self.session, self.operation, self.types, size, self.filled)
        return self._encodings[size]

    def find(self, question: Question) -> Answer:
        attempts = self._ask_all(question)
        short, witness = attempts[0], attempts[-1].witness
        if witness is None and self._is_proof(attempts):
            return Answer()
        if witness is None:
            witness = self._search(question, [miss for attempt in attempts for miss in attempt.misses])
        if witness is not None:
            self._found.append(witness)
        return Answer(witness, "proved_bounded" if short.refuted else "searched")

    def smallest(self, question: Question, witness: Arguments) -> Arguments:
        def answers(values: Arguments) -> bool:
            # Empty texts and zeros would make the rows of a state hard to tell apart.
            return not (self.is_stateful and landmarks(values) - kept) and self.answers(question, values)

        kept = landmarks(witness)
        return shrink(self.types, witness, answers, question.tries)

    def answers(self, question: Question, values: Arguments) -> bool:
        try:
            return bool(question.confirm(values)) and self._can_begin(values)
        except (Undefined, TooCostly):
            return False

    def _can_begin(self, values: Arguments) -> bool:
        with suppress(TooCostly):
            return not self.is_stateful or is_valid(self.session.evaluator, self.operation, values)
        return False

    def limits(self) -> list[str]:
        """The limits of the translation that some valid input may exceed."""
        exceeded = set()
        for encoding in self._encodings.values():
            for words, conditions in encoding.theory.limits.items():
                with suppress(Inexpressible, TooLarge):
                    beyond = both(encoding.table.assumed, negate(all_of(conditions)))
                    if Query(encoding.theory, beyond, LEAST_EFFORT).satisfiable() is False:
                        continue
                exceeded.add(words)
        return sorted(exceeded)

    @staticmethod
    def _is_proof(attempts: list[_Attempt]) -> bool:
        return attempts[1].refuted if len(attempts) > 1 else attempts[0].refuted

    def _ask_all(self, question: Question) -> list[_Attempt]:
        short = self._ask(question, self.size)
        return [short, *(self._ask_longer(question, short) if short.witness is None and short.truncated else ())]

    def _ask_longer(self, question: Question, short: _Attempt) -> list[_Attempt]:
        attempts = [self._ask(question, None, longer=short.refuted)]
        sizes = {attempts[0].longest, *(_GROWTH if question.insist else ())}
        largest = _LARGEST_TABLE if self.is_stateful else _LARGEST_SIZE
        for size in sorted(size for size in sizes if self.size < size <= largest):
            if attempts[0].refuted or attempts[-1].witness is not None:
                break
            attempts.append(self._ask(question, size))
        return attempts

    def _ask(self, question: Question, size: int | None, *, longer: bool = False) -> _Attempt:
        attempt = _Attempt()
        with suppress(Inexpressible, TooLarge):
            encoding = self.encoding(size)
            extra = Unknowns(encoding.theory, size)
            results = list(encoding.results(extra, question.results))
            attempt.truncated = encoding.unknowns.truncated or extra.truncated
            formula = both(question.formula(encoding, *results), not longer or encoding.longer_than(self.size, results))
            attempt.refuted = formula is False
            if not attempt.refuted:
                self._solve(question, encoding, formula, attempt)
        return attempt

    def _solve(self, question: Question, encoding: Encoding, formula: Term, attempt: _Attempt) -> None:
        query = Query(encoding.theory, formula, eliminate=question.quantified)
        for _ in range(_MODELS if encoding.size else 1):
            satisfiable = query.decide()
            if not satisfiable:
                # Once a refuted model is excluded, what remains may be empty for want of precision alone.
                attempt.refuted = satisfiable is False and not attempt.misses
                return
            model = query.preferred_model(preferences(encoding))
            candidate = self.read(encoding, model, attempt)
            if self.answers(question, candidate):
                attempt.witness = candidate
                return
            attempt.misses.append(candidate)
            query.require(encoding.differs_from(candidate))

    def read(self, encoding: Encoding, model: z3.ModelRef, attempt: _Attempt | None = None) -> Arguments:
        reader = ModelReader(encoding.theory, model, self.session.evaluator.records)
        values = {name: reader.read(value) for name, value in encoding.values.items()}
        if attempt:
            attempt.longest = reader.longest
        return self.session.in_key_order(values)

    def _search(self, question: Question, misses: list[Arguments]) -> Arguments | None:
        plain, again = tee(self.candidates(question.tries, misses))
        halves = islice(self.sampler.with_halves(chain(misses, again)), question.tries // 2)
        return next(filter(partial(self.answers, question), chain(plain, halves, self._climb(question, misses))), None)

    def _climb(self, question: Question, misses: list[Arguments]) -> Iterator[Arguments]:
        if question.goal:
            starts = {repr(each): each for each in (*self._found, *misses, *self.candidates(_STARTS, misses))}
            climber = Climber(self.sampler, self.types, question.goal, self._can_begin)
            yield from map(self.session.in_key_order, climber.climb(list(starts.values())))

    def candidates(self, count: int, near: Sequence[Arguments] = ()) -> Iterator[Arguments]:
        """What answered earlier questions, and then values of which some are close to those."""
        earlier = self._found[-count // 3 :]
        return islice(chain(earlier, self.sampler.candidates(self.types, [*near, *self._found, *self.calls])), count)

    @cached_property
    def calls(self) -> list[Arguments]:
        """For a service, a valid call for each rule. The search could seldom make one up."""

        def call(rule: Rule) -> Question:
            return Question(
                formula=lambda encoding: both(encoding.table.applies[rule], not rule.outcome or encoding.returning),
                confirm=lambda arguments: rule in self.session.evaluator.decide(self.operation, arguments).rules,
            )

        attempts = (self._ask(call(rule), self.size) for rule in general_rules(self.operation) if self.is_stateful)
        return [attempt.witness for attempt in attempts if attempt.witness is not None]
