"""What the rules say of an input on which a mutant differs from the original."""

from dataclasses import dataclass

from ...rules.evaluate import Evaluator, TooCostly, Undefined
from ...rules.model import Arguments, Operation
from ...rules.values import from_json
from .guest.records import Behaviour, Difference


@dataclass(frozen=True)
class Ruling:
    operation: str
    arguments: Arguments
    difference: Difference
    broken: str
    """The label of a rule that one of the two outcomes breaks. Empty if the rules accept both."""


def rule_on(evaluator: Evaluator, operation: Operation, difference: Difference) -> Ruling | None:
    """What the rules say of a difference. None for an input that the rules do not speak of, such as NaN."""
    given = difference.arguments
    try:
        arguments = {each.name: from_json(evaluator, each.type, given[each.name]) for each in operation.parameters}
        if not evaluator.decide(operation, arguments).rules:
            return None
        outcomes = difference.original, difference.mutant
        original, mutant = (_broken(evaluator, operation, arguments, each) for each in outcomes)
    except (ValueError, KeyError, Undefined, TooCostly):
        return None
    return Ruling(operation.name, arguments, difference, mutant or original)


def _broken(evaluator: Evaluator, operation: Operation, arguments: Arguments, outcome: Behaviour) -> str:
    decision = evaluator.decide(operation, arguments)
    first = decision.rules[0].label
    if outcome.changes_arguments:
        return first
    if decision.raises:
        return "" if decision.raises.error in outcome.errors else first
    if outcome.errors:
        return first
    try:
        result = from_json(evaluator, operation.returns, outcome.result)
        return next((rule.label for rule in evaluator.broken(operation, arguments, result)), "")
    except ValueError:
        return first
    except Undefined as error:
        return error.rule.label if error.rule else first
