"""Each mistake gets its message and exit code, and changes no file."""

import sqlite3

import pytest

from forge.compiler import Run
from forge.compiler.runs import tree
from forge.core.errors import UsageError
from support.command import forge, forge_json, write

RULES = "MODULE doubling\nOPERATION twice(x: int) -> int\n  R1: ALWAYS result == 2 * x\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"spec.rules": RULES, "full/notes.txt": "mine"}))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ({"intent": " \n"}, "intent is empty"),
        ({"intent": "x" * 20_001}, "the limit is 20,000"),
        ({"intent": "caf\udce9"}, "not valid UTF-8"),
        ({}, "either an intent or a rules file"),
        ({"intent": "x", "rules": "spec.rules"}, "either an intent or a rules file"),
        ({"rules": "missing.rules"}, "missing.rules"),
        ({"rules": "spec.rules", "workdir": "full"}, "not empty"),
        ({"rules": "spec.rules", "workdir": "spec.rules/out"}, "not a folder"),
        ({"rules": "spec.rules", "coder": "magic"}, "coder"),
    ],
)
def test_a_wrong_call_starts_no_run(call, cause):
    with pytest.raises(UsageError, match=cause):
        Run.start(**call)
    assert not list(Run.all())


@pytest.mark.parametrize("words", [("compile", ""), ("compile", "--no-such-flag"), ("status", "nope"), ("continue",)])
def test_json_is_one_object_on_a_wrong_call_too(tmp_path, words):
    code, report = forge_json(*words, cwd=tmp_path)
    assert (code, report["status"]) == (2, "error")


def test_broken_rules_are_shown_with_a_caret_and_their_text_is_inert(tmp_path):
    write(tmp_path, {"spec.rules": RULES.replace("2 * x", "2 * xx  # \x1b[2J[bold]")})
    done = forge("compile", "--rules", "spec.rules", "--auto-approve", cwd=tmp_path)
    assert done.returncode == 1
    assert "spec.rules:3:" in done.stdout and "^" in done.stdout and "[bold]" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr
    assert not (tmp_path / "doubling").exists()


def test_a_gap_blocks_with_its_witness(tmp_path):
    write(tmp_path, {"spec.rules": RULES.replace("ALWAYS", "IF x != 7 THEN")})
    report = Run.start(rules="spec.rules", auto_approve=True).advance()
    assert (report.exit, [(each["kind"], each["witness"]) for each in report.problems]) == (1, [("gap", {"x": 7})])


def test_rules_without_a_formula_cannot_be_lowered(tmp_path):
    write(tmp_path, {"spec.rules": RULES.replace("==", ">")})
    report = Run.start(rules="spec.rules", coder="rules").advance()
    assert (report.exit, "needs a model" in report.message) == (1, True)


def test_the_default_folder_must_be_free_too(tmp_path):
    write(tmp_path, {"doubling/notes.txt": "mine"})
    run = Run.start(rules="spec.rules")
    assert run.advance().exit == 2
    run.configure(workdir="elsewhere")
    assert run.advance().waiting_for == "rules"


def test_approval_is_refused_for_another_hash_or_an_edited_file(tmp_path):
    run = Run.start(rules="spec.rules")
    run.advance()
    with pytest.raises(UsageError, match="is not 0000"):
        run.approve("0000")
    write(tmp_path, {"spec.rules": RULES.replace("2", "3")})
    with pytest.raises(UsageError, match="has changed"):
        run.approve()
    assert run.report().waiting_for == "rules"


def test_rejecting_without_feedback_ends_the_run():
    run = Run.start(rules="spec.rules")
    run.advance()
    run.reject()
    assert (run.advance().status, run.report().exit) == ("blocked", 1)


def test_a_journal_is_append_only_and_a_newer_one_is_refused(forge_home):
    run = Run.start(rules="spec.rules")
    database = sqlite3.connect(forge_home / "runs" / run.name / "journal.sqlite", isolation_level=None)
    with pytest.raises(sqlite3.IntegrityError, match="append only"):
        database.execute("DELETE FROM entries")
    database.execute("PRAGMA user_version = 99")
    database.close()
    with pytest.raises(UsageError, match="newer Forge"):
        Run(run.name)


FILES = {"src/a.py": "a = 1\n", "README.md": "# a\n", tree.ATTESTATION: "{}"}


def test_delivery_keeps_an_existing_folder_and_finishes_after_a_crash(tmp_path):
    workdir = write(tmp_path / "out", {".git/HEAD": "", "src/a.py": FILES["src/a.py"], ".forge-run/README.md": "#"})
    inode = workdir.stat().st_ino
    tree.deliver(workdir, FILES, "run")
    assert workdir.stat().st_ino == inode
    assert sorted(path.name for path in workdir.iterdir()) == [".git", "README.md", tree.ATTESTATION, "src"]


def test_delivery_leaves_a_folder_alone_that_was_filled_meanwhile(tmp_path):
    workdir = write(tmp_path / "out", {"README.md": "mine"})
    with pytest.raises(UsageError, match="not empty"):
        tree.deliver(workdir, FILES, "run")
    assert [(path.name, path.read_text()) for path in workdir.iterdir()] == [("README.md", "mine")]
