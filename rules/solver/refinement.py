"""Whether code keeps each rule of an operation, where the code has been lifted to rules of its own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from decimal import Decimal

from .. import effects
from ..evaluate import Undefined, overflows
from ..model import Arguments, Module, Raises, Rule
from ..outcomes import fixed_value
from ..state import context
from .encoding import Encoding
from .finder import Finder, Grade, Question
from .footprint import effects_of, relevant_tables
from .forms import general_rules
from .places import numbers_in
from .query import Query
from .session import Session
from .symbolic.basics import some
from .symbolic.containers import collection
from .symbolic.decision_table import DecisionTable
from .symbolic.effects import State, after
from .symbolic.expressions import Translator
from .symbolic.logic import Term, all_of, any_of, both, either, negate
from .symbolic.numbers import NO_OVERFLOW
from .symbolic.theory import Theory, TooLarge
from .symbolic.unknowns import SIZE
from .symbolic.values import Inexpressible

_MOST_QUESTIONS = 40
"""For one operation. The rules that are left then are undecided."""
_DIGITS = 19
"""A counterexample with a longer Decimal may show no more than where its 28 digits end."""
_DRAWN = "calls in which the rules allow one of the candidates for the result"


@dataclass(frozen=True)
class Refinement:
    grade: Grade
    counterexample: Arguments | None = None
    bounds: tuple[str, ...] = ()
    """In words: what a `proved_bounded` grade is confined to."""


def refines(
    module: Module, code: Module, name: str, *, may_overflow: bool, overflows_early: bool
) -> dict[str, Refinement]:
    """By label, examples aside. Decimal arithmetic is exact, so this speaks of calls that stay within its 28 digits.

    With `may_overflow`, the code computes with floats or dates, and a proof is bounded unless it overflows only
    where the rules do. With `overflows_early`, it may also overflow in a step that its lifted rules leave out.

    The code of a service must also leave the tables as the rules do, from every state in which a call can begin. If it
    takes one more parameter than they give it, that is a list of candidates for a result which they leave open.
    """
    comparison = _Comparison(module, code, name)
    found = dict(comparison.answers())
    limits = comparison.exceeded(may_overflow=may_overflow) | ({NO_OVERFLOW} if overflows_early else set())
    bounds = tuple(f"calls in which {words}" for words in sorted(limits))
    return {rule.label: comparison.bounded(rule, answer, bounds) for rule, answer in found.items()}


@dataclass(frozen=True)
class _Translation:
    breaks: dict[Rule, Term]
    limits: dict[str, Term]
    """Where the code passes each limit of the translation, though the rules pass none."""


class _Comparison:
    def __init__(self, module: Module, code: Module, name: str) -> None:
        self._operation, self._code = module.operation(name), code.operation(name)
        known = {each.name for each in (*self._operation.parameters, *context(module, self._operation))}
        drawn = [each for each in self._code.parameters if each.name not in known]
        self._candidates = drawn[0].name if drawn else ""
        if drawn:
            rules = tuple(general_rules(self._operation))
            self._operation = replace(self._operation, parameters=(*self._operation.parameters, *drawn), rules=rules)
        self._session, self._code_session = Session(module), Session(code)
        self._finder = Finder.of_inputs(self._session, self._operation)
        if self._finder.filled is not None:
            self._finder.filled |= relevant_tables(code, self._code)
        self._changes = bool(effects_of([*self._operation.rules, *self._code.rules]))
        self._translated: dict[Encoding, _Translation] = {}

    def bounded(self, rule: Rule, answer: Refinement, bounds: tuple[str, ...]) -> Refinement:
        if answer.grade == "searched":
            return answer
        if self._candidates and self._is_open([rule]):
            bounds = (_DRAWN, *bounds)
        if answer.grade == "proved_bounded" and not self._finder.is_stateful:
            bounds = (f"collections of up to {SIZE} items", *bounds)
        elif answer.grade == "proved_bounded":
            if not self._applies_to_short(rule):
                return Refinement("searched")
            bounds = (f"tables and collections of up to {SIZE} items", *bounds)
        return Refinement("proved_bounded" if bounds else "proved", None, bounds)

    def _applies_to_short(self, rule: Rule) -> bool:
        """Otherwise a proof for short tables says nothing of it."""
        encoding = self._finder.encoding(SIZE)
        return bool(Query(encoding.theory, encoding.table.applies[rule]).satisfiable())

    @staticmethod
    def _is_open(rules: Sequence[Rule]) -> bool:
        return all(rule.outcome and not fixed_value(rule.outcome) for rule in rules)

    def answers(self) -> Iterator[tuple[Rule, Refinement]]:
        """All rules are tried at once, and a group that is not proved is halved. Those about tables go one by one."""
        groups = self._first_groups()
        for _ in range(_MOST_QUESTIONS):
            if groups and (rules := groups.pop(0)):
                settled = self._ask(rules)
                yield from settled.items()
                rest = [rule for rule in rules if rule not in settled]
                groups += filter(None, [rest] if settled else [rest[: len(rest) // 2], rest[len(rest) // 2 :]])
        yield from ((rule, Refinement("searched")) for rules in groups for rule in rules)

    def _first_groups(self) -> list[list[Rule]]:
        general = general_rules(self._operation)
        return [[rule] for rule in general] if self._finder.is_stateful else [general]

    def _ask(self, rules: Sequence[Rule]) -> dict[Rule, Refinement]:
        question = Question(
            formula=lambda encoding: any_of(self._translate(encoding).breaks[rule] for rule in rules),
            confirm=lambda arguments: _is_short(arguments) and self._broken(rules, arguments),
            tries=100,
        )
        answer = self._finder.find(question)
        if answer.witness is not None:
            witness = self._finder.smallest(question, answer.witness)
            call = {name: value for name, value in witness.items() if name != self._candidates}
            return dict.fromkeys(self._broken(rules, witness), Refinement("searched", call))
        return dict.fromkeys(rules, Refinement(answer.grade)) if answer.impossible or len(rules) == 1 else {}

    def _translate(self, encoding: Encoding) -> _Translation:
        if encoding in self._translated:
            return self._translated[encoding]
        theory = encoding.theory
        theory.has_exact_decimals = True
        ours = encoding.table
        _ = ours.pinned
        with _limits_apart(theory) as added:
            translator = Translator(theory, self._code_session.module, self._code_session.evaluator)
            code = DecisionTable(translator, self._code, encoding.values)
            returns = both(code.returns, negate(code.pin_raises), code.pin_allowed)
            left = self._state_after(encoding, code, code)
        differs = self._states_differ(encoding, left, self._state_after(encoding, ours, code))
        within = both(ours.assumed, *(all_of(conditions) for conditions in theory.limits.values()))
        limits = {words: both(within, negate(all_of(conditions))) for words, conditions in added.items()}
        offered = self._is_offered(encoding)
        breaks = {
            rule: both(
                there, offered, either(negate(_keeps(ours, rule, code, returns)), bool(rule.outcome) and differs)
            )
            for rule, there in ours.applies.items()
        }
        return self._translated.setdefault(encoding, _Translation(breaks, limits))

    def _state_after(self, encoding: Encoding, table: DecisionTable, code: DecisionTable) -> tuple[State, Term] | None:
        """With where a DO line raises, given the code's result. None if the solver cannot follow the lines."""
        with suppress(Inexpressible):
            return after(table, encoding.state, code.pinned_result, table.applies) if self._changes else None
        return None

    def _states_differ(self, encoding: Encoding, *sides: tuple[State, Term] | None) -> Term:
        match sides:
            case (one, fails), (other, raises):
                with suppress(Inexpressible):
                    return either(fails, raises, encoding.may_differ(one, other))
        return self._changes

    def _is_offered(self, encoding: Encoding) -> Term:
        """Where no result is drawn, or else the rules allow one of the candidates."""
        if not self._candidates:
            return True
        ours, candidates = encoding.table, collection(encoding.theory, encoding.values[self._candidates])
        is_drawn = both(ours.returns, negate(ours.where(lambda rule: fixed_value(rule.outcome))))
        return either(negate(is_drawn), some(encoding.theory, candidates, ours.allows))

    def exceeded(self, *, may_overflow: bool) -> set[str]:
        found = set()
        for encoding, translation in self._translated.items():
            for words, beyond in translation.limits.items():
                with suppress(Inexpressible, TooLarge):
                    is_moot = words == NO_OVERFLOW and not may_overflow
                    if is_moot or Query(encoding.theory, beyond).satisfiable() is False:
                        continue
                found.add(words)
        return found

    def _broken(self, rules: Sequence[Rule], arguments: Arguments) -> list[Rule]:
        """By the plain evaluator, on both sides."""
        due = self._session.evaluator.decide(self._operation, arguments).rules
        broken = () if self._lacks_candidate(due, arguments) else self._broken_among(due, arguments)
        return [rule for rule in broken if rule in rules]

    def _broken_among(self, due: Sequence[Rule], arguments: Arguments) -> Sequence[Rule]:
        try:
            done = effects.step(self._code_session.evaluator, self._code, arguments)
        except Undefined as undefined:
            return () if overflows(undefined) else due
        if done.raises:
            return [rule for rule in due if not _is_error(done.raises, rule.raises)]
        broken = self._session.evaluator.broken(self._operation, arguments, done.result)
        return broken or (due if self._leaves_another_state(done, due, arguments) else ())

    def _lacks_candidate(self, due: Sequence[Rule], arguments: Arguments) -> bool:
        if not (self._candidates and self._is_open(due)):
            return False
        return all(
            self._session.evaluator.broken(self._operation, arguments, each) for each in arguments[self._candidates]
        )

    def _leaves_another_state(self, done: effects.Transition, due: Sequence[Rule], arguments: Arguments) -> bool:
        if not self._changes:
            return False
        expected = effects.after(self._session.evaluator, self._operation, arguments, done.result, due)
        return expected != {**effects.tables(self._session.module, arguments), **done.state}


@contextmanager
def _limits_apart(theory: Theory) -> Iterator[dict[str, list[Term]]]:
    """Yields the limits of what is translated within, which the theory then forgets."""
    own, theory.limits = theory.limits, {}
    try:
        yield theory.limits
    finally:
        theory.limits = own


def _keeps(ours: DecisionTable, rule: Rule, code: DecisionTable, returns: Term) -> Term:
    """`returns` is where the code gives a result without failing."""
    if not rule.outcome:
        return code.where(lambda each: _is_error(each.raises, rule.raises))
    if returns is False:
        return False
    with ours.theory.under(both(ours.applies[rule], returns)):
        return both(returns, ours.clause(rule.outcome, ours.scope.binding({"result": code.pinned_result})).met)


def _is_error(raised: Raises | None, wanted: Raises | None) -> bool:
    """A rule that gives no message allows any."""
    return bool(raised and wanted and raised.error == wanted.error and wanted.message in ("", raised.message))


def _is_short(arguments: Arguments) -> bool:
    decimals = (number for _, number in numbers_in(arguments) if isinstance(number, Decimal))
    return all(len(number.as_tuple().digits) <= _DIGITS for number in decimals)
