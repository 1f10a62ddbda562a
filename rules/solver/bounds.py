"""Inputs at which a bound makes a difference to the result.

Beside a bound, a cap or an equal neighbour can make both sides give the same. A test there would miss an off-by-one.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import z3

from ..model import Arguments, Module, Operation, Rule
from .boundaries import Target, edges, unmet
from .calls import Call, try_call
from .finder import Finder
from .query import Query
from .session import Session, repeatable
from .soft_constraints import preferences
from .symbolic.logic import Term, all_of, any_of, both, known, negate
from .symbolic.theory import Test, TooLarge
from .symbolic.unknowns import SIZE, Unknowns
from .symbolic.values import Inexpressible

_MOST = 64
"""For one rule."""
_LONG = 20
"""Rules with an outcome."""

_Move = tuple[Term, Term]
"""A term, and what takes its place."""


@repeatable
def telling_bounds(module: Module, operation: Operation, known_inputs: Mapping[str, Sequence[Arguments]]) -> list[Call]:
    """The calls that each rule needs beyond the known inputs, which are by label."""
    calls: list[Call] = []
    with suppress(Inexpressible, TooLarge):
        search = _Search(Session(module), operation)
        for rule in search.allows:
            calls += search.calls(rule, known_inputs.get(rule.label, ()))
    return calls


class _Search:
    def __init__(self, session: Session, operation: Operation) -> None:
        self._finder = Finder.of_inputs(session, operation)
        self._encoding = encoding = self._finder.encoding(SIZE)
        self._table = table = encoding.table
        (result,) = encoding.results(Unknowns(encoding.theory, SIZE), 1)
        scope = table.scope.binding({"result": result})
        self.allows = {rule: table.clause(outcome, scope).met for rule, outcome in table.outcomes.items()}
        self._refusals: dict[tuple[int, int], tuple[_Move, list[Term], Term]] = {}
        """By the ids of a move's terms. The move is kept, since Z3 reuses the id of a term that was freed."""
        self._across: dict[tuple[int, range], tuple[Term, Term]] = {}
        """By the id of a comparison of the table, and the places of the rules that are asked."""
        self._ways: dict[int, list[_Move]] = {}
        self._places = {rule: place for place, rule in enumerate(self.allows)}

    def calls(self, rule: Rule, known_inputs: Sequence[Arguments]) -> Iterator[Call]:
        encoding, theory = self._encoding, self._encoding.theory
        if not (goals := list(self._goals(rule, range(len(self.allows))))):
            return
        query = Query(theory, both(self._table.applies[rule], self.allows[rule], all_of(theory.hints)))
        goals = self._unmet_so_far(rule, goals, query, known_inputs)
        for _ in range(_MOST):
            if not (_is_near(query, goals) and query.decide(wanted := any_of(goal for _, goal in goals))):
                return
            model = query.preferred_model(preferences(encoding), wanted)
            call = try_call(self._finder.session, self._finder.operation, self._finder.read(encoding, model))
            yield from [call] if call else []
            left = unmet(theory, goals, model)
            goals = left if len(left) < len(goals) else []

    def _unmet_so_far(self, rule: Rule, goals: list[Target], query: Query, inputs: Sequence[Arguments]) -> list[Target]:
        models = [query.model() for each in inputs if query.satisfiable(negate(self._encoding.differs_from(each)))]
        goals = self._unmet_by_neighbours(rule, goals, models) if len(self.allows) > _LONG else goals
        for model in models:
            goals = unmet(self._encoding.theory, goals, model)
        return goals

    def _unmet_by_neighbours(self, rule: Rule, goals: list[Target], models: list[z3.ModelRef]) -> list[Target]:
        """Across a bound there is mostly the next row, which is far quicker to ask than the whole table."""
        place = self._places[rule]
        left = narrow = list(self._goals(rule, range(max(place - 1, 0), place + 2)))
        for model in models:
            left = unmet(self._encoding.theory, left, model)
        kept = set(map(id, left))
        return [goal for goal, twin in zip(goals, narrow, strict=True) if id(twin) in kept]

    def _goals(self, rule: Rule, others: range) -> Iterator[Target]:
        """Beside each bound of its condition or its outcome: one of the `others` would give another result here."""
        allows = self.allows[rule]
        last: dict[int, tuple[Term, Term]] = {}  # By the id of a side, which is kept with it.
        for test, (side, edge) in edges(self._table, rule):
            crosses, refused = self._crossing(test, others)
            yield last.setdefault(id(side), (side, both(side, crosses)))[1], both(edge, refused)
        for test in self._table.outcome_tests(rule) if not known(allows) else ():
            refused = negate(z3.substitute(allows, (test.truth, negate(test.truth))))
            yield from ((side, both(test.reached, side, refused)) for side in test.sides)

    def _crossing(self, test: Test, others: range) -> tuple[Term, Term]:
        """That one move crosses the bound, and that a rule which applies there refuses the result on this side."""
        if (key := (test.truth.get_id(), others)) not in self._across:
            crossings = [
                (_moved(test.truth, move) != test.truth, self._refused(move, others)) for move in self._moves(test)
            ]
            self._across[key] = any_of(crosses for crosses, _ in crossings), any_of(map(all_of, crossings))
        return self._across[key]

    def _moves(self, test: Test) -> list[_Move]:
        if (key := test.truth.get_id()) not in self._ways:
            self._ways[key] = _moves(test)
        return self._ways[key]

    def _refused(self, move: _Move, others: range) -> Term:
        key = (move[0].get_id(), move[1].get_id())
        if key not in self._refusals:
            each = [both(_moved(self._table.applies[rule], move), negate(ok)) for rule, ok in self.allows.items()]
            self._refusals[key] = (move, each, any_of(each))
        _, each, whole = self._refusals[key]
        return whole if others == range(len(each)) else any_of(each[others.start : others.stop])


def _is_near(query: Query, goals: Sequence[Target]) -> bool:
    """A goal holds the whole table, so Z3 sees none unless an input can be at its bound."""
    return bool(goals) and query.satisfiable(any_of(near for near, _ in goals)) is not False


def _moves(test: Test) -> list[_Move]:
    """Ways to get to the other side: a compared number goes one step, or else the test is reversed."""
    numbers = [] if test.margin is None else _compared(test.margin)
    steps = [(each, test.step if each.is_real() or known(test.step) else 1) for each in numbers]
    return [(each, each + sign * step) for each, step in steps for sign in (1, -1)] or [
        (test.truth, negate(test.truth))
    ]


def _moved(term: Term, move: _Move) -> Term:
    return term if known(term) else z3.substitute(term, move)


def _compared(margin: Term) -> list[Term]:
    """The sides of a comparison that vary. Rules that compare the same amount share its term, and so move with it."""
    terms = (each.arg(0) if z3.is_to_real(each) else each for each in margin.children()) if z3.is_expr(margin) else ()
    return [each for each in terms if z3.is_arith(each) and not (z3.is_int_value(each) or z3.is_rational_value(each))]
