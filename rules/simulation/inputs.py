"""An operation's arguments from text: the cells of a row, or `name=value` on the command line."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any

from ...core.errors import UsageError
from .. import limits
from ..diagnostics import did_you_mean, quote
from ..evaluate import Evaluator
from ..exchange.names import words
from ..exchange.notation import TRUTHS, Ambiguous, Notation
from ..model import Arguments, Operation
from ..type_relations import required, walk
from ..types import BOOL, DATE, DATETIME, DECIMAL, FLOAT, INT, STR, Choice, Field, Maybe, Record, Type
from ..values import as_declared, conforms, from_json

Cells = Sequence[str]
Read = Callable[[Cells], Any]

_WHOLE = re.compile(r"-?[0-9]{1,100}")
_POINTED = re.compile(r"-?[0-9]{1,100}(?:\.[0-9]{1,100})?")
_ACCOUNTED = re.compile(r"\(([^-+]+)\)")
"""Accounts put a negative amount in brackets."""
_ISO_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_TRUTHS = TRUTHS | {"1": True, "0": False}
_NO_TEXT = frozenset(["", "null", "NULL"])
_NO_VALUE = _NO_TEXT | {"None", "none", "NA", "N/A", "n/a", "NaN"}


class BadInput(Exception):
    """The text is not a value of its type. The message says how to mend it."""


@lru_cache(maxsize=4_096)
def key_of(name: str) -> str:
    """The same for `Order Total`, `orderTotal` and `order_total`."""
    return "".join(words(name))


@dataclass(frozen=True)
class Binding:
    """Which columns hold an operation's parameters."""

    columns: Mapping[tuple[str, ...], int]
    """By the path of a parameter, or of a field within one."""
    missing: Sequence[str]
    repeated: Sequence[str]
    measured: Sequence[int]
    """The columns of numbers and dates."""


def bind(parameters: Sequence[Field], headers: Cells) -> Binding:
    """A record has one column of JSON, or one for each field, headed `parcel.grams` or, if no other is, `grams`."""
    names = [path[-1] for path in _paths(parameters, ())]
    columns: dict[tuple[str, ...], int] = {}
    missing, repeated, measured = [], [], []

    def place(field: Field, path: tuple[str, ...]) -> None:
        found = _columns_of(path, names, headers)
        record = required(field.type)
        if found:
            columns[path] = found[0]
            repeated.extend([".".join(path)] if found[1:] else [])
            measured.extend(found[:1] if record in (INT, FLOAT, DECIMAL, DATE, DATETIME) else [])
        elif isinstance(record, Record) and (not field.default or _is_mentioned(record, path, headers)):
            for each in record.fields:
                place(each, (*path, each.name))
        elif not field.default:
            missing.append(".".join(path))

    for parameter in parameters:
        place(parameter, (parameter.name,))
    return Binding(columns, missing, repeated, measured)


def _columns_of(path: tuple[str, ...], names: Sequence[str], headers: Cells) -> Sequence[int]:
    return _columns(".".join(path), headers) or (_columns(path[-1], headers) if names.count(path[-1]) == 1 else [])


