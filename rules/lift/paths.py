"""The state of a walk through a function: how it got here, the ways out so far, and where Python has failed."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal

from ..model import Effect, Raises
from ..type_relations import UNKNOWN
from ..types import TupleOf
from . import terms
from .faults import Faults, Overflows
from .increments import as_sum
from .logic import Logic
from .refusal import Refused
from .regions import Region
from .symbols import VARIES, Definition, Symbols
from .terms import Guard


@dataclass(frozen=True)
class Variable:
    value: ast.expr
    unset: Region | None = None
    """Where it has no value that rules can state."""


Variables = Mapping[str, Variable]
Kind = Literal["return", "raise", "break", "continue"]
_MOST_CASES, _GROUP = 30, 10


@dataclass(frozen=True, eq=False)
class Write:
    """A change to a table of a service."""

    effect: Effect
    evaluated: ast.expr
    """It fails where the DO line does."""
    conditions: Guard
    """All that holds where the change is made, and only there."""
    reach: Region
    line: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Exit:
    """One entry of a decision list: it is taken where its guard holds and no earlier one's does."""

    kind: Kind
    guard: Guard
    reach: Region
    line: int
    value: ast.expr = field(default_factory=lambda: ast.Constant(None))
    raises: Raises | None = None
    variables: Variables = field(default_factory=dict)
    writes: tuple[Write, ...] = ()

    @property
    def evaluated(self) -> list[ast.expr]:
        return [self.value, *(each.evaluated for each in self.writes)]


