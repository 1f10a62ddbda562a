"""`forge rules check` and `forge rules fmt`."""

import json

import pytest
from typer.testing import CliRunner

from forge.interfaces.cli.rules import app
from support.command import forge_json, write
from support.rules import EXAMPLES

GAP = "MODULE m\nOPERATION fee(total: int) -> int\n  R1: IF total != 5000 THEN result == 0\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *arguments):
        (tmp_path / "a.rules").write_bytes(text.encode())
        return CliRunner().invoke(app, [*arguments, "a.rules"], catch_exceptions=False)

    return run


def test_sound_rules_pass_with_their_grade(run):
    done = run(EXAMPLES["shipping"], "check")
    assert (done.exit_code, done.stdout) == (0, "fee  proved\na.rules: no blocking problem found.\n")


@pytest.mark.parametrize("name", ["shortener", "blog", "booking"])
def test_the_example_services_pass(run, name):
    done = run(EXAMPLES[name], "check", "--json")
    report = json.loads(done.stdout)
    assert (done.exit_code, report["doubts"]) == (0, [])
    assert len(report["grades"]) == EXAMPLES[name].count("\nOPERATION")


def test_a_broken_invariant_comes_with_a_state_and_a_call(run):
    done = run(EXAMPLES["booking"].replace("R5: IF any(", "R5: IF number > 0 and any("), "check", "--json")
    (problem,) = json.loads(done.stdout)["problems"]
    assert (done.exit_code, problem["kind"], problem["operation"]) == (1, "invariant", "close_room")
    assert problem["witness"]["number"] in [booking["room"] for booking in problem["witness"]["bookings"].values()]


def test_a_gap_blocks_with_a_witness_and_no_grade(run):
    done = run(GAP, "check", "--json")
    report = json.loads(done.stdout)
    expected = {"kind": "gap", "operation": "fee", "rules": [], "line": 2, "witness": {"total": 5000}}
    assert (done.exit_code, report["status"], report["grades"]) == (1, "blocked", {})
    assert expected.items() <= report["problems"][0].items()


def test_an_open_result_is_a_note(run):
    done = run("MODULE m\nOPERATION f(n: int) -> int\n  R1: ALWAYS result > n\n", "check")
    assert done.exit_code == 0
    assert done.stdout.startswith("note[rule-open]")


def test_carets_stand_under_the_cause(run):
    done = run(
        '\ufeffMODULE m\r\nOPERATION f(total: int) -> int\r\n\tR1: ALWAYS result == len("日本") + totl\r\n', "check"
    )
    assert done.exit_code == 1
    assert done.stdout.splitlines()[:5] == [
        "error[rule-type]: Unknown name `totl`.",
        "  --> a.rules:3:35",
        '  3 |  R1: ALWAYS result == len("日本") + totl',
        "    |                                     ^^^^",
        "help: Did you mean `total`?",
    ]


def test_a_file_cannot_drive_the_terminal(run):
    done = run("MODULE m\n\x1b[2J[bold]oops[/bold]\n", "check")
    assert "\x1b" not in done.stdout
    assert "[bold]oops[/bold]" in done.stdout


def test_fmt_rewrites_in_place_and_check_only_tells(run, tmp_path):
    rough, path = GAP.replace("THEN", "then"), tmp_path / "a.rules"
    assert (run(rough, "fmt", "--check").exit_code, path.read_text()) == (1, rough)
    path.chmod(0o640)
    assert json.loads(run(rough, "fmt", "--json").stdout)["changed"]
    assert path.read_text() == GAP.replace("m\nOP", "m\n\nOP")
    assert path.stat().st_mode & 0o777 == 0o640
    assert run(path.read_text(), "fmt", "--check").exit_code == 0


def test_fmt_leaves_a_broken_file_alone(run, tmp_path):
    broken = GAP.replace("THEN", "")
    done = run(broken, "fmt", "--json")
    assert (done.exit_code, json.loads(done.stdout)["problems"][0]["kind"]) == (1, "syntax")
    assert (tmp_path / "a.rules").read_text() == broken


def test_a_missing_file_is_a_wrong_call(tmp_path):
    code, report = forge_json("rules", "check", "absent.rules", cwd=tmp_path)
    assert (code, report["message"]) == (2, "Cannot read absent.rules: No such file or directory.")


def test_a_folder_is_checked_file_by_file(tmp_path):
    write(tmp_path, {"a.rules": EXAMPLES["shipping"], "rules/b.rules": GAP})
    done = CliRunner().invoke(app, ["check", str(tmp_path), "--json"])
    assert (done.exit_code, [each["status"] for each in json.loads(done.stdout)["files"]]) == (1, ["passed", "blocked"])
