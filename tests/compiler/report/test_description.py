"""Every format says the same of a run. The reports are those that the first release stored, and variants of them."""

import json
import tarfile
from pathlib import Path

import pytest

from forge.apps.hosting.evidence import evidence
from forge.compiler import RunReport
from forge.compiler import report as reports
from forge.compiler.modes.plan.document import read_plan
from forge.compiler.report.description import outcome
from forge.compiler.report.writers import terminal
from support.reports import Page, assert_every_format_warns, formats, missing, on_terminal, typeset

with tarfile.open(Path(__file__).parents[2] / "released/33dc411.tar.xz") as archive:
    STORED = {
        Path(member.name).parent.name: archive.extractfile(member).read()
        for member in archive
        if member.name.endswith("/status.json")
    }

AUTOMATIC = [{"of": "rules", "sha256": "a" * 64, "by": "ci", "at": "now", "automatic": True}]
ASSUMED = [{"question": "Round how?", "answer": "Half up."}]
DOUBT = {"path": "shop/hooks.py", "line": 7, "why": "a name in a string", "text": "getattr(m, 'fee')"}
BLOCKED = {"status": "blocked", "waiting_for": None, "sha256": None}
SCOPE = {"waiting_for": "scope"}
FINDING = {"code": "B605", "message": "A shell runs this text.", "path": "src/a.py", "line": 3}


def stored(label, **changes):
    def merged(old, new):
        if isinstance(old, dict) and isinstance(new, dict):
            return old | {key: merged(old.get(key), value) for key, value in new.items()}
        if isinstance(old, list) and isinstance(new, dict):
            return [merged(each, new) for each in old]
        return new

    return RunReport.model_validate(merged(json.loads(STORED[label]), changes))


@pytest.mark.parametrize("label", STORED)
def test_a_stored_run_warns_alike_in_every_format_and_fits_80_columns(label):
    report = stored(label, assumptions=ASSUMED)
    assert "Round how? Half up." in assert_every_format_warns(report)
    if not (report.request or report.plan):  # Those hold text to copy, which never folds.
        assert max(map(len, on_terminal(report).splitlines())) <= 80


@pytest.mark.parametrize(
    ("label", "changes", "phrases"),
    [
        ("rules-rules", {"unused": ["Ask the desk."]}, ["nothing checks them", "Ask the desk."]),
        ("rules-done", {"unused": ["Ask the desk."]}, ["Ask the desk."]),
        ("small-release", {"operations": {"assumes": ["age >= 0"]}}, ["Nothing is promised unless", "age >= 0"]),
        ("small-release", {"operations": {"checked": "described"}}, ["Nothing is proved."]),
        ("small-done", {"approvals": AUTOMATIC}, ["Nobody reviewed the rules"]),
        ("service-release", {"approvals": AUTOMATIC}, ["Nobody reviewed the rules"]),
        ("edit-release", {}, ["Forge rewrote", "test_total expected 160 and now 140"]),
        ("edit-release", {"edit": {"tests_after": 0}}, ["no test backs this"]),
        ("edit-done", {"edit": {"undone": True, "notes": ["2 tests already fail."]}}, ["undone", "already fail"]),
        ("edit-release", {"edit": {"evidence": {"grade": "unchecked"}}}, ["Nothing shows that these behave as before"]),
        ("edit-rules", SCOPE | {"edit": {"outside": ["shop/cart.py: total"]}}, ["scope: shop/cart.py: total"]),
        ("edit-rules", SCOPE | {"edit": {"losses": ["`notes.colour` is deleted."]}}, ["destroys data", "colour` is"]),
        (
            "edit-release",
            {"edit": {"kind": "rename", "impact": {"uncertain": [DOUBT]}}},
            ["shop/hooks.py:7 getattr(m, 'fee') (a name in a string; it will be left as it is)"],
        ),
        ("edit-done", {"edit": {"kind": "plan"}, "approvals": AUTOMATIC}, ["Nobody reviewed the plan"]),
        ("new-rules", SCOPE | {"free_form": {"dependencies": ["six: For bytes."]}}, ["A model chose", "six: For"]),
        ("new-done", {"approvals": AUTOMATIC}, ["Nobody reviewed the spec", "tests, not proof"]),
        ("new-release", BLOCKED | {"free_form": {"notes": ["A repair was dropped."]}}, ["A repair was dropped."]),
    ],
)
def test_each_cause_of_a_warning_is_told_in_every_format(label, changes, phrases):
    report = stored(label, **changes)
    said = " ".join(assert_every_format_warns(report))
    assert [each for each in phrases if each not in said] == []


