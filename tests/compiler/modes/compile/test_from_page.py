"""`forge compile --from`: the page's way to the approvals, the attestation and `forge check`."""

import json
import shutil
from importlib import import_module
from pathlib import Path

import pytest

from forge.compiler import Run, interview, verify
from forge.compiler import report as reports
from forge.compiler.runs.jobs import MAX_PAGE
from forge.core.errors import UsageError
from forge.gates import check
from forge.gates.source_page import ATTESTATION, SourcePage, recorded_source, source_warnings
from forge.interfaces.mcp.results import run_document
from support.command import forge, forge_json, write
from support.edits import edit
from support.replay import only_gates

UNUSED = "Ask <the desk> [bold] about parcels."
PAGE = f"# Delivery\n\nDelivery is free from a total of 50. Otherwise it costs 5.\n\n- {UNUSED}\n"
RULES = """\
MODULE delivery

OPERATION fee(total: int) -> int
  R1: IF total >= 50 THEN result == 0 BECAUSE "Delivery is free from a total of 50."
  R2: OTHERWISE result == 5 BECAUSE "Otherwise it costs 5."
"""


def script(patch):
    patch.setattr(interview, "interview_page", lambda *_: RULES)


@pytest.fixture
def waiting(tmp_path, monkeypatch):
    script(monkeypatch)
    monkeypatch.chdir(write(tmp_path, {"policy.md": PAGE}))
    run = Run.start(source="policy.md")
    assert run.advance().waiting_for == "rules"
    return run


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = write(tmp_path_factory.mktemp("repository"), {"docs/policy.md": PAGE})
    with pytest.MonkeyPatch.context() as patch:
        script(patch)
        only_gates(patch, "crosshair")
        report = Run.start(source=root / "docs/policy.md", workdir=root / "delivery", auto_approve=True).advance()
    assert report.status == "done", report.message
    return root, report


@pytest.fixture
def clone(built, tmp_path):
    return Path(shutil.copytree(built[0], tmp_path / "clone"))


@pytest.mark.parametrize(
    ("content", "flags", "said"),
    [
        (None, [], "does not exist"),
        ("", [], "has no sentences"),
        ("<!-- to do -->\n", [], "has no sentences"),
        (b"%PDF-1.7\n\x00\x01", [], "not UTF-8 text"),
        (PAGE.encode("utf-16"), [], "not UTF-8 text"),
        pytest.param("a" * (MAX_PAGE + 1), [], "limit of 20,000 bytes", id="large"),
        (PAGE, ["an intent"], "takes the place of"),
        (PAGE, ["--edit", "a change"], "takes the place of"),
        (PAGE, ["--rules", "policy.md"], "takes the place of"),
    ],
)
def test_bad_input_is_refused_before_a_run_exists(tmp_path, content, flags, said):
    write(tmp_path, {} if content is None else {"policy.md": content})
    code, error = forge_json("compile", "--from", "policy.md", *flags, cwd=tmp_path)
    assert (code, said in error["message"], list(Run.all())) == (2, True, [])


def test_a_client_writes_the_rules_for_a_page_and_need_not_use_every_sentence(tmp_path):
    run = Run.start(
        source=write(tmp_path, {"policy.md": PAGE}) / "policy.md", provider="client", workdir=tmp_path / "a"
    )
    assert UNUSED in run.advance().request.prompt
    run.answer(RULES)
    report = run.advance()
    assert (report.waiting_for, report.unused) == ("rules", [UNUSED])


def test_every_view_of_the_rules_lists_the_unused_sentences(waiting, tmp_path):
    report = waiting.report()
    assert run_document(report)["unused"] == report.unused == [UNUSED]
    shown = forge("status", report.run, cwd=tmp_path, COLUMNS="120").stdout
    assert f"- {UNUSED}" in shown and report.source_sha256[:12] in shown
    assert any("total >= 50" in line and "free from a total of 50." in line for line in shown.splitlines())
    assert r"- Ask \<the desk\> \[bold\] about parcels." in reports.markdown(report)
    assert "<li>Ask &lt;the desk&gt; [bold] about parcels." in reports.html(report)
    assert str(tmp_path) not in reports.markdown(report) + reports.html(report)
    assert "policy.md" in waiting.audit().events[0].summary


def test_rules_that_nobody_reviewed_end_with_the_unused_sentences(built):
    assert UNUSED in reports.text(built[1])


def test_rules_are_not_approved_once_the_page_has_changed(waiting, tmp_path):
    write(tmp_path, {"policy.md": PAGE.replace("50", "60")})
    with pytest.raises(UsageError, match="has changed since this run read it"):
        waiting.approve()
    write(tmp_path, {"policy.md": "\ufeff" + PAGE.replace("\n", "\r\n")})
    waiting.approve()


def test_a_redraft_is_given_the_page_and_lists_its_own_unused_sentences(waiting, monkeypatch):
    seen = []

    def revise(rules, intent, *_):
        seen.append(intent)
        return rules.replace("Otherwise it costs 5.", "Answer: this rule.")

    monkeypatch.setattr(interview, "revise", revise)
    waiting.reject("Another reason.")
    assert waiting.advance().unused == ["Otherwise it costs 5.", UNUSED] and UNUSED in seen[0]


def test_the_attestation_holds_in_a_clone(built, clone):
    project = clone / "delivery"
    assert recorded_source(project) == SourcePage(
        name="policy.md", path="../docs/policy.md", sha256=built[1].source_sha256
    )
    assert verify(project).verified and str(built[0]) not in (project / ATTESTATION).read_text()
    write(clone, {"docs/policy.md": "\ufeff" + PAGE.replace("\n", "\r\n")})
    assert source_warnings(project) == ()


def test_a_check_says_in_every_format_that_the_page_has_changed(clone):
    write(clone, {"docs/policy.md": PAGE.replace("50", "60")})
    report, words = check(clone / "delivery", only=["radon"]), "policy.md has changed since its rules were approved"
    for name in ("json", "sarif", "junit", "gitlab", "markdown", "html"):
        assert words in import_module(f"forge.gates.formats.{name}").render(report), name
    done = forge("check", "delivery", "--only", "radon", cwd=clone)
    assert (done.returncode, words in " ".join(done.stdout.split())) == (0, True)
    assert "outdated policy" in " ".join(forge("explain", report.warnings[0].code, cwd=clone).stdout.split())


def test_a_page_that_is_gone_is_not_taken_for_unchanged(clone):
    (clone / "docs/policy.md").unlink()
    assert [each.code for each in source_warnings(clone / "delivery")] == ["source-missing"]


def test_no_path_is_recorded_that_would_spell_out_a_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "kim"))
    source = SourcePage.of(tmp_path / "kim/private/policy.md", "0" * 64, tmp_path / "project")
    write(tmp_path, {ATTESTATION: json.dumps({"predicate": {"source": source.model_dump()}})})
    assert (source.path, [each.code for each in source_warnings(tmp_path)]) == (None, ["source-unchecked"])


def test_an_edit_keeps_the_project_bound_to_its_page(clone):
    project = clone / "delivery"
    before = recorded_source(project)
    report = edit("rename fee to postage", project)
    assert (report.status, verify(project).run, recorded_source(project)) == ("done", report.run, before)
