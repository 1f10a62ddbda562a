"""DO lines as formulas."""

from collections.abc import Iterable, Mapping
from functools import partial

from ...model import EVENTS, Effect, Entity, Rule
from ...names import free_names
from ...state import changed_by
from . import containers, loops, tables
from .basics import equal, optional, some
from .decision_table import DecisionTable, cast
from .logic import Term, any_of, both, count, negate
from .scope import Scope
from .theory import Theory
from .values import EMPTY, Collection, Inexpressible, Many, Row, Value, as_many

State = Mapping[str, Collection]


def after(table: DecisionTable, state: State, result: Value, rules: Iterable[Rule]) -> tuple[State, Term]:
    """The state once those of the rules that apply have run in this order, and where a DO line raises."""
    call = _Call(table, state, result)
    _, raises = table.theory.attempt(
        lambda: [call.run(effect, table.applies[rule]) for rule in rules for effect in rule.effects]
    )
    return call.state, raises


def events_differ(theory: Theory, one: State, other: State) -> Term:
    """Where some event is emitted more often in one state than in the other."""
    first, second = (as_many(each.get(EVENTS, EMPTY)).entries for each in (one, other))

    def is_uneven(event: Value) -> Term:
        times = [count(both(there, equal(theory, event, each)) for there, each in side) for side in (first, second)]
        return times[0] != times[1]

    return any_of(both(there, is_uneven(event)) for there, event in (*first, *second))


class _Call:
    def __init__(self, table: DecisionTable, state: State, result: Value) -> None:
        self._translator = table.translator
        self._theory = table.theory
        self._module = table.translator.module
        self._before = table.scope.binding({"result": result})
        self.state = dict(state)

    def run(self, effect: Effect, guard: Term) -> None:
        once = self._emit if effect.event else self._once
        if effect.loop is None:
            once(effect, guard, {})
            return
        with self._theory.under(guard):
            rounds = containers.sequence(self._theory, self._translator.value(effect.loop, self._before))
        if not isinstance(rounds, Many):
            self._delete_all(effect, guard, rounds)
            return
        for there, item in rounds.entries:
            once(effect, both(guard, there), _variables(effect, item))

    def _emit(self, effect: Effect, guard: Term, variables: Mapping[str, Value]) -> None:
        assert effect.value, "an EMIT has its event"
        with self._theory.under(guard):
            event = self._translator.value(effect.value, self._scope(variables))
        self.state[EVENTS] = Many("list", [*as_many(self.state.get(EVENTS, EMPTY)).entries, (guard, event)])

    def _scope(self, variables: Mapping[str, Value]) -> Scope:
        return self._before.binding({**self.state, **variables})

    def _once(self, effect: Effect, guard: Term, variables: Mapping[str, Value]) -> None:
        theory, entity, rows = self._theory, self._module.entity(effect.table), self.state[effect.table]
        with theory.under(guard):
            key = self._translator.value(effect.key, self._scope(variables))
            there = containers.contains(theory, rows, key)
            if effect.field or not (effect.value or effect.loop):
                theory.raises_if(negate(there))
            value = effect.value and self._translator.value(effect.value, self._scope(variables))
        if value is None:
            self._delete(entity, lambda own, _: both(guard, equal(theory, own, key)), count([both(guard, there)]))
        elif effect.field:
            change = partial(_with_field, effect.field, cast(theory, entity.field_type(effect.field), value))
            self.state[effect.table] = tables.update(theory, rows, guard, key, change)
        else:
            row = cast(theory, entity.record, optional(value).value)
            self.state[effect.table] = tables.put(theory, entity, rows, guard, optional(key).value, row)

    def _delete_all(self, effect: Effect, guard: Term, rounds: Collection) -> None:
        """Any number of rounds can be followed if each deletes, and none depends on another."""
        if effect.value or effect.loop is None or free_names(effect.key) & changed_by(self._module, effect):
            raise Inexpressible
        theory, generators, state = self._theory, effect.loop.generators, dict(self.state)

        def names(key: Value, turn: Scope) -> Term:
            seen = self._before.binding({**state, **turn.variables})
            return equal(theory, self._translator.value(effect.key, seen), key)

        def doomed(key: Value, _: Value) -> Term:
            search = partial(loops.some_turn, self._translator, generators, self._before, partial(names, key))
            return both(guard, theory.quietly(lambda: search(containers.members)))

        with theory.under(guard):  # For whether a key raises.
            some(
                theory,
                rounds,
                lambda item: not self._translator.value(effect.key, self._scope(_variables(effect, item))),
            )
        self._delete(self._module.entity(effect.table), doomed)

    def _delete(self, entity: Entity, doomed: tables.Doomed, number: Term = None, path: tuple[str, ...] = ()) -> None:
        theory, before = self._theory, self.state[entity.table]
        # Where rows of a table own others of it, each turn of the cycle deletes one more or is the last.
        if entity.table in path and path.count(entity.table) >= len(as_many(before).entries):
            return
        left = self.state[entity.table] = tables.remove(theory, entity, before, doomed, number)

        def orphaned(field: str, _: Value, row: Value) -> Term:
            parent = tables.field_of(row, field)
            return both(containers.contains(theory, before, parent), negate(containers.contains(theory, left, parent)))

        for child in self._module.entities:
            for to in child.references:
                if to.cascade and to.table == entity.table:
                    self._delete(child, partial(orphaned, to.field), None, (*path, entity.table))


def _variables(effect: Effect, item: Value) -> dict[str, Value]:
    names = effect.variables
    return dict(zip(names, as_many(item).items if names[1:] else [item], strict=True))


def _with_field(name: str, value: Value, row: Value) -> Value:
    return Row(row.name, {**row.fields, name: value}) if isinstance(row, Row) else row
