"""Following a declared type into the literals that are written out for it."""

import ast
from collections.abc import Iterator
from itertools import cycle

from ..diagnostics import Mistake, did_you_mean, quote
from ..type_relations import parts, required
from ..types import Choice, DictOf, ListOf, SetOf, TupleOf, Type


def components(node: ast.expr, wanted: Type) -> Iterator[tuple[ast.expr, Type]]:
    """The expressions that `node` is put together from, each with the type that it must then have."""
    match node, wanted:
        case ast.IfExp(_, body, orelse), _:
            yield from ((body, wanted), (orelse, wanted))
        case (ast.List(items) | ast.Set(items) | ast.Tuple(items), ListOf() | SetOf() | TupleOf()):
            yield from zip(items, cycle(parts(wanted)), strict=False)
        case (ast.ListComp(item) | ast.SetComp(item), ListOf() | SetOf()):
            yield item, wanted.item
        case ast.Dict(keys, values), DictOf():
            yield from ((key, wanted.key) for key in filter(None, keys))
            yield from ((value, wanted.value) for value in values)


def check_choices(node: ast.expr, wanted: Type, at: ast.expr) -> None:
    """Refuses a value that a Literal does not list. `at` is the name that stands for `node`, or `node` itself."""
    if node is not at:
        for part, part_type in components(node, wanted):
            check_choices(part, required(part_type), at)
    if not isinstance(wanted, Choice) or not isinstance(node, ast.Constant):
        return
    if node.value is not None and node.value not in wanted.values:
        choices = [repr(value) for value in wanted.values]
        help = did_you_mean(repr(node.value), choices, f"Choose from {', '.join(choices)}.")
        raise Mistake(at, f"{quote(node)} is not a value of {wanted}.", help)


def whole_number(node: ast.expr | None) -> int | None:
    """The value of an integer literal, with its sign."""
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
            return -number
    return None
