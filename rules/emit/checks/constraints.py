"""Reads what simple conditions say about one value, so that a strategy can aim at it."""

import ast
import re
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from ..ast_utils import callee, is_constant, links, operands
from ..ir.conditions import negate
from ..ir.translation import Translation

_MOST_ALTERNATIVES = 6
_MIRROR: dict[type, type[ast.cmpop]] = {ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Gt: ast.Lt, ast.GtE: ast.LtE}
_TEXT_TESTS = {
    "isdigit": "[0-9]+",
    "isdecimal": "[0-9]+",
    "isnumeric": "[0-9]+",
    "isalpha": "[A-Za-z]+",
    "isalnum": "[A-Za-z0-9]+",
    "isupper": "[A-Z]+",
    "islower": "[a-z]+",
    "isspace": r"\s+",
}


@dataclass(frozen=True)
class Bound:
    value: Any
    strict: bool


@dataclass(frozen=True)
class Each:
    """A condition on the items of a collection."""

    variable: str
    condition: ast.expr


@dataclass
class Constraints:
    """What a conjunction of conditions asks of a value."""

    low: list[Bound] = field(default_factory=list)
    high: list[Bound] = field(default_factory=list)
    values: list[Any] | None = None
    avoided: list[ast.expr] = field(default_factory=list)
    """Conditions that most values meet, which a filter may therefore apply."""
    steps: list[tuple[int, int]] = field(default_factory=list)
    """Divisors, each with the remainder that it leaves."""
    min_size: int = 0
    max_size: int | None = None
    patterns: list[str] = field(default_factory=list)
    prefixes: list[tuple[str, ...]] = field(default_factory=list)
    suffixes: list[tuple[str, ...]] = field(default_factory=list)
    members: list[Any] = field(default_factory=list)
    every: list[Each] = field(default_factory=list)
    some: list[Each] = field(default_factory=list)
    absent: bool = False
    """The value is None."""
    unread: bool = False
    """A condition says something that the fields above do not."""


def alternatives(
    translation: Translation, subject: str, conditions: list[ast.expr], *, sized: bool
) -> list[Constraints]:
    """The ways in which `subject` can meet all the conditions."""
    terms: list[list[ast.expr]] = [[]]
    for condition in conditions:
        options = _disjunction(condition)
        fits = len(terms) * len(options) <= _MOST_ALTERNATIVES
        terms = [term + option for term, option in product(terms, options if fits else [[condition]])]
    return [_Reader(translation, subject, sized).read(term) for term in terms]


def _disjunction(condition: ast.expr) -> list[list[ast.expr]]:
    """`condition` as alternatives, each a list of simple conditions."""
    if isinstance(condition, ast.UnaryOp) and isinstance(condition.op, ast.Not):
        parts = links(condition.operand)
        if len(parts) > 1 or isinstance(getattr(parts[0], "op", None), ast.boolop | ast.Not):
            return [term for part in parts for term in _disjunction(negate(part))]
        return [[negate(parts[0])]]
    if not isinstance(condition, ast.BoolOp):
        return [links(condition)]
    return _joined(condition)


def _joined(condition: ast.BoolOp) -> list[list[ast.expr]]:
    terms: list[list[ast.expr]] = [] if isinstance(condition.op, ast.Or) else [[]]
    for value in operands(condition, type(condition.op)):
        options = _disjunction(value)
        terms = terms + options if isinstance(condition.op, ast.Or) else [a + b for a, b in product(terms, options)]
        if len(terms) > _MOST_ALTERNATIVES:
            return [[condition]]
    return terms


