"""What can be read off the form of the rules."""

import ast
from collections.abc import Iterator

from ..model import Operation, Rule
from ..names import free_names
from ..types import BOOL, Maybe, Record, TupleOf, Type

Part = str | int | None
"""A field of the result, an item of it, or None for all of it."""


def parts(returns: Type) -> dict[str | int, Type]:
    if isinstance(returns, Record):
        return {field.name: field.type for field in returns.fields}
    return dict(enumerate(returns.items)) if isinstance(returns, TupleOf) and not returns.variadic else {}


def _is_result(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id == "result"


def _named_part(node: ast.expr) -> list[Part]:
    match node:
        case ast.Attribute(value=ast.Name(id="result")):
            return [node.attr]
        case ast.Subscript(value=ast.Name(id="result"), slice=ast.Constant(value=int(index))):
            return [index]
    return [None] if _is_result(node) else []


def _equations(outcome: ast.expr, returns: Type) -> Iterator[tuple[ast.expr, ast.expr]]:
    match outcome:
        case ast.BoolOp(op=ast.And()):
            for conjunct in outcome.values:
                yield from _equations(conjunct, returns)
        case ast.Compare(ops=[ast.Eq() | ast.Is()], comparators=[right]):
            yield from ((outcome.left, right), (right, outcome.left))
        case ast.UnaryOp(op=ast.Not()) if _is_flag(outcome.operand, returns):
            yield outcome.operand, _FALSE
        case _ if _is_flag(outcome, returns):
            yield outcome, _TRUE


_TRUE, _FALSE = (ast.fix_missing_locations(ast.Constant(value)) for value in (True, False))


def _is_flag(node: ast.expr, returns: Type) -> bool:
    return any(({None: returns} | parts(returns)).get(part) == BOOL for part in _named_part(node))


def pins(operation: Operation, rule: Rule) -> dict[Part, ast.expr]:
    """The expressions that the rule makes the result, or parts of it, equal to."""
    known = {None, *parts(operation.returns)}
    equations = _equations(rule.outcome, operation.returns) if rule.outcome else ()
    found = [(part, value) for target, value in equations for part in _named_part(target) if part in known]
    return {part: value for part, value in reversed(found) if "result" not in free_names(value)}


def result_fields(operation: Operation) -> list[str]:
    returns = operation.returns.item if isinstance(operation.returns, Maybe) else operation.returns
    return [field.name for field in returns.fields] if isinstance(returns, Record) else []


def mentions(node: ast.AST, field: str) -> bool:
    """Whether the outcome could constrain this field of the result."""
    match node:
        case ast.Attribute(value=ast.Name(id="result")):
            return node.attr == field
        case ast.Compare(left=ast.Name(id="result"), ops=[ast.IsNot() | ast.NotEq()], comparators=[ast.Constant()]):
            return False
    return _is_result(node) or any(mentions(child, field) for child in ast.iter_child_nodes(node))


def rivals(operation: Operation, rule: Rule) -> list[Rule]:
    """The rules to which this one yields, directly or through others."""
    if not rule.unless:
        return []
    by_label = {each.label: each for each in operation.rules}
    labels, seen = list(rule.unless), set(rule.unless)
    for label in labels:
        labels += [further for further in by_label[label].unless if further not in seen]
        seen.update(by_label[label].unless)
    return [by_label[label] for label in labels]


def general_rules(operation: Operation) -> list[Rule]:
    return [rule for rule in operation.rules if rule.kind != "example"]


def error_rules(operation: Operation) -> list[Rule]:
    return [rule for rule in operation.rules if rule.kind == "if" and rule.raises]


def case_rules(operation: Operation) -> list[Rule]:
    return [rule for rule in operation.rules if rule.kind == "if" and not rule.raises]
