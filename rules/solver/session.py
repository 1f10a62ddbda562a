"""What the questions about one module share."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import z3

from ..effects import tables
from ..evaluate import Decision, Evaluator, TooCostly, Undefined
from ..fuel import Meter
from ..model import Arguments, Module, Operation, Rule

_LONG = 20
"""With more rules than this, a decision costs more than looking it up."""


class _Remembering(Evaluator):
    """The questions about a long table put the same inputs to it many times."""

    def __init__(self, module: Module, meter: Meter | None) -> None:
        super().__init__(module, meter)
        self._decisions: dict[tuple[Operation, str], Decision] = {}

    def decide(self, operation: Operation, arguments: Arguments) -> Decision:
        if len(operation.rules) <= _LONG:
            return super().decide(operation, arguments)
        if (key := (operation, repr(arguments))) not in self._decisions:
            self._decisions[key] = super().decide(operation, arguments)
        return self._decisions[key]


class Session:
    """Belongs to one call, because a Z3 context must not be used by two threads."""

    def __init__(self, module: Module, meter: Meter | None = None) -> None:
        self.module = module
        self.evaluator = _Remembering(module, meter)

    @cached_property
    def context(self) -> z3.Context:
        context = z3.Context()
        # The garbage collector may free this context's terms from any thread.
        z3.Z3_enable_concurrent_dec_ref(context.ref())
        return context

    def in_key_order(self, values: Arguments) -> dict[str, Any]:
        """With each table's rows as the rules meet them."""
        return {**values, **{name: dict(sorted(rows.items())) for name, rows in tables(self.module, values).items()}}

    def examples(self, operation: Operation) -> dict[Rule, Arguments]:
        """The input of each EXAMPLE that can be evaluated."""
        inputs = {}
        for rule in (rule for rule in operation.rules if rule.kind == "example"):
            with suppress(Undefined, TooCostly):
                inputs[rule] = self.evaluator.example(operation, rule)
        return inputs
