"""The names that expressions may hold while a function is lifted, with their types and values.

A parameter keeps its name. Every other name is made unique, as `fee#3`, so that no substitution can capture it.
"""

import ast
import operator
from collections import ChainMap
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from itertools import count
from typing import Any

from ..diagnostics import Ignored, Mistakes, Problem, RulesError
from ..model import Module
from ..type_relations import plain, required
from ..typecheck.expressions import infer
from ..typecheck.operators import truth
from ..typecheck.scope import Binding, Function, Notes, Scope, Value
from ..types import INT, Field, Record, Type
from . import terms
from .refusal import Refused
from .regions import Region

VARIES: Any = object()
"""What `Symbols.literal` gives for an expression whose value is not written out."""
_WHOLE = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
_LONGEST_BITS = 256


@dataclass(eq=False)
class Definition:
    """One value of a local variable, or a constant of the module."""

    name: str
    value: ast.expr
    reach: Region | None
    """Where Python computes it. None for a constant of the module."""
    as_sum: ast.expr | None = None
    """`a + (b if c else 0)`, where the value is `a + b if c else a`."""
    is_of_callee: bool = False
    """Its branches may serve other callers, so none counts as dead."""


class Symbols:
    def __init__(self, parameters: Iterable[Field]) -> None:
        self.parameters = {each.name: each.type for each in parameters}
        self.definitions: dict[str, Definition] = {}
        self._names: dict[str, Binding] = {name: Value(type) for name, type in self.parameters.items()}
        self._scope = Scope(infer, Module(name="lifted"), Ignored(), Notes(), ChainMap(self._names))
        self._types: dict[ast.expr, Type] = {}
        self._literals: dict[ast.expr, Any] = {}
        self._serials = count(1)
        self.has_powers = False
        """`2 ** n` has the type int, but is a float where n is negative."""

    def declare(self, name: str, type: Type) -> ast.Name:
        id = f"{bare_name(name)}#{next(self._serials)}"
        self._names[id] = Value(type)
        return terms.name(id)

    def declare_record(self, record: Record) -> None:
        self.declare_function(record.name, record.fields, record)

    def declare_function(self, name: str, parameters: tuple[Field, ...], returns: Type) -> None:
        self._names.setdefault(name, Function(parameters, returns))

    def define(self, definition: Definition) -> ast.Name:
        name = self.declare(definition.name, self.type_of(definition.value))
        self.definitions[name.id] = definition
        return name

    def rename(self, term: ast.expr, name: str) -> None:
        """Gives a local value the name by which its LET will go."""
        if (definition := self.definition(term)) and definition.reach is not None:
            definition.name = name

    def definition(self, term: ast.expr) -> Definition | None:
        return self.definitions.get(term.id) if isinstance(term, ast.Name) else None

    def resolve(self, term: ast.expr) -> ast.expr:
        while definition := self.definition(term):
            term = definition.value
        return term

    def used_by(self, roots: Iterable[ast.expr]) -> dict[str, Definition]:
        """The definitions that the expressions need, directly or not, each after those that it uses."""
        needed = set(terms.mentions(roots))
        for id, definition in reversed(self.definitions.items()):
            if id in needed:
                needed.update(terms.mentions([definition.value]))
        return {id: definition for id, definition in self.definitions.items() if id in needed}

    def type_of(self, term: ast.expr) -> Type:
        """With nothing known of the path. It is UNKNOWN for an expression that is not well typed."""
        if term not in self._types:
            self._types[term] = replace(self._scope, notes=Notes(), needs=[]).type_of(term)
        return self._types[term]

    def kind_of(self, term: ast.expr) -> Type:
        """Its type where it is not None, and without the choices of a Literal."""
        return plain(required(self.type_of(term)))

    def is_whole(self, term: ast.expr) -> bool:
        return self.kind_of(term) == INT and not self.has_powers

    def check(self, term: ast.expr, facts: Iterable[ast.expr], line: int, *, as_test: bool = False) -> None:
        """Refuses an expression that is not of the rule language, or not well typed where `facts` hold."""
        check = truth if as_test else Scope.type_of
        scope = replace(self._scope, mistakes=Mistakes(), notes=Notes(), needs=[])
        try:
            check(scope, term)
            if scope.needs:
                scope = replace(scope, needs=None)
                for fact in facts:
                    scope = scope.given(fact)
                check(scope, term)
            scope.mistakes.raise_any()
        except RulesError as error:
            raise Refused(explain(error.problems[0]), line) from None

    def literal(self, term: ast.expr) -> Any:
        """The number, text, truth value or None that the expression stands for, or else VARIES."""
        if term not in self._literals:
            self._literals[term] = self._literal(self.resolve(term))
        return self._literals[term]

    def _literal(self, term: ast.expr) -> Any:
        match term:
            case ast.Constant(value):
                return value
            case ast.UnaryOp(ast.USub(), operand) if type(value := self.literal(operand)) in (int, float):
                return -value
            case ast.BinOp(left, op, right) if type(op) in _WHOLE:
                return _whole(op, self.literal(left), self.literal(right))
            case ast.Call(ast.Name("Decimal"), [argument], []):
                return _decimal(self.literal(argument))
        return VARIES


def explain(problem: Problem) -> str:
    if "may be None here" in problem.message:
        return f"{problem.message.removesuffix('.')}; test it with `is None` first."
    return problem.message


def bare_name(name: str) -> str:
    """Without its serial number, and without the underscores that rules do not allow in front."""
    bare = name.partition("#")[0].partition("@")[0].lstrip("_")
    return bare if bare.isidentifier() else "each"


def _whole(op: ast.operator, *operands: Any) -> Any:
    if all(type(each) is int and each.bit_length() < _LONGEST_BITS for each in operands):
        return _WHOLE[type(op)](*operands)
    return VARIES


def _decimal(value: Any) -> Any:
    try:
        number = Decimal(value) if type(value) in (int, str) else None
    except InvalidOperation:
        return VARIES
    return number if number is not None and number.is_finite() and abs(number.adjusted()) < _LONGEST_BITS else VARIES
