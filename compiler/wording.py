"""Rules put into lines and examples, for the reviewer and for the coder."""

import ast
from contextlib import suppress
from itertools import groupby

from ..rules import solver
from ..rules.evaluate import Evaluator, NotFixed
from ..rules.model import Arguments, Let, Module, Operation
from ..rules.values import describe, source
from .runs.report import Example


def declarations(module: Module) -> list[str]:
    return [
        *(f"{name} = {alias.spelt_out()}" for name, alias in module.aliases.items()),
        *(f"{record.name}({', '.join(map(str, record.fields))})  # frozen dataclass" for record in module.records),
        *(f"{error.name}()  # exception" for error in module.errors),
    ]


def let_text(let: Let) -> str:
    parameters = "" if let.parameters is None else f"({', '.join(map(str, let.parameters))})"
    return f"{let.name}{parameters} = {ast.unparse(let.value)}"


def worked_examples(module: Module, operation: Operation) -> list[Example]:
    """What the rules say on each side of each boundary."""
    evaluator = Evaluator(module)
    examples: dict[str, Example] = {}
    for label, inputs in solver.witnesses(module, operation).items():
        for arguments in inputs:
            call = f"{operation.name}({describe(arguments)})"
            if call not in examples:
                examples[call] = Example(call=call, outcome=_outcome(module, evaluator, operation, arguments), rules=[])
            examples[call].rules.append(label)
    return list(examples.values())


def extremes(examples: list[Example]) -> list[Example]:
    """The first and the last of each rule."""
    groups = [list(group) for _, group in groupby(examples, lambda example: example.rules[0])]
    return [example for group in groups for example in (group[0], *group[1:][-1:])]


def _outcome(module: Module, evaluator: Evaluator, operation: Operation, arguments: Arguments) -> str:
    if raises := evaluator.decide(operation, arguments).raises:
        return f"raises {raises.error}"
    with suppress(NotFixed):
        return f"returns {source(evaluator.result(operation, arguments))}"
    with suppress(LookupError):
        return f"may return {source(solver.some_result(module, operation, arguments))}"
    return "returns what the rules allow"
