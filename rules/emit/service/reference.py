"""The rules of an operation, one after the other, as a function that judges one call.

It has none of the code's decision lists, simplified conditions, query filters or lazy pages. It does share the
translation of expressions, conditions and DO lines, so a fault in those shows only in the unit tests, whose outcomes
come from the evaluator.
"""

import ast
import textwrap
from collections.abc import Iterator
from typing import Any

from ...model import EVENTS, Operation, Rule
from ...solver.forms import error_rules
from ..ast_utils import any_of, callee, is_constant, map_children
from ..checks.common import CheckFile
from ..ir.conditions import fires, holds, negate, value_rules
from .context import ServiceLibrary
from .effects import statement, translate_effect


def reference_source(file: CheckFile, library: ServiceLibrary, operation: Operation, name: str) -> str:
    """`_outcome()` gives the call's result, and `_after` takes the changes. It returns the error that is due."""
    parameters = ", ".join(["_outcome", "_after", *(each.name for each in library.parameters(operation))])
    lines = _Writer(file, library, operation).lines()
    return f"def {name}({parameters}):\n" + textwrap.indent("\n".join(lines), "    ")


class _Writer:
    def __init__(self, file: CheckFile, library: ServiceLibrary, operation: Operation) -> None:
        self._library, self._operation = library, operation
        self._translation = library.translations[operation.name]
        self._replace = file.imported("replace", "dataclasses")
        self._tables = {EVENTS, *(entity.table for entity in library.module.entities)}

    def lines(self) -> Iterator[str]:
        translation, operation = self._translation, self._operation
        for node in operation.assumptions:
            yield from _where(negate(translation.plain(node)), ["return ValueError"])
        for rule in _raising(operation):
            yield from _where(self._condition(rule), [f"return {rule.raises and rule.raises.error}  # {rule.label}"])
        yield "result = _outcome()"
        for rule in (rule for rule in operation.rules if rule.outcome and not rule.call):
            claim = f"assert {ast.unparse(translation.plain(rule.outcome))}, {rule.label!r}"
            yield from _where(self._condition(rule), [claim, *self._changes(rule)])
        yield "return None"

    def _condition(self, rule: Rule) -> ast.expr:
        translation = self._translation
        if rule.kind == "otherwise":
            return negate(any_of(holds(translation, each) for each in value_rules(self._operation)))
        if rule.kind == "always":
            return ast.Constant(True)
        return holds(translation, rule) if rule.raises else fires(translation, rule)

    def _changes(self, rule: Rule) -> Iterator[str]:
        for effect in rule.effects:
            change = translate_effect(self._library, self._translation, effect).with_parts(self._current)
            done = statement(change, self._current(ast.Name(effect.table)), self._replace)
            yield from ast.unparse(ast.fix_missing_locations(done)).split("\n")

    def _current(self, node: Any) -> Any:
        """A DO line sees the changes so far, and a LET in it does not."""
        if isinstance(node, ast.Name) and node.id in self._tables:
            return ast.Attribute(ast.Name("_after"), node.id)
        return node if callee(node) in self._library.locals else map_children(node, self._current)


def _raising(operation: Operation) -> list[Rule]:
    return [*error_rules(operation), *(rule for rule in operation.rules if rule.kind == "otherwise" and rule.raises)]


def _where(condition: ast.expr, lines: list[str]) -> list[str]:
    return (
        lines if is_constant(condition, True) else [f"if {ast.unparse(condition)}:", *(f"    {line}" for line in lines)]
    )
