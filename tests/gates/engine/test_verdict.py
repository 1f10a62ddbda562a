"""Which findings block, and why the others do not."""

from dataclasses import replace

import pytest

from forge.core.settings import Settings
from forge.gates import check
from forge.gates.protocol import NotApplicable, Outcome
from support.command import write
from support.engine import FAULT, result_of, seeing


def lines_with_bad(context):
    """A gate that faults each line with `bad` in it. A comment asks to suppress the finding."""
    found = {False: [], True: []}
    for path in context.project.sources:
        for number, line in enumerate(context.project.source(path).splitlines(), 1):
            if "bad" in line:
                found["#" in line].append(replace(FAULT, path=path, line=number))
    return Outcome(summary="read", findings=tuple(found[False]), suppressed=tuple(found[True]))


@pytest.fixture
def judged(check_with):
    return lambda gate=lines_with_bad, **options: result_of(check_with({"bandit": gate}, **options))


def fates(result):
    return [(finding.blocking, finding.excuse, finding.note) for finding in result.findings]


def test_findings_come_in_the_order_of_the_source_with_their_gate_and_symbol(judged, project):
    write(project, {"a.py": "class A:\n    def f(self):\n        return 1\n", "b.py": ""})
    places = [("b.py", 1, 1), ("a.py", 3, 9), ("a.py", 3, 2), ("a.py", 1, 5)]
    findings = tuple(replace(FAULT, path=path, line=line, column=column) for path, line, column in places)
    result = judged(seeing(findings=findings, facts={"files": 2}))
    assert [(each.place, each.symbol, each.gate) for each in result.findings] == [
        ("a.py:1:5", "A", "bandit"),
        ("a.py:3:2", "A.f", "bandit"),
        ("a.py:3:9", "A.f", "bandit"),
        ("b.py:1:1", "", "bandit"),
    ]
    assert (result.status, result.reason, result.facts) == ("failed", "1 file", {"files": 2})


def test_a_comment_suppresses_a_finding_in_a_trusted_tree(judged, project):
    write(project, {"a.py": "bad(1)  # fine\n"})
    result = judged()
    assert (result.status, result.reason) == ("passed", "read; 1 suppressed")
    assert fates(result) == [(False, "suppression", "suppressed by a comment")]


def test_only_what_the_base_has_is_excused(judged, project, base):
    write(base, {"a.py": "bad(1)\nbad(2)  # fine\n"})
    write(project, {"a.py": "bad(3)\nbad(1)\nbad(2)  # fine\nbad(4)  # fine\nbad(1)\n"})
    result = judged(base=base)
    assert fates(result) == [
        (True, None, ""),
        (False, "base", "already in the base"),
        (False, "suppression", "suppressed in the base"),
        (True, None, "the change adds this suppression; a maintainer accepts it with --trust-change"),
        (True, None, ""),
    ]
    assert (result.status, result.reason) == ("failed", "read; 1 already in the base; 1 suppressed")
    assert [each.line for each in judged(base=base, trust_change=True).blocking] == [1, 5]


@pytest.mark.parametrize("trusted", [False, True])
def test_a_model_cannot_trade_one_suppression_for_another(judged, project, base, trusted):
    write(base, {"a.py": "bad(1)  # fine\n"})
    write(project, {"a.py": "bad(2)  # fine\n"})
    result = judged(base=base, model_written=True, trust_change=trusted)
    assert fates(result) == [(True, None, "model-written code may not suppress a finding")]


def test_a_finding_that_would_not_block_may_be_suppressed_by_anyone(judged):
    result = judged(seeing(suppressed=(replace(FAULT, blocking=False),)), model_written=True)
    assert (result.status, result.findings[0].excuse) == ("passed", "suppression")


def test_a_remark_in_the_base_does_not_excuse_a_fault(judged, base):
    def gate(context):
        return Outcome(summary="", findings=(replace(FAULT, blocking=context.base is not None),))

    assert judged(gate, base=base).status == "failed"


def test_a_base_with_nothing_to_judge_excuses_nothing(judged, base):
    def gate(context):
        if context.base is None:
            raise NotApplicable("no code")
        return Outcome(summary="1 file", findings=(FAULT,))

    result = judged(gate, base=base)
    assert (result.status, result.reason) == ("failed", "1 file")


def test_an_empty_base_is_not_run(judged, tmp_path):
    (tmp_path / "empty").mkdir()
    result = judged(seeing(findings=(replace(FAULT, line=0),)), base=tmp_path / "empty")
    assert (result.status, result.reason) == ("failed", "1 file")


@pytest.mark.parametrize(("compares_base", "status"), [(True, "failed"), (False, "passed")])
def test_a_gate_that_compares_by_itself_is_taken_at_its_word(script, project, base, compares_base, status):
    script("bandit", seeing(findings=(FAULT,)), compares_base=compares_base)
    result = result_of(check(project, only=["bandit"], base=base, cache=False))
    assert (result.status, result.reason.split(";")[0]) == (status, "1 file")


def test_a_rename_makes_no_finding_new_if_the_check_is_told_of_it(judged, project, base):
    write(base, {"a.py": "bad(helper.old())\nbad(helper.older())\n"})
    write(project, {"a.py": "bad(helper.new())\nbad(helper.newer())\n"})
    assert [each.line for each in judged(base=base).blocking] == [1, 2]
    assert [each.line for each in judged(base=base, renamed=["old", "new"]).blocking] == [2]


@pytest.mark.parametrize(
    ("places", "gap"),
    [
        ([{"path": "b.py"}, {"path": "b.py"}], "b.py"),
        ([{"path": "", "symbol": "f"}, {"path": ""}], "X1 and 1 other"),
        ([{"path": "c.py", "symbol": "a"}, {"path": "b.py"}, {"path": "d.py"}], "b.py and 2 others"),
    ],
)
def test_what_was_not_checked_is_an_error_even_if_the_gate_calls_it_a_remark(judged, places, gap):
    result = judged(seeing(unchecked=tuple(replace(FAULT, blocking=False, **place) for place in places)))
    assert (result.status, result.reason) == ("error", f"could not check all of {gap}; 1 file")
    assert result.unchecked == result.blocking == result.findings


WAIVER = {"waivers": [{"gate": "bandit", "code": "X1", "reason": "Known"}]}


@pytest.mark.parametrize("kind", ["findings", "unchecked"])
def test_a_waiver_lets_a_finding_or_a_gap_pass(judged, kind):
    result = judged(seeing(**{kind: (FAULT,)}), settings=WAIVER)
    assert (result.status, result.reason) == ("passed", "1 file; 1 waived")


def test_for_a_model_s_code_only_the_waivers_that_an_edit_hands_over_hold(judged, base):
    def gate(context):
        return Outcome(summary="", findings=(FAULT,) if context.project.root.name == "head" else ())

    assert judged(gate, model_written=True, base=base, settings=Settings(**WAIVER)).status == "passed"
    assert judged(gate, model_written=True, base=base, settings=WAIVER).status == "failed"
    assert judged(gate, model_written=True, settings=Settings(**WAIVER)).status == "failed"
