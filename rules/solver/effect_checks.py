"""Checking what an operation's DO lines do: they can run, their order is no matter, and they keep the invariants."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, islice, permutations
from typing import Any

from ..diagnostics import Problem
from ..effects import after, keeps
from ..evaluate import NotFixed, Undefined, overflows
from ..model import Arguments, Invariant, Rule, State
from ..outcomes import fixes_result
from . import messages
from .encoding import Encoding
from .finder import Finder, Question
from .footprint import endangers, entangled, may_break, stores_result
from .scales import stores_scaled, unscaled_events
from .symbolic.context import holds
from .symbolic.logic import Term, any_of, both, either, negate
from .symbolic.scope import Scope

_MOST_ORDERS = 24
_MOST_GROUPS = 32

Ask = Callable[[Finder, Question, str], Arguments | None]
"""Finds a witness, or else records how well it is established that there is none, under a topic."""


class EffectChecks:
    def __init__(self, finder: Finder, ask: Ask) -> None:
        self._evaluator = finder.session.evaluator
        self._module = finder.session.module
        self._operation = operation = finder.operation
        self._ask = ask
        self._rules = [rule for rule in operation.rules if rule.effects]
        self._pairs = [pair for pair in combinations(self._rules, 2) if entangled(self._module, *pair)]
        self.finder = finder
        self.tried_every_order = True
        if stores_result(operation) and not fixes_result(operation):
            # Which of the allowed results is chosen is then one more input.
            self.finder = Finder(finder.session, operation, {**finder.types, "result": operation.returns})

    def problems(self) -> Iterator[Problem]:
        if not self._rules:
            return
        yield from self._undefined()
        for rule, event in unscaled_events(self._module, self._operation):
            yield messages.unscaled_event(self._operation, rule, event)
        for invariant in self._module.invariants:
            is_counted = invariant.kind == "scale" and stores_scaled(self._module, self._operation)
            if not is_counted and may_break(self._module, self._rules, invariant):
                yield from self._broken(invariant)
        conflicts = (problem for group in self._groups() for problem in self._order_matters(group))
        yield from {problem.rules: problem for problem in conflicts}.values()

    def _running(self, arguments: Arguments) -> list[Rule]:
        """The rules whose DO lines run."""
        if "result" in arguments and self._evaluator.broken(self._operation, arguments, arguments["result"]):
            return []
        return [rule for rule in self._evaluator.decide(self._operation, arguments).rules if rule.effects]

    def _after(self, arguments: Arguments, rules: Sequence[Rule]) -> State | Undefined | None:
        """None where nothing runs, or where another check is to report why not."""
        try:
            result = self._result(arguments)
        except (NotFixed, Undefined):
            return None
        try:
            return after(self._evaluator, self._operation, arguments, result, rules) if rules else None
        except Undefined as undefined:
            return None if overflows(undefined) else undefined

    def _result(self, arguments: Arguments) -> Any:
        if "result" in arguments or not stores_result(self._operation):
            return arguments.get("result")
        return self._evaluator.result(self._operation, arguments)

    def _outcome(self, arguments: Arguments) -> State | Undefined | None:
        return self._after(arguments, self._running(arguments))

    def _undefined(self) -> Iterator[Problem]:
        question = Question(
            formula=lambda encoding: both(encoding.returning, encoding.outcome[1]),
            confirm=lambda arguments: isinstance(self._outcome(arguments), Undefined),
        )
        witness = self._ask(self.finder, question, "undefined expressions")
        if witness is not None and isinstance(fault := self._outcome(witness), Undefined):
            yield messages.undefined(self._operation, witness, fault)

    def _broken(self, invariant: Invariant) -> Iterator[Problem]:
        def formula(encoding: Encoding) -> Term:
            state, raises = encoding.outcome
            runs = both(encoding.returning, encoding.table.where(lambda rule: rule.effects), negate(raises))
            with encoding.theory.under(runs):
                return both(runs, negate(holds(encoding.translator, invariant, Scope.of(self._module, None, state))))

        def confirm(arguments: Arguments) -> bool:
            state = self._outcome(arguments)
            return isinstance(state, dict) and not keeps(self._evaluator, invariant, state)

        witness = self._ask(self.finder, Question(formula=formula, confirm=confirm), invariant.label)
        if witness is not None and isinstance(state := self._outcome(witness), dict):
            rules = [rule for rule in self._running(witness) if endangers(self._module, [rule], invariant)]
            yield messages.broken_invariant(self._module, self._operation, witness, rules, invariant, state)

    def _groups(self) -> Iterator[list[Rule]]:
        """The sets of rules that run together, as far as any could disturb another."""
        groups: list[list[Rule]] = []
        while self._pairs and len(groups) < _MOST_GROUPS:
            witness = self._ask(self.finder, self._together(groups), "conflicts")
            if witness is None:
                return
            groups.append(self._entangled(witness))
            yield groups[-1]
        self.tried_every_order &= not self._pairs

    def _entangled(self, arguments: Arguments) -> list[Rule]:
        running = self._running(arguments)
        pairs = [pair for pair in self._pairs if {*pair} <= {*running}]
        return [rule for rule in running if any(rule in pair for pair in pairs)]

    def _beyond(self, encoding: Encoding, group: Sequence[Rule]) -> Term:
        """Where a pair runs that is not within the group."""
        applies = encoding.table.applies
        return any_of(both(applies[one], applies[other]) for one, other in self._pairs if not {one, other} <= {*group})

    def _together(self, groups: Sequence[list[Rule]]) -> Question:
        def formula(encoding: Encoding) -> Term:
            return both(encoding.returning, *(self._beyond(encoding, group) for group in ([], *groups)))

        def confirm(arguments: Arguments) -> bool:
            running = set(self._entangled(arguments))
            return not any(running <= set(group) for group in ([], *groups))

        return Question(formula=formula, confirm=confirm)

    def _order_matters(self, group: list[Rule]) -> Iterator[Problem]:
        orders = list(islice(permutations(group), 1, _MOST_ORDERS + 1))
        if len(orders) == _MOST_ORDERS:
            self.tried_every_order = False
            orders = [(*group[start:], *group[:start]) for start in range(1, len(group))] + [tuple(group[::-1])]

        def formula(encoding: Encoding) -> Term:
            state, raises = encoding.after(group)
            others = map(encoding.after, orders)
            differs = any_of(either(fails, encoding.may_differ(state, other)) for other, fails in others)
            return both(encoding.returning, negate(self._beyond(encoding, group)), negate(raises), differs)

        def reordered(arguments: Arguments) -> list[Rule]:
            running = self._entangled(arguments)
            written, *others = ([rule for rule in order if rule in running] for order in (group, *orders))
            state = self._after(arguments, written)
            changing = (order for order in others if self._after(arguments, order) not in (state, None))
            return next(changing, []) if isinstance(state, dict) and written == running else []

        witness = self._ask(self.finder, Question(formula=formula, confirm=reordered), "conflicts")
        if witness is not None:
            yield messages.order_matters(self._operation, witness, sorted(reordered(witness), key=group.index))
