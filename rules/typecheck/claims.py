"""What a type claims of the scalars within a value, as an expression of the rules."""

import ast
from collections.abc import Callable, Iterator

from ..diagnostics import Span
from ..type_relations import parts, walk
from ..types import DictOf, Maybe, Record, TupleOf, Type

Claim = Callable[[str, Type], str]
"""What must hold of a value of that type. Empty for a type that it does not concern."""


def claim_within(value: str, type: Type, claim: Claim, depth: int = 1) -> str:
    item = f"item{depth}"
    match type:
        case _ if not any(claim(value, part) for part in walk(type)):
            return ""
        case Maybe(present):
            return f"({value} is None or {claim_within(value, present, claim, depth)})"
        case Record() | DictOf() | TupleOf(variadic=False):
            return " and ".join(filter(None, (claim_within(*each, claim, depth) for each in _members(value, type))))
        case _ if parts(type):
            return f"all({claim_within(item, parts(type)[0], claim, depth + 1)} for {item} in {value})"
        case _:
            return claim(value, type)


def _members(value: str, type: Record | DictOf | TupleOf) -> Iterator[tuple[str, Type]]:
    if isinstance(type, Record):
        return ((f"{value}.{field.name}", field.type) for field in type.fields)
    if isinstance(type, TupleOf):
        return ((f"{value}[{index}]", part) for index, part in enumerate(type.items))
    views = {value: type.key, f"{value}.values()": type.value}
    return ((view, TupleOf((part,), variadic=True)) for view, part in views.items())


def placed(condition: str, at: Span) -> ast.expr:
    tree = ast.parse(condition, mode="eval").body
    for node in ast.walk(tree):
        if isinstance(node, ast.expr):
            node.lineno = node.end_lineno = at.line
            node.col_offset, node.end_col_offset = at.column - 1, at.column - 1 + at.width
    return tree
