"""The types of arithmetic, comparisons and logic."""

import ast
from decimal import Decimal
from itertools import pairwise

from ..diagnostics import Mistake, quote
from ..type_relations import NUMBERS, UNKNOWN, comparable, hashable, join, ordered, plain, required
from ..types import (
    BOOL,
    DATE,
    DATETIME,
    DECIMAL,
    FLOAT,
    INT,
    STR,
    TIMEDELTA,
    DictOf,
    ListOf,
    Maybe,
    SetOf,
    TupleOf,
    Type,
)
from .literals import whole_number
from .scope import Scope, advice, item_type

_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow)
_BITWISE = (ast.BitAnd, ast.BitOr, ast.BitXor)
_FIXED: dict[tuple[Type, type[ast.operator], Type], Type] = {
    (STR, ast.Add, STR): STR,
    (STR, ast.Mult, INT): STR,
    (INT, ast.Mult, STR): STR,
    (INT, ast.Div, INT): FLOAT,
    (TIMEDELTA, ast.Div, TIMEDELTA): FLOAT,
    (TIMEDELTA, ast.FloorDiv, TIMEDELTA): INT,
    (TIMEDELTA, ast.FloorDiv, INT): TIMEDELTA,
    **{(INT, op, INT): INT for op in (*_BITWISE, ast.LShift, ast.RShift)},
    **{(BOOL, op, BOOL): BOOL for op in _BITWISE},
    **{(moment, op, TIMEDELTA): moment for moment in (DATE, DATETIME, TIMEDELTA) for op in (ast.Add, ast.Sub)},
    **{(TIMEDELTA, ast.Add, moment): moment for moment in (DATE, DATETIME)},
    **{(moment, ast.Sub, moment): TIMEDELTA for moment in (DATE, DATETIME)},
    **{(TIMEDELTA, op, number): TIMEDELTA for number in (INT, FLOAT) for op in (ast.Mult, ast.Div)},
    **{(number, ast.Mult, TIMEDELTA): TIMEDELTA for number in (INT, FLOAT)},
    (TIMEDELTA, ast.Mod, TIMEDELTA): TIMEDELTA,
}


def counted(type: Type) -> Type:
    """In arithmetic, True is 1."""
    return INT if type == BOOL else type


def binary(scope: Scope, node: ast.BinOp) -> Type:
    left, right = scope.value(node.left), scope.value(node.right)
    if UNKNOWN in (left, right):
        return UNKNOWN
    op = type(node.op)
    found = _FIXED.get((left, op, right)) or _FIXED.get((counted(left), op, counted(right)))
    found = found or _arithmetic(node, counted(left), counted(right)) or _on_collections(node.op, left, right)
    if not found:
        symbol = ast.unparse(ast.BinOp(ast.Name("a"), node.op, ast.Name("b")))[2:-2]
        raise Mistake(node, f"`{symbol}` does not work on {left} and {right}.", _binary_advice(node.op, left, right))
    return found


def _arithmetic(node: ast.BinOp, left: Type, right: Type) -> Type | None:
    if left not in NUMBERS or not isinstance(node.op, _ARITHMETIC):
        return None
    if isinstance(node.op, ast.Pow) and left == INT and (whole_number(node.right) or 0) < 0:
        return FLOAT
    return join(left, right) if right in NUMBERS else None


def _on_collections(op: ast.operator, left: Type, right: Type) -> Type | None:
    match left, op, right:
        case TupleOf(first, False), ast.Add(), TupleOf(second, False):
            return TupleOf(first + second)
        case (ListOf(), ast.Add(), ListOf()) | (TupleOf(), ast.Add(), TupleOf()) | (DictOf(), ast.BitOr(), DictOf()):
            return join(left, right)
        case SetOf(), ast.Sub() | ast.BitAnd() | ast.BitOr() | ast.BitXor(), SetOf():
            return join(left, right)
        case (ListOf() as items, ast.Mult(), times) | (times, ast.Mult(), ListOf() as items) if times == INT:
            return items
    return None


def _binary_advice(op: ast.operator, left: Type, right: Type) -> str:
    if isinstance(op, ast.Mod) and left == STR:
        return "Build text with an f-string."
    if isinstance(op, ast.BitXor):
        return "A power is written `**`."
    return advice(right, TIMEDELTA if left in (DATE, DATETIME) else left)


def unary(scope: Scope, node: ast.UnaryOp) -> Type:
    if isinstance(node.op, ast.Not):
        truth(scope, node.operand)
        return BOOL
    found = counted(scope.value(node.operand))
    if found not in ((INT, UNKNOWN) if isinstance(node.op, ast.Invert) else (*NUMBERS, TIMEDELTA, UNKNOWN)):
        lacks = "bits to invert" if isinstance(node.op, ast.Invert) else "sign"
        message = f"{quote(node.operand)} is {found}, which has no {lacks}."
        raise Mistake(node, message, "To negate a condition, write `not`.")
    return found


def truth(scope: Scope, node: ast.expr) -> None:
    """Checks an expression of which only the truth matters, so that its `and` and `or` may mix types."""
    if not isinstance(node, ast.BoolOp):
        scope.type_of(node)
        return
    for value in node.values:
        if isinstance(value, ast.Constant) and not isinstance(value.value, bool):
            message = f"{quote(value)} alone is always {bool(value.value)}."
            scope.mistakes.add(Mistake(value, message, "Compare each value, or write `x in (a, b)`."))
        truth(scope, value)
        scope = scope.given(value, isinstance(node.op, ast.And))
    scope.notes.types[node] = BOOL


