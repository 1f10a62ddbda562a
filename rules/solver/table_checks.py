"""What only a decision table can get wrong, and which of its rows to look at for a gap."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from ..evaluate import Evaluator, TooCostly, Undefined
from ..model import Arguments, Operation, Rule
from .encoding import Encoding
from .finder import Question
from .questions import Groups, Questions, besides
from .symbolic.logic import Term, any_of, both

_MOST_OTHERS = 2
"""How many rows are named that an input misses by a value, and not by a distance."""


def rows_among(operation: Operation, rules: Sequence[Rule]) -> list[Rule]:
    return [rule for rule in rules if operation.table and rule.label in operation.table.rows]


def overlapping(ask: Questions, reported: Groups) -> Question:
    """Where do two rows apply, whether or not they agree?"""
    operation = ask.operation

    def formula(encoding: Encoding) -> Term:
        applies = [encoding.table.applies[rule] for rule in rows_among(operation, operation.rules)]
        return both(_at_least_two(applies)[1], besides(encoding.table, reported))

    def confirm(arguments: Arguments) -> bool:
        rows = rows_among(operation, ask.returning(arguments))
        return len(rows) > 1 and not any(set(group) <= set(rows) for group in reported)

    return Question(formula=formula, confirm=confirm)


def _at_least_two(terms: Sequence[Term]) -> tuple[Term, Term]:
    """Whether one of the terms holds, and whether two do. Halving keeps the formula small and shallow."""
    if len(terms) < 2:
        return any_of(terms), False
    half = len(terms) // 2
    (one, two), (another, two_more) = _at_least_two(terms[:half]), _at_least_two(terms[half:])
    return any_of([one, another]), any_of([two, two_more, both(one, another)])


def nearest_rows(evaluator: Evaluator, operation: Operation, arguments: Arguments) -> list[Rule]:
    """The rows that the input misses in the fewest cells. Of ranges, only the next one below and above count."""
    if not operation.table:
        return []
    with suppress(Undefined, TooCostly):
        missed = {
            rule: [test for test in operation.table.rows[rule.label] if not evaluator.value(operation, test, arguments)]
            for rule in rows_among(operation, operation.rules)
        }
        fewest = min(map(len, missed.values()), default=0)
        close = {rule: tests[0] for rule, tests in missed.items() if len(tests) == fewest > 0}
        return _beside(evaluator, operation, arguments, close)
    return []


def _beside(
    evaluator: Evaluator, operation: Operation, arguments: Arguments, missed: dict[Rule, ast.expr]
) -> list[Rule]:
    nearest: dict[tuple[str, bool], tuple[Any, Rule]] = {}
    others = []
    for rule, test in missed.items():
        distances = dict(_distances(evaluator, operation, arguments, test))
        others += [] if distances else [rule]
        for side, distance in distances.items():
            if side not in nearest or distance < nearest[side][0]:
                nearest[side] = distance, rule
    found = {*(rule for _, rule in nearest.values()), *others[:_MOST_OTHERS]}
    return [rule for rule in missed if rule in found]


def _distances(
    evaluator: Evaluator, operation: Operation, arguments: Arguments, test: ast.expr
) -> Iterator[tuple[tuple[str, bool], Any]]:
    """By column and side, how far the input lies beyond a bound."""
    for low, high, column in _orderings(test):
        with suppress(TypeError):  # Text has an order but no distance, and None has neither.
            excess = evaluator.value(operation, low, arguments) - evaluator.value(operation, high, arguments)
            if excess >= excess * 0:
                yield (ast.unparse(column), column is low), excess


def _orderings(test: ast.expr) -> Iterator[tuple[ast.expr, ast.expr, ast.expr]]:
    """What should be the lesser and the greater in each bound of a cell, and which of the two is the column."""
    for node in ast.walk(test):
        match node:
            case ast.Compare(low, [_, _], [column, high]):
                yield from ((low, column, column), (column, high, column))
            case ast.Compare(column, [ast.Lt() | ast.LtE()], [high]):
                yield column, high, column
            case ast.Compare(column, [ast.Gt() | ast.GtE()], [low]):
                yield low, column, column
