"""A run as a page, as Markdown and as an audit trail."""

import sqlite3

import pytest
from markdown_it import MarkdownIt

from forge.compiler import Run
from forge.compiler import report as reports
from forge.core.secrets import MASK, redacted
from support.command import forge, forge_json, write
from support.reports import Page

HOSTILE = "<script>alert(1)</script> | [x](http://a.example) @all"
RULES = f'MODULE doubling\nOPERATION twice(x: int) -> int\n  R1: ALWAYS result == 2 * x BECAUSE "{HOSTILE}"\n'


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"spec.rules": RULES}))
    run = Run.start(rules="spec.rules")
    run.advance()
    return run


@pytest.mark.parametrize(
    "render", [reports.html, lambda report: MarkdownIt().enable("table").render(reports.markdown(report))]
)
def test_text_stays_text(run, render):
    page = Page(render(run.report().model_copy(update={"intent": f"\x1b[2J{HOSTILE}"})))
    assert page.text.count(HOSTILE) == 2 and "\x1b" not in page.text
    assert not page.tags & {"script", "a", "link", "img"}


def test_a_rule_that_has_no_code_yet_is_not_shown_as_proved(run):
    assert "not checked" in Page(reports.html(run.report())).text
    assert "not checked" in reports.markdown(run.report())


SERVICE = """MODULE notes
ENTITY notes: Note(name: str, text: str UNIQUE)
ERROR Unknown 404
I1: INVARIANT all(note.name != "x" for note in notes.values())
OPERATION read(name: str) -> str
  ROUTE GET /notes/{name}
  R1: IF name not in notes THEN RAISES Unknown
  R2: OTHERWISE result == notes[name].text
FLOW "Nothing there"
  first: STEP read("a") RAISES Unknown
  STEP read("b") RAISES Unknown
  STEP AFTER first read("c") RAISES Unknown
"""


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_a_service_is_shown_with_its_flows_schema_invariants_and_contracts(tmp_path, format, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"spec.rules": SERVICE}))
    report = Run.start(rules="spec.rules").advance()
    shown = {"text": reports.text, "markdown": reports.markdown, "html": reports.html}[format](report)
    wanted = ("Nothing there", "either", "unique", "note.name !=", "GET /notes/{name}", "404 Unknown (R1", "Note(name=")
    assert [part for part in wanted if part not in shown] == []


def test_the_audit_says_who_decided_and_masks_a_key(run, tmp_path):
    key = "sk-" + "a1" * 12
    run.reject(f"Use {key} instead.")
    code, document = forge_json("audit", cwd=tmp_path)
    events = document["runs"][0]["events"]
    assert (code, [event["kind"] for event in events]) == (0, ["job", "decision"])
    assert events[1]["summary"].endswith(
        f"rejected the rules {events[1]['detail']['sha256'][:12]}: Use {MASK} instead."
    )
    assert key not in str(document)


@pytest.mark.parametrize(
    "edit", ["UPDATE entries SET time = '' WHERE number = 2", "DELETE FROM entries WHERE number = 3"]
)
def test_the_audit_fails_on_an_altered_journal(run, edit, forge_home, tmp_path):
    database = sqlite3.connect(forge_home / "runs" / run.name / "journal.sqlite")
    database.executescript(f"DROP TRIGGER no_update; DROP TRIGGER no_delete; {edit}")
    database.close()
    done = forge("audit", run.name, cwd=tmp_path)
    assert (done.returncode, "was altered" in done.stdout) == (1, True)


def test_a_credential_variable_is_masked_wherever_it_stands(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "correct horse")
    assert redacted({"a": ["it is correct horse."], "b": 1}) == {"a": [f"it is {MASK}."], "b": 1}
    assert redacted("max_tokens = 512, token: expired") == "max_tokens = 512, token: expired"