def logic(scope: Scope, node: ast.BoolOp) -> Type:
    is_and = isinstance(node.op, ast.And)
    types = []
    for value in node.values:
        found = scope.type_of(value)
        types.append(found if is_and or value is node.values[-1] else required(found))
        scope = scope.given(value, is_and)
    try:
        return scope.common(node.values, types, f"The sides of `{'and' if is_and else 'or'}`")
    except Mistake as mistake:
        raise Mistake(
            node, mistake.problem.message, "Make each side a comparison, or wrap it in `bool(...)`."
        ) from None


def conditional(scope: Scope, node: ast.IfExp) -> Type:
    truth(scope, node.test)
    body, orelse = scope.given(node.test).type_of(node.body), scope.given(node.test, False).type_of(node.orelse)
    if isinstance(node.body, ast.Compare) and not join(body, orelse):
        message = f"This reads as `({ast.unparse(node.body)}) if ...`, so its branches are bool and {orelse}."
        raise Mistake(node, message, "Add brackets: `result == (a if condition else b)`.")
    return scope.common([node.body, node.orelse], [body, orelse], "The branches of `if` and `else`")


def compare(scope: Scope, node: ast.Compare) -> Type:
    operands = [node.left, *node.comparators]
    for index, operand in enumerate(operands):
        _infer_operand(scope, operand, node.ops[max(index - 1, 0) : index + 1], index and node.ops[index - 1])
    for op, (left, right) in zip(node.ops, pairwise(operands), strict=True):
        with scope.mistakes.collect():
            _COMPARISONS.get(type(op), _order)(scope, left, right)
    return BOOL


def _infer_operand(scope: Scope, node: ast.expr, beside: list[ast.cmpop], before: object) -> None:
    if isinstance(before, ast.In | ast.NotIn):
        scope.value(node)
        if isinstance(node, ast.GeneratorExp | ast.Call) and scope.notes.conversions.get(node) in ("list", "set"):
            del scope.notes.conversions[node]
    elif any(type(op) not in _COMPARISONS for op in beside):
        scope.present(node)
    else:
        scope.type_of(node)


def _before_narrowing(scope: Scope, node: ast.expr) -> Type:
    found = scope.notes.types[node]
    return Maybe(found) if node in scope.notes.narrowed else found


def _equality(scope: Scope, left: ast.expr, right: ast.expr) -> None:
    one, other = _before_narrowing(scope, left), _before_narrowing(scope, right)
    if not comparable(one, other) and not _exact_mix(scope, left, right):
        message = f"{quote(left)} is {one} and {quote(right)} is {other}, so they are never equal."
        raise Mistake(right, message, advice(other, one))
    scope.settle(left, other, widen=False)
    scope.settle(right, one, widen=False)


def _identity(scope: Scope, left: ast.expr, right: ast.expr) -> None:
    if not isinstance(right, ast.Constant) or not isinstance(right.value, bool | None):
        raise Mistake(right, "`is` compares only with None, True and False.", "Write `==` or `!=`.")
    _equality(scope, left, right)
    if left in scope.notes.narrowed:
        scope.notes.types[left] = _before_narrowing(scope, left)
        scope.notes.narrowed.remove(left)


def _membership(scope: Scope, left: ast.expr, right: ast.expr) -> None:
    member, collection = _before_narrowing(scope, left), plain(scope.notes.types[right])
    if collection == STR:
        scope.expect(left, STR)
        return
    item = item_type(right, collection)
    if not comparable(member, item) or (hashable(item) and item != UNKNOWN and not hashable(member)):
        message = f"{quote(left)} is {member}, so it is never in {quote(right)}, which holds {item}."
        raise Mistake(left, message, advice(member, item))
    scope.settle(left, item, widen=False)
    if not isinstance(collection, DictOf):
        scope.settle(right, SetOf(member) if isinstance(collection, SetOf) else ListOf(member), widen=False)


def _order(scope: Scope, left: ast.expr, right: ast.expr) -> None:
    one, other = (counted(plain(scope.notes.types[node])) for node in (left, right))
    both = join(one, other)
    if both and (ordered(both) or isinstance(both, SetOf)):
        return
    if not _exact_mix(scope, left, right):
        help = "Compare a field or a length." if both else advice(other, one)
        raise Mistake(right, f"There is no order between {one} and {other}.", help)


def _exact_mix(scope: Scope, left: ast.expr, right: ast.expr) -> bool:
    """A Decimal compares with 0.5 as its writer expects. With 0.1, which no float holds, it does not."""
    for amount, number in ((left, right), (right, left)):
        if isinstance(number, ast.Constant) and isinstance(number.value, float):
            is_exact = Decimal(repr(number.value)) == Decimal(number.value)
            return is_exact and required(scope.notes.types[amount]) == DECIMAL
    return False


_COMPARISONS = {
    ast.Eq: _equality,
    ast.NotEq: _equality,
    ast.Is: _identity,
    ast.IsNot: _identity,
    ast.In: _membership,
    ast.NotIn: _membership,
}
