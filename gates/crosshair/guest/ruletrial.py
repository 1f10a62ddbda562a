"""Step: try an operation on plain calls, against the contracts of all its rules."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import partial
from types import ModuleType
from typing import Any

from crosshair.condition_parser import Conditions, Pep316Parser
from crosshair.fnutil import FunctionInfo

from .forks import Report, gather_facts
from .identity import is_as_lifted
from .inputs import Arguments, Inputs, constants_of
from .loading import forget, load, locate
from .records import Facts, Request, TrialItem
from .shapes import SCALARS, Made, build, magnitude
from .trial import MOST_CALLS, Call, breach, confine, in_sequence, limited, run_trial, shortened


def run(request: Request, items: Sequence[TrialItem]) -> list[Facts]:
    return gather_facts([partial(_try, request, item) for item in items], request)


def conditions_of(contracts: ModuleType, name: str) -> Conditions:
    conditions = Pep316Parser().get_fn_conditions(FunctionInfo.from_module(contracts, name))
    if conditions is None or len(conditions.post) != 1 or any(conditions.syntax_messages()):
        raise ValueError(f"Forge's contract {name} is malformed")
    return conditions


def outcome(arguments: Arguments, given: Arguments, result: object, error: Exception | None) -> str:
    """`given` are the copies of `arguments` that the call has had."""
    text = f"returns {shortened(result)}" if error is None else f"raises {error!r}"
    changed = [f"`{name}`" for name, value in arguments.items() if given[name] != value]
    return f"changes its argument {', '.join(changed)} and {text}" if changed else text


def _try(request: Request, item: TrialItem, report: Report) -> None:
    if item.rule.lifted and not is_as_lifted(request, item.rule, item.rule.lifted, report):
        return
    fresh = partial(_Judge, request, item)
    fresh()
    confine(request.seconds)
    read = partial(_recipe, item)
    seeds = [Call(item.rule.operation, read(each)) for each in item.seeds]
    with limited(request.limit):
        inputs = Inputs(item.shapes, constants_of(item.constants, request.tree))
        # Each call is put to every rule.
        most = 0 if item.described else MOST_CALLS // max(len(item.contracts) // 5, 1)
        found = inputs.around([read(each) for each in item.bases] or inputs.drawn(1), most)
    more = [Call(item.rule.operation, each) for each in found if magnitude(each) <= item.largest]
    others = [Call(name, read(each)) for name, each in item.others]
    run_trial(fresh, [*_openers(item), *in_sequence(seeds, others, more, item.rule.stateful)], request, report)


def _openers(item: TrialItem) -> list[Call]:
    return [Call(item.rule.operation, _recipe(item, each), claim=label) for label, each in item.openers.items()]


def _recipe(item: TrialItem, source: str) -> Arguments:
    def maker(name: str) -> Callable[..., Made]:
        return lambda **fields: Made(item.rule.module, name, fields)

    names = {**SCALARS, **{name: maker(name) for name in item.records}}
    return eval(source, names)  # nosec B307: Forge wrote it


class _Judge:
    """Judges calls on a new import of the code. It makes each once, however many rules apply to it."""

    def __init__(self, request: Request, item: TrialItem) -> None:
        forget(request)
        self._item = item
        self._operation = locate(request, item.rule, lambda **_: None)
        contracts = load(request.beside(f"{item.rule.folder}/contracts.py"), "", [])
        self._conditions = {label: conditions_of(contracts, name) for label, name in item.contracts.items()}
        self._examples = {label: _recipe(item, source) for label, source in item.examples.items()}
        self._seen: list[Any] = []
        vars(contracts).update({name: self._once for name, each in vars(contracts).items() if each is self._operation})

    def __call__(self, call: Call) -> dict[str, str]:
        try:
            arguments = build(call.arguments)
            if call.function != self._item.rule.operation:
                build(Made(self._item.rule.module, call.function, None))(*arguments.values())
                return {}
        except Exception:
            return {}
        self._seen = []
        verdicts = {label: breach(self._conditions[label], copy.copy(arguments)) for label in self._labels(call)}
        return {label: how and self._outcome(arguments, how) for label, how in verdicts.items() if how is not None}

    def _labels(self, call: Call) -> list[str]:
        asked = [call.claim] if call.claim else self._conditions
        return [each for each in asked if each not in self._examples or self._is_example(each, call)]

    def _is_example(self, label: str, call: Call) -> bool:
        return repr(self._examples[label]) == repr(call.arguments)

    def _outcome(self, arguments: Arguments, otherwise: str) -> str:
        if not self._seen:
            return otherwise
        given, result, error = self._seen
        return outcome(arguments, dict(zip(arguments, given)), result, error)

    def _once(self, *given: object) -> object:
        if not self._seen:
            try:
                self._seen = [given, self._operation(*given), None]
            except Exception as error:
                self._seen = [given, None, error]
        if self._seen[2] is not None:
            raise self._seen[2]
        return self._seen[1]
