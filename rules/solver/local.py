"""Questions about a call to a service, put first to only the tables that the call touches.

Leaving out a table leaves out the invariants that name it. That allows more states, so a proof holds of the whole
service. An answer counts once its rows have been given parents, and the evaluator has confirmed it.
"""

import dataclasses
from functools import cached_property
from typing import Any

import z3

from ..model import Arguments, Entity
from .concrete import simplest
from .encoding import Encoding
from .finder import Answer, Finder, Question
from .footprint import touched_tables


class LocalFinder(Finder):
    """Invented parents would clutter a message, so it takes such a witness only where a question expects one."""

    def find(self, question: Question) -> Answer:
        if self._near and (answer := self._near.settle(question)):
            self._found += [] if answer.witness is None else [answer.witness]
            return answer
        return super().find(question)

    def limits(self) -> list[str]:
        return sorted({*super().limits(), *(self._near.limits() if self._near else ())})

    @cached_property
    def _near(self) -> "_Near | None":
        touched = touched_tables(self.session.module, self.operation) if self.is_stateful else None
        if touched == self.filled:
            return None
        near = _Near(self.session, self.operation, self.types)
        near.filled = touched
        return near


class _Near(Finder):
    def settle(self, question: Question) -> Answer | None:
        short = self._ask(question, self.size)
        if short.witness is not None and question.insist:
            return Answer(short.witness)
        is_proved = short.refuted and (not short.truncated or self._ask(question, None, longer=True).refuted)
        return Answer() if is_proved else None

    def read(self, encoding: Encoding, model: z3.ModelRef, attempt: Any = None) -> Arguments:
        values = super().read(encoding, model, attempt)
        for entity in self.session.module.entities:
            for row in list(values[entity.table].values()):
                self._add_parents(values, entity, row)
        return self.session.in_key_order(values)

    def _add_parents(self, values: Arguments, entity: Entity, row: Any) -> None:
        for to in entity.references:
            key, parent = getattr(row, to.field), self.session.module.entity(to.table)
            if key is not None and key not in values[to.table]:
                plain = simplest(parent.record, self.session.evaluator.records)
                values[to.table][key] = dataclasses.replace(plain, **{parent.key[0]: key})
                self._add_parents(values, parent, values[to.table][key])
