"""Checking a module's rules for gaps, conflicts, dead rules, undefined expressions and open results."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

from ...core.cache import Cache
from ..diagnostics import Problem
from ..evaluate import TooCostly
from ..meaning import fingerprint, operation_key
from ..model import Arguments, Module, Operation, Rule
from ..outcomes import fixes_result
from . import messages
from .dead_rules import why_dead
from .effect_checks import EffectChecks
from .examples import check_example
from .finder import Finder, Grade, Question
from .forms import case_rules, general_rules, result_fields
from .local import LocalFinder
from .questions import Groups, Questions
from .scales import with_scaled_results
from .session import Session, repeatable
from .symbolic.logic import all_of
from .symbolic.unknowns import SIZE
from .table_checks import nearest_rows, overlapping, rows_among

_MOST_CONFLICTS = 10
_OPEN_TRIES = 8
_SOUND: set[str] = set()
"""The fingerprints of the modules in which this process has found no blocking problem."""


@dataclass(frozen=True, kw_only=True)
class Doubt:
    """Something that could be neither shown nor ruled out. It does not block."""

    operation: str
    rules: tuple[str, ...]
    line: int
    message: str


@dataclass(frozen=True)
class Analysis:
    problems: tuple[Problem, ...]
    grades: Mapping[str, Grade | Literal["described"]]
    """For each operation, how well it is established that it has no further blocking problem."""
    limits: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each operation, what its grade takes for granted or leaves to search."""
    doubts: tuple[Doubt, ...] = ()


class _Review(NamedTuple):
    grade: Grade
    limits: Sequence[str]
    problems: Sequence[Problem] = ()
    doubts: Sequence[Doubt] = ()


def analyse(module: Module, cache: Cache | None = None) -> Analysis:
    """`cache` keeps the grades of the operations that have neither a problem nor a doubt."""
    session = Session(claimed := with_scaled_results(module))
    reviews = {operation.name: _review(session, operation, cache) for operation in claimed.operations}
    problems = tuple(problem for review in reviews.values() for problem in review.problems)
    _remember_if_sound(module, problems)
    return Analysis(
        problems,
        {each.name: "described" if each.described else reviews[each.name].grade for each in module.operations},
        {name: tuple(review.limits) for name, review in reviews.items()},
        tuple(doubt for review in reviews.values() for doubt in review.doubts),
    )


@repeatable
def _review(session: Session, operation: Operation, cache: Cache | None) -> _Review:
    key = cache and ["grade", operation_key(session.module, operation)]
    if cache and (known := cache.get(key)):
        return _Review(*known)
    found = _OperationAnalysis(session, operation)
    if cache and not (found.problems or found.doubts):
        cache.put(key, [found.grade, found.limits])
    return _Review(found.grade, found.limits, found.problems, found.doubts)


def _remember_if_sound(module: Module, problems: tuple[Problem, ...]) -> None:
    if not any(problem.blocking for problem in problems):
        _SOUND.add(fingerprint(module))


def blocking_problems(module: Module) -> list[Problem]:
    return [] if fingerprint(module) in _SOUND else [each for each in analyse(module).problems if each.blocking]


