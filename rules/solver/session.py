"""What the questions about one module share."""

from contextlib import suppress
from functools import cached_property

import z3

from ..evaluate import Evaluator, TooCostly, Undefined
from ..model import Arguments, Module, Operation, Rule


class Session:
    """Belongs to one call, because a Z3 context must not be used by two threads."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.evaluator = Evaluator(module)

    @cached_property
    def context(self) -> z3.Context:
        context = z3.Context()
        # The garbage collector may free this context's terms from any thread.
        z3.Z3_enable_concurrent_dec_ref(context.ref())
        return context

    def examples(self, operation: Operation) -> dict[Rule, Arguments]:
        """The input of each EXAMPLE that can be evaluated."""
        inputs = {}
        for rule in (rule for rule in operation.rules if rule.kind == "example"):
            with suppress(Undefined, TooCostly):
                inputs[rule] = self.evaluator.example(operation, rule)
        return inputs
