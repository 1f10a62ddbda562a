"""Turns cases that agree wherever they overlap into a short run of `if` statements and lookup tables."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ...type_relations import hashable
from ...types import BOOL, DictOf, TupleOf, Type
from ..ast_utils import FALSE, TRUE, any_of, call, is_constant, operands, same
from .conditions import negate
from .functions import Step, returning
from .simplify import Simplifier
from .translation import Translation
from .typed import declared_at, type_at, typed, variables

_TABLE_FROM = 4
"""How many different results read better as a table."""


@dataclass(frozen=True)
class Case:
    condition: ast.expr
    value: ast.expr
    label: str
    rank: int = 0
    """Cases of one rank may be tried in any order, after those of a lower rank."""
    shown: ast.expr | None = None
    """A shorter way to write the condition."""


@dataclass(frozen=True)
class _Keyed:
    """A case that applies where an expression has one of some constant values."""

    case: Case
    subject: ast.expr
    keys: list[ast.expr]


class Chain:
    """Writes the steps for one value. `facts` hold before the first of them."""

    def __init__(self, translation: Translation, logic: Simplifier, name: str, returns: Type) -> None:
        self._library, self._logic, self._name, self._returns = translation.library, logic, name, returns

    def steps(self, cases: Sequence[Case], facts: Sequence[ast.expr], *, complete: bool) -> list[Step]:
        """If the cases are `complete`, one of them applies to every input, and the last needs no test."""
        grouped = [case for _, rank in groupby(cases, lambda case: case.rank) for case in self._grouped(list(rank))]
        if complete:
            grouped = self._without_default(grouped, facts)
        known, steps = list(facts), []
        for case in grouped:
            condition = self._logic.simplify(case.condition, known)
            if not is_constant(condition, False):
                steps.append(returning(case.value, _shown(case, condition), case.label))
                known.append(negate(case.condition))
            if is_constant(condition, True):
                break
        return self._folded(_merged(steps))

    def _without_default(self, cases: list[Case], facts: Sequence[ast.expr]) -> list[Case]:
        """A case that has the last one's value is left to it, unless a case in between would take its inputs."""
        kept = [replace(cases[-1], condition=TRUE)]
        for case in reversed(cases[:-1]):
            between = any_of(later.condition for later in kept[:-1])
            spare = same(case.value, kept[-1].value) and not any(later.rank > case.rank for later in kept[:-1])
            if not (spare and self._logic.implies([*facts, case.condition], negate(between))):
                kept.insert(0, case)
        return kept

    def _grouped(self, cases: list[Case]) -> list[Case]:
        groups: dict[str | Case, list[_Keyed]] = {}
        for case in cases:
            keyed = self._keyed(case)
            groups.setdefault(ast.unparse(keyed.subject) if keyed else case, []).extend([keyed] if keyed else [])
        return [case for key, group in groups.items() for case in ([key] if isinstance(key, Case) else self._of(group))]

    def _keyed(self, case: Case) -> _Keyed | None:
        parts = [self._equality(case, part) for part in operands(case.condition, ast.And)]
        found = [part for part in parts if part]
        if len(found) < len(parts) or len(found) == 1:
            return parts[0] if len(parts) == 1 else None
        return _keyed_by_all(case, found)

    def _equality(self, case: Case, condition: ast.expr) -> _Keyed | None:
        match condition:
            case ast.Compare(subject, [ast.Eq()], [key]):
                keys = [key]
            case ast.Compare(subject, [ast.In()], [ast.Tuple(keys) | ast.List(keys) | ast.Set(keys)]):
                pass
            case _:
                return None
        found = type_at(subject)
        usable = found and hashable(found) and variables(subject) and all(map(self._library.constant, keys))
        return _Keyed(case, subject, keys) if usable else None

    def _of(self, group: list[_Keyed]) -> list[Case]:
        """The cases of one subject: a table for the constants among them, and one case for each other value."""
        fixed = [each for each in group if self._library.constant(each.case.value)]
        if not hashable(self._returns) or len({ast.unparse(each.case.value) for each in fixed}) < _TABLE_FROM:
            return _by_value(group)
        return [*_by_value([each for each in group if each not in fixed]), self._table(fixed)]

    def _table(self, rows: list[_Keyed]) -> Case:
        subject = rows[0].subject
        words = "_and_".join(variable.id for variable in variables(subject))
        name = self._library.claim(f"_{self._name}_by_{getattr(subject, 'attr', words)}".upper())
        entries = {ast.unparse(key): ast.unparse(row.case.value) for row in rows for key in row.keys}
        annotation = DictOf(declared_at(subject) or BOOL, self._returns)
        body = "".join(f"    {key}: {value},\n" for key, value in entries.items())
        self._library.constants[name] = f"{name}: {annotation} = {{\n{body}}}"
        return replace(
            rows[0].case,
            condition=any_of(row.case.condition for row in rows),
            value=typed(ast.Subscript(ast.Name(name), subject), self._returns),
            shown=ast.Compare(subject, [ast.In()], [ast.Name(name)]),
        )

    def _folded(self, steps: list[Step]) -> list[Step]:
        """The last two steps as one, where that is how a person would write them."""
        match steps:
            case [*before, Step(test, ast.Return(ast.expr() as first), label), Step(_, ast.Return(ast.expr() as last))]:
                folded = None if steps[-1].guarded else self._either(test, first, last)
                return [*before, returning(folded, label=label)] if folded else steps
        return steps

    def _either(self, test: ast.expr, first: ast.expr, last: ast.expr) -> ast.expr | None:
        if is_constant(first, True) and is_constant(last, False):
            return truth(test)
        if is_constant(first, False) and is_constant(last, True):
            return truth(negate(test))
        match test, first:
            case ast.Compare(key, [ast.In()], [ast.Name() as table]), ast.Subscript(source, index) if (
                same(source, table) and same(index, key) and isinstance(last, ast.Constant)
            ):
                default = [] if last.value is None else [last]
                return typed(ast.Call(ast.Attribute(table, "get"), [key, *default], []), self._returns)
        return None


