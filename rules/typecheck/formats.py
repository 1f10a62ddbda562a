"""Turning values into text, where that gives the same text on every machine."""

import ast
import re
from datetime import date, datetime, timedelta
from decimal import Decimal

from .. import limits
from ..diagnostics import Mistake, quote
from ..type_relations import UNKNOWN, plain, walk
from ..types import BOOL, DATE, DATETIME, DECIMAL, FLOAT, INT, STR, TIMEDELTA, Record, SetOf, Type
from .scope import Scope

_SAMPLES: dict[Type, object] = {
    INT: 1,
    BOOL: True,
    FLOAT: 1.0,
    STR: "",
    DECIMAL: Decimal(1),
    DATE: date.max,
    DATETIME: datetime.max,
    TIMEDELTA: timedelta(),
}


def check_printable(node: ast.expr, found: Type) -> None:
    if any(isinstance(part, SetOf | Record) and part != UNKNOWN for part in walk(found)):
        raise Mistake(node, f"{quote(node)} is {found}, which has no fixed text.", "Print its fields or sorted items.")


def f_string(scope: Scope, node: ast.JoinedStr) -> Type:
    for part in node.values:
        scope.type_of(part)
    return STR


def placeholder(scope: Scope, node: ast.FormattedValue) -> Type:
    found = scope.present(node.value) if node.format_spec else scope.type_of(node.value)
    check_printable(node.value, found)
    if node.format_spec:
        scope.type_of(node.format_spec)
    match node.format_spec:
        case ast.JoinedStr([ast.Constant(str(spec))]) if found != UNKNOWN:
            check_format(node.value, plain(found) if node.conversion < 0 else STR, spec)
    return STR


def check_format(node: ast.expr, found: Type, spec: str) -> None:
    is_moment = found in (DATE, DATETIME)
    if re.search("%[^YymdHMSfj%]", spec.replace("%%", "")) if is_moment else spec.endswith("n"):
        help = "Use %Y, %y, %m, %d, %j, %H, %M, %S and %f." if is_moment else "Group digits with `,`."
        raise Mistake(node, f"The format {quote(spec)} depends on the machine.", help)
    if is_too_wide(spec):
        raise Mistake(node, f"The format {quote(spec)} is too wide.", f"The limit is {limits.INTEGER_DIGITS:,}.")
    try:
        format(_SAMPLES.get(found), spec)
    except (TypeError, ValueError):
        raise Mistake(
            node, f"{quote(spec)} is not a format for {found}.", "Formats are Python's, as in `.2f`."
        ) from None


def is_too_wide(spec: str) -> bool:
    return any(float(number) > limits.INTEGER_DIGITS for number in re.findall(r"\d+", spec))
