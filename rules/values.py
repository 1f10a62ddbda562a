"""The language's values as Python source, as JSON and as words."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial
from itertools import chain, cycle
from typing import Any, Protocol, cast

from .model import Arguments
from .runtime import in_order
from .type_relations import NUMBERS, parts, plain
from .types import Choice, DictOf, ListOf, Maybe, Record, Scalar, SetOf, TupleOf, Type

_CLASSES: dict[str, type] = {
    "None": type(None),
    **{each.__name__: each for each in (int, float, bool, str, Decimal, date, datetime, timedelta)},
}
_COLLECTIONS: dict[type, type] = {ListOf: list, SetOf: set, TupleOf: tuple}
_LONG = 100
_MICROSECOND = timedelta(microseconds=1)


class HasRecords(Protocol):
    @property
    def records(self) -> Mapping[str, type]: ...


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def describe(arguments: Arguments) -> str:
    return ", ".join(f"{name}={source(value)}" for name, value in arguments.items())


def source(value: Any) -> str:
    """Python that builds the value, given `Decimal`, `date`, `datetime`, `timedelta` and the records by name."""
    if is_dataclass(value):
        given = (source(item) if name[0] == "_" else f"{name}={source(item)}" for name, item in _fields(value).items())
        return f"{type(value).__name__}({', '.join(given)})"
    if type(value) in (str, list) and len(value) >= _LONG and value == value[:1] * len(value):
        return f"{source(value[:1])} * {len(value)}"
    return _SOURCES.get(type(value), repr)(value)


def _listed(values: Any) -> str:
    return ", ".join(map(source, values))


_SOURCES: dict[type, Callable[[Any], str]] = {
    float: lambda number: repr(number) if math.isfinite(number) else f"float('{number}')",
    **dict.fromkeys([date, datetime, timedelta], lambda moment: repr(moment).removeprefix("datetime.")),
    list: lambda items: f"[{_listed(items)}]",
    tuple: lambda items: f"({_listed(items)}{',' if len(items) == 1 else ''})",
    set: lambda items: f"{{{_listed(in_order(items))}}}" if items else "set()",
    dict: lambda table: f"{{{', '.join(f'{source(key)}: {source(item)}' for key, item in table.items())}}}",
}


def to_json(value: Any) -> Any:
    """A Decimal, a date and a timedelta's seconds are strings. A dict's key that is not text is spelt as JSON."""
    if is_dataclass(value):
        value = _fields(value)
    if isinstance(value, Mapping):
        return {_key_to_json(key): to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [to_json(item) for item in (in_order(value) if isinstance(value, set) else value)]
    return _JSON.get(type(value), lambda same: same)(value)


_JSON: dict[type, Callable[[Any], Any]] = {
    Decimal: str,
    date: date.isoformat,
    datetime: datetime.isoformat,
    timedelta: lambda span: format(Decimal(span // _MICROSECOND).scaleb(-6).normalize(), "f"),
}
_FROM_JSON: dict[str, Callable[[Any], Any]] = {
    "float": lambda number: float(number) if type(number) is int else number,
    "Decimal": lambda text: Decimal(str(text)),
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "timedelta": lambda seconds: int(Decimal(str(seconds)).scaleb(6)) * _MICROSECOND,
}


def _key_to_json(key: Any) -> str:
    data = to_json(key)
    return data if isinstance(data, str) else json.dumps(data)


def from_json(evaluator: HasRecords, type: Type, data: Any) -> Any:
    """The inverse of `to_json`. Raises ValueError if the data is not a value of the type."""
    try:
        value = _read(evaluator, type, data)
    except (TypeError, ArithmeticError, AttributeError, KeyError) as error:
        raise ValueError(f"not a value of {type}") from error
    if not conforms(type, value):
        raise ValueError(f"not a value of {type}")
    return value


def _read(evaluator: HasRecords, type: Type, data: Any) -> Any:
    match type:
        case Scalar(name) if name in _FROM_JSON:
            return _FROM_JSON[name](data)
        case Maybe(item):
            return None if data is None else _read(evaluator, item, data)
        case Record(name):
            types = {field.name: field.type for field in type.fields}
            return evaluator.records[name](**{key: _read(evaluator, types[key], data[key]) for key in data})
        case DictOf(key, value):
            return {_read_key(evaluator, key, text): _read(evaluator, value, item) for text, item in data.items()}
        case ListOf() | SetOf() | TupleOf() if isinstance(data, list):
            return _COLLECTIONS[type.__class__](map(partial(_read, evaluator), cycle(parts(type)), data))
        case _:
            return data


def _read_key(evaluator: HasRecords, type: Type, text: str) -> Any:
    try:
        return from_json(evaluator, type, text)
    except ValueError:
        return from_json(evaluator, type, json.loads(text))


def conforms(type: Type, value: Any) -> bool:
    """Whether the value is of the type. An int will do for a float, as in Python's own annotations."""
    match type:
        case Scalar(name):
            return _is_scalar(name, value)
        case Choice(choices):
            return (value.__class__, value) in [(choice.__class__, choice) for choice in choices]
        case Maybe(item):
            return value is None or conforms(item, value)
        case _:
            members = _members(type, value)
            return members is not None and all(map(conforms, cycle(parts(type)), members))


def unlisted(type: Type, value: Any) -> list[Any]:
    """What stands within the value for a Literal that does not list it."""
    if isinstance(type, Maybe):
        return [] if value is None else unlisted(type.item, value)
    if isinstance(type, Scalar | Choice):
        return [value] if isinstance(type, Choice) and value not in type.values else []
    return list(chain.from_iterable(map(unlisted, cycle(parts(type)), _members(type, value) or ())))


def _is_scalar(name: str, value: Any) -> bool:
    if type(value) is not _CLASSES[name]:
        return name == "float" and type(value) is int
    if isinstance(value, Decimal):
        return value.is_finite()
    return math.isfinite(value) if isinstance(value, float) else getattr(value, "tzinfo", None) is None


def _members(type: Type, value: Any) -> list[Any] | None:
    """What the value holds, in the order of the type's parts. None if it has another shape."""
    if isinstance(type, Record):
        return list(_fields(value).values()) if value.__class__.__name__ == type.name and is_dataclass(value) else None
    if isinstance(type, DictOf):
        return list(chain.from_iterable(value.items())) if isinstance(value, dict) else None
    if not isinstance(value, _COLLECTIONS[type.__class__]):
        return None
    members = [*cast(Iterable[Any], value)]
    return None if isinstance(type, TupleOf) and not type.variadic and len(members) != len(type.items) else members


def as_declared(type: Type, value: Any) -> Any:
    """An equal value in the declared type where there is one, such as `Decimal(0)` for 0, and else the value itself."""
    if isinstance(type, Maybe):
        return None if value is None else as_declared(type.item, value)
    if isinstance(type, Scalar | Choice):
        return _as_number(plain(type), value)
    members = _members(type, value)
    if members is None:
        return value
    members = list(map(as_declared, cycle(parts(type)), members))
    if isinstance(type, DictOf):
        return dict(zip(members[::2], members[1::2], strict=True))
    return value.__class__(*members) if isinstance(type, Record) else value.__class__(members)


def _as_number(wanted: Type, value: Any) -> Any:
    if wanted not in NUMBERS or type(value) not in (int, float, Decimal):
        return value
    try:
        converted = _CLASSES[wanted.spelt_out()](value)
    except (OverflowError, ValueError):
        return value
    return converted if converted == value else value