class _OperationAnalysis:
    def __init__(self, session: Session, operation: Operation) -> None:
        self._session = session
        self._operation = operation
        self._ask = Questions(session, operation)
        self._finder = LocalFinder.of_inputs(session, operation)
        self._examples = session.examples(operation)
        self._unproved: dict[Grade, set[str]] = {}
        self.doubts: list[Doubt] = []
        self._overlaps: list[Sequence[Rule]] = []
        # Conditions come first, while the formulas are still free of all that the outcomes bring in.
        self.problems = [*self._undecidable(), *self._uncovered(), *self._dead(), *self._overlapping()]
        self.problems += [
            *self._stuck(self._ask.refused_pin),
            *self._stuck(partial(self._ask.unsatisfiable, self._spare_results())),
        ]
        self.problems += self._new(self._refuted_examples())
        self.problems += list(self._underspecified())
        self._changes = EffectChecks(self._finder, self._witness_from)
        self.problems += self._new(self._changes.problems())
        if not self._changes.tried_every_order:
            self._unproved.setdefault("searched", set()).add("conflicts")
        self.problems.sort(key=lambda problem: (not problem.blocking, problem.line))
        self.limits = () if operation.described else tuple(self._limits())
        self.grade: Grade = (
            "searched" if "searched" in self._unproved else "proved_bounded" if self.limits else "proved"
        )

    def _limits(self) -> Iterator[str]:
        if searched := self._unproved.get("searched"):
            yield f"only searched for {', '.join(sorted(searched))}"
        if bounded := self._unproved.get("proved_bounded"):
            yield f"{self._bound}, for {', '.join(sorted(bounded))}" if self._finder.is_stateful else self._bound
        finders = dict.fromkeys([self._finder, self._changes.finder])
        yield from sorted({words for finder in finders for words in finder.limits()})

    @property
    def _bound(self) -> str:
        return f"{'tables and collections' if self._finder.is_stateful else 'collections'} of up to {SIZE} items"

    def _spare_results(self) -> list[Any]:
        """More allowed results than a short table can have taken."""
        calls = [] if fixes_result(self._operation) else self._finder.calls
        returning = {rules: call for call in calls if (rules := self._ask.returning(call))}
        allowed = (self._ask.results(call).allowed(rules, most=SIZE + 1) for rules, call in returning.items())
        return [result for each in allowed for result in each.results]

    def _witness(self, question: Question, topic: str) -> Arguments | None:
        return self._witness_from(self._finder, question, topic)

    def _witness_from(self, finder: Finder, question: Question, topic: str) -> Arguments | None:
        answer = finder.find(question)
        if answer.witness is None:
            self._unproved.setdefault(answer.grade, set()).add(topic)
            return None
        return finder.smallest(question, answer.witness)

    def _doubt(self, rule: Rule, message: str) -> None:
        self._unproved.setdefault("searched", set()).add("examples" if rule.kind == "example" else "dead rules")
        self.doubts.append(Doubt(operation=self._operation.name, rules=(rule.label,), line=rule.line, message=message))

    def _new(self, problems: Iterator[Problem]) -> list[Problem]:
        reported = {(problem.kind, problem.rules) for problem in self.problems}
        return [problem for problem in problems if (problem.kind, problem.rules) not in reported]

    def _undecidable(self) -> Iterator[Problem]:
        suspects: list[Rule | None] = [rule for rule in self._operation.rules if rule.condition]
        for rule in [None, *suspects] if self._operation.assumptions else suspects:
            witness = self._witness(self._ask.undecidable(rule), "undefined expressions")
            if witness is not None and (fault := self._ask.fault(witness)):
                yield messages.undefined(self._operation, witness, fault)

    def _uncovered(self) -> Iterator[Problem]:
        if not self._operation.described and (witness := self._witness(self._ask.uncovered(), "gaps")) is not None:
            nearest = nearest_rows(self._session.evaluator, self._operation, witness)
            yield messages.gap(self._operation, witness, nearest)

    def _overlapping(self) -> Iterator[Problem]:
        table = self._operation.table
        while table and table.policy == "UNIQUE" and len(self._overlaps) < _MOST_CONFLICTS:
            witness = self._witness(overlapping(self._ask, self._overlaps), "overlaps")
            if witness is None:
                return
            self._overlaps.append(rows_among(self._operation, self._ask.returning(witness)))
            yield messages.overlap(self._operation, witness, self._overlaps[-1])

    def _dead(self) -> Iterator[Problem]:
        for rule in general_rules(self._operation):
            answer = self._finder.find(self._ask.applying(rule))
            if answer.impossible:
                yield messages.dead(self._operation, rule, *why_dead(self._finder, rule))
            elif answer.witness is None:
                short = f" There is none with {self._bound}." if answer.grade == "proved_bounded" else ""
                self._doubt(rule, f"No input was found where {rule.label} applies, but it was not proved dead.{short}")

    def _stuck(self, question: Callable[[Groups], Question]) -> Iterator[Problem]:
        reported = list(self._overlaps)
        while len(reported) < _MOST_CONFLICTS:
            witness = self._witness(question(reported), "conflicts")
            if witness is None:
                return
            results, rules = self._ask.results(witness), self._ask.returning(witness)
            fault = results.fault(rules)
            reported.append([fault.rule] if fault and fault.rule else results.core(rules))
            yield (
                messages.undefined(self._operation, witness, fault)
                if fault
                else messages.conflict(results, reported[-1])
            )

    def _refuted_examples(self) -> Iterator[Problem]:
        for example in (rule for rule in self._operation.rules if rule.kind == "example"):
            try:
                yield from check_example(self._session, self._operation, example, self._examples)
            except TooCostly as reason:
                self._doubt(example, f"{example.label} was not checked against the other rules: {reason}.")

    def _underspecified(self) -> Iterator[Problem]:
        gaps = [*self._loose_fields()] or [*self._hidden_gap()] if case_rules(self._operation) else []
        yield from [messages.only_described(self._operation)] if self._operation.described else gaps or self._open()

    def _loose_fields(self) -> Iterator[Problem]:
        for name in result_fields(self._operation):
            if (witness := self._witness(self._ask.unmentioned(name), "gaps")) is not None:
                yield messages.loose_field(self._operation, witness, self._ask.returning(witness), name)

    def _hidden_gap(self) -> Iterator[Problem]:
        kinds = {rule.kind for rule in self._operation.rules}
        if "always" in kinds and "otherwise" not in kinds:
            witness = self._witness(self._ask.only_always(), "gaps")
            if witness is not None:
                rules = self._ask.returning(witness)
                yield messages.hidden_gap(self._operation, witness, rules, self._ask.two_results(witness))

    def _open(self) -> Iterator[Problem]:
        settled = list(self._examples.values())
        question = self._ask.ambiguous(
            lambda encoding: all_of(map(encoding.differs_from, settled)),
            lambda arguments: arguments not in settled,
            _OPEN_TRIES,
        )
        if (found := self._finder.find(question).witness) is not None:
            witness = self._finder.smallest(question, found)
            yield messages.open_result(
                self._operation, witness, self._ask.returning(witness), self._ask.two_results(witness)
            )
