"""Operators, functions and methods, chosen by what their operands are."""

import ast
from collections.abc import Callable
from functools import partial

import z3

from ...types import PASSWORD
from . import containers, dates, numbers, text
from .basics import NUMBERS, align, equal, less, optional, required, truth, whole
from .logic import Term, both, either, known, negate, pick
from .theory import Theory
from .values import (
    EMPTY,
    NULL,
    Atom,
    Collection,
    Many,
    Row,
    Unknown,
    Value,
    as_atom,
    boolean,
    integer,
    is_a,
    never_raises,
    string,
)

_SYMBOLS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.BitOr: "|",
    ast.BitAnd: "&",
    ast.BitXor: "^",
}
_LONGEST_REPEAT = 200
_SECRET = PASSWORD.fields[0].name


def binary(symbol: str, theory: Theory, left: Value, right: Value) -> Value:
    left, right = required(theory, left), required(theory, right)
    if is_a(left, *NUMBERS) and is_a(right, *NUMBERS):
        return _on_numbers(theory, symbol, as_atom(left), as_atom(right))
    if is_a(left, *dates.RANGES) or is_a(right, *dates.RANGES):
        return dates.arithmetic(theory, symbol, as_atom(left), as_atom(right))
    if symbol == "*":
        return _repeat(theory, *((right, left) if is_a(left, "int", "bool") else (left, right)))
    return _on_collections(theory, symbol, left, right)


def _on_numbers(theory: Theory, symbol: str, left: Atom, right: Atom) -> Value:
    if symbol not in ("|", "&", "^"):
        return numbers.arithmetic(theory, symbol, left, right)
    if (left.kind, right.kind) != ("bool", "bool"):
        raise Unknown
    a, b = left.term, right.term
    return boolean({"|": either(a, b), "&": both(a, b), "^": a != b}[symbol])


def _on_collections(theory: Theory, symbol: str, left: Value, right: Value) -> Value:
    if symbol == "+" and is_a(left, "str"):
        return string(z3.Concat(text.text_of(theory, left), text.text_of(theory, right)))
    first, second = containers.collection(theory, left), containers.collection(theory, right)
    if symbol == "+":
        return containers.concatenate(theory, first, second)
    if first.kind != "set":
        raise Unknown
    return containers.combine(symbol, theory, first, second)


def _repeat(theory: Theory, repeated: Value, factor: Value) -> Value:
    times = whole(theory, factor)
    if isinstance(repeated, Many) and known(times) and times * len(repeated.entries) <= _LONGEST_REPEAT:
        return Many(repeated.kind, [*repeated.entries] * times)
    size = containers.members(theory, repeated).length * pick(times > 0, times, 0)
    raise Unknown(lambda longer: containers.members(theory, longer).length == size)


def _same(theory: Theory, left: Value, right: Value) -> Term:
    """`is`, which has a fixed meaning only against None, True and False."""
    if left is NULL or right is NULL:
        return equal(theory, left, right)
    if not (is_a(optional(left).value, "bool") and is_a(optional(right).value, "bool")):
        raise Unknown
    return equal(theory, left, right)


_RELATIONS: dict[type, Callable[[Theory, Value, Value], Term]] = {
    ast.Eq: equal,
    ast.Lt: less,
    ast.LtE: partial(less, or_equal=True),
    ast.Gt: lambda theory, left, right: less(theory, right, left),
    ast.GtE: lambda theory, left, right: less(theory, right, left, or_equal=True),
    ast.In: lambda theory, left, right: containers.contains(theory, right, left),
    ast.Is: _same,
}
_OPPOSITES: dict[type, type] = {ast.NotEq: ast.Eq, ast.NotIn: ast.In, ast.IsNot: ast.Is}


def compare(operator: type, theory: Theory, left: Value, right: Value) -> Value:
    holds = _RELATIONS[_OPPOSITES.get(operator, operator)](theory, left, right)
    _note_boundary(theory, holds, optional(left).value, optional(right).value)
    return boolean(negate(holds) if operator in _OPPOSITES else holds)


