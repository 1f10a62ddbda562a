"""Rules put into lines and examples, for the reviewer and for the coder."""

import ast
from contextlib import suppress
from itertools import groupby

from ..rules import effects, solver
from ..rules.emit.checks.inputs import boundary_inputs
from ..rules.evaluate import Evaluator, NotFixed, Undefined
from ..rules.format import expression_text
from ..rules.model import EVENTS, Arguments, Let, Module, Operation, Rule
from ..rules.outcomes import fixed_value
from ..rules.values import describe, source
from .results import Example


def declarations(module: Module) -> list[str]:
    rows = {entity.record.name for entity in module.entities}
    records = [record for record in module.records if record.name not in rows]
    return [
        *(f"{name} = {alias.spelt_out()}" for name, alias in module.aliases.items()),
        *(f"{record.name}({', '.join(map(str, record.fields))})  # frozen dataclass" for record in records),
        *(f"{error.name}()  # exception" for error in module.errors if not module.is_service),
    ]


def let_text(let: Let) -> str:
    parameters = "" if let.parameters is None else f"({', '.join(map(str, let.parameters))})"
    return f"{let.name}{parameters} = {ast.unparse(let.value)}"


def worked_examples(module: Module, operation: Operation) -> list[Example]:
    """What the rules say on each side of each boundary."""
    if operation.described:
        return list(map(_as_written, operation.rules))
    evaluator = Evaluator(module)
    examples: dict[str, Example] = {}
    for label, inputs in boundary_inputs(module, operation).items():
        # Whole tables are slow to read, so a service's rule gets its shortest.
        for arguments in sorted(inputs, key=lambda each: len(describe(each)))[:2] if module.is_service else inputs:
            if (key := describe(arguments)) not in examples:
                examples[key] = example(evaluator, module, operation, arguments)
            examples[key].rules.append(label)
    return list(examples.values())


def _as_written(rule: Rule) -> Example:
    outcome = f"raises {rule.raises.error}" if rule.raises else f"returns {expression_text(fixed_value(rule.outcome))}"
    return Example(call=expression_text(rule.call), outcome=outcome, rules=[rule.label])


def example(evaluator: Evaluator, module: Module, operation: Operation, arguments: Arguments) -> Example:
    own = {each.name: arguments[each.name] for each in operation.parameters}
    hidden = {*own, *(each.name for each in operation.fresh)}
    given = {name: value for name, value in arguments.items() if name not in hidden and value != {}}
    outcome = _outcome(module, evaluator, operation, arguments)
    return Example(call=f"{operation.name}({describe(own)})", given=describe(given), outcome=outcome, rules=[])


def extremes(examples: list[Example]) -> list[Example]:
    """The first and the last of each rule."""
    groups = [list(group) for _, group in groupby(examples, lambda example: example.rules[0])]
    return [example for group in groups for example in (group[0], *group[1:][-1:])]


def _outcome(module: Module, evaluator: Evaluator, operation: Operation, arguments: Arguments) -> str:
    if raises := evaluator.decide(operation, arguments).raises:
        return f"raises {raises.error}"
    with suppress(NotFixed):
        result = evaluator.result(operation, arguments)
        return f"returns {source(result)}{_emitted(evaluator, operation, arguments, result)}"
    with suppress(LookupError):
        result = solver.some_result(module, operation, arguments)
        return f"may return {source(result)}{_emitted(evaluator, operation, arguments, result)}"
    return "returns what the rules allow"


def _emitted(evaluator: Evaluator, operation: Operation, arguments: Arguments, result: object) -> str:
    with suppress(NotFixed, Undefined):
        state = effects.step(evaluator, operation, arguments, result).state if evaluator.module.events else {}
        if EVENTS in state:
            return f", emitting {', '.join(map(source, state[EVENTS].values()))}"
    return ""
