"""What the step needs to try an operation on plain calls: its types, some inputs to start from, and its constants."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest

from ...project.state import Reach
from ...rules.emit.checks.inputs import Inputs, boundary_inputs, uses_float
from ...rules.model import Arguments, Module, Operation
from ...rules.state import is_stateful
from ...rules.types import BOOL, NONE, Choice, DictOf, ListOf, Maybe, Record, SetOf, TupleOf, Type
from ...rules.values import source
from .guest.records import RuleItem, TrialItem

_BASES = 8
"""How many inputs are varied, one value at a time."""
_OTHERS = 40
_LONG = 50
"""Each call is put to every rule, so with more rules the time may be up before each has had one."""
_LARGEST_BESIDE_FLOATS = 10**10
"""Where the rules themselves use a float, exact code would differ from them on larger numbers, and be no worse."""


def trial_of(
    item: RuleItem, contracts: Mapping[str, str], module: Module, reach: Reach, suspects: Iterable[Arguments] = ()
) -> TrialItem:
    """`suspects` are tried first."""
    operation = module.operation(item.operation)
    inputs = boundary_inputs(module, operation)
    examples = {rule.label: _source(each) for rule in operation.rules if rule.call for each in inputs[rule.label]}
    return TrialItem(
        rule=item,
        contracts=contracts,
        shapes={each.name: _shape(module, each.type) for each in operation.parameters},
        records=[record.name for record in module.records],
        seeds=list(dict.fromkeys([*map(_source, suspects), *_in_turn(inputs.values())])),
        bases=_bases(operation, inputs),
        examples=examples,
        others=list(_others(module, operation))[:_OTHERS] if reach.state else [],
        constants=reach.constants,
        largest=_LARGEST_BESIDE_FLOATS if uses_float(module, operation) else math.inf,
        described=operation.described,
        openers=_first_inputs(contracts, inputs) if len(contracts) > _LONG else {},
    )


def _first_inputs(labels: Iterable[str], inputs: Inputs) -> dict[str, str]:
    return {label: _source(each) for label in labels for each in inputs[label][:1]}


def _bases(operation: Operation, inputs: Inputs) -> list[str]:
    """The inputs of the rules that give a result come first, and of each the second before the plainest."""
    general = sorted((rule for rule in operation.rules if not rule.call), key=lambda rule: bool(rule.raises))
    found = _in_turn([*inputs[rule.label][1::-1], *inputs[rule.label][2:]] for rule in general)
    return list(dict.fromkeys(found))[:_BASES]


def _source(arguments: Arguments) -> str:
    return source(dict(arguments))


def _in_turn(groups: Iterable[Iterable[Arguments]]) -> Iterator[str]:
    """One of each group before a second of any."""
    return (_source(each) for rank in zip_longest(*groups) for each in rank if each is not None)


def _others(module: Module, operation: Operation) -> Iterator[tuple[str, str]]:
    """Calls of the other operations, which may change what this one reads."""
    rest = [each for each in module.operations if each.name != operation.name and not is_stateful(module, each)]
    calls = [[(each.name, text) for text in _in_turn(boundary_inputs(module, each).values())] for each in rest]
    return (call for rank in zip_longest(*calls) for call in rank if call)


def _shape(module: Module, type: Type) -> list[object]:
    """A type in the form of `guest.shapes`."""
    match type:
        case Choice(values):
            return ["choice", list(values)]
        case Maybe(item):
            return ["union", [["choice", [None]], _shape(module, item)]]
        case ListOf(item) | SetOf(item) | TupleOf((item,), True):
            return [{ListOf: "list", SetOf: "set", TupleOf: "tuple"}[type.__class__], _shape(module, item)]
        case TupleOf(items):
            return ["row", [_shape(module, item) for item in items]]
        case DictOf(key, value):
            return ["dict", _shape(module, key), _shape(module, value)]
        case Record(name, fields):
            return ["record", module.name, name, {each.name: _shape(module, each.type) for each in fields}]
    return _FEW.get(type, [type.name])


_FEW: dict[Type, list[object]] = {BOOL: ["choice", [False, True]], NONE: ["choice", [None]]}