def _note_boundary(theory: Theory, holds: Term, left: Value, right: Value) -> None:
    measurable = ("int", "float", "Decimal", *dates.RANGES)
    if not (is_a(left, *measurable) and is_a(right, *measurable)):
        theory.test(holds)
        return
    kind, a, b = align(theory, as_atom(left), as_atom(right))
    cent = theory.real("1/100")
    theory.test(holds, a - b, {"float": cent, "Decimal": cent, "int": 1, "date": 1}.get(kind, dates.SECOND))


def attribute(theory: Theory, owner: Value, field: Value) -> Value:
    owner, name = required(theory, owner), text.constant(theory, field)
    if isinstance(owner, Row):
        return owner.fields[name]
    return dates.attribute(theory, as_atom(owner, *dates.RANGES), name)


def convert(theory: Theory, value: Value, conversion: str | None) -> Value:
    """What the language does to an int where a Decimal is needed, to text for a Password, and to keys for a set."""
    if conversion == "Decimal" and is_a(value, "int", "bool"):
        return numbers.to_decimal(theory, value)
    if conversion == PASSWORD.name:
        return Row(PASSWORD.name, {_SECRET: value})
    if conversion == "set" and isinstance(value, Many):
        return Many("set", value.entries, value.dense, ordered=False)
    return value


def methods_of(owner: Value) -> dict[str, Callable[..., Value]]:
    if isinstance(owner, Collection):
        return containers.METHODS
    if is_a(owner, "str"):
        return text.METHODS
    if isinstance(owner, Row):
        return {"accepts": lambda theory, stored, given: boolean(equal(theory, stored.fields[_SECRET], given))}
    return dates.METHODS if is_a(owner, *dates.RANGES) else _NUMBER_METHODS


def _to_integer(theory: Theory, value: Value) -> Value:
    value = required(theory, value)
    return text.to_integer(theory, as_atom(value)) if is_a(value, "str") else numbers.truncate(theory, value)


def _code_point(theory: Theory, character: Value) -> Value:
    term = text.text_of(theory, character)
    theory.raises_if(z3.Length(term) != 1)
    return integer(z3.StrToCode(term))


_NUMBER_METHODS: dict[str, Callable[..., Value]] = dict.fromkeys(
    ("bit_length", "bit_count", "is_integer"), never_raises
)
UNARY: dict[type, Callable[..., Value]] = {ast.USub: numbers.negative, ast.UAdd: numbers.numeric}
BINARY = {operator: partial(binary, symbol) for operator, symbol in _SYMBOLS.items()}
COMPARISONS = {operator: partial(compare, operator) for operator in (*_RELATIONS, *_OPPOSITES)}
FUNCTIONS: dict[str, Callable[..., Value]] = {
    "abs": numbers.absolute,
    "add_months": dates.add_months,
    "all": partial(containers.quantify, True),
    "any": partial(containers.quantify, False),
    "bool": lambda _, value: boolean(truth(value)),
    "ceil": numbers.ceiling,
    "date": dates.make_date,
    "Decimal": numbers.to_decimal,
    "dict": lambda theory, pairs=EMPTY: containers.to_dict(theory, pairs),
    "divmod": numbers.quotient_and_remainder,
    "enumerate": containers.enumerated,
    "float": numbers.to_float,
    "floor": numbers.floor,
    "int": _to_integer,
    "len": containers.length,
    "list": containers.sequence,
    "matches": text.matches,
    "max": partial(containers.extreme, True),
    "min": partial(containers.extreme, False),
    "months_between": dates.months_between,
    "ord": _code_point,
    "pow": partial(binary, "**"),
    "prod": containers.multiply,
    "range": containers.span,
    "reversed": containers.backwards,
    "round": numbers.round_half_even,
    "round_half_up": numbers.round_half_up,
    "set": containers.to_set,
    "sorted": containers.sort,
    "str": text.to_text,
    "sum": containers.add_up,
    "timedelta": dates.make_timedelta,
    "tuple": lambda theory, value: containers.sequence(theory, value, "tuple"),
    "zip": containers.zipped,
    **dict.fromkeys(("bin", "hex", "oct", "token"), never_raises),
}
