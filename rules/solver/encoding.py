"""Unknown values in Z3, and reading them back."""

from collections.abc import Iterable, Iterator, Mapping, Set
from functools import cached_property
from typing import Any

from ..model import Entity, Operation, Rule
from ..types import Type
from .footprint import stores_result
from .session import Session
from .symbolic.basics import equal
from .symbolic.context import assume_invariants, assume_keys
from .symbolic.decision_table import DecisionTable
from .symbolic.effects import State, after, events_differ
from .symbolic.expressions import Translator
from .symbolic.logic import Term, all_of, any_of, both, negate
from .symbolic.tables import may_differ, unknown_table
from .symbolic.theory import Theory
from .symbolic.unknowns import Unknowns, lift, longer_than
from .symbolic.values import NULL, Collection, Many, Value

_STATE_EFFORT = 5
"""Every question about a state carries all its rows and invariants."""
_RULES_PER_EFFORT = 100
"""A question about a long table carries all its rules, and so gets the usual effort again for each so many."""


class Encoding:
    """Values of the given types, with collections of up to `size` items, or of any size for None.

    For a call to a service, `filled` names the tables that may have rows.
    """

    def __init__(
        self,
        session: Session,
        operation: Operation,
        types: Mapping[str, Type],
        size: int | None,
        filled: Set[str] | None = None,
    ) -> None:
        self.operation = operation
        self.size = size
        self.theory = Theory(session.context)
        self.theory.effort *= 1 + len(operation.rules) // _RULES_PER_EFFORT
        self.translator = Translator(self.theory, session.module, session.evaluator)
        self.unknowns = Unknowns(self.theory, size)
        self.state = (
            {} if filled is None else {each.table: self._table(each, filled) for each in session.module.entities}
        )
        self.values = {name: self.state.get(name) or self.unknowns.make(type, name) for name, type in types.items()}
        if filled is not None:
            self.theory.effort *= _STATE_EFFORT
            assume_invariants(self.translator, self.values, filled)
            assume_keys(self.translator, operation, self.values)

    def _table(self, entity: Entity, filled: Set[str]) -> Collection:
        return unknown_table(self.unknowns, entity) if entity.table in filled else Many("dict", ())

    @cached_property
    def returning(self) -> Term:
        """Where the call returns, and if the result is one of the values, may return that."""
        return both(self.table.returns, "result" not in self.values or self.table.allows(self.values["result"]))

    @cached_property
    def outcome(self) -> tuple[State, Term]:
        return self.after(self.operation.rules)

    def after(self, rules: Iterable[Rule]) -> tuple[State, Term]:
        result = self.values.get("result") or (self.table.pinned_result if stores_result(self.operation) else NULL)
        return after(self.table, self.state, result, rules)

    def may_differ(self, one: State, other: State) -> Term:
        entities = self.translator.module.entities
        rows = (may_differ(self.theory, each, one[each.table], other[each.table]) for each in entities)
        return any_of([*rows, events_differ(self.theory, one, other)])

    @cached_property
    def table(self) -> DecisionTable:
        """The operation's rules, where the values are its arguments."""
        return DecisionTable(self.translator, self.operation, self.values)

    def results(self, unknowns: Unknowns, count: int) -> Iterator[Value]:
        return (unknowns.make(self.operation.returns, f"result!{index}") for index in range(count))

    def longer_than(self, size: int, others: list[Value]) -> Term:
        return any_of(longer_than(self.theory, value, size) for value in (*self.values.values(), *others))

    def differs_from(self, plain: Mapping[str, Any]) -> Term:
        same = (equal(self.theory, value, lift(self.theory, plain[name])) for name, value in self.values.items())
        return negate(all_of(same))
