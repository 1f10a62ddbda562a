"""Check the rules, and lay them out for the person who must approve them."""

import ast
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ...core.errors import BlockedError
from ...core.findings import Finding
from ...core.text import count
from ...rules import emit, solver
from ...rules.diagnostics import Problem, RulesError
from ...rules.format import format_rules, rule_text
from ...rules.load import load
from ...rules.model import Module, Operation
from .. import solving
from ..results import CheckedRules, Findings, OperationReport, RuleProblems, RuleReport
from ..rule_text import declarations, let_text, worked_examples
from ..runs.session import Progress, Session
from .design import design_of


def check_rules(session: Session, text: str, path: str = "") -> CheckedRules:
    """Raises BlockedError if `text` has a blocking problem. `path` is its file, if not the one that the user gave."""
    path = path or session.job.rules_path or "draft"
    analysed = session.stage("rules", text, lambda progress: _analyse(text, path, progress))
    session.publish(RuleProblems(text, analysed["problems"]))
    found = session.publish(Findings([Finding(**finding) for finding in analysed["findings"]]))
    if blocking := sum(finding.blocking for finding in found.findings):
        raise BlockedError(f"The rules have {count(blocking, 'problem')}.", "Correct them, then compile again.")
    rules_text = format_rules(text.removeprefix("\ufeff").replace("\r\n", "\n"))
    module = load(rules_text)
    rules = [
        RuleReport(
            id=rule.label,
            operation=operation.name,
            text=rule_text(rule),
            because=rule.because,
            test=emit.test_id(module, operation, rule),
        )
        for operation in module.operations
        for rule in operation.rules
    ]
    operations = [OperationReport.model_validate(operation) for operation in analysed["operations"]]
    declared = [*declarations(module), *map(let_text, module.lets)]
    design = design_of(module, rules_text) if module.is_service else None
    return session.publish(CheckedRules(module, rules_text, operations, rules, declared, design))


def _analyse(text: str, path: str, progress: Progress) -> dict[str, Any]:
    operations: list[dict[str, Any]] = []
    progress.status = "blocked"
    try:
        module, analysis = solving.solve(text)
    except RulesError as error:
        problems: Sequence[Problem] = error.problems
    else:
        problems = analysis.problems
        if not any(problem.blocking for problem in problems):
            operations = [_describe(module, each, analysis) for each in module.operations]
            progress.status, progress.summary = (
                "done",
                count(sum(len(each.rules) for each in module.operations), "rule"),
            )
    return {
        "problems": [problem.document() for problem in problems],
        "findings": [asdict(problem.finding(path)) for problem in problems],
        "operations": operations,
    }


def _describe(module: Module, operation: Operation, analysis: solver.Analysis) -> dict[str, Any]:
    doubts = [doubt.message for doubt in analysis.doubts if doubt.operation == operation.name]
    return OperationReport(
        name=operation.name,
        signature=operation.signature,
        doc=operation.doc,
        lets=[let_text(let) for let in operation.lets],
        assumes=[ast.unparse(assumption) for assumption in operation.assumptions],
        checked=analysis.grades[operation.name],
        limits=[*analysis.limits.get(operation.name, ()), *doubts],
        examples=worked_examples(module, operation),
    ).model_dump()
