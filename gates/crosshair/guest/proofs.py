"""Prove a project's rules from their regenerated contracts."""

from __future__ import annotations

import copy
from dataclasses import replace
from functools import partial
from typing import Any

from crosshair.condition_parser import Conditions
from crosshair.core import ConditionCheckable
from crosshair.fnutil import FunctionInfo
from crosshair.options import DEFAULT_OPTIONS

from .analysis import analyse
from .forks import Facts, Report, run_all
from .loading import forget, load, locate
from .ruletrial import conditions_of, outcome


def prove_all(request: dict[str, Any]) -> list[list[Facts]]:
    """For each of `request["items"]`, the facts of its `attempts`, which are tried in turn until one decides."""
    rules = request["items"]
    results: list[list[Facts]] = [[] for _ in rules]
    turn = 0
    while due := [at for at, rule in enumerate(rules) if turn < len(rule["attempts"]) and _is_open(results[at])]:
        jobs = [partial(_prove, request, rules[at], *rules[at]["attempts"][turn]) for at in due]
        for index, facts in enumerate(run_all(jobs, request)):
            results[due[index]].append(facts)
        turn += 1
    return results


def _is_open(tried: list[Facts]) -> bool:
    if not tried:
        return True
    last = tried[-1]
    return "definition" in last and last.get("verdict") != "refuted" and not _is_proved(last)


def _is_proved(facts: Facts) -> bool:
    return facts.get("verdict") == "confirmed" and "exercised" in facts


def _prove(request: dict[str, Any], rule: dict[str, Any], path: str, name: str, report: Report) -> None:
    if (operation := locate(request, rule, report)) is None:
        return
    contracts = partial(load, f"{request['folder']}/{path}", "", [])

    def fresh() -> Conditions:
        forget(request)
        locate(request, rule, report)
        return conditions_of(contracts(), name)

    module = contracts()
    # With no kinds, CrossHair ignores the code's own contracts. It would drop every path that breaks one of them.
    options = replace(DEFAULT_OPTIONS, analysis_kind=())
    checkable = ConditionCheckable(FunctionInfo.from_module(module, name), options, conditions_of(module, name))
    arguments = analyse(checkable, rule["operation"], request, report, fresh, is_stateful=rule["stateful"])
    if arguments and rule["replay"] and not rule["stateful"]:
        report(outcome=_outcome(operation, dict(arguments.arguments)))


def _outcome(operation: Any, arguments: dict[str, Any]) -> str:
    given = copy.deepcopy(arguments)
    try:
        result = operation(*given.values())
    except Exception as error:
        return outcome(arguments, given, None, error)
    return outcome(arguments, given, result, None)
