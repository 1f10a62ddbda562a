"""One operation's rules as formulas: where each applies, and which results it allows."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import z3

from ...model import Operation, Rule
from ...type_relations import walk
from ...types import Choice, Maybe, Record, Scalar, Type
from ..forms import Part, case_rules, error_rules, general_rules, parts, pins, rivals
from .basics import FRACTIONS, NUMBERS, choose, every, first_of, holds_item, number, optional
from .logic import Term, all_of, any_of, both, either, implies, negate
from .scope import Scope, Translates
from .theory import Test, Theory
from .unknowns import item_type, lift
from .values import NOTHING, Atom, Collection, Many, Option, Row, Value, integer, is_a, listing

_LONG = 50
"""Outcomes."""


@dataclass(frozen=True)
class Clause:
    holds: Term
    raises: Term
    tests: list[Test]

    @property
    def met(self) -> Term:
        return both(self.holds, negate(self.raises))


class DecisionTable:
    def __init__(self, translator: Translates, operation: Operation, arguments: Mapping[str, Value]) -> None:
        self.translator = translator
        self.theory = translator.theory
        self.operation = operation
        self.scope = scope = Scope.of(translator.module, operation, arguments)
        self.assumptions = [self.clause(assumption, scope) for assumption in operation.assumptions]
        self.conditions = {rule: self.clause(rule.condition, scope) for rule in operation.rules if rule.condition}
        self.undecidable: dict[Rule | None, Term] = {}
        """Where evaluating a rule's condition, or for None an assumption, raises."""
        self.assumed = self._assume()
        self._pin_faults: list[Term] = []
        self._chosen: dict[Rule, Term] = {}
        self._choose()
        self.valid = both(self.assumed, negate(any_of(self.undecidable.values())))
        self.applies = {rule: both(self.valid, self._chosen[rule]) for rule in general_rules(operation)}
        self.outcomes = {rule: rule.outcome for rule in self.applies if rule.outcome}

    def clause(self, node: ast.expr, scope: Scope) -> Clause:
        first = len(self.theory.tests)
        holds, raises = self.theory.attempt(lambda: self.translator.holds(node, scope))
        return Clause(holds, raises, self.theory.tests[first:])

    def _assume(self) -> Term:
        assumed, faults = True, []
        for assumption in self.assumptions:
            faults.append(both(assumed, assumption.raises))
            assumed = both(assumed, assumption.met)
        self.undecidable[None] = any_of(faults)
        return assumed

    def _choose(self) -> None:
        no_error = True
        for rule in error_rules(self.operation):
            condition = self.conditions[rule]
            self.undecidable[rule] = both(self.assumed, no_error, condition.raises)
            self._chosen[rule] = both(no_error, self._unrivalled(rule), condition.holds)
            no_error = both(no_error, negate(self._chosen[rule]), negate(condition.raises))
        for rule in case_rules(self.operation):
            reached = both(no_error, self._unrivalled(rule))
            self.undecidable[rule] = both(self.assumed, reached, self.conditions[rule].raises)
            self._chosen[rule] = both(reached, self.conditions[rule].holds)
        self._choose_defaults(no_error)

    def _choose_defaults(self, no_error: Term) -> None:
        unclaimed = negate(any_of(self._chosen.values()))
        fallbacks = [rule for rule in self.operation.rules if rule.kind == "otherwise"]
        returns = both(no_error, negate(unclaimed)) if any(rule.raises for rule in fallbacks) else no_error
        self._chosen |= dict.fromkeys(fallbacks, unclaimed)
        self._chosen |= {rule: returns for rule in self.operation.rules if rule.kind == "always"}

    def _unrivalled(self, rule: Rule) -> Term:
        return negate(any_of(self.conditions[rival].holds for rival in rivals(self.operation, rule)))

    def may_apply(self, rule: Rule) -> Term:
        """Includes where a condition raises, since mending that may bring the rule to life."""
        return either(self.applies[rule], *self.undecidable.values())

    def where(self, selects: Callable[[Rule], object]) -> Term:
        """Where one of the selected rules applies."""
        return any_of(applies for rule, applies in self.applies.items() if selects(rule))

    @cached_property
    def returns(self) -> Term:
        return self.where(lambda rule: rule.outcome)

    @cached_property
    def pinned(self) -> Option:
        """The only result that could satisfy the rules, present where their form gives one."""
        whole, returns = self._pin(None), self.operation.returns
        pieces = {part: self._pin(part) for part in parts(returns)}
        complete = bool(pieces) and all_of(piece.present for piece in pieces.values())
        if complete is False:
            return whole
        if isinstance(returns, Record):
            assembled = Row(returns.name, {str(name): piece.value for name, piece in pieces.items()})
        else:
            assembled = listing("tuple", (piece.value for piece in pieces.values()))
        return Option(either(whole.present, complete), choose(self.theory, whole.present, whole.value, assembled))

    @cached_property
    def pin_raises(self) -> Term:
        return both(self.pinned.present, any_of(self._pin_faults))

    @cached_property
    def unpinned(self) -> Term:
        """Where a result is wanted, and no rule names it."""
        loose = self.where(lambda rule: rule.outcome and None not in pins(self.operation, rule))
        named = any(rule.kind == "always" and None in pins(self.operation, rule) for rule in self.outcomes)
        return not named and both(loose, negate(self.pinned.present))

    def deciding(self, rule: Rule) -> list[Rule]:
        """The rules whose conditions have a say in where this one applies."""
        near = {rule, *rivals(self.operation, rule)}
        return [other for other in self.conditions if rule.kind != "if" or other.raises or other in near]

    def outcome_tests(self, rule: Rule) -> list[Test]:
        """The comparisons made in working out the result that the rule names."""
        first = len(self.theory.tests)
        for node in pins(self.operation, rule).values():
            self.theory.quietly(partial(self.translator.value, node, self.scope))
        return self.theory.tests[first:]

    def _pin(self, part: Part) -> Option:
        cases = []
        for rule in self.outcomes:
            if node := pins(self.operation, rule).get(part):
                with self.theory.under(self.applies[rule]):
                    value, fault = self.theory.attempt(partial(self.translator.value, node, self.scope))
                self._pin_faults.append(fault)
                cases.append((self.applies[rule], value))
        return Option(any_of(applies for applies, _ in cases), first_of(self.theory, cases))

    def allows(self, result: Value) -> Term:
        scope = self.scope.binding({"result": result})
        demands = []
        for rule, node in self.outcomes.items():
            with self.theory.under(self.applies[rule]):
                demands.append(self.applies[rule] is False or implies(self.applies[rule], self.clause(node, scope).met))
        return all_of(demands)

    @cached_property
    def pinned_result(self) -> Value:
        return cast(self.theory, self.operation.returns, self.pinned.value)

    @cached_property
    def pin_allowed(self) -> Term:
        return self._allows_pin(self.pinned_result)

    def where_pinned(self, condition: Callable[[Value, Term], Term]) -> Term:
        """Where the rules name a result that meets `condition`, which also gets whether they allow it.

        Z3 would compare each outcome of a long table with every other. So the result gets a name, and the term must
        not be negated.
        """
        result = self.pinned_result
        if len(self.outcomes) <= _LONG or not isinstance(result, Atom) or not z3.is_expr(result.term):
            return both(self.pinned.present, condition(result, self.pin_allowed))
        named = replace(result, term=z3.Const(self.theory.new_name(), result.term.sort()))
        return both(self.pinned.present, named.term == result.term, condition(named, self._allows_pin(named)))

    def _allows_pin(self, result: Value) -> Term:
        if self.pinned.present is False:
            return False
        fits = self.theory.quietly(lambda: _fits(self.theory, self.operation.returns, self.pinned.value))
        return both(fits, self.allows(result))

    def as_call(self) -> Value:
        """The operation's value in another's rule."""
        for each in self.operation.parameters:
            if any(isinstance(part, Choice) for part in walk(each.type)):
                given = self.scope.arguments[each.name]
                self.theory.raises_if(negate(self.theory.quietly(partial(_fits, self.theory, each.type, given))))
        self.theory.raises_if(either(negate(self.pinned.present), self.pin_raises))
        return self.pinned_result


