"""The values of a report."""

from dataclasses import replace

from pydantic import TypeAdapter

from forge.gates import GateResult, Report
from forge.gates.results import RuleEvidence
from support.engine import FAULT


def test_the_findings_of_a_stored_result_know_their_gate():
    finding = {"code": "X1", "message": "Wrong."}
    stored = {"name": "radon", "status": "error", "reason": "", "findings": [finding], "unchecked": [finding]}
    result = TypeAdapter(GateResult).validate_python(stored)
    assert [each.gate for each in (*result.findings, *result.unchecked)] == ["radon", "radon"]


def test_a_report_gives_the_evidence_for_each_rule():
    facts = {"evidence": {"FREE": {"grade": "proved", "detail": "on all paths"}}}
    plain = GateResult(name="bandit", status="failed", reason="", findings=(FAULT, FAULT.excused("base")))
    report = Report(verdict="blocked", gates=(plain, replace(plain, name="crosshair", facts=facts)))
    assert report.evidence == {"FREE": RuleEvidence("proved", "on all paths")}
    assert (report.results, plain.blocking) == (report.gates, plain.findings[:1])
