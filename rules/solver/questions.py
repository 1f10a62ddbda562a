"""The questions about an operation's inputs. Each is asked twice over: as a formula, and of the plain evaluator."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import z3

from ..evaluate import Decision, Undefined, overflows
from ..model import Arguments, Operation, Rule
from .distance import Goal
from .encoding import Encoding
from .finder import Question
from .forms import mentions
from .results import Results
from .session import Session
from .symbolic.basics import equal
from .symbolic.decision_table import DecisionTable
from .symbolic.logic import Term, all_of, both, known, negate
from .symbolic.unknowns import SIZE, Unknowns, lift
from .symbolic.values import Inexpressible, Value

_SOLVING_TRIES = 25
"""For a search in which every try calls Z3."""

Groups = Sequence[Sequence[Rule]]


class Questions:
    def __init__(self, session: Session, operation: Operation) -> None:
        self.session = session
        self.operation = operation

    def decide(self, arguments: Arguments) -> Decision:
        return self.session.evaluator.decide(self.operation, arguments)

    def returning(self, arguments: Arguments) -> tuple[Rule, ...]:
        """The rules that apply, where they want a result."""
        decision = self.decide(arguments)
        return () if decision.raises else decision.rules

    def results(self, arguments: Arguments) -> Results:
        return Results(self.session, self.operation, arguments)

    def fault(self, arguments: Arguments) -> Undefined | None:
        try:
            self.decide(arguments)
        except Undefined as undefined:
            return None if overflows(undefined) else undefined
        return None

    def undecidable(self, rule: Rule | None) -> Question:
        """Where does the rule's condition, or for None an assumption, raise?"""
        return Question(
            formula=lambda encoding: encoding.table.undecidable[rule],
            confirm=lambda arguments: (fault := self.fault(arguments)) and fault.rule is rule,
        )

    def uncovered(self) -> Question:
        return Question(
            formula=lambda encoding: both(encoding.table.valid, negate(encoding.table.where(bool))),
            confirm=lambda arguments: self.decide(arguments) == Decision(assumed=True),
        )

    def applying(self, rule: Rule) -> Question:
        return Question(
            formula=lambda encoding: encoding.table.may_apply(rule),
            confirm=lambda arguments: self._meets(rule, arguments) and rule in self.decide(arguments).rules,
            tries=1500,
            insist=True,
            goal=Goal(self.session.evaluator, self.operation, rule),
        )

    def _meets(self, rule: Rule, arguments: Arguments) -> object:
        """Its own condition turns most inputs down, where a decision would go through every row of a table."""
        return not rule.condition or self.session.evaluator.value(self.operation, rule.condition, arguments)

    def _stuck(self, arguments: Arguments, reported: Groups, *, pinned: bool) -> bool:
        rules, results = self.returning(arguments), self.results(arguments)
        if not rules or any(set(group) <= set(rules) for group in reported):
            return False
        return results.has_pin(rules) == pinned and results.allowed(rules).impossible

    def refused_pin(self, reported: Groups) -> Question:
        """Where does one rule name the result, and it raises or some rule refuses it?"""

        def formula(encoding: Encoding) -> Term:
            table = encoding.table
            return table.where_pinned(lambda _, is_allowed: both(besides(table, reported), negate(is_allowed)))

        return Question(formula=formula, confirm=lambda arguments: self._stuck(arguments, reported, pinned=True))

    def unsatisfiable(self, spare: Sequence[Any], reported: Groups) -> Question:
        """Where does no rule name the result, and no value satisfy them all? `spare` are results to try."""

        def formula(encoding: Encoding) -> Term:
            table = encoding.table
            return both(
                table.unpinned, besides(table, reported), table.unpinned is False or _nothing_allowed(encoding, spare)
            )

        return Question(
            formula=formula,
            confirm=lambda arguments: self._stuck(arguments, reported, pinned=False),
            tries=_SOLVING_TRIES,
            quantified=True,
        )

    def two_results(self, arguments: Arguments) -> list[Any]:
        rules = self.returning(arguments)
        found = self.results(arguments).allowed(rules, most=2).results if rules else []
        return found if len(found) == 2 else []

    def ambiguous(
        self, region: Callable[[Encoding], Term], inside: Callable[[Arguments], object], tries: int = _SOLVING_TRIES
    ) -> Question:
        """Where in the region do the rules allow two results?"""

        def formula(encoding: Encoding, one: Value, other: Value) -> Term:
            table = encoding.table
            there = both(table.unpinned, region(encoding))
            if there is False:
                return False
            return both(there, table.allows(one), table.allows(other), negate(equal(encoding.theory, one, other)))

        return Question(
            formula=formula,
            confirm=lambda arguments: inside(arguments) and self.two_results(arguments),
            results=2,
            tries=tries,
        )

    def only_always(self) -> Question:
        return self.ambiguous(
            lambda encoding: negate(encoding.table.where(lambda rule: rule.kind != "always")),
            lambda arguments: all(rule.kind == "always" for rule in self.returning(arguments)),
        )

    def unmentioned(self, field: str) -> Question:
        def constrains(rule: Rule) -> bool:
            return bool(rule.outcome and mentions(rule.outcome, field))

        return Question(
            formula=lambda encoding: both(encoding.table.returns, negate(encoding.table.where(constrains))),
            confirm=lambda arguments: (rules := self.returning(arguments)) and not any(map(constrains, rules)),
        )


def besides(table: DecisionTable, reported: Groups) -> Term:
    return all_of(negate(all_of(table.applies[rule] for rule in group)) for group in reported)


def _nothing_allowed(encoding: Encoding, spare: Sequence[Any]) -> Term:
    """That no result is allowed. Leaving some results out makes this hold more often, so it is safe to."""
    operation = encoding.operation
    likely = [encoding.values[each.name] for each in operation.parameters if each.type == operation.returns]
    likely += [lift(encoding.theory, result) for result in spare]
    refused = all_of(negate(encoding.table.allows(result)) for result in likely)
    with suppress(Inexpressible):
        return refused if spare else both(refused, _all_refused(encoding))
    if not likely:
        raise Inexpressible
    return refused


def _all_refused(encoding: Encoding) -> Term:
    theory = encoding.theory
    unknowns = Unknowns(theory, max(encoding.size or 0, SIZE))
    guesses, result = theory.guesses, unknowns.make(encoding.operation.returns, "result!any")
    allowed = encoding.table.allows(result)
    # A real need not be a float, and a step left unknown may not come out as Z3 would like it to.
    if theory.guesses > guesses or any(z3.is_real(symbol) for symbol in unknowns.symbols):
        raise Inexpressible
    return negate(allowed) if known(allowed) or not unknowns.symbols else z3.ForAll(unknowns.symbols, negate(allowed))
