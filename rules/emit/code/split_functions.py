"""Splits a function into helpers until none of them is too complex for the radon gate."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, takewhile

from ...types import BOOL, Type
from ..ast_utils import TRUE, all_of, decisions, swap
from ..ir.cases import is_boolean, truth
from ..ir.functions import Function, Step, helper, returning
from ..ir.translation import Library
from ..ir.typed import type_at, typed

DECISIONS = 9
"""A function's complexity is one more than its decisions, and the gate allows 10."""
_HEAVY = 4
"""A step with more decisions than this gets a helper of its own."""
_FRAGMENTS = (ast.GeneratorExp, ast.Starred, ast.Slice, ast.FormattedValue, ast.Lambda)


class Unsplittable(Exception):
    """One comprehension with ten `for` clauses, say. It is written as it is, and the gate reports it."""


def split_to_fit(function: Function, library: Library) -> Function:
    """The helpers join the library, and are split in turn when they are written."""
    with suppress(Unsplittable):
        while sum(step.cost for step in function.steps) > DECISIONS:
            function = _Splitter(function, library).split()
    return function


def _require_no_assignment(steps: Sequence[Step]) -> None:
    if not all(isinstance(step.action, ast.Return | ast.Raise | ast.Expr) for step in steps):
        raise Unsplittable


class _Splitter:
    def __init__(self, function: Function, library: Library) -> None:
        self._function, self._library = function, library
        self._stem = library.stems.get(function.name, function.name.lstrip("_"))

    def split(self) -> Function:
        steps = self._function.steps
        checks = list(takewhile(lambda step: step.guarded and isinstance(step.action, ast.Raise), steps))
        if sum(step.cost for step in checks) > 2 and self._function.returns and len(checks) > 1:
            doc = "Raise the error of the first rule that refuses the arguments."
            check = ast.Expr(self._helper(f"check_{self._stem}", checks, None, doc))
            return self._function.with_steps([Step(TRUE, check), *steps[len(checks) :]])
        _require_no_assignment(steps)
        heaviest = max(steps, key=lambda step: step.cost)
        if heaviest.cost > _HEAVY:
            return self._function.with_steps(self._lighter(step) if step is heaviest else step for step in steps)
        return self._continued()

    def _continued(self) -> Function:
        steps, returns = self._function.steps, self._function.returns
        kept = sum(total <= DECISIONS for total in accumulate(step.cost for step in steps))
        label = steps[kept].label
        doc = f"Go on from rule {label}, where no earlier rule applies."
        rest = self._helper(f"{self._stem}_from_{label}", steps[kept:], returns, doc)
        return self._function.with_steps([*steps[:kept], returning(rest) if returns else Step(TRUE, ast.Expr(rest))])

    def _lighter(self, step: Step) -> Step:
        if len(self._function.steps) == 1 and not step.guarded:
            return step.changed(lambda node: self._smaller(node) if decisions(node) else node)
        name = f"{self._stem}_{step.label}".rstrip("_")
        if decisions(step.condition) >= decisions(step.action):
            doc = f"Whether the condition of rule {step.label} holds."
            test = self._helper(f"{name}_applies", [returning(truth(step.condition))], BOOL, doc)
            return Step(test, step.action, step.label)
        assert isinstance(step.action, ast.Return) and step.action.value, "no other action holds a decision"
        doc = f"The result under rule {step.label}."
        value = self._helper(f"{name}_result", [returning(step.action.value)], self._function.returns, doc)
        return Step(step.condition, ast.Return(value), step.label)

    def _smaller(self, node: ast.expr) -> ast.expr:
        """Moves the largest part of one long expression into a helper."""
        whole = decisions(node)
        part = max((part for part in _parts(node) if 0 < decisions(part) < whole), key=decisions, default=None)
        runs = [each for each in ast.walk(node) if isinstance(each, ast.BoolOp) and len(each.values) > 2]
        if run := max(runs, key=lambda each: len(each.values), default=None):
            half = len(run.values) // 2
            rest = typed(ast.BoolOp(run.op, run.values[half:]), type_at(run))
            if part is None or decisions(rest) > decisions(part):
                shorter = ast.BoolOp(run.op, [*run.values[:half], self._part(rest)])
                return swap(node, run, typed(shorter, type_at(run)))
        return self._one_filter(node) if part is None else swap(node, part, self._part(part))

    def _one_filter(self, node: ast.expr) -> ast.expr:
        loops = [each for each in ast.walk(node) if isinstance(each, ast.comprehension) and len(each.ifs) > 1]
        if not loops:
            raise Unsplittable
        loop = max(loops, key=lambda each: len(each.ifs))
        return swap(node, loop, ast.comprehension(loop.target, loop.iter, [self._part(truth(all_of(loop.ifs)))], 0))

    def _part(self, node: ast.expr) -> ast.expr:
        found = BOOL if is_boolean(node) else type_at(node)
        return self._helper(f"{self._stem}_part", [returning(node)], found, "")

    def _helper(self, name: str, steps: Sequence[Step], returns: Type | None, doc: str) -> ast.Call:
        claimed = self._library.claim(f"_{name.lower()}")
        function, use = helper(claimed, steps, returns, self._function.parameters, doc)
        self._library.functions[claimed], self._library.stems[claimed] = function, self._stem
        return use


def _parts(node: ast.AST) -> Iterator[ast.expr]:
    """The expressions within `node` that could stand in a function of their own."""
    for part in ast.walk(node):
        if isinstance(part, ast.expr) and not isinstance(part, _FRAGMENTS):
            yield part
