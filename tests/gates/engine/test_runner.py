"""Statuses and verdicts. Scripted gates stand in for faults that the real tools do not have on demand."""

import json
import sys
from dataclasses import replace

import pytest

from forge.core.errors import UsageError
from forge.gates import check
from forge.gates.engine.runner import error_report
from forge.gates.protocol import GateError, NotApplicable, Outcome
from forge.gates.registry import GATES, REGISTRY
from forge.gates.source_page import ATTESTATION
from support.command import write
from support.engine import FAULT, raising, refusal, result_of, seeing
from support.gates import commit, git


@pytest.mark.parametrize(
    ("behaviour", "status", "verdict", "reason"),
    [
        (seeing(), "passed", "passed", "1 file"),
        (seeing(findings=(FAULT,)), "failed", "blocked", "1 file"),
        (seeing(suppressed=(FAULT,)), "passed", "passed", "1 suppressed"),
        (seeing(unchecked=(FAULT,)), "error", "error", "could not check all of a.py"),
        (seeing(findings=(FAULT,), unchecked=(FAULT,)), "failed", "blocked", "could not check all of a.py"),
        (raising(NotApplicable("no contracts")), "not_applicable", "passed", "no contracts"),
        (raising(GateError("The tool is missing.")), "error", "error", "The tool is missing."),
        (raising(KeyError("results")), "error", "error", "KeyError"),
        (lambda _context: sys.exit(0), "error", "error", "SystemExit"),
    ],
)
def test_a_gate_s_fate_is_its_own(check_with, behaviour, status, verdict, reason):
    report = check_with({"bandit": behaviour, "radon": seeing()})
    gates = {gate.name: gate for gate in report.gates}
    assert (report.verdict, gates["bandit"].status, gates["radon"].status) == (verdict, status, "passed")
    assert reason in gates["bandit"].reason
    assert [gate.name for gate in report.gates] == list(GATES)


def test_a_check_in_which_nothing_was_looked_at_does_not_pass(check_with):
    assert check_with({"bandit": raising(NotApplicable("nothing"))}).verdict == "error"


def test_the_base_is_only_run_for_findings_and_cannot_excuse_them_by_failing(check_with, project):
    commit(project)
    runs = []

    def gate(findings):
        def run(context):
            runs.append(context.project.root.name)
            if context.base is None:
                raise GateError("Out of memory.")
            return Outcome(summary="1 file", findings=findings)

        return run

    check_with({"bandit": gate(())}, base="main")
    assert runs == ["head"]
    result = result_of(check_with({"bandit": gate((FAULT,))}, base="main"))
    assert result.status == "failed"
    assert result.reason == "1 file; all findings count as new, because the base could not be checked: Out of memory."


PASS, FAIL, BREAK = seeing(), seeing(findings=(FAULT,)), raising(GateError("No tool."))
NOTHING = raising(NotApplicable("nothing"))
OTHERS = len(GATES) - 1


@pytest.mark.parametrize(
    ("scripts", "verdict", "reason"),
    [
        ({"bandit": FAIL, "radon": FAIL, "vulture": PASS}, "blocked", "Blocked by bandit, radon."),
        (
            {"bandit": BREAK, "radon": BREAK, "tests": FAIL},
            "blocked",
            "Blocked by tests; bandit, radon could not judge.",
        ),
        ({"bandit": PASS, "tests": BREAK}, "error", "Not passed: tests could not judge."),
        ({"bandit": NOTHING}, "error", "Not passed: no gate found anything to check."),
        (
            {"bandit": PASS, "radon": NOTHING},
            "passed",
            f"Passed 1 of {len(GATES)} gates, 1 not applicable, {OTHERS - 1} skipped.",
        ),
        (
            {"bandit": PASS, "tests": seeing(summary="all 3 Tests passed")},
            "passed",
            f"Passed 1 of {len(GATES)} gates, {OTHERS} skipped. All 3 Tests passed.",
        ),
    ],
)
def test_the_verdict_is_said_in_a_sentence(check_with, scripts, verdict, reason):
    report = check_with(scripts)
    assert (report.verdict, report.reason, report.notes) == (verdict, reason, ())