def _paths(fields: Sequence[Field], above: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for field in fields:
        yield (*above, field.name)
        if isinstance(record := required(field.type), Record):
            yield from _paths(record.fields, (*above, field.name))


def _columns(name: str, headers: Cells) -> list[int]:
    exact = [at for at, header in enumerate(headers) if header.strip() == name]
    return exact or [at for at, header in enumerate(headers) if key_of(header) == key_of(name)]


def _is_mentioned(record: Record, path: tuple[str, ...], headers: Cells) -> bool:
    return any(_columns(".".join(each), headers) or _columns(each[-1], headers) for each in _paths(record.fields, path))


class ArgumentReader:
    def __init__(self, evaluator: Evaluator, parameters: Sequence[Field], binding: Binding, notation: Notation) -> None:
        self._evaluator, self._columns, self._notation = evaluator, binding.columns, notation
        self._readers = self._fields(parameters, ())

    def read(self, cells: Cells) -> Arguments:
        """Raises BadInput."""
        return {name: read(cells) for name, read in self._readers}

    def _fields(self, fields: Sequence[Field], above: tuple[str, ...]) -> list[tuple[str, Read]]:
        return [(field.name, self._field(field, (*above, field.name))) for field in fields]

    def _field(self, field: Field, path: tuple[str, ...]) -> Read:
        if path in self._columns:
            return partial(_read_cell, self._columns[path], ".".join(path), self._blanks(field), self._parser(field))
        inner = [at for each, at in self._columns.items() if each[: len(path)] == path]
        record, blanks = required(field.type), self._blanks(field)
        if not isinstance(record, Record) or (field.default and not inner):
            default = self._default(field)
            return lambda _: default
        make, readers = self._evaluator.records[record.name], self._fields(record.fields, path)

        def read(cells: Cells) -> Any:
            if "" in blanks and not any(cells[at].strip() for at in inner):
                return blanks[""]
            return make(**{name: each(cells) for name, each in readers})

        return read

    def _default(self, field: Field) -> Any:
        assert field.default, "a binding is used only if nothing is missing from it"
        return as_declared(field.type, self._evaluator.value(None, field.default, {}))

    def _blanks(self, field: Field) -> dict[str, Any]:
        """The texts that stand for no value, and what is taken for them."""
        inner = required(field.type)
        spellings = (
            _NO_TEXT if inner == STR else _NO_VALUE.difference(inner.values if isinstance(inner, Choice) else ())
        )
        if isinstance(field.type, Maybe):
            return dict.fromkeys(spellings)
        if inner == STR or (isinstance(inner, Choice) and "" in inner.values):
            return {"": ""}
        return {"": self._default(field)} if field.default else {}

    def _parser(self, field: Field) -> Callable[[str], Any]:
        type = required(field.type)
        if isinstance(type, Choice):
            return partial(_choice, {_spelling(value): value for value in type.values})
        parsers: dict[Type, Callable[[str], Any]] = {STR: str, BOOL: _truth, DATE: self._day, DATETIME: self._moment}
        parsers |= {INT: self._whole, DECIMAL: self._decimal, FLOAT: self._float}
        return parsers.get(type) or partial(self._json, type)

    def _decimal(self, text: str) -> Decimal:
        notation = self._notation
        if _POINTED.fullmatch(text) and (notation.mark == "." or text[-4:-3] != "."):
            return Decimal(text)
        negative = _ACCOUNTED.fullmatch(text)
        spelt = len(text) <= limits.INTEGER_DIGITS and notation.number(f"-{negative[1]}" if negative else text)
        if not spelt:
            raise BadInput(f"{quote(text)} is not a number.")
        return Decimal(spelt)

    def _whole(self, text: str) -> int:
        if _WHOLE.fullmatch(text):
            return int(text)
        number = self._decimal(text)
        if number != int(number):
            raise BadInput(f"{quote(text)} is not a whole number.")
        return int(number)

    def _float(self, text: str) -> float:
        if not conforms(FLOAT, number := float(self._decimal(text))):
            raise BadInput(f"{quote(text)} is too large for a float.")
        return number

    def _date(self, text: str) -> date:
        with suppress(ValueError):
            if found := date.fromisoformat(text) if _ISO_DAY.fullmatch(text) else self._notation.day(text):
                return found
        raise BadInput(f"{quote(text)} is not a date. Write it as 2030-01-31, with no time zone.")

    def _day(self, text: str) -> date:
        if isinstance(found := self._date(text), datetime):
            raise BadInput(f"{quote(text)} has a time of day, and the rules take a date.")
        return found

    def _moment(self, text: str) -> datetime:
        found = self._date(text)
        return found if isinstance(found, datetime) else datetime(found.year, found.month, found.day)

    def _json(self, type: Type, text: str) -> Any:
        try:
            data = json.loads(text, parse_float=float if FLOAT in walk(type) else Decimal)
            return as_declared(type, from_json(self._evaluator, type, data))
        except (ValueError, RecursionError):
            raise BadInput(f"{quote(text)} is not {type} as JSON.") from None


def _read_cell(at: int, name: str, blanks: Mapping[str, Any], parse: Callable[[str], Any], cells: Cells) -> Any:
    text = cells[at].strip()
    if text in blanks:
        return blanks[text]
    if not text:
        raise BadInput(f"{name} is empty.")
    try:
        return parse(text)
    except BadInput as fault:
        raise BadInput(f"{name}: {fault}") from None
    except Ambiguous as doubt:
        raise BadInput(f"{name}: {doubt.message} {doubt.help}") from None


def _truth(text: str) -> bool:
    if text.lower() not in _TRUTHS:
        raise BadInput(f"{quote(text)} is not true or false.")
    return _TRUTHS[text.lower()]


def _spelling(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else unicodedata.normalize("NFC", str(value))


def _choice(values: Mapping[str, Any], text: str) -> Any:
    if text in values:
        return values[text]
    if (spelt := _spelling(text)) in values or isinstance(values.get(spelt := text.lower()), bool):
        return values[spelt]
    listed = f"It lists {quote(', '.join(values))}."
    raise BadInput(f"{quote(text)} is not a value of its Literal. {did_you_mean(text, values, listed)}")


def typed_arguments(evaluator: Evaluator, operation: Operation, given: Sequence[str], notation: Notation) -> Arguments:
    """From words such as `weight=2000`. Raises UsageError."""
    usage = f"Write NAME=VALUE for each parameter of `{operation.signature}`."
    if malformed := [each for each in given if "=" not in each]:
        raise UsageError(f"{quote(malformed[0])} gives no value.", usage)
    names, cells = ([each.partition("=")[at] for each in given] for at in (0, 2))
    binding = bind(operation.parameters, names)
    _check_names(operation, names, binding, usage)
    try:
        return ArgumentReader(evaluator, operation.parameters, binding, notation).read(cells)
    except BadInput as fault:
        raise UsageError(str(fault), usage) from None


def _check_names(operation: Operation, names: Cells, binding: Binding, usage: str) -> None:
    if binding.repeated:
        raise UsageError(f"{binding.repeated[0]} is given twice.", "Keep one.")
    if unknown := [name for at, name in enumerate(names) if at not in binding.columns.values()]:
        help = did_you_mean(unknown[0], (".".join(path) for path in _paths(operation.parameters, ())), usage)
        raise UsageError(f"`{operation.name}` has no parameter {quote(unknown[0])}.", help)
    if binding.missing:
        raise UsageError(f"No value is given for {', '.join(binding.missing)}.", usage)
