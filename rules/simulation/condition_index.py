"""Which of many conditions hold of an input, found with one binary search for each thing that they compare.

The constants that a column is compared with cut its values into intervals, and every test of that column comes out
alike within one. So the evaluator is asked once for each interval, and this index gives no truth of its own.
"""

import ast
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from typing import Any

from ..evaluate import Evaluator, TooCostly, Undefined
from ..model import Arguments, Operation
from ..names import free_names
from .dependencies import varying_names

_ORDERINGS = (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE)


class _Opaque(Exception):
    """The test does more than compare one thing with constants."""


@dataclass
class _Column:
    read: Callable[[Arguments], Any]
    bounds: list[Any] | None
    """In order. None where only the truth of the value counts."""
    tests: dict[int, list[ast.expr]] = field(default_factory=dict)
    """By the bit of the condition that they are part of."""
    failing: dict[int, int] = field(default_factory=dict)
    """By interval, the bits of the conditions that are false there."""

    def interval(self, value: Any) -> int:
        bounds = self.bounds
        if bounds is None:
            return int(bool(value))
        if value is None:
            return -1
        if value != value:
            return -2  # Floats that overflow can give NaN, which lies nowhere.
        at = bisect_left(bounds, value)
        return 2 * at + 1 if at < len(bounds) and bounds[at] == value else 2 * at


class ConditionIndex:
    def __init__(self, evaluator: Evaluator, operation: Operation, conditions: Sequence[ast.expr]) -> None:
        self._value = partial(evaluator.value, operation)
        self._parameters = {each.name for each in operation.parameters}
        self._varying = varying_names(operation)
        self._columns: dict[tuple[str, bool], _Column] = {}
        for number, condition in enumerate(conditions):
            for test in _conjuncts(condition):
                self._column_of(test).tests.setdefault(1 << number, []).append(test)

    def failing(self, arguments: Arguments) -> int | None:
        """A bit for each condition that is false. None where some part cannot be evaluated apart from the rest."""
        bits = 0
        try:
            for column in self._columns.values():
                interval = column.interval(column.read(arguments))
                if interval not in column.failing:
                    column.failing[interval] = self._failing_in(column, arguments)
                bits |= column.failing[interval]
        except (Undefined, TooCostly, TypeError):  # A Literal may mix text and numbers, which have no order.
            return None
        return bits

    def _failing_in(self, column: _Column, arguments: Arguments) -> int:
        holds = partial(self._value, arguments=arguments)
        return sum(bit for bit, tests in column.tests.items() if not all(map(holds, tests)))

    def _column_of(self, test: ast.expr) -> _Column:
        with suppress(_Opaque, Undefined, TooCostly, TypeError):
            subjects, constants = zip(*self._comparisons(test), strict=True)
            if len(set(map(ast.dump, subjects))) == 1:
                column = self._column(subjects[0], is_ordered=True)
                column.bounds = sorted({*(column.bounds or ()), *(each for some in constants for each in some)})
                return column
        return self._column(test, is_ordered=False)

    def _column(self, subject: ast.expr, *, is_ordered: bool) -> _Column:
        is_parameter = isinstance(subject, ast.Name) and subject.id in self._parameters
        read = itemgetter(ast.unparse(subject)) if is_parameter else partial(self._value, subject)
        return self._columns.setdefault((ast.dump(subject), is_ordered), _Column(read, [] if is_ordered else None))

    def _comparisons(self, test: ast.expr) -> Iterator[tuple[ast.expr, list[Any]]]:
        """What each comparison in the test is about, with the constants other than None."""
        match test:
            case ast.BoolOp(_, parts):
                yield from (each for part in parts for each in self._comparisons(part))
            case ast.UnaryOp(ast.Not(), inner):
                yield from self._comparisons(inner)
            case ast.Compare(subject, [ast.Is() | ast.IsNot()], [ast.Constant(None)]):
                yield subject, []
            case ast.Compare(subject, [ast.In() | ast.NotIn()], [listed]) if not self._varies(listed):
                yield subject, _scalars(self._value(listed, {}))
            case ast.Compare():
                yield self._ordering(test)
            case _:
                raise _Opaque

    def _ordering(self, test: ast.Compare) -> tuple[ast.expr, list[Any]]:
        operands = [test.left, *test.comparators]
        subjects = list(filter(self._varies, operands))
        if len(subjects) != 1 or not all(isinstance(op, _ORDERINGS) for op in test.ops):
            raise _Opaque
        return subjects[0], _scalars([self._value(each, {}) for each in operands if each is not subjects[0]])

    def _varies(self, node: ast.expr) -> bool:
        return not self._varying.isdisjoint(free_names(node))


def _scalars(values: Any) -> list[Any]:
    """Text within text is no list of values, and sets have only a partial order."""
    if isinstance(values, str) or any(isinstance(each, tuple | list | set | dict) for each in values):
        raise _Opaque
    return [each for each in values if each is not None]


def _conjuncts(condition: ast.expr) -> list[ast.expr]:
    if isinstance(condition, ast.BoolOp) and isinstance(condition.op, ast.And):
        return [test for part in condition.values for test in _conjuncts(part)]
    return [condition]
