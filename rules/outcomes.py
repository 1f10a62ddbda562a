"""Recognising the outcomes that name the result outright."""

import ast

from .model import Operation, Rule
from .names import free_names


def fixed_value(outcome: ast.expr | None) -> ast.expr | None:
    """The `e` of `result == e`, however that is spelt, also as one part of an `and`."""
    match outcome:
        case ast.Name("result"):
            return ast.Constant(True)
        case ast.UnaryOp(ast.Not(), ast.Name("result")):
            return ast.Constant(False)
        case ast.Compare(ast.Name("result"), [ast.Eq() | ast.Is()], [value]) | ast.Compare(
            value, [ast.Eq()], [ast.Name("result")]
        ):
            return None if "result" in free_names(value) else value
        case ast.BoolOp(ast.And(), parts):
            return next(filter(None, map(fixed_value, parts)), None)
    return None


def fixes_result(operation: Operation) -> bool:
    """Whether the result can be read off the rules wherever one applies, so that other rules may call it."""
    if any(_fixes(rule) for rule in operation.rules if rule.kind == "always"):
        return True
    cases = [rule for rule in operation.rules if rule.kind in ("if", "otherwise") and rule.outcome]
    return bool(cases) and all(map(_fixes, cases))


def _fixes(rule: Rule) -> bool:
    return fixed_value(rule.outcome) is not None