class _Reader:
    def __init__(self, translation: Translation, subject: str, sized: bool) -> None:
        self._translation, self._subject, self._sized = translation, subject, sized
        self._limits = Constraints()

    def read(self, conditions: list[ast.expr]) -> Constraints:
        for condition in conditions:
            self._limits.unread |= not self._condition(condition)
        return self._limits

    def _is_subject(self, node: ast.expr) -> bool:
        return ast.unparse(node) == self._subject

    def _condition(self, node: ast.expr) -> bool:
        match node:
            case ast.Compare(left, [op], [right]):
                return self._comparison(node, left, op, right)
            case ast.UnaryOp(ast.Not(), operand) if self._is_subject(operand):
                return self._sized and self._size(ast.Eq, 0)
            case ast.UnaryOp(ast.Not(), ast.Call() as call):
                return self._quantifier(call, negated=True)
            case ast.Call():
                return self._quantifier(node, negated=False) or self._text_test(node)
        return self._is_subject(node) and self._sized and self._size(ast.Gt, 0)

    def _comparison(self, node: ast.expr, left: ast.expr, op: ast.cmpop, right: ast.expr) -> bool:
        if is_constant(right, None) and self._is_subject(left):
            self._limits.absent |= isinstance(op, ast.Is | ast.Eq)
            return True
        for value in self._translation.constant(right):
            return self._against(node, left, type(op), value)
        for value in self._translation.constant(left):
            if isinstance(op, ast.In) and self._is_subject(right):
                self._limits.members.append(value)
                return True
            if not isinstance(op, ast.In | ast.NotIn):
                return self._against(node, right, _MIRROR.get(type(op), type(op)), value)
        return False

    def _against(self, node: ast.expr, side: ast.expr, op: type[ast.cmpop], value: Any) -> bool:
        match side:
            case ast.Call(ast.Name("len"), [argument]) if self._is_subject(argument) and type(value) is int:
                return self._size(op, value)
            case ast.BinOp(left, ast.Mod(), right) if self._is_subject(left):
                return self._remainder(node, right, op, value)
        return self._is_subject(side) and self._value(node, op, value)

    def _value(self, node: ast.expr, op: type[ast.cmpop], value: Any) -> bool:
        limits = self._limits
        if op in (ast.NotEq, ast.NotIn):
            limits.avoided.append(node)
        elif op in _MIRROR:
            (limits.low if op in (ast.Gt, ast.GtE) else limits.high).append(Bound(value, op in (ast.Gt, ast.Lt)))
        elif op is ast.In:
            if isinstance(value, str):
                return False
            limits.values = sorted(value, key=repr) if isinstance(value, set | frozenset) else list(value)
        else:
            limits.values = [value]
        return True

    def _remainder(self, node: ast.expr, divisor: ast.expr, op: type[ast.cmpop], value: Any) -> bool:
        for step in self._translation.constant(divisor):
            if op is ast.NotEq:
                self._limits.avoided.append(node)
                return True
            if op is ast.Eq and type(step) is type(value) is int and 0 <= value < step:
                self._limits.steps.append((step, value))
                return True
        return False

    def _size(self, op: type[ast.cmpop], size: int) -> bool:
        limits = self._limits
        least = {ast.Eq: size, ast.GtE: size, ast.Gt: size + 1, ast.NotEq: int(size == 0)}.get(op, 0)
        most = {ast.Eq: size, ast.LtE: size, ast.Lt: size - 1}.get(op)
        limits.min_size = max(limits.min_size, least)
        limits.max_size = min((end for end in (most, limits.max_size) if end is not None), default=None)
        return op is ast.Eq or op in _MIRROR or (op is ast.NotEq and size == 0)

    def _quantifier(self, call: ast.Call, *, negated: bool) -> bool:
        match call:
            case ast.Call(
                ast.Name("all" | "any" as name),
                [ast.GeneratorExp(test, [ast.comprehension(ast.Name(variable), source, [])])],
            ) if self._is_subject(source):
                each = Each(variable, negate(test) if negated else test)
                (self._limits.every if (name == "all") != negated else self._limits.some).append(each)
                return True
        return False

    def _text_test(self, call: ast.Call) -> bool:
        if callee(call) == "matches" and self._is_subject(call.args[0]):
            patterns = self._translation.constant(call.args[1])
            self._limits.patterns += patterns
            return bool(patterns)
        method = call.func
        return isinstance(method, ast.Attribute) and self._is_subject(method.value) and self._method(method.attr, call)

    def _method(self, name: str, call: ast.Call) -> bool:
        if name in _TEXT_TESTS:
            self._limits.patterns.append(_TEXT_TESTS[name])
            return True
        ends = {"startswith": self._limits.prefixes, "endswith": self._limits.suffixes}.get(name)
        if ends is None or len(call.args) != 1:
            return False
        found = [value if isinstance(value, tuple) else (value,) for value in self._translation.constant(call.args[0])]
        ends += found
        return bool(found)


def text_pattern(limits: Constraints) -> str:
    """A regular expression for text that meets some of the limits, if they need one."""
    if limits.patterns:
        return limits.patterns[0]
    start, end = (_either(ends[0]) if ends else "" for ends in (limits.prefixes, limits.suffixes))
    pattern = ".*".join([start, *map(re.escape, limits.members), end])
    return "" if pattern == ".*" else pattern


def _either(texts: tuple[str, ...]) -> str:
    return re.escape(texts[0]) if len(texts) == 1 else f"({'|'.join(map(re.escape, texts))})"
