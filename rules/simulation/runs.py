"""The rows of a data file through one version of an operation, or through two."""

from __future__ import annotations

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, is_dataclass
from decimal import MAX_PREC, Context, Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ..type_relations import NUMBERS, required
from ..types import BOOL, Choice, Record, Type
from ..values import to_json
from .data_files import DataFile
from .inputs import BadInput, Cells
from .verdicts import Decider, Verdict

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

MOST_LISTED = 20
"""Rows of each kind that a summary names."""

_EXACT = Context(prec=MAX_PREC)
_FORMULA = re.compile(r"\s*(?:[=@]|[-+](?![0-9., ]*\Z))|[\t\r]")
"""What a spreadsheet would run, if a cell started with it."""

Row = tuple[int, Cells, Verdict]


def verdicts_of(decider: Decider, data: DataFile) -> Callable[[Cells], Verdict]:
    read, decide = data.reader(decider.evaluator, decider.operation).read, decider.decide

    def verdict(cells: Cells) -> Verdict:
        try:
            return decide(read(cells))
        except BadInput as fault:
            return Verdict("invalid", message=str(fault))

    return verdict


@dataclass
class Problems:
    """The rows that could not be read, or for which the rules give no outcome."""

    invalid: int = 0
    undecided: int = 0
    listed: list[dict[str, Any]] = field(default_factory=list)

    def add(self, number: int, verdict: Verdict) -> None:
        if verdict.kind == "invalid":
            self.invalid += 1
        else:
            self.undecided += 1
        if (self.invalid if verdict.kind == "invalid" else self.undecided) <= MOST_LISTED:
            message = f"Row {number}: {verdict.message}"
            self.listed.append({"row": number, "outcome": verdict.kind, "message": message})

    def document(self) -> dict[str, Any]:
        return {"rows_invalid": self.invalid, "rows_undecided": self.undecided, "problems": self.listed}


class Run:
    """Iterating over it decides the rows, and counts them."""

    def __init__(self, decider: Decider, data: DataFile) -> None:
        self.data, self.returns = data, decider.operation.returns
        self.rows, self.problems = 0, Problems()
        self._verdict = verdicts_of(decider, data)

    def __iter__(self) -> Iterator[Row]:
        for number, cells in self.data.rows:
            verdict = self._verdict(cells)
            self.rows += 1
            if not verdict.is_decided:
                self.problems.add(number, verdict)
            yield number, cells, verdict

    def document(self) -> dict[str, Any]:
        return {"rows": self.rows, **self.problems.document()}


def write_csv(run: Run, out: SupportsWrite[str]) -> None:
    """Each row as it was, and then its result, its rules, their reasons, and why it has no result."""
    data, record = run.data, required(run.returns)
    fields = [each.name for each in record.fields] if isinstance(record, Record) else []
    has_commas, width = data.notation.mark == ",", len(data.headers)

    @lru_cache(maxsize=4_096)
    def outcome(verdict: Verdict) -> list[str]:
        values = [getattr(verdict.result, name, None) for name in fields] or [verdict.result]
        reasons = " ".join(rule.because for rule in verdict.rules if rule.because)
        problem = f"{verdict.error or verdict.kind}: {verdict.message}".removesuffix(": ")
        texts = [_cell(value, has_commas=has_commas) for value in values]
        return _as_text([*texts, " ".join(verdict.labels), reasons, "" if verdict.kind == "result" else problem])

    writer = csv.writer(out, delimiter=data.delimiter, lineterminator="\n")
    results = [f"result.{name}" for name in fields] or ["result"]
    writer.writerow(_as_text([*data.headers, *results, "rules", "because", "error"]))
    for _, cells, verdict in run:
        given = cells if len(cells) == width else [*cells, *[""] * width][:width]
        writer.writerow(_as_text(given) + outcome(verdict))


def _as_text(cells: Cells) -> list[str]:
    return [f"'{cell}" if _FORMULA.match(cell) else cell for cell in cells]


def _cell(value: Any, *, has_commas: bool) -> str:
    if type(value) in (Decimal, float):
        number = format(value, "f") if isinstance(value, Decimal) else repr(value)
        return number.replace(".", ",") if has_commas else number
    data = to_json(value)
    return "" if data is None else data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


class Totals:
    """The sum of each number in the results, and how often each choice and each error comes up."""

    def __init__(self, returns: Type) -> None:
        record = required(returns)
        parts = {each.name: each.type for each in record.fields} if isinstance(record, Record) else {"": record}
        self._numbers = [name for name, type in parts.items() if required(type) in NUMBERS]
        self._choices = [name for name, type in parts.items() if _is_choice(required(type))]
        self.figures: dict[str, Decimal] = {_title(name): Decimal(0) for name in self._numbers}

    def add(self, verdict: Verdict) -> None:
        if verdict.kind != "result":
            self._add(f"raises {verdict.error}" if verdict.error else verdict.kind, 1)
            return
        parts = vars(verdict.result) if is_dataclass(verdict.result) else {"": verdict.result}
        for name in self._numbers:
            self._add(_title(name), parts.get(name) or 0)
        for name in self._choices:
            self._add(f"{_title(name)} == {json.dumps(parts.get(name), ensure_ascii=False)}", 1)

    def _add(self, title: str, amount: Any) -> None:
        exact = Decimal(repr(amount)) if isinstance(amount, float) else amount
        self.figures[title] = _EXACT.add(self.figures.get(title, 0), exact)


def _is_choice(type: Type) -> bool:
    return type == BOOL or isinstance(type, Choice)


def _title(field: str) -> str:
    return f"result.{field}" if field else "result"


def compare_rows(old: Decider, new: Decider, data: DataFile) -> dict[str, Any]:
    """What a change of rules does to the rows, as JSON. A row is unchanged only if both versions decide it alike."""
    sides = verdicts_of(old, data), verdicts_of(new, data)
    totals = Totals(old.operation.returns), Totals(new.operation.returns)
    counts, problems, changes = Counter[str](), Problems(), list[dict[str, Any]]()
    for number, cells in data.rows:
        before, after = sides[0](cells), sides[1](cells)
        counts["rows"] += 1
        if problem := _problem(before, after):
            problems.add(number, problem)
            continue
        totals[0].add(before)
        totals[1].add(after)
        kind = "rows_unchanged" if before.agrees_with(after) else "rows_changed"
        counts[kind] += 1
        if kind == "rows_changed" and len(changes) < MOST_LISTED:
            given = dict(zip(data.headers, cells, strict=False))
            changes.append({"row": number, "cells": given, "before": before.document(), "after": after.document()})
    counted = {name: counts[name] for name in ("rows", "rows_changed", "rows_unchanged")}
    return counted | problems.document() | {"totals": _side_by_side(totals), "changes": changes}


def _problem(before: Verdict, after: Verdict) -> Verdict | None:
    """A row that gains or loses its outcome has changed, unless it is open: its result may still be the same."""
    for verdict in (before, after):
        if verdict.kind in ("invalid", "open"):
            return verdict
    return None if before.is_decided or after.is_decided else after


def _side_by_side(totals: Sequence[Totals]) -> dict[str, dict[str, str]]:
    before, after = (each.figures for each in totals)
    figures = {title: (before.get(title, Decimal(0)), after.get(title, Decimal(0))) for title in before | after}
    return {
        title: {"before": f"{old:f}", "after": f"{new:f}", "change": f"{_EXACT.subtract(new, old):f}"}
        for title, (old, new) in figures.items()
    }
