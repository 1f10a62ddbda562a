"""The ranges of inputs where two versions of an operation differ, one for each pair of rules that disagree."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from ..evaluate import TooCostly, Undefined
from ..model import Arguments, Operation
from ..names import free_names
from ..simulation.dependencies import varying_names
from ..simulation.verdicts import Decider, Verdict
from ..solver.encoding import Encoding
from ..solver.finder import Finder, Grade, Question
from ..solver.query import Query
from ..solver.samples import expressions
from ..solver.session import Session, repeatable
from ..solver.symbolic.basics import equal
from ..solver.symbolic.decision_table import DecisionTable
from ..solver.symbolic.expressions import Translator
from ..solver.symbolic.logic import Term, all_of, any_of, both, either, negate
from ..solver.symbolic.theory import TooLarge
from ..solver.symbolic.values import Inexpressible
from ..types import Type
from ..values import describe, to_json
from .axes import Axis, Box, axes_of

MOST_RANGES = 20
_MOST_GROWTH = 200
_MOST_CUTS = 24


@dataclass(frozen=True)
class Range:
    box: Box
    is_exact: bool
    """Whether it is proved that every input in the box differs. Otherwise some do."""
    example: Arguments
    before: Verdict
    after: Verdict

    @property
    def extent(self) -> str:
        where = self.box.text
        if self.is_exact:
            return f"Wherever {where}" if where else "At every input"
        return f"At some inputs where {where}" if where else "At some inputs"

    def change(self, name: str) -> str:
        """The example, as a call of the operation."""
        sides = (self.before, self.after)
        was, now = (f"{side.text} by {', '.join(side.labels)}".removesuffix(" by ") for side in sides)
        return f"{name}({describe(self.example)}) was {was}, and is now {now}."

    def document(self) -> dict[str, Any]:
        outcomes = {"before": self.before.document(), "after": self.after.document()}
        return {"where": self.box.text or "True", "exact": self.is_exact, "example": to_json(self.example), **outcomes}


class RangeSearch:
    """Only results that the rules name are compared. `types` are the inputs that both versions take."""

    def __init__(self, old: Decider, new: Decider, types: Mapping[str, Type]) -> None:
        self._sides = old, new
        constants = [value for side in self._sides for value in _constants(side)]
        self._axes = [axis for name, type in types.items() for axis in axes_of(type, (name,), constants)]
        self._finder = Finder(Session(new.module), new.operation, types, constants)
        self._tables = cache(self._translate)
        self._differing = cache(lambda encoding: _differing(encoding, *self._tables(encoding)))
        self.ranges: list[Range] = []

    @repeatable
    def run(self) -> Grade | None:
        """How well it is established that nothing differs outside of `ranges`. None if there are too many to list."""
        question = Question(formula=self._unlisted, confirm=self._is_unlisted, tries=150)
        while (answer := self._finder.find(question)).witness is not None:
            if len(self.ranges) == MOST_RANGES:
                return None
            self.ranges.append(self._around(self._finder.smallest(question, answer.witness)))
        return answer.grade

    def names_every_result(self) -> bool:
        """Whether it is proved that neither version leaves a result open."""
        question = Question(
            formula=lambda encoding: any_of(table.unpinned for table in self._tables(encoding)),
            confirm=bool,
            tries=1,
        )
        return self._finder.find(question).impossible

    def limits(self) -> list[str]:
        return self._finder.limits()

    def _translate(self, encoding: Encoding) -> list[DecisionTable]:
        translators = (Translator(encoding.theory, side.module, side.evaluator) for side in self._sides)
        return [
            DecisionTable(translator, side.operation, _own(side.operation, encoding.values))
            for side, translator in zip(self._sides, translators, strict=True)
        ]

    def _verdicts(self, arguments: Arguments) -> list[Verdict]:
        return [side.decide(_own(side.operation, arguments)) for side in self._sides]

    def _unlisted(self, encoding: Encoding) -> Term:
        listed = (both(each.box.term(encoding), self._decided_as(encoding, each)) for each in self.ranges)
        return both(self._differing(encoding), negate(any_of(listed)))

    def _is_unlisted(self, arguments: Arguments) -> bool:
        before, after = self._verdicts(arguments)
        if before.agrees_with(after) or _is_incomparable(before, after):
            return False
        key = _key(before), _key(after)
        return not any(
            (_key(each.before), _key(each.after)) == key and each.box.holds(arguments) for each in self.ranges
        )

    def _decided_as(self, encoding: Encoding, example: Range) -> Term:
        return all_of(map(_decided_as, self._tables(encoding), (example.before, example.after)))

    def _around(self, witness: Arguments) -> Range:
        found = Range(Box({}), False, witness, *self._verdicts(witness))
        with suppress(Inexpressible, TooLarge):
            encoding = self._finder.encoding(self._finder.size)
            alike = both(self._differing(encoding), self._decided_as(encoding, found))
            hull = self._hull(encoding, both(alike, self._unlisted(encoding)), witness)
            if hull and not encoding.unknowns.truncated and (exact := self._carved(encoding, alike, hull, witness)):
                return replace(found, box=exact, is_exact=True)
            return replace(found, box=hull or found.box)
        return found

    def _hull(self, encoding: Encoding, region: Term, witness: Arguments) -> Box | None:
        """The least box around the region."""
        query, box = Query(encoding.theory, region), Box({axis: frozenset() for axis in self._axes}).including(witness)
        for _ in range(_MOST_GROWTH):
            beyond = query.satisfiable(negate(box.term(encoding)))
            if beyond is False:
                return box
            grown = beyond and box.including(self._finder.read(encoding, query.model()))
            if not grown or grown == box:
                break
            box = grown
        return None

    def _carved(self, encoding: Encoding, region: Term, hull: Box, witness: Arguments) -> Box | None:
        """A box around the witness that lies wholly within the region."""
        cut = partial(self._cut, Query(encoding.theory, negate(region)), encoding, witness)
        if not (box := cut(hull, self._axes)):
            return None
        for axis in self._axes:  # A later cut may have made an earlier one needless.
            wider = box.cells[axis] != hull.cells[axis] and cut(Box({**box.cells, axis: hull.cells[axis]}), [axis])
            box = wider if wider and wider.cells[axis] > box.cells[axis] else box
        return box

    def _cut(self, outside: Query, encoding: Encoding, witness: Arguments, whole: Box, axes: list[Axis]) -> Box | None:
        box: Box | None = whole
        for _ in range(_MOST_CUTS):
            if not box or (is_outside := outside.satisfiable(box.term(encoding))) is None:
                break
            if not is_outside:
                return box
            box = box.excluding(self._finder.read(encoding, outside.model()), witness, axes)
        return None


def _own(operation: Operation, values: Mapping[str, Any]) -> dict[str, Any]:
    return {each.name: values[each.name] for each in operation.parameters}


def _constants(side: Decider) -> Iterator[Any]:
    varying = varying_names(side.operation) | {"result"}
    yield 0
    for node in (node for root in expressions(side.module, side.operation) for node in ast.walk(root)):
        if isinstance(node, ast.Constant):
            yield node.value
        elif isinstance(node, ast.Call | ast.BinOp | ast.UnaryOp) and varying.isdisjoint(free_names(node)):
            with suppress(Undefined, TooCostly):
                yield side.evaluator.value(side.operation, node, {})


def _is_incomparable(before: Verdict, after: Verdict) -> bool:
    kinds = {before.kind, after.kind}
    return kinds == {"open", "result"} or kinds.isdisjoint(("result", "error", "open"))


def _key(verdict: Verdict) -> tuple[str, ...] | None:
    """All the ways in which rules can give no outcome count as one."""
    return verdict.labels if verdict.kind in ("result", "error", "open") else None


def _gives_result(table: DecisionTable) -> Term:
    return both(table.pinned.present, negate(table.pin_raises), table.pin_allowed)


def _has_outcome(table: DecisionTable) -> Term:
    return either(table.where(lambda rule: rule.raises), _gives_result(table), table.unpinned)


def _decided_as(table: DecisionTable, verdict: Verdict) -> Term:
    if _key(verdict) is None:
        return negate(_has_outcome(table))
    cases = {rule: applies for rule, applies in table.applies.items() if rule.kind != "always" or rule in verdict.rules}
    rules = (applies if rule in verdict.rules else negate(applies) for rule, applies in cases.items())
    return both(_has_outcome(table), *rules)


def _differing(encoding: Encoding, old: DecisionTable, new: DecisionTable) -> Term:
    errors = dict.fromkeys(rule.raises.error for side in (old, new) for rule in side.applies if rule.raises)
    others = [_unequal(*(_raising(side, error) for side in (old, new))) for error in errors]
    results = both(_gives_result(old), _gives_result(new))
    unequal = results is not False and negate(equal(encoding.theory, old.pinned_result, new.pinned_result))
    return either(_unequal(_has_outcome(old), _has_outcome(new)), *others, both(results, unequal))


def _raising(table: DecisionTable, error: str) -> Term:
    return table.where(lambda rule: rule.raises and rule.raises.error == error)


def _unequal(one: Term, other: Term) -> Term:
    return either(both(one, negate(other)), both(other, negate(one)))
