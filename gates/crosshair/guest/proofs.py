"""Step: prove a project's rules from their regenerated contracts."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any

from crosshair.condition_parser import Conditions
from crosshair.core import ConditionCheckable
from crosshair.fnutil import FunctionInfo

from ....sandbox.guest.crosshair_adapter import OPTIONS, make_datetimes_naive
from .analysis import analyse, assume_preconditions
from .forks import Report, gather_facts
from .loading import forget, load, locate
from .records import Facts, Request, RuleItem
from .ruletrial import conditions_of, outcome


def run(request: Request, rules: Sequence[RuleItem]) -> list[list[Facts]]:
    turn = 0
    results: list[list[Facts]] = [[] for _ in rules]
    while due := [at for at, rule in enumerate(rules) if turn < len(rule.attempts) and _is_open(results[at])]:
        works = [partial(_prove, request, rules[at], *rules[at].attempts[turn]) for at in due]
        for index, facts in enumerate(gather_facts(works, request)):
            results[due[index]].append(facts)
        turn += 1
    return results


def _is_open(tried: list[Facts]) -> bool:
    if not tried:
        return True
    last = tried[-1]
    is_proved = last.verdict == "confirmed" and last.exercised
    return bool(last.definition) and last.verdict != "refuted" and not is_proved


def _prove(request: Request, rule: RuleItem, path: str, name: str, report: Report) -> None:
    if (operation := locate(request, rule, report)) is None:
        return
    contracts = partial(load, request.beside(path), "", [])

    def fresh() -> Conditions:
        forget(request)
        locate(request, rule, report)
        return conditions_of(contracts(), name)

    module = contracts()
    make_datetimes_naive()
    conditions = assume_preconditions(conditions_of(module, name))
    checkable = ConditionCheckable(FunctionInfo.from_module(module, name), OPTIONS, conditions)
    arguments = analyse(
        checkable, rule.operation, request, report, fresh, is_stateful=rule.stateful, may_stop=rule.has_tables
    )
    if arguments and not (rule.has_tables or rule.stateful):
        report(outcome=_outcome(operation, dict(arguments.arguments)))


def _outcome(operation: Any, arguments: dict[str, Any]) -> str:
    given = copy.deepcopy(arguments)
    try:
        result = operation(*given.values())
    except Exception as error:
        return outcome(arguments, given, None, error)
    return outcome(arguments, given, result, None)
