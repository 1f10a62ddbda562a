"""Laying adjustments over the rules that they change. Where that has two readings, nothing is changed."""

import ast
import re
from collections.abc import Sequence

from .draft import Statement
from .wording import vocabulary
from .wording.adjustments import Adjustment

_OUTCOME = "result == "


def adjusted(statements: Sequence[Statement], adjustments: Sequence[Adjustment]) -> list[Statement] | None:
    """None if their order matters, or if a case may be meant to escape them: a free one, or one that says "always"."""
    priced = [each for each in statements if _OUTCOME in each.body]
    if not priced or _order_matters(adjustments) or any(_escapes(e, adjustments) for e in priced):
        return None
    limits_last = sorted(adjustments, key=lambda each: not each.condition)
    return [_with(each, limits_last) if each in priced else each for each in statements]


def _order_matters(adjustments: Sequence[Adjustment]) -> bool:
    changes = {each.operator for each in adjustments if each.condition}
    return "*" in changes and len(changes) > 1


def _escapes(statement: Statement, adjustments: Sequence[Adjustment]) -> bool:
    is_free = statement.body.endswith(f"{_OUTCOME}0")
    would_change = any(each.operator in ("+", "-", "max") for each in adjustments)
    return bool(re.search(vocabulary.EMPHASIS, statement.because, re.IGNORECASE)) or (is_free and would_change)


def _with(statement: Statement, adjustments: Sequence[Adjustment]) -> Statement:
    head, _, result = statement.body.partition(_OUTCOME)
    if result == "0":
        return statement
    for each in adjustments:
        result = each.applied(result)
    because = " ".join([statement.because, *(each.sentence for each in adjustments)])
    return Statement(f"{head}{_OUTCOME}{ast.unparse(ast.parse(result, mode='eval'))}", because)