def cast(theory: Theory, type: Type, value: Value) -> Value:
    """An equal value of the type's own kind, where there is one."""
    if isinstance(type, Maybe) and isinstance(value, Option):
        return Option(value.present, cast(theory, type.item, value.value))
    if isinstance(type, Record) and isinstance(value, Row):
        return Row(value.name, {each.name: cast(theory, each.type, value.fields[each.name]) for each in type.fields})
    return _cast_number(theory, type.item if isinstance(type, Maybe) else type, value)


def _cast_number(theory: Theory, type: Type, value: Value) -> Value:
    if not (isinstance(type, Scalar) and isinstance(value, Atom) and is_a(value, *NUMBERS)):
        return value
    if type.name in FRACTIONS:
        return Atom(type.name, theory.real(number(value)))
    return integer(z3.ToInt(value.term)) if type.name == "int" and value.kind in FRACTIONS else value


def _fits(theory: Theory, type: Type, value: Value) -> Term:
    """Whether the type holds a value equal to this one, in the ways that type checking leaves in doubt."""
    if value is NOTHING or type == Scalar("None"):
        return True
    if isinstance(type, Maybe):
        return implies(optional(value).present, _fits(theory, type.item, optional(value).value))
    if isinstance(value, Option):
        return both(value.present, _fits(theory, type, value.value))
    if isinstance(type, Choice):
        return holds_item(theory, listing("list", (lift(theory, option) for option in type.values)), value)
    return _parts_fit(theory, type, value)


def _parts_fit(theory: Theory, type: Type, value: Value) -> Term:
    if (item := item_type(type)) and isinstance(value, Collection):
        return every(theory, value, lambda inner: _fits(theory, item, inner))
    if not isinstance(value, Row | Many):
        return True
    pieces = value.fields.values() if isinstance(value, Row) else [piece for _, piece in value.entries]
    return all_of(_fits(theory, inner, piece) for inner, piece in zip(parts(type).values(), pieces, strict=False))
