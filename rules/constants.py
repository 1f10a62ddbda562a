"""Evaluates the parts of a well-typed module that depend on no input, so that `9**9**9` never reaches the solver."""

import ast
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from . import limits
from .diagnostics import Mistake, Mistakes, quote
from .effects import violated
from .evaluate import Evaluator, TooCostly, Undefined
from .infer import notes_on, type_of
from .model import Let, Module, Operation
from .names import Comprehension, depending_on, free_names
from .patterns import BadPattern, check_pattern
from .state import ambient
from .type_relations import plain
from .typecheck.functions import FUNCTIONS
from .types import STR, Field, ListOf

_NO_VALUE = object()


def check_constants(module: Module, mistakes: Mistakes) -> None:
    evaluator = Evaluator(module)
    calls = depending_on({each.name for each in (*module.operations, *ambient(module))}, module.lets)
    outside = _Constants(evaluator, None, mistakes)
    outside.check_declarations([field for record in module.records for field in record.fields], module.lets, calls)
    outside.check((invariant.condition for invariant in module.invariants), calls)
    for operation in module.operations:
        given = (each.name for each in (*operation.parameters, *operation.fresh))
        varying = depending_on({"result", *calls, *given}, operation.lets)
        inside = _Constants(evaluator, operation, mistakes)
        with mistakes.within(operation.name):
            outside.check_declarations(operation.parameters, (), calls)
            inside.check_declarations((), operation.lets, varying)
            inside.check(operation.assumptions, varying)
        for rule in operation.rules:
            with mistakes.within(operation.name, rule.label):
                inside.check(rule.clauses, varying)
                for effect in rule.effects:
                    inside.check(filter(None, (effect.loop, effect.key, effect.value)), {*varying, *effect.variables})


def check_first_state(module: Module, mistakes: Mistakes) -> None:
    for invariant in violated(Evaluator(module), {entity.table: {} for entity in module.entities}):
        with mistakes.within("", invariant.label):
            message = f"{invariant.label} does not hold of a new service, whose tables are empty."
            raise Mistake(invariant.condition, message, "Allow for that: `not table or ...`.", "invariant")


class _Constants:
    def __init__(self, evaluator: Evaluator, operation: Operation | None, mistakes: Mistakes) -> None:
        self._evaluator = evaluator
        self._operation = operation
        self._mistakes = mistakes

    def check_declarations(self, fields: Iterable[Field], lets: Iterable[Let], varying: set[str]) -> None:
        self.check((field.default for field in fields if field.default), set())
        for let in lets:
            self.check_declarations(let.parameters or (), (), varying)
            self.check([let.value], varying | {each.name for each in let.parameters or ()})

    def check(self, roots: Iterable[ast.expr], varying: set[str]) -> None:
        for root in roots:
            with self._mistakes.collect():
                self._visit(root, varying, covered=False)

    def _visit(self, node: ast.AST, varying: set[str], *, covered: bool) -> None:
        """`covered` is set within a constant, which is evaluated whole."""
        constant = not covered and _stands_alone(node) and not free_names(node) & varying
        if isinstance(node, Comprehension):
            varying = varying.union(*(free_names(clause.target) for clause in node.generators))
        for child in ast.iter_child_nodes(node):
            self._visit(child, varying, covered=covered or constant)
        self._check_operands(node, varying)
        if constant and isinstance(node, ast.expr):
            self._value(node)

    def _check_operands(self, node: ast.AST, varying: set[str]) -> None:
        for operand, check in self._limited_operands(node):
            if not free_names(operand) & varying and (value := self._value(operand)) is not _NO_VALUE:
                check(operand, value)

    def _limited_operands(self, node: ast.AST) -> Iterator[tuple[ast.expr, Callable[[ast.expr, Any], None]]]:
        """The operands that make the work too large whatever the input is."""
        match node:
            case ast.Call(ast.Name("matches"), [_, pattern]) if self._is_builtin(node):
                yield pattern, _check_regex
            case ast.Call(ast.Name("pow" | "round" | "round_half_up"), [_, size]) if self._is_builtin(node):
                yield size, _check_digits
            case ast.BinOp(_, ast.Pow() | ast.LShift(), size):
                yield size, _check_digits
            case ast.Call(ast.Attribute(_, "zfill" | "ljust" | "rjust" | "center"), [size, *_]):
                yield size, _check_length
            case ast.BinOp(left, ast.Mult(), right) if self._is_sequence(node):
                yield (right if self._is_sequence(left) else left), _check_length

    def _is_builtin(self, node: ast.Call) -> bool:
        return node in notes_on(self._evaluator.module, self._operation, node).builtins

    def _is_sequence(self, node: ast.expr) -> bool:
        found = type_of(self._evaluator.module, self._operation, node)
        return plain(found) == STR or isinstance(found, ListOf)

    def _value(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        try:
            return self._evaluator.constant(self._operation, node)
        except TooCostly as cost:
            self._mistakes.add(Mistake(node, f"{quote(node)} is too large to work out: {cost}.", "Use smaller values."))
            self._mistakes.raise_any()  # the budget is spent, so every later constant would be blamed too
        except Undefined as failure:
            if free_names(node) <= FUNCTIONS.keys():  # with a name in it, a condition may guard it
                raise Mistake(node, f"{quote(node)} raises {failure}.", "Correct the value.", "undefined") from None
        return _NO_VALUE


def _stands_alone(node: ast.AST) -> bool:
    """Whether the node computes something, and is an expression even when taken out of its parent."""
    is_target = isinstance(getattr(node, "ctx", None), ast.Store)
    is_part = isinstance(node, ast.Name | ast.Constant | ast.Slice | ast.Attribute | ast.FormattedValue)
    return isinstance(node, ast.expr) and not is_target and not is_part


def _check_regex(node: ast.expr, pattern: str) -> None:
    try:
        check_pattern(pattern)
    except BadPattern as fault:
        help = "Write a short Python regular expression with no back-reference or nested repeat: `a+`, not `(a+)+`."
        raise Mistake(node, f"Rules cannot use this regular expression: {fault}.", help) from None


def _check_digits(node: ast.expr, size: float) -> None:
    if abs(size) > limits.INTEGER_DIGITS:
        raise Mistake(node, f"{quote(node)} makes the number too long.", f"The limit is {limits.INTEGER_DIGITS:,}.")


def _check_length(node: ast.expr, size: int) -> None:
    if size > limits.STEPS:
        raise Mistake(node, f"{quote(node)} makes the value too long.", f"The limit is {limits.STEPS:,}.")
