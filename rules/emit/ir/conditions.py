"""Where each rule applies, as conditions on the arguments alone."""

import ast
from collections.abc import Iterator

from ...model import Operation, Rule
from ...solver.forms import case_rules, error_rules
from ...types import BOOL, SetOf
from ..ast_utils import all_of, any_of, is_constant, operands
from .translation import Translation
from .typed import type_at, typed

_OPPOSITE: dict[type, type[ast.cmpop]] = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
}
_OPPOSITE_ORDER: dict[type, type[ast.cmpop]] = {ast.Lt: ast.GtE, ast.LtE: ast.Gt, ast.Gt: ast.LtE, ast.GtE: ast.Lt}


def negate(condition: ast.expr) -> ast.expr:
    """The opposite condition, as a person would write it."""
    match condition:
        case ast.Constant(value):
            return ast.Constant(not value)
        case ast.UnaryOp(ast.Not(), operand):
            return operand
        case ast.BoolOp(op, values):
            join = any_of if isinstance(op, ast.And) else all_of
            return join(map(negate, values))
        case ast.Compare(left, [op], [right]) if opposite := _opposite(left, op):
            return typed(ast.Compare(left, [opposite()], [right]), BOOL)
    return typed(ast.UnaryOp(ast.Not(), condition), BOOL)


def _opposite(left: ast.expr, op: ast.cmpop) -> type[ast.cmpop] | None:
    # Of two sets, neither need be the smaller.
    found = type_at(left)
    ordered = found is not None and not isinstance(found, SetOf)
    return _OPPOSITE.get(type(op)) or (_OPPOSITE_ORDER.get(type(op)) if ordered else None)


def tests_none(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare) and is_constant(node.comparators[0], None)


def value_rules(operation: Operation) -> list[Rule]:
    """The `IF` rules that raise nothing, each after the rules that it yields to."""
    return sorted(case_rules(operation), key=lambda rule: len(overriding(operation, rule)))


def overriding(operation: Operation, rule: Rule) -> list[Rule]:
    """Every rule that `rule` yields to, directly or not, the strongest first."""
    found: dict[Rule, None] = {}

    def visit(weaker: Rule) -> None:
        for stronger in map(operation.rule, weaker.unless):
            if stronger not in found and not stronger.raises:
                visit(stronger)
                found[stronger] = None

    visit(rule)
    return list(found)


def applies(translation: Translation, rule: Rule) -> list[ast.expr]:
    """Conditions that all hold exactly where `rule` applies. Each may rely on those before it."""
    assumed = map(translation.plain, translation.operation.assumptions)
    parts = [part for condition in (*assumed, *_own(translation, rule)) for part in operands(condition, ast.And)]
    return list({ast.unparse(part): part for part in parts if not is_constant(part, True)}.values())


def holds(translation: Translation, rule: Rule) -> ast.expr:
    """The condition of an `IF` rule, as written."""
    return translation.plain(rule.condition)


def fires(translation: Translation, rule: Rule) -> ast.expr:
    """The condition of an `IF` rule, less the inputs where it yields."""
    stronger = overriding(translation.operation, rule)
    return all_of([*(negate(holds(translation, other)) for other in stronger), holds(translation, rule)])


def _own(translation: Translation, rule: Rule) -> Iterator[ast.expr]:
    operation = translation.operation
    errors = error_rules(operation)
    for error in errors[: errors.index(rule)] if rule in errors else errors:
        yield negate(holds(translation, error))
    if rule.kind == "if":
        yield fires(translation, rule)
        return
    covered = any_of(holds(translation, other) for other in value_rules(operation))
    if rule.kind == "otherwise":
        yield negate(covered)
    elif any(other.kind == "otherwise" and other.raises for other in operation.rules):
        yield covered
