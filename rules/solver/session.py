"""What the questions about one module share."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import z3

from ...core.garbage import uncollected
from ..effects import tables
from ..evaluate import Evaluator, TooCostly, Undefined
from ..fuel import Meter
from ..model import Arguments, Module, Operation, Rule

repeatable = uncollected()
"""For what users keep or compare. Z3's models depend on which terms were freed, and so on the garbage collector."""


class Session:
    """Belongs to one call, because a Z3 context must not be used by two threads."""

    def __init__(self, module: Module, meter: Meter | None = None) -> None:
        self.module = module
        self.evaluator = Evaluator(module, meter)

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
