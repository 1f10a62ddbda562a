"""Whether code keeps each rule of an operation, where the code has been lifted to rules of its own."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from ..evaluate import Undefined, overflows
from ..model import Arguments, Module, Raises, Rule
from .encoding import Encoding
from .finder import Finder, Grade, Question
from .forms import general_rules
from .places import numbers_in
from .query import Query
from .session import Session
from .symbolic.decision_table import DecisionTable
from .symbolic.expressions import Translator
from .symbolic.logic import Term, all_of, any_of, both, negate
from .symbolic.numbers import NO_OVERFLOW
from .symbolic.theory import TooLarge
from .symbolic.unknowns import SIZE
from .symbolic.values import Inexpressible

_MOST_QUESTIONS = 40
"""For one operation. The rules that are left then are undecided."""
_DIGITS = 19
"""A counterexample with a longer Decimal may show no more than where its 28 digits end."""


@dataclass(frozen=True)
class Refinement:
    grade: Grade
    counterexample: Arguments | None = None
    bounds: tuple[str, ...] = ()
    """In words: what a `proved_bounded` grade is confined to."""


def refines(module: Module, code: Module, name: str, *, may_overflow: bool) -> dict[str, Refinement]:
    """By label, examples aside. Decimal arithmetic is exact, so this speaks of calls that stay within its 28 digits.

    With `may_overflow`, the code computes with floats or dates, and a proof is bounded unless it overflows only
    where the rules do.
    """
    comparison = _Comparison(module, code, name)
    found = dict(comparison.answers())
    bounds = comparison.exceeded(may_overflow=may_overflow)
    return {rule.label: _bounded(answer, bounds) for rule, answer in found.items()}


def _bounded(answer: Refinement, bounds: tuple[str, ...]) -> Refinement:
    if answer.grade == "searched":
        return answer
    short = (f"collections of up to {SIZE} items",) if answer.grade == "proved_bounded" else ()
    return Refinement("proved_bounded" if short or bounds else "proved", None, (*short, *bounds))


@dataclass(frozen=True)
class _Translation:
    breaks: dict[Rule, Term]
    limits: dict[str, Term]
    """Where the code passes each limit of the translation, though the rules pass none."""


class _Comparison:
    def __init__(self, module: Module, code: Module, name: str) -> None:
        self._session, self._code_session = Session(module), Session(code)
        self._operation, self._code = module.operation(name), code.operation(name)
        self._finder = Finder.of_inputs(self._session, self._operation)
        self._translated: dict[Encoding, _Translation] = {}

    def answers(self) -> Iterator[tuple[Rule, Refinement]]:
        """All rules are tried at once, and a group that is not proved is halved."""
        groups = [general_rules(self._operation)]
        for _ in range(_MOST_QUESTIONS):
            if groups and (rules := groups.pop(0)):
                settled = self._ask(rules)
                yield from settled.items()
                rest = [rule for rule in rules if rule not in settled]
                groups += filter(None, [rest] if settled else [rest[: len(rest) // 2], rest[len(rest) // 2 :]])
        yield from ((rule, Refinement("searched")) for rules in groups for rule in rules)

    def _ask(self, rules: Sequence[Rule]) -> dict[Rule, Refinement]:
        question = Question(
            formula=lambda encoding: any_of(self._translate(encoding).breaks[rule] for rule in rules),
            confirm=lambda arguments: _is_short(arguments) and self._broken(rules, arguments),
            tries=100,
        )
        answer = self._finder.find(question)
        if answer.witness is not None:
            witness = self._finder.smallest(question, answer.witness)
            return dict.fromkeys(self._broken(rules, witness), Refinement("searched", witness))
        return dict.fromkeys(rules, Refinement(answer.grade)) if answer.impossible or len(rules) == 1 else {}

    def _translate(self, encoding: Encoding) -> _Translation:
        if encoding in self._translated:
            return self._translated[encoding]
        theory = encoding.theory
        theory.has_exact_decimals = True
        ours = encoding.table
        _ = ours.pinned  # The limits of the rules' own formulas come first.
        own = {words: len(conditions) for words, conditions in theory.limits.items()}
        within = both(ours.assumed, *(all_of(conditions) for conditions in theory.limits.values()))
        translator = Translator(theory, self._code_session.module, self._code_session.evaluator)
        code = DecisionTable(translator, self._code, encoding.values)
        returns = both(code.returns, negate(code.pin_raises), code.pin_allowed)
        added = {words: all_of(conditions[own.get(words, 0) :]) for words, conditions in theory.limits.items()}
        limits = {words: both(within, negate(holds)) for words, holds in added.items()}
        breaks = {rule: both(there, negate(_keeps(ours, rule, code, returns))) for rule, there in ours.applies.items()}
        return self._translated.setdefault(encoding, _Translation(breaks, limits))

    def exceeded(self, *, may_overflow: bool) -> tuple[str, ...]:
        found = set()
        for encoding, translation in self._translated.items():
            for words, beyond in translation.limits.items():
                with suppress(Inexpressible, TooLarge):
                    is_moot = words == NO_OVERFLOW and not may_overflow
                    if is_moot or Query(encoding.theory, beyond).satisfiable() is False:
                        continue
                found.add(f"calls in which {words}")
        return tuple(sorted(found))

    def _broken(self, rules: Sequence[Rule], arguments: Arguments) -> list[Rule]:
        """By the plain evaluator, on both sides."""
        evaluator, theirs = self._session.evaluator, self._code_session.evaluator
        applying = [rule for rule in evaluator.decide(self._operation, arguments).rules if rule in rules]
        try:
            if raised := theirs.decide(self._code, arguments).raises:
                return [rule for rule in applying if not _is_error(raised, rule.raises)]
            result = theirs.result(self._code, arguments)
        except Undefined as undefined:
            return [] if overflows(undefined) else applying
        return [rule for rule in evaluator.broken(self._operation, arguments, result) if rule in applying]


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
