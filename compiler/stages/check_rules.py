"""Stages 2 and 3: check the rules, and lay them out for the person who must approve them."""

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
from ..modes.compile.design import design_of
from ..results import OperationReport, RuleReport
from ..rule_text import declarations, let_text, worked_examples
from ..runs.session import Progress, Session


def check(session: Session, text: str) -> Module:
    """The module that `text` defines, if it has no blocking problem. The report then holds its formatted text."""
    report = session.report
    checked = session.stage("rules", text, lambda progress: _analyse(text, report.rules_path or "draft", progress))
    report.problems = checked["problems"]
    report.findings = [Finding(**finding) for finding in checked["findings"]]
    report.checked_text = text
    if blocking := sum(finding.blocking for finding in report.findings):
        raise BlockedError(f"The rules have {count(blocking, 'problem')}.", "Correct them, then compile again.")
    report.rules_text = format_rules(text.removeprefix("\ufeff").replace("\r\n", "\n"))
    module = load(report.rules_text)
    report.module = module.name
    report.declarations = [*declarations(module), *map(let_text, module.lets)]
    report.design = design_of(module) if module.is_service else None
    report.operations = [OperationReport.model_validate(operation) for operation in checked["operations"]]
    report.rules = [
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
    return module


def _analyse(text: str, path: str, progress: Progress) -> dict[str, Any]:
    operations: list[dict[str, Any]] = []
    progress.status = "blocked"
    try:
        module = load(text)
    except RulesError as error:
        problems: Sequence[Problem] = error.problems
    else:
        analysis = solver.analyse(module)
        problems = analysis.problems
        if not any(problem.blocking for problem in problems):
            operations = [_described(module, each, analysis) for each in module.operations]
            progress.status, progress.summary = (
                "done",
                count(sum(len(each.rules) for each in module.operations), "rule"),
            )
    return {
        "problems": [problem.document() for problem in problems],
        "findings": [asdict(problem.finding(path)) for problem in problems],
        "operations": operations,
    }


def _described(module: Module, operation: Operation, analysis: solver.Analysis) -> dict[str, Any]:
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