@pytest.mark.parametrize("label", ["rules-rules", "rules-done", "service-release", "edit-rules", "plan-done"])
def test_a_run_with_nothing_amiss_has_no_warning(label):
    assert reports.warnings(stored(label)) == []


@pytest.mark.parametrize(
    ("label", "changes", "phrases"),
    [
        ("small-interview", {}, ["Which wins?", "R3: IF member THEN"]),
        ("small-rules", {}, ["price(age=12, member=False)", "returns 7", "not checked", "proved for all inputs"]),
        ("service-rules", {}, ["POST /links", "deleted with it", "up to 3 items"]),
        ("rules-release", {}, ["CrossHair confirmed it", "7 of 7 mutated rules", "derived from the rules"]),
        ("coder-model", {}, ["Instructions", "IF total >= 5000"]),
        ("edit-rules", {}, ["May change: shop/pricing.py", "* 20 // 100", "Tests seen to fail", "2 covering tests"]),
        ("edit-release", {}, ["+ return price - price * 30", "returns 700", "and 9 after", "edited by large"]),
        ("new-rules", {}, ["a becomes A."]),
        ("rules-rules", {"findings": [FINDING | {"blocking": False}]}, ["A shell runs this text."]),
        ("rules-release", BLOCKED | {"gates": {"status": "failed", "findings": [FINDING]}}, ["src/a.py:3", "failed"]),
        ("rules-release", BLOCKED | {"gates": {"status": "error", "reason": "It died.\nOf this."}}, ["Of this."]),
        ("coder-release", BLOCKED | {"operations": {"best_attempt": "return 499"}}, ["which failed", "return 499"]),
    ],
)
def test_what_a_run_waits_with_or_was_stopped_by_is_in_every_format(label, changes, phrases):
    assert missing(stored(label, **changes), phrases) == []


def test_what_waits_is_what_the_run_said_with_its_hash():
    report = stored("edit-rules", **SCOPE, message="The wider scope waits for approval.")
    shown = formats(report) | {"terminal": terminal.write(outcome(report))}
    assert all(f"{report.message} sha256 {report.sha256[:12]}" in text for text in shown.values())


def test_no_text_of_a_report_is_obeyed():
    """Each text in turn would take long, so all carry the same marks at once."""
    marks = "\x1b[2J [red] <script>x</script> [x](http://a.example) <img src=x> </details> | `a` @all\n# b\n```\n<a>"
    kept = {"status", "waiting_for", "checked", "written_by", "evidence", "kind", "mark", "grade", "of", "role"}

    def marked(value):
        if isinstance(value, dict):
            return {key: each if key in kept else marked(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(marked, value))
        return value + marks if isinstance(value, str) and value else value

    amiss = {"unused": ["a"], "assumptions": ASSUMED, "findings": [FINDING | {"detail": "d", "help": "h"}]}
    for label in ("small-interview", "coder-model", "service-done", "edit-release", "new-done"):
        report = RunReport.model_validate(marked(stored(label, **amiss).model_dump(mode="json")))
        for page in (Page(reports.html(report)), typeset(reports.markdown(report))):
            assert not page.tags & {"script", "a", "img"} and "<script>x</script>" in page.text, label
        assert "h1" not in typeset(reports.markdown(report)).tags
        assert not any("\x1b" in text for text in formats(report).values())
        assert_every_format_warns(report)


def test_a_plan_with_a_warning_is_still_a_plan():
    plain, warned = stored("plan-done"), stored("plan-done", assumptions=ASSUMED)
    assert reports.markdown(plain) == plain.plan
    assert read_plan(reports.markdown(warned)) == read_plan(plain.plan)


def test_the_page_draws_a_flame_graph_in_proportion():
    profile = {"tool": "py-spy", "ran": True, "advice": ["Little."], "stacks": {"fee;round": 3, "fee": 1}}
    page = reports.html(stored("rules-done", profiles=[profile]))
    assert 'width: 100.0cqw" title="fee: 4"' in page and 'width: 75.0cqw" title="round: 3"' in page


def test_a_comment_that_is_cut_keeps_its_warnings_and_names_no_folder_or_key():
    key = "ghp_" + "a1" * 18
    report = stored("service-done", approvals=AUTOMATIC, unused=[f"Sign with {key}."])
    whole, cut = evidence(report, 65_000), evidence(report, 2000)
    assert len(cut) <= 2000 < len(whole) and "left out for length" in cut
    for text in (whole, cut):
        assert "Nobody reviewed the rules" in text and "Sign with" in text
        assert report.workdir not in text and "a1a1" not in text
