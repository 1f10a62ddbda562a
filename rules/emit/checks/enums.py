"""Rules know the members of an Enum by their names. These expressions turn the one into the other around a call."""

from collections.abc import Callable

from ...type_relations import walk
from ...types import Choice, DictOf, ListOf, Maybe, Record, SetOf, TupleOf, Type

Leaf = Callable[[str, str], str]
"""From an Enum's name and an expression, to the expression converted."""


def converted(type: Type, value: str, leaf: Leaf, depth: int = 0) -> str:
    """`value` with each Enum within it converted by `leaf`."""
    if not any(isinstance(part, Choice) and part.enum for part in walk(type)):
        return value

    def inner(part: Type, expression: str) -> str:
        return converted(part, expression, leaf, depth + 1)

    match type:
        case Choice():
            return leaf(type.enum, value)
        case Maybe(item):
            return f"(None if {value} is None else {inner(item, value)})"
        case Record(name, fields):
            return f"{name}({', '.join(f'{each.name}=' + inner(each.type, f'{value}.{each.name}') for each in fields)})"
    return _collection(type, value, f"_item{depth}", inner)


def _collection(type: Type, value: str, item: str, inner: Callable[[Type, str], str]) -> str:
    match type:
        case DictOf(key, entry):
            return f"{{{inner(key, item)}: {inner(entry, f'{value}[{item}]')} for {item} in {value}}}"
        case TupleOf(parts, False):
            return f"({''.join(inner(part, f'{value}[{at}]') + ', ' for at, part in enumerate(parts))})"
        case ListOf(part) | SetOf(part) | TupleOf((part,)):
            form = {ListOf: "[{}]", SetOf: "{{{}}}", TupleOf: "(*[{}],)"}[type.__class__]
            return form.format(f"{inner(part, item)} for {item} in {value}")
    return value
