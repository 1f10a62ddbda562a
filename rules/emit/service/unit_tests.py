"""The tests of a stateful operation: for each rule, states and calls with the outcome that the evaluator gives."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from ... import effects
from ...evaluate import Evaluator, NotFixed, TooCostly, Undefined
from ...model import EVENTS, Arguments, Module, Operation, Rule, State
from ...types import NONE
from ...values import source
from ..checks.common import CheckFile
from ..checks.inputs import Inputs
from ..checks.suite import raising, test_name, title
from ..docstrings import docstring, rule_line
from ..imports import ImportNames
from .context import ServiceLibrary
from .domain import is_lazy
from .random_ids import random_id_of

_SAMPLES = 20


def test_file(module: Module, operation: Operation, inputs: Inputs) -> str:
    writer = _Writer(module, operation)
    blocks = [writer.test(rule, inputs.get(rule.label, ())) for rule in operation.rules]
    return writer.file.source([title(module, operation)], blocks)


def rows_source(state: State) -> list[str]:
    return [f"{table}={source(list(rows.values()))}" for table, rows in state.items() if rows]


def outcome(evaluator: Evaluator, operation: Operation, arguments: Arguments) -> tuple[effects.Transition, list[Any]]:
    """The call's step and, if its result is drawn, candidates: some that the rules refuse, and then the result."""
    module = evaluator.module
    found = random_id_of(module, operation)
    if not found or not set(found.rules) & set(evaluator.decide(operation, arguments).rules):
        return effects.step(evaluator, operation, arguments), []
    offered = _stored(module, arguments, int if found.is_number else str)
    refused = [each for each in offered if _is_refused(evaluator, operation, arguments, each)][:3]
    for sample in found.samples(_SAMPLES):
        if not evaluator.broken(operation, arguments, sample):
            return effects.step(evaluator, operation, arguments, sample), [*refused, sample]
    raise NotFixed("no drawn result fits this input")


def _stored(module: Module, arguments: Arguments, kind: type) -> list[Any]:
    """The values of that type in the tables, and the empty one."""
    rows = (row for table in effects.tables(module, arguments).values() for row in table.values())
    values = (value for row in rows for value in vars(row).values() if type(value) is kind)
    return list(dict.fromkeys([*values, kind()]))


def _is_refused(evaluator: Evaluator, operation: Operation, arguments: Arguments, result: Any) -> bool:
    with suppress(Undefined, TooCostly):
        return bool(evaluator.broken(operation, arguments, result))
    return False


class _Writer:
    def __init__(self, module: Module, operation: Operation) -> None:
        self.file, self._module, self._operation = CheckFile(module), module, operation
        self._library = ServiceLibrary(module, ImportNames(module))
        self._evaluator = Evaluator(module)
        self._memory = self.file.imported("Memory", "rules_memory")
        self._db = self.file.names.free("db")
        for name in ("Password", "token") if module.caller else ("Password",):
            self.file.imported(name, "rules_memory")

    def test(self, rule: Rule, inputs: Sequence[Arguments]) -> str:
        cases = []
        for arguments in inputs:
            with suppress(NotFixed, Undefined, TooCostly):
                cases.append("\n".join(self._case(arguments)))
        body = "\n\n".join(cases) or 'raise AssertionError("no state was found in which this rule applies")'
        doc = docstring([rule_line(rule), rule.because], 4)
        return f"def {test_name(rule)}() -> None:\n{doc}\n{textwrap.indent(body, '    ')}"

    def _case(self, arguments: Arguments) -> Iterator[str]:
        operation, db = self._operation, self._db
        step, candidates = outcome(self._evaluator, operation, arguments)
        given = [self._supplied(each.name, arguments, candidates) for each in self._library.parameters(operation)]
        call = f"{self.file.under_test(operation)}({', '.join(given)})"
        call = f"list({call})" if is_lazy(self._module, operation) else call
        before, after = (", ".join(rows_source(each)) for each in (effects.tables(self._module, arguments), step.state))
        yield f"{db} = {self._memory}({before})"
        if step.raises:
            yield from raising(self.file, step.raises, call)
        else:
            yield call if operation.returns == NONE else f"assert {call} {_equals(step.result)}"
        idle = step.raises or not any(rule.effects for rule in operation.rules)
        yield f"assert not {self._changed}({db})" if idle else f"assert {db} == {self._memory}({after})"

    @property
    def _changed(self) -> str:
        return self.file.imported("changed", "rules_memory")

    def _supplied(self, name: str, arguments: Arguments, candidates: list[Any]) -> str:
        if name in (entity.table for entity in self._module.entities):
            return f"{self._db}.{name}"
        special = {self._library.hasher: "Password", self._library.candidates: source(candidates)}
        special[self._library.emitter] = f"{self._db}.{EVENTS}"
        return f"{name}={source(arguments[name]) if name in arguments else special.get(name, name)}"


def _equals(value: object) -> str:
    return f"is {value}" if value is None or isinstance(value, bool) else f"== {source(value)}"
