"""Holding each EXAMPLE to the other rules."""

from collections.abc import Iterator, Sequence

from ..diagnostics import Problem
from ..evaluate import Undefined, error_of
from ..model import Arguments, Operation, Rule
from . import messages
from .results import Results
from .session import Session


def check_example(
    session: Session, operation: Operation, example: Rule, inputs: dict[Rule, Arguments]
) -> Iterator[Problem]:
    """May raise TooCostly."""
    arguments = None
    try:
        arguments = session.evaluator.example(operation, example)
        decision = session.evaluator.decide(operation, arguments)
    except Undefined as fault:
        yield messages.undefined(operation, arguments, fault)
        return
    twins = [other for other, given in inputs.items() if other.line < example.line and given == arguments]
    if decision.assumed:
        yield from _disagreement(Results(session, operation, arguments), example, [*decision.rules, *twins])
    else:
        yield messages.example_not_assumed(operation, arguments, example)


def _disagreement(results: Results, example: Rule, others: Sequence[Rule]) -> Iterator[Problem]:
    if opposed := [rule for rule in others if error_of(rule) != error_of(example)]:
        yield messages.conflict(results, [opposed[0], example])
    elif example.outcome and results.allowed([*others, example]).impossible:
        yield _blame(results, example, others)


def _blame(results: Results, example: Rule, others: Sequence[Rule]) -> Problem:
    # With the example first, it is the last to be dropped from the core.
    core = results.core([example, *others])
    if (fault := results.fault(core)) and len(core) == 1:
        return messages.undefined(results.operation, results.arguments, fault)
    return messages.conflict(results, sorted(core, key=lambda rule: rule.line))
