"""An input on which two drafts of one operation part ways."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...rules import solver
from ...rules.evaluate import Evaluator, NotFixed, TooCostly, Undefined
from ...rules.model import Arguments, Module
from ...rules.rewrite import Draft
from ...rules.values import describe, from_json, source
from ..dialogue import Dialogue

ERROR = "error"


@dataclass(frozen=True)
class Difference:
    inputs: str
    """As keyword arguments."""
    first: str
    second: str
    """Each a value as Python, or `error`."""


def difference(first: Draft, second: Draft, name: str, dialogue: Dialogue) -> Difference | None:
    """Both must have the same signature for `name`. A gap or a conflict in either is no difference."""

    def find() -> Any:
        for inputs in _candidates(first.module, second.module, name):
            one, other = _result(first.module, name, inputs), _result(second.module, name, inputs)
            if one and other and one != other and _refuses(second.module, first.module, name, inputs):
                return [describe(inputs), one, other]
        return None

    found = dialogue.remember("difference", [first.text, second.text, name], find)
    return Difference(*found) if found else None


def arguments_from_json(draft: Draft, name: str, values: Mapping[str, Any]) -> Arguments:
    """An input of the operation `name`, as the journal holds it."""
    evaluator, parameters = Evaluator(draft.module), draft.module.operation(name).parameters
    return {each.name: from_json(evaluator, each.type, values[each.name]) for each in parameters}


def _candidates(first: Module, second: Module, name: str) -> Iterator[Arguments]:
    """The solver's own input may lie in a gap or a conflict, so both drafts' boundaries are tried after it."""
    found = solver.distinguish(first, second, name)
    if found in ("equivalent", "equivalent_bounded"):
        return
    if not isinstance(found, str):
        yield found
    for module in (first, second):
        for inputs in solver.witnesses(module, module.operation(name)).values():
            yield from inputs


def _result(module: Module, name: str, inputs: Arguments) -> str | None:
    evaluator, operation = Evaluator(module), module.operation(name)
    try:
        if evaluator.decide(operation, inputs).raises:
            return ERROR
        result = evaluator.result(operation, inputs)
        return None if evaluator.broken(operation, inputs, result) else source(result)
    except (NotFixed, Undefined, TooCostly):
        return None


def _refuses(module: Module, other: Module, name: str, inputs: Arguments) -> bool:
    """5 and 5.0 are spelt differently, but are no difference."""
    evaluator, operation = Evaluator(other), other.operation(name)
    if evaluator.decide(operation, inputs).raises:
        return True
    return bool(Evaluator(module).broken(module.operation(name), inputs, evaluator.result(operation, inputs)))