class Path:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.logic = Logic(symbols)
        self.faults = Faults(self.logic)
        self.overflows = Overflows(self.logic)
        self.overflowing = self.logic.space.nowhere
        self.guard: Guard = ()
        self.exits: list[Exit] = []
        self.crashes: list[tuple[Region, ast.expr]] = []
        self.reach = self.logic.space.everywhere
        self.per_item = False
        """Within a comprehension or a summarised loop, where values have no LET."""

    @contextmanager
    def under(self, *conditions: ast.expr) -> Iterator[None]:
        guard, holds = self.guard, self.logic.all_of(conditions)
        elsewhere = self.reach - holds
        self.guard, self.reach = (*guard, *conditions), self.reach & holds
        yield
        self.guard, self.reach = guard, self.reach | elsewhere

    @contextmanager
    def for_each_item(self) -> Iterator[tuple[list[Exit], list[Region]]]:
        """Afterwards the lists hold the exits of one pass, with guards of their own, and where it fails."""
        exits: list[Exit] = []
        crashes: list[Region] = []
        start, first_crash, reach, per_item = len(self.exits), len(self.crashes), self.reach, self.per_item
        self.per_item = True
        yield exits, crashes
        exits += [replace(each, guard=each.guard[len(self.guard) :]) for each in self.exits[start:]]
        crashes += [region for region, _ in self.crashes[first_crash:]]
        del self.exits[start:], self.crashes[first_crash:]
        self.reach, self.per_item = reach, per_item

    def leave(self, exit: Exit) -> None:
        self.exits.append(exit)
        self.reach = self.logic.space.nowhere

    def has_dead_exit(self) -> bool:
        return not all(each.reach for each in self.exits)

    def catch(self, kind: Kind, start: int) -> list[Exit]:
        """Takes the exits of one kind out of those since `start`, with guards that begin here. The walk goes on."""
        caught: list[Exit] = []
        passing: list[Exit] = []
        for each in self.exits[start:]:
            own = each.guard[len(self.guard) :]
            if each.kind == kind:
                caught.append(replace(each, guard=own))
                self.reach |= each.reach
            else:
                missed = (terms.negation(terms.conjunction(earlier.guard)) for earlier in caught)
                passing.append(replace(each, guard=(*self.guard, *missed, *own)))
        self.exits[start:] = passing
        return caught

    def feasible(self, exits: Sequence[Exit]) -> list[Exit]:
        """At least one, since even code that is never reached needs its values."""
        return [each for each in exits if self.logic.possible(each.reach)] or list(exits[-1:])

    def note(self, term: ast.expr) -> ast.expr:
        """Python performs the expression's outermost operation here."""
        match term:
            case ast.BinOp(_, ast.Pow(), power) | ast.Call(ast.Name("pow"), [_, power]):
                self.symbols.has_powers |= not isinstance(power, ast.Constant)
        if failing := self.reach & self.faults.own(term):
            self.crashes.append((failing, term))
        if not self.per_item:
            self.overflowing |= self.reach & self.overflows.own(term)
        return term

    def check(self, term: ast.expr, line: int, *, as_test: bool = False) -> ast.expr:
        self.symbols.check(terms.check_size(term), self._facts(), line, as_test=as_test)
        return term

    def _facts(self) -> Iterator[ast.expr]:
        yield from self.guard
        yield from self.exits_missed()

    def exits_missed(self) -> Iterator[ast.expr]:
        return (terms.negation(terms.conjunction(each.guard)) for each in self.exits)

    def hold(self, name: str, value: ast.expr) -> ast.expr:
        """What later expressions use in place of the value."""
        is_plain = isinstance(value, ast.Name) or self.symbols.literal(value) is not VARIES
        if is_plain or self.per_item:
            return terms.check_size(value)
        return self.symbols.define(Definition(name, value, self.reach))

    def grouped(self, cases: list[tuple[Guard, ast.expr]]) -> list[tuple[Guard, ast.expr]]:
        """Fewer cases with the same first match, where there are too many for one expression."""
        while len(cases) > _MOST_CASES and not self.per_item:
            groups = [cases[start : start + _GROUP] for start in range(0, len(cases), _GROUP)]
            cases = [self._as_one(group, f"of_{len(groups)}") for group in groups]
        return cases

    def _as_one(self, cases: list[tuple[Guard, ast.expr]], level: str) -> tuple[Guard, ast.expr]:
        missed = terms.negation(terms.disjunction([terms.conjunction(guard) for guard, _ in cases]))
        return (terms.negation(self.hold(f"none_{level}", missed)),), self.hold(f"one_{level}", first_match(cases))

    def merge(self, test: ast.expr, one: Variables, other: Variables, before: Variables) -> dict[str, Variable]:
        """The variables where two branches meet. `one` are those where the test held."""
        holds = self.logic.where(test)
        everywhere, nowhere = self.logic.space.everywhere, self.logic.space.nowhere
        merged = {}
        for name in {**one, **other}:
            first = one.get(name) or Variable(other[name].value, everywhere)
            second = other.get(name) or Variable(first.value, everywhere)
            value = self._either(name, test, first.value, second.value, before.get(name))
            unset = self.logic.space.choose(holds, first.unset or nowhere, second.unset or nowhere)
            merged[name] = Variable(value, unset) if value else Variable(first.value, everywhere)
        return merged

    def _either(
        self, name: str, test: ast.expr, one: ast.expr, other: ast.expr, before: Variable | None
    ) -> ast.expr | None:
        if one is other:
            return one
        value = terms.check_size(ast.IfExp(test, one, other))
        if self.symbols.type_of(value) == UNKNOWN:
            return None
        held = self.hold(name, value)
        if before and (definition := self.symbols.definition(held)):
            definition.as_sum = as_sum(value, before.value, self.symbols)
        return held

    def unpack(self, target: ast.expr, value: ast.expr) -> dict[str, Variable]:
        if isinstance(target, ast.Name):
            return {target.id: Variable(self.hold(target.id, value))}
        if not isinstance(target, ast.Tuple | ast.List):
            raise Refused(f"`{ast.unparse(target)}` is changed in place; assign to a plain name.", target.lineno)
        pairs = zip(target.elts, self._components(value, len(target.elts), target.lineno), strict=True)
        return {name: variable for part, item in pairs for name, variable in self.unpack(part, item).items()}

    def _components(self, value: ast.expr, count: int, line: int) -> list[ast.expr]:
        match self.symbols.resolve(value), self.symbols.type_of(value):
            case (ast.Tuple(items) | ast.List(items), _) if len(items) == count:
                return items
            case _, TupleOf(items, False) if len(items) == count:
                whole = self.hold("parts", value)
                return [ast.Subscript(whole, ast.Constant(index), ast.Load()) for index in range(count)]
        raise Refused(f"This value is not known to have {count} parts; unpack only a tuple of that length.", line)


def first_match(cases: Sequence[tuple[Guard, ast.expr]]) -> ast.expr:
    """The value of the first case whose guard holds. One of them does."""
    value = cases[-1][1]
    for guard, each in reversed(cases[:-1]):
        if not terms.same(each, value):
            value = terms.check_size(ast.IfExp(terms.conjunction(guard), each, value))
    return value
