"""Prove a project's rules from their regenerated contracts."""

from __future__ import annotations

import copy
from dataclasses import replace
from functools import partial
from typing import Any

from crosshair.condition_parser import Pep316Parser
from crosshair.core import ConditionCheckable
from crosshair.fnutil import FunctionInfo
from crosshair.options import DEFAULT_OPTIONS

from .analysis import analyse
from .forks import Facts, Report, run_all
from .loading import load, locate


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
    contract = FunctionInfo.from_module(load(f"{request['folder']}/{path}", "", []), name)
    conditions = Pep316Parser().get_fn_conditions(contract)
    if conditions is None or len(conditions.post) != 1 or any(conditions.syntax_messages()):
        raise ValueError(f"Forge's contract {name} is malformed")
    # With no kinds, CrossHair ignores the code's own contracts. It would drop every path that breaks one of them.
    options = replace(DEFAULT_OPTIONS, analysis_kind=())
    arguments = analyse(ConditionCheckable(contract, options, conditions), rule["operation"], request, report)
    if arguments and rule["replay"]:
        report(outcome=_outcome(operation, dict(arguments.arguments)))


def _outcome(operation: Any, arguments: dict[str, Any]) -> str:
    given = copy.deepcopy(arguments)
    try:
        outcome = f"returns {operation(*given.values())!r}"
    except Exception as error:
        outcome = f"raises {error!r}"
    changed = [f"`{name}`" for name, value in arguments.items() if given[name] != value]
    return f"changes its argument {', '.join(changed)} and {outcome}" if changed else outcome
