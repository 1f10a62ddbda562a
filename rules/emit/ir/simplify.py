"""Drops the parts of a condition that earlier conditions have already settled.

Only linear integer arithmetic, order and equality are modelled; anything else is an unknown. That keeps every question
decidable, so the answer, and the code written from it, is the same with any release of Z3.
"""

import ast
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from itertools import takewhile
from typing import Any

import z3

from ...solver.symbolic import logic
from ...types import DECIMAL, FLOAT, INT, STR, Choice, DictOf, ListOf, Maybe, SetOf, Type
from ..ast_utils import FALSE, TRUE, all_of, any_of, call, callee, is_constant, links, operands
from .conditions import negate, tests_none
from .translation import Translation
from .typed import declared_at, typed

_ORDER: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_LINEAR: dict[type, Callable[[Any, Any], Any]] = {ast.Add: operator.add, ast.Sub: operator.sub}


class Simplifier:
    def __init__(self, translation: Translation) -> None:
        self._translation = translation
        self._context = z3.Context()
        self._solver = z3.Solver(ctx=self._context)
        self._asserted: list[ast.expr] = []
        """The facts that the solver holds, each in a scope of its own. Those of a table grow by one for each row."""
        self._domains: dict[str, Any] = {}
        """What the types say of each variable."""
        self._codes: dict[str, int] = {}
        self._formulas: dict[ast.expr, Any] = {}
        """Each fact is asked about again for every later rule."""
        self._comparisons: dict[tuple[ast.expr, type, ast.expr], Any] = {}
        """A negation is a new node, but with the operands of the old one."""

    def implies(self, facts: Sequence[ast.expr], claim: ast.expr) -> bool:
        self._assert(facts)
        doubt = logic.negate(self._formula(claim))
        return self._solver.check(logic.all_of([doubt, *self._domains.values()])) == z3.unsat

    def _assert(self, facts: Sequence[ast.expr]) -> None:
        kept = len([*takewhile(bool, map(operator.is_, facts, self._asserted))])
        self._solver.pop(len(self._asserted) - kept)
        self._asserted[kept:] = facts[kept:]
        for fact in facts[kept:]:
            self._solver.push()
            self._solver.add(self._formula(fact))

    def simplify(self, condition: ast.expr, facts: Sequence[ast.expr]) -> ast.expr:
        """A condition with the same truth wherever `facts` hold, and defined wherever `condition` is."""
        if self.implies(facts, condition):
            return TRUE
        if self.implies(facts, negate(condition)):
            return FALSE
        if isinstance(condition, ast.BoolOp):
            return self._simplify_operands(condition, facts)
        chain = links(condition)
        open_links = [link for link in chain if not self.implies(facts, link)]
        return condition if len(open_links) == len(chain) else all_of(open_links)

    def _simplify_operands(self, condition: ast.BoolOp, facts: Sequence[ast.expr]) -> ast.expr:
        conjunction = isinstance(condition.op, ast.And)
        known, kept = list(facts), []
        for part in condition.values:
            # A type checker needs a test for None unless it has seen that very test.
            needed = tests_none(part) and not _stated(known, part if conjunction else negate(part))
            kept.append(part if needed else self.simplify(part, known))
            known.append(part if conjunction else negate(part))
        return all_of(kept) if conjunction else any_of(kept)

    def _formula(self, node: ast.expr) -> Any:
        if node not in self._formulas:
            self._formulas[node] = self._translated(node)
        return self._formulas[node]

    def _translated(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return z3.BoolVal(bool(value), self._context)
            case ast.BoolOp(op, values):
                return (logic.all_of if isinstance(op, ast.And) else logic.any_of)(map(self._formula, values))
            case ast.UnaryOp(ast.Not(), operand):
                return logic.negate(self._formula(operand))
            case ast.Compare(left, [op], [right]):
                if (key := (left, type(op), right)) not in self._comparisons:
                    self._comparisons[key] = self._comparison(left, op, right)
                return self._comparisons[key]
            case ast.Compare():
                return logic.all_of(map(self._formula, links(node)))
        return self._truth(node)

    def _truth(self, node: ast.expr) -> Any:
        found = declared_at(node)
        if found == STR or isinstance(found, ListOf | SetOf | DictOf):
            return self._variable(typed(call("len", node), INT)) > 0
        return self._unknown(node)

    def _unknown(self, node: ast.expr) -> Any:
        return z3.Bool(ast.unparse(node), self._context)

    def _comparison(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Any:
        positive = {ast.NotEq: ast.Eq, ast.NotIn: ast.In, ast.IsNot: ast.Is}.get(type(op))
        if positive:
            return z3.Not(self._comparison(left, positive(), right))
        if isinstance(op, ast.In) and isinstance(right, ast.Tuple | ast.List | ast.Set):
            return self._formula(any_of(ast.Compare(left, [ast.Eq()], [item]) for item in right.elts))
        if is_constant(right, None):
            return self._is_none(left) if isinstance(op, ast.Is | ast.Eq) else self._formula(FALSE)
        modelled = self._relation(left, op, right)
        return self._unknown(ast.Compare(left, [op], [right])) if modelled is None else modelled

    def _relation(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Any:
        kinds = {self._kind(left), self._kind(right)}
        if isinstance(op, ast.Eq) and (kinds == {STR} or kinds <= {INT, FLOAT}):
            first, second = self._is_none(left), self._is_none(right)
            return z3.If(z3.Or(first, second), z3.And(first, second), self._term(left) == self._term(right))
        if type(op) in _ORDER and kinds <= {INT, FLOAT}:
            return _ORDER[type(op)](self._term(left), self._term(right))
        return None

    def _is_none(self, node: ast.expr) -> Any:
        found = declared_at(node)
        if found is None or isinstance(found, Maybe):
            return z3.Bool(f"None: {ast.unparse(node)}", self._context)
        return self._formula(ast.Constant(is_constant(node, None)))

    def _present_type(self, node: ast.expr) -> Type | None:
        found = declared_at(node)
        return found.item if isinstance(found, Maybe) else found

    def _kind(self, node: ast.expr) -> Type | None:
        """INT, STR, or FLOAT for any fractional number, where the node is modelled as one."""
        found = self._present_type(node)
        if isinstance(found, Choice):
            kinds = {type(value) for value in found.values}
            return STR if kinds == {str} else INT if kinds == {int} else None
        return FLOAT if found == DECIMAL else found if found in (INT, FLOAT, STR) else None

    def _term(self, node: ast.expr) -> Any:
        for value in self._translation.constant(node):
            if value is not None:
                return self._value(value)
        if isinstance(node, ast.BinOp) and type(node.op) in _LINEAR and self._whole(node.left, node.right):
            return _LINEAR[type(node.op)](self._term(node.left), self._term(node.right))
        return self._variable(node)

    def _whole(self, *nodes: ast.expr) -> bool:
        return all(self._kind(node) == INT for node in nodes)

    def _variable(self, node: ast.expr) -> Any:
        variable = (z3.Real if self._kind(node) == FLOAT else z3.Int)(f"value: {ast.unparse(node)}", self._context)
        found = self._present_type(node)
        if isinstance(found, Choice):
            self._domains[ast.unparse(node)] = reduce(z3.Or, [variable == self._value(each) for each in found.values])
        if callee(node) == "len":
            self._domains[ast.unparse(node)] = variable >= 0
        return variable

    def _value(self, value: Any) -> Any:
        if isinstance(value, str):
            return z3.IntVal(self._codes.setdefault(value, len(self._codes)), self._context)
        if isinstance(value, int):
            return z3.IntVal(int(value), self._context)
        return z3.RealVal(Fraction(value), self._context)


def _stated(facts: Sequence[ast.expr], claim: ast.expr) -> bool:
    return ast.unparse(claim) in {ast.unparse(part) for fact in facts for part in operands(fact, ast.And)}
