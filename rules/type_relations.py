"""How types relate to each other."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from . import limits
from .types import (
    BOOL,
    DECIMAL,
    FLOAT,
    INT,
    NONE,
    PASSWORD,
    STR,
    Choice,
    DictOf,
    ListOf,
    Maybe,
    Record,
    Scalar,
    SetOf,
    TupleOf,
    Type,
)

UNKNOWN = Record("...", ())
"""The items of an empty collection, and whatever has been reported already. It fits everywhere."""

NUMBERS = (INT, FLOAT, DECIMAL)
LITERALS: dict[type, Type] = {bool: BOOL, int: INT, float: FLOAT, str: STR, type(None): NONE}


def optional(type: Type) -> Type:
    return type if isinstance(type, Maybe) or type == NONE else Maybe(type)


def required(type: Type) -> Type:
    return type.item if isinstance(type, Maybe) else type


def plain(type: Type) -> Type:
    """A Literal behaves as the type of its values."""
    if isinstance(type, Choice):
        kinds = {LITERALS[value.__class__] for value in type.values}
        return kinds.pop() if len(kinds) == 1 else type
    return type


def parts(type: Type) -> tuple[Type, ...]:
    match type:
        case Maybe(item) | ListOf(item) | SetOf(item):
            return (item,)
        case DictOf(key, value):
            return key, value
        case TupleOf(items):
            return items
        case Record(_, fields):
            return tuple(field.type for field in fields)
        case _:
            return ()


def with_parts(type: Type, new: tuple[Type, ...]) -> Type:
    match type:
        case Maybe() | ListOf() | SetOf():
            return replace(type, item=new[0], alias="")
        case DictOf():
            return DictOf(*new)
        case TupleOf():
            return TupleOf(new, type.variadic)
        case _:
            return type


def walk(type: Type) -> Iterator[Type]:
    pending = [type]
    while pending:
        yield (current := pending.pop())
        pending += parts(current)


def too_large(type: Type) -> bool:
    if not parts(type):
        return False
    if next(islice(walk(type), limits.TYPE_PARTS, None), None):
        return True
    level = [type]
    for _ in range(limits.NESTING):
        level = [part for each in level for part in parts(each)]
    return bool(level)


def settled(type: Type) -> Type:
    """With `int` for the items of a collection that is empty in any case."""
    if UNKNOWN not in walk(type):
        return type
    return INT if type == UNKNOWN else with_parts(type, tuple(map(settled, parts(type))))


def hashable(type: Type) -> bool:
    return not any(isinstance(part, ListOf | SetOf | DictOf) or part == PASSWORD for part in walk(type))


def ordered(type: Type) -> bool:
    """Whether `<` puts all values of the type in one line."""
    if isinstance(type, ListOf | TupleOf):
        return all(map(ordered, parts(type)))
    return type == UNKNOWN or (isinstance(plain(type), Scalar) and type != NONE)


def join(one: Type, other: Type) -> Type | None:
    """The type that holds the values of both, if there is one."""
    if one == other or other == UNKNOWN:
        return one
    if one == UNKNOWN:
        return other
    if NONE in (one, other):
        return optional(other if one == NONE else one)
    if isinstance(one, Maybe) or isinstance(other, Maybe):
        both = join(required(one), required(other))
        return both and optional(both)
    return _join_simple(one, other) or _join_collections(one, other)


def _join_simple(one: Type, other: Type) -> Type | None:
    for choice, rest in ((one, other), (other, one)):
        if isinstance(choice, Choice) and not isinstance(plain(choice), Scalar):
            return choice if plain(rest) in (INT, STR, BOOL) else None
    one, other = plain(one), plain(other)
    if one == other:
        return one
    return next((wide for wide in (FLOAT, DECIMAL) if (one, other) in ((INT, wide), (wide, INT))), None)


def _join_collections(one: Type, other: Type) -> Type | None:
    if type(one) is not type(other) or isinstance(one, Scalar | Choice | Record):
        return None
    if isinstance(one, TupleOf) and isinstance(other, TupleOf) and not _same_shape(one, other):
        item = join_all(one.items + other.items)
        return item and TupleOf((item,), variadic=True)
    joined = tuple(filter(None, map(join, parts(one), parts(other))))
    return with_parts(one, joined) if len(joined) == len(parts(one)) else None


def _same_shape(one: TupleOf, other: TupleOf) -> bool:
    return one.variadic == other.variadic and len(one.items) == len(other.items)


def join_all(types: tuple[Type, ...]) -> Type | None:
    joined: Type | None = UNKNOWN
    for type in types:
        joined = joined and join(joined, type)
    return joined


def comparable(one: Type, other: Type) -> bool:
    """Whether `==` can be true."""
    if NONE in (one, other):
        return all(type in (NONE, UNKNOWN) or isinstance(type, Maybe) for type in (one, other))
    one, other = required(one), required(other)
    both = join(one, other)
    if isinstance(one, TupleOf) and isinstance(other, TupleOf) and not (one.variadic or other.variadic):
        both = both if _same_shape(one, other) else None
    return both is not None and PASSWORD not in walk(both)  # two hashes of one text differ


def fits(given: Type, wanted: Type) -> bool:
    """Whether a value of `given` may stand where `wanted` is declared. Literal values are checked apart."""
    joined = join(wanted, given)
    return joined is not None and (UNKNOWN in walk(wanted) or _widened(joined) == _widened(wanted))


def _widened(type: Type) -> Type:
    return with_parts(plain(type), tuple(map(_widened, parts(type))))