def _keyed_by_all(case: Case, found: list[_Keyed]) -> _Keyed | None:
    if any(len(part.keys) > 1 or not isinstance(part.subject, ast.Name) for part in found):
        return None
    types = TupleOf(tuple(filter(None, (declared_at(part.subject) for part in found))))
    subject = typed(ast.Tuple([part.subject for part in found]), types)
    return _Keyed(case, subject, [ast.Tuple([part.keys[0] for part in found])])


def truth(condition: ast.expr) -> ast.expr:
    """The condition as an expression that gives True or False."""
    return typed(condition if is_boolean(condition) else call("bool", condition), BOOL)


def is_boolean(node: ast.expr) -> bool:
    if isinstance(node, ast.BoolOp):
        return all(map(is_boolean, node.values))
    return isinstance(node, ast.Compare) or node in (TRUE, FALSE) or type_at(node) == BOOL


def _shown(case: Case, simplified: ast.expr) -> ast.expr:
    return simplified if case.shown is None or is_constant(simplified, True) else case.shown


def _by_value(group: list[_Keyed]) -> list[Case]:
    by_value: dict[str, list[_Keyed]] = {}
    for each in group:
        by_value.setdefault(ast.unparse(each.case.value), []).append(each)
    return [_together(alike) for alike in by_value.values()]


def _together(alike: list[_Keyed]) -> Case:
    first = alike[0]
    if len(alike) == 1:
        return first.case
    keys = {ast.unparse(key): key for each in alike for key in each.keys}
    shown = ast.Compare(first.subject, [ast.In()], [ast.Tuple(list(keys.values()))])
    return replace(first.case, condition=any_of(each.case.condition for each in alike), shown=shown)


def _merged(steps: list[Step]) -> list[Step]:
    """Neighbours that do the same become one step."""
    runs = [list(run) for _, run in groupby(steps, lambda step: ast.unparse(step.action))]
    return [replace(run[0], condition=any_of(s.condition for s in run) if run[-1].guarded else TRUE) for run in runs]
