"""Checks that the ranges of a list of records, such as tax bands or dated rates, leave no hole and do not overlap."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from typing import Any

from .diagnostics import Mistake, Mistakes, Span, did_you_mean
from .evaluate import Evaluator, TooCostly, Undefined
from .infer import type_of
from .model import Let, Module
from .syntax.statements import BandsSyntax
from .syntax.tokens import Token
from .type_relations import NUMBERS, hashable, join, required
from .types import DATE, DATETIME, INT, TIMEDELTA, ListOf, Record, Type
from .values import source

_STEPS: dict[Type, Any] = {INT: 1, DATE: timedelta(days=1)}


@dataclass(frozen=True)
class _Band:
    start: Any
    end: Any
    """Either is None where the band has no such bound."""
    place: ast.expr | Span

    def __str__(self) -> str:
        return "the first band" if self.start is None else f"the band from {source(self.start)}"


def check_bands(module: Module, declared: Sequence[BandsSyntax], mistakes: Mistakes) -> None:
    for syntax in declared:
        with mistakes.collect():
            let = _list_of(module, syntax.name)
            step = _step(syntax, _record_of(module, let, syntax.name))
            for bands in _groups(module, let, syntax):
                for mistake in _faults(bands, step):
                    mistakes.add(mistake)


def _list_of(module: Module, name: Token) -> Let:
    lets = {let.name: let for let in module.lets if let.parameters is None}
    if name.text not in lets:
        help = did_you_mean(name.text, lets, "Define the list with a LET above the first operation.")
        raise Mistake(name, f"The module has no LET `{name.text}`.", help)
    return lets[name.text]


def _record_of(module: Module, let: Let, name: Token) -> Record:
    found = type_of(module, None, let.value)
    if not isinstance(found, ListOf) or not isinstance(found.item, Record):
        raise Mistake(name, f"`{name.text}` is {found}, and BANDS needs a list of records.", "Give each band a RECORD.")
    return found.item


def _step(syntax: BandsSyntax, record: Record) -> Any:
    """From the end of a band to the start of the next. None where the two are equal."""
    kind = join(*(required(_field_type(record, name)) for name in (syntax.start, syntax.end)))
    if kind not in (*NUMBERS, DATE, DATETIME, TIMEDELTA):
        raise Mistake(syntax.start, "The bounds of a band are both numbers, or both dates.", "Name other fields.")
    for name in syntax.groups:
        if not hashable(_field_type(record, name)):
            raise Mistake(name, f"Bands cannot be grouped by `{name.text}`, which holds a collection.")
    if syntax.is_inclusive and kind not in _STEPS:
        help = "Write TO, and end each band where the next starts."
        raise Mistake(syntax.end, f"THROUGH leaves a hole between any two values of {kind}.", help)
    return _STEPS[kind] if syntax.is_inclusive else None


def _field_type(record: Record, name: Token) -> Type:
    types = {each.name: each.type for each in record.fields}
    if name.text not in types:
        help = did_you_mean(name.text, types, f"Its fields are {', '.join(types)}.")
        raise Mistake(name, f"{record} has no field `{name.text}`.", help)
    return types[name.text]


def _groups(module: Module, let: Let, syntax: BandsSyntax) -> Iterator[list[_Band]]:
    try:
        rows = Evaluator(module).value(None, let.value, {})
    except (Undefined, TooCostly) as failure:
        raise Mistake(syntax.name, f"`{let.name}` is no fixed list: {failure}.", "Write its bands out.") from None
    places = let.value.elts if isinstance(let.value, ast.List) else [syntax.name] * len(rows)
    groups: dict[tuple[Any, ...], list[_Band]] = {}
    for row, place in zip(rows, places, strict=True):
        start, end, *key = (getattr(row, name.text) for name in (syntax.start, syntax.end, *syntax.groups))
        groups.setdefault(tuple(key), []).append(_Band(start, end, place))
    return (sorted(bands, key=lambda band: () if band.start is None else (band.start,)) for bands in groups.values())


def _faults(bands: Sequence[_Band], step: Any) -> Iterator[Mistake]:
    for band in bands:
        if None not in (band.start, band.end) and (band.end < band.start or (band.end == band.start and not step)):
            message = f"Nothing lies in {band}, which ends at {source(band.end)}."
            yield Mistake(band.place, message, "Correct one of its bounds.", "dead")
    for before, band in pairwise(bands):
        yield from _seam(before, band, step)


def _seam(before: _Band, band: _Band, step: Any) -> Iterator[Mistake]:
    if before.end is None or band.start is None or band.start < before.end or (band.start == before.end and step):
        end = "has no end" if before.end is None else f"ends at {source(before.end)}"
        yield Mistake(band.place, f"This band overlaps {before}, which {end}.", "Correct a bound.", "conflict")
    elif band.start != (wanted := before.end + step if step else before.end):
        message = f"No band covers {source(wanted)}: one ends at {source(before.end)}, and the next starts at "
        yield Mistake(band.place, f"{message}{source(band.start)}.", f"Start this one at {source(wanted)}.", "gap")
