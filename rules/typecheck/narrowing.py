"""What is known at a point in the rules, to tell where an optional value cannot be None.

Conditions are read as logic over opaque atoms. Expressions are pure, so equal text has an equal value.
"""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol


@dataclass(frozen=True)
class Atom:
    text: str
    holds: bool = True

    @property
    def atoms(self) -> frozenset[str]:
        return frozenset([self.text])


@dataclass(frozen=True, eq=False)
class Junction:
    needs_all: bool
    parts: tuple["Fact", ...]

    @cached_property
    def atoms(self) -> frozenset[str]:
        return frozenset().union(*(part.atoms for part in self.parts))


Fact = Atom | Junction

_RELATIONS: dict[type, tuple[str, bool]] = {
    **dict.fromkeys([ast.Eq, ast.Is], ("==", True)),
    **dict.fromkeys([ast.NotEq, ast.IsNot], ("==", False)),
    ast.In: ("in", True),
    ast.NotIn: ("in", False),
}
_STEPS = 2_000
"""Where the search stops. The value then counts as possibly None, which is the safe side."""


def is_none(key: str) -> Atom:
    return Atom(f"{key} is None")


class FactScope(Protocol):
    def key(self, node: ast.expr) -> str: ...
    def meaning(self, name: str, holds: bool) -> Fact | None: ...
    def holds_no_none(self, node: ast.expr) -> bool: ...


def read(node: ast.expr, holds: bool, reader: FactScope) -> Fact:
    """The fact that `node` is true, or that it is false."""
    match node:
        case ast.UnaryOp(ast.Not(), operand):
            return read(operand, not holds, reader)
        case ast.BoolOp(op, values):
            return Junction(isinstance(op, ast.And) == holds, tuple(read(value, holds, reader) for value in values))
        case ast.Compare(left, [op], [right]) if type(op) in _RELATIONS:
            return _comparison(left, op, right, holds, reader)
        case ast.Name(name) if fact := reader.meaning(name, holds):
            return fact
        case _:
            key = reader.key(node)
            return _implying_presence(key, [key], holds)


def _comparison(left: ast.expr, op: ast.cmpop, right: ast.expr, holds: bool, reader: FactScope) -> Fact:
    relation, positive = _RELATIONS[type(op)]
    holds = holds == positive
    if relation == "==" and isinstance(left, ast.Constant):
        left, right = right, left
    subject = reader.key(left)
    if isinstance(right, ast.Constant) and right.value is None:
        return Atom(is_none(subject).text, holds)
    text = f"{subject} {relation} {reader.key(right)}"
    sides = [(left, right), (right, left)] if relation == "==" else [(left, right)]
    return _implying_presence(text, (reader.key(one) for one, other in sides if reader.holds_no_none(other)), holds)


def _implying_presence(text: str, subjects: Iterable[str], holds: bool) -> Fact:
    present = [Atom(is_none(subject).text, False) for subject in subjects] if holds else []
    return Junction(True, (Atom(text), *present)) if present else Atom(text, holds)


def rules_out(facts: tuple[Fact, ...], claim: Atom) -> bool:
    """Whether `claim` contradicts the facts. This is a tableau: every branch must meet an atom both ways."""
    branches: list[tuple[frozenset[Atom], tuple[Fact, ...]]] = [(frozenset([claim]), _related(facts, claim))]
    for _ in range(_STEPS):
        if not branches:
            return True
        known, pending = branches.pop()
        if not pending:
            return False
        branches += _expand(known, pending[0], pending[1:])
    return False


def _related(facts: tuple[Fact, ...], claim: Atom) -> tuple[Fact, ...]:
    """The facts about the claim, and then those about their other atoms. The rest would only multiply branches."""
    direct = sorted((fact for fact in facts if claim.text in fact.atoms), key=lambda fact: len(fact.atoms))
    atoms = frozenset().union(*(fact.atoms for fact in direct))
    return (*direct, *(fact for fact in facts if claim.text not in fact.atoms and atoms & fact.atoms))


def _expand(
    known: frozenset[Atom], fact: Fact, rest: tuple[Fact, ...]
) -> Iterator[tuple[frozenset[Atom], tuple[Fact, ...]]]:
    if isinstance(fact, Atom):
        if Atom(fact.text, not fact.holds) not in known:
            yield known | {fact}, rest
    elif fact.needs_all:
        yield known, fact.parts + rest
    elif not known.isdisjoint(fact.parts):
        yield known, rest
    else:
        yield from ((known, (part, *rest)) for part in fact.parts)
