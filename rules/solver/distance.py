"""How far an input is from making a rule apply: the branch distance of search-based testing. It only guides."""

import ast
import math
import operator
from collections.abc import Callable, Collection
from datetime import timedelta
from functools import cached_property
from itertools import islice
from typing import Any

from ..evaluate import Evaluator, Undefined
from ..model import Arguments, Operation, Rule
from ..names import free_names
from ..state import reached
from .forms import case_rules, error_rules, rivals

_ITEMS = 20
"""Of a collection, only so many are measured."""
_OF_EACH_CHARACTER = frozenset({"isalnum", "isalpha", "isascii", "isdecimal", "isdigit", "isnumeric", "isspace"})
_RELATIONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}


class Goal:
    """The conditions that have a say in whether a rule applies."""

    def __init__(self, evaluator: Evaluator, operation: Operation, rule: Rule) -> None:
        self._evaluator, self._operation, self._rule = evaluator, operation, rule

    @cached_property
    def _wanted(self) -> list[tuple[ast.expr, bool]]:
        operation, rule, errors = self._operation, self._rule, error_rules(self._operation)
        stronger = case_rules(operation) if rule.kind == "otherwise" else rivals(operation, rule)
        rules = [*(errors[: errors.index(rule)] if rule in errors else errors), *stronger, rule]
        assumed = [(node, True) for node in operation.assumptions]
        return [*assumed, *((each.condition, each is rule) for each in rules if each.condition)]

    def gaps(self, arguments: Arguments) -> list[float]:
        """A number from 0 to 1 for each condition. May raise TooCostly."""
        measure = _Measure(self._evaluator, self._operation, arguments, {})
        return [measure.of(node, truth) for node, truth in self._wanted]

    @cached_property
    def words(self) -> list[list[str]]:
        """For each condition: the names, fields and texts in it and in the LETs that it uses."""
        return [self._words(node) for node, _ in self._wanted]

    def _words(self, condition: ast.expr) -> list[str]:
        lets = (*self._operation.lets, *self._evaluator.module.lets)
        names = reached(reached(free_names(condition), self._operation.lets), self._evaluator.module.lets)
        nodes = ast.walk(ast.Tuple([condition, *(let.value for let in lets if let.name in names)]))
        found = (getattr(node, field, None) for node in nodes for field in ("id", "attr", "value"))
        return sorted({word for word in found if isinstance(word, str)})


class _Measure:
    def __init__(self, evaluator: Evaluator, operation: Operation, arguments: Arguments, inner: Arguments) -> None:
        self._evaluator, self._operation, self._arguments, self._inner = evaluator, operation, arguments, inner

    def _value(self, node: ast.expr) -> Any:
        return self._evaluator.value(self._operation, node, self._arguments, inner=self._inner)

    def of(self, node: ast.expr, truth: bool) -> float:
        """0 where the node has that truth, 1 where nothing points the way there, and else from a half up."""
        try:
            if bool(self._value(node)) == truth:
                return 0
            gap = self._gap(node, truth)
        except Undefined:
            return 1
        return 1 - 0.5 / (1 + gap)

    def _gap(self, node: ast.expr, truth: bool) -> float:
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return self._gap(operand, not truth)
            case ast.BoolOp(op, values):
                return (sum if isinstance(op, ast.And) == truth else min)([self.of(each, truth) for each in values])
            case ast.Compare():
                return self._compared(node, truth)
            case ast.Name(name):
                return self._named(name, truth)
        return self._called(node, truth)

    def _named(self, name: str, truth: bool) -> float:
        lets = (let for let in self._operation.lets if let.name == name and name not in self._inner)
        return next((self._gap(let.value, truth) for let in lets), 1)

    def _called(self, node: ast.expr, truth: bool) -> float:
        match node:
            case ast.Call(
                ast.Name("all" | "any" as name),
                [ast.GeneratorExp(test, [ast.comprehension(ast.Name(each), items, [])])],
            ):
                found = [self._with(each, item).of(test, truth) for item in islice(self._value(items), _ITEMS)]
                return sum(found) if (name == "all") == truth else min(found, default=2)
            case ast.Call(ast.Attribute(owner, name), given) if truth:
                return _of_text(self._value(owner), name, list(map(self._value, given)))
            case ast.Call(ast.Name("matches")):
                return math.inf
        return 1

    def _with(self, name: str, value: Any) -> "_Measure":
        return _Measure(self._evaluator, self._operation, self._arguments, {**self._inner, name: value})

    def _compared(self, node: ast.Compare, truth: bool) -> float:
        values = list(map(self._value, (node.left, *node.comparators)))
        gaps = [
            _link(op, left, right)
            for op, left, right in zip(map(type, node.ops), values, values[1:], strict=False)
            if op in _RELATIONS and bool(_RELATIONS[op](left, right)) != truth
        ]
        return sum(gaps) if truth else min(gaps, default=1)


def _of_text(text: Any, method: str, given: list[Any]) -> float:
    if method in _OF_EACH_CHARACTER:
        return sum(not getattr(character, method)() for character in text) or 1
    if method not in ("startswith", "endswith"):
        return 1
    affixes, step = given[0] if isinstance(given[0], tuple) else given[:1], 1 if method == "startswith" else -1
    return min((_apart(text[::step][: len(each)], each[::step]) for each in affixes), default=1)


def _link(op: type, left: Any, right: Any) -> float:
    if op not in (ast.In, ast.NotIn):
        return _apart(left, right)
    return (
        1 if isinstance(right, str) else min((_apart(left, each) for each in islice(right, _ITEMS)), default=math.inf)
    )


def _apart(one: Any, other: Any) -> float:
    if isinstance(one, Collection) and isinstance(other, Collection):
        return abs(len(one) - len(other)) + sum(map(operator.ne, one, other))
    try:
        gap = abs(one - other)
        return gap / timedelta(days=1) if isinstance(gap, timedelta) else float(gap)
    except (TypeError, ArithmeticError):
        return 1
