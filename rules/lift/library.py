"""Python's functions as the rule language has them."""

import ast
import builtins
from collections.abc import Sequence
from decimal import Decimal

from ..type_relations import plain, required
from ..typecheck.functions import FUNCTIONS
from ..typecheck.members import ROUNDING_MODES
from ..types import BOOL, DATE, DATETIME, DECIMAL, FLOAT, INT, STR, DictOf, ListOf, Maybe, SetOf, TupleOf, Type
from . import terms
from .symbols import Symbols

NAMES = {
    **{f"builtins.{name}": name for name in FUNCTIONS if name in vars(builtins)},
    **{f"datetime.{name}": name for name in ("date", "datetime", "timedelta")},
    **{f"datetime.{name}": name for name in ("date.fromisoformat", "date.fromordinal", "datetime.fromisoformat")},
    "decimal.Decimal": "Decimal",
}
CONSUMERS = {"all", "any", "dict", "enumerate", "list", "max", "min", "next", "set", "sorted", "sum", "tuple", "zip"}
"""They take any iterable, and use it up at once."""
_MODES = {f"decimal.{name}": name for name in ROUNDING_MODES}
_ITERATORS = {"enumerate", "range", "reversed", "zip"}
_VIEWS = {"items", "keys", "values"}
_SCALAR_CLASSES: dict[Type, set[str]] = {
    INT: {"builtins.int"},
    BOOL: {"builtins.bool", "builtins.int"},
    FLOAT: {"builtins.float"},
    STR: {"builtins.str"},
    DECIMAL: {"decimal.Decimal"},
    DATE: {"datetime.date"},
    DATETIME: {"datetime.datetime", "datetime.date"},
}
_COLLECTION_CLASSES = {ListOf: "list", SetOf: "set", DictOf: "dict", TupleOf: "tuple"}
_CLASSES = {f"builtins.{name}" for name in _COLLECTION_CLASSES.values()}.union(*_SCALAR_CLASSES.values())


def is_lazy(term: ast.expr) -> bool:
    """Whether Python has an iterator or a view here, where rules have a list or a set."""
    match term:
        case ast.Call(ast.Name(function)):
            return function in _ITERATORS
        case ast.Call(ast.Attribute(_, method)):
            return method in _VIEWS
    return isinstance(term, ast.GeneratorExp)


def instance_test(value: ast.expr, classes: Sequence[str], symbols: Symbols) -> ast.expr | None:
    """`isinstance` of a parameter, which its annotation decides."""
    declared = symbols.parameters.get(value.id) if isinstance(value, ast.Name) else None
    if declared is None or not _CLASSES.issuperset(classes):
        return None
    kind = plain(required(declared))
    if type(kind) in _COLLECTION_CLASSES:
        own = {f"builtins.{_COLLECTION_CLASSES[type(kind)]}"}
    elif not (own := _SCALAR_CLASSES.get(kind)):
        return None
    if own.isdisjoint(classes) or not isinstance(declared, Maybe):
        return ast.Constant(not own.isdisjoint(classes))
    return terms.compare(value, ast.IsNot(), ast.Constant(None))


def rounded(function: str, value: ast.expr, symbols: Symbols) -> ast.expr | None:
    """`math.floor`, `math.ceil` or `math.trunc`. A quotient stays the float that Python makes of it."""
    kind = symbols.kind_of(value)
    whole = terms.call("int", value)
    if kind not in (INT, FLOAT, DECIMAL):
        return None
    if kind == INT or function == "math.trunc":
        return whole
    if kind == DECIMAL:  # Its `//` rounds towards zero.
        op, beyond = (ast.Sub(), ast.Lt()) if function == "math.floor" else (ast.Add(), ast.Gt())
        return ast.BinOp(whole, op, ast.IfExp(terms.compare(value, beyond, whole), ast.Constant(1), ast.Constant(0)))
    if function == "math.floor":
        return _floor(value)
    return ast.UnaryOp(ast.USub(), _floor(ast.UnaryOp(ast.USub(), value)))


def _floor(value: ast.expr) -> ast.expr:
    return terms.call("int", ast.BinOp(value, ast.FloorDiv(), ast.Constant(1)))


def quantized(value: ast.expr, step: ast.expr, mode: str, symbols: Symbols) -> ast.expr | None:
    """`value.quantize(step, mode)`."""
    if mode == "decimal.ROUND_HALF_EVEN":
        return ast.Call(ast.Attribute(value, "quantize", ast.Load()), [step], [])
    number, name = symbols.literal(step), _MODES.get(mode)
    if not name or not isinstance(number, Decimal) or symbols.kind_of(value) != DECIMAL:
        return None
    if name == "ROUND_HALF_UP":
        return terms.call("round_half_up", value, ast.Constant(-int(number.as_tuple().exponent)))
    return ast.Call(ast.Attribute(value, "quantize", ast.Load()), [step, ast.Name(name, ast.Load())], [])


def integral(value: ast.expr, mode: str) -> ast.expr | None:
    """`value.to_integral_value(mode)`."""
    method = ast.Attribute(value, "to_integral_value", ast.Load())
    return ast.Call(method, [ast.Name(_MODES[mode], ast.Load())], []) if mode in _MODES else None