def test_a_skipped_gate_says_who_left_it_out(check_with):
    settings = {"skip": ["radon", "vulture"]}
    report = check_with(dict.fromkeys(REGISTRY, PASS), only=[], skip=["bandit"], settings=settings)
    assert {gate.name: gate.reason for gate in report.results if gate.status == "skipped"} == {
        "bandit": "left out by --skip",
        "radon": "left out by the setting `skip`",
        "vulture": "left out by the setting `skip`",
    }
    report = check_with({"radon": PASS}, settings=settings)
    assert (result_of(report, "radon").status, report.tests.reason) == ("passed", "left out by --only")


def test_a_report_says_where_the_project_is_and_what_it_was_compared_with(check_with, project):
    alone = check_with({"bandit": PASS})
    assert (alone.base, alone.prefix, alone.anchor) == ("", "", "a.py")
    commit(write(project, {"requirements.txt": "idna\n"}).parent)
    report = check_with({"bandit": PASS}, base="main")
    assert (report.base, report.prefix) == (git(project, "rev-parse", "main"), "project/")
    assert (report.anchor, report.notes) == ("requirements.txt", ())


def test_the_reader_is_told_whose_settings_held(check_with, project, base):
    write(project, {"pyproject.toml": "[tool.forge]\nstrict = true\nmax-complexity = 3"})
    assert check_with({"bandit": PASS}, base=base).notes == (
        "The change alters `strict`, `max_complexity`. "
        "The base's settings hold, unless a maintainer passes --trust-change.",
    )
    assert check_with({"bandit": PASS}, base=base, trust_change=True).notes == (
        "The change is trusted: its own settings, suppressions and rules were used.",
    )
    assert check_with({"bandit": PASS}, trust_change=True).notes == ()


@pytest.mark.parametrize(
    ("number", "rest"), [(10, ()), (12, ("`forge check --all` shows 2 more remarks on the tests.",))]
)
def test_the_first_remarks_on_the_tests_are_for_every_reader(check_with, number, rest):
    remarks = [replace(FAULT, message=f"Test {at} was moved.", blocking=False) for at in range(number)]
    report = check_with({"tests": seeing(findings=(FAULT, *remarks))})
    assert report.notes == (*(each.message for each in remarks[:10]), *rest)


def test_a_missing_source_page_warns_and_does_not_block(check_with, project):
    source = {"name": "policy.md", "path": "policy.md", "sha256": "0" * 64}
    write(project, {ATTESTATION: json.dumps({"predicate": {"source": source}})})
    report = check_with({"bandit": PASS})
    (warning,) = report.warnings
    assert (report.verdict, warning.code) == ("passed", "source-missing")
    assert report.notes == (f"{warning.message} {warning.help}",)


def test_a_check_that_cannot_start_has_every_gate_in_error():
    report = error_report(UsageError("No Python.", "Name a folder."))
    assert (report.verdict, report.reason) == ("error", "No Python. Name a folder.")
    assert [(gate.name, gate.status, gate.reason) for gate in report.results] == [
        (name, "error", "No Python.") for name in (*GATES, "tests")
    ]
    assert error_report(UsageError("No Python.")).reason == "No Python."


@pytest.mark.parametrize(
    ("files", "options", "message", "help"),
    [
        ({}, {"only": ["bandet"]}, "There is no gate `bandet` (in --only).", "Did you mean `bandit`?"),
        ({}, {"skip": ["pip_audit"]}, "There is no gate `pip_audit` (in --skip).", "Did you mean `pip-audit`?"),
        ({}, {"skip": REGISTRY}, "Every gate is skipped, so nothing would be checked.", "Leave at least one gate in."),
        (
            {"pyproject.toml": "[tool.forge]\nskip = ['mutmutt']"},
            {},
            "There is no gate `mutmutt` (in the setting `skip`).",
            "Did you mean `mutmut`?",
        ),
        (
            {"pyproject.toml": "[tool.forge]\nwaivers = [{gate = 'radom', code = 'X', reason = 'Long'}]"},
            {},
            "There is no gate `radom` (in a waiver).",
            "Did you mean `radon`?",
        ),
    ],
)
def test_a_wrong_choice_of_gates_is_refused(project, files, options, message, help):
    assert refusal(check, write(project, files), **options) == (message, help)


@pytest.mark.parametrize(
    ("files", "base", "complaint"),
    [({}, "nowhere", "not a commit"), ({"pyproject.toml": "[tool.forge]\nmax-complexty = 5"}, "main", "max_complexty")],
)
def test_a_wrong_base_or_a_misspelt_setting_in_the_change_is_refused(project, files, base, complaint):
    with pytest.raises(UsageError, match=complaint):
        check(write(commit(project), files), base=base)
