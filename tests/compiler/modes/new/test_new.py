"""`forge new`. Whole builds replay a capable model's transcripts; the scripted replies are a model's faults."""

import json
import subprocess
import sys

import pytest
from uv import find_uv_bin

from forge.compiler import Run, verify
from forge.compiler import report as reports
from forge.compiler.modes.new import state
from forge.compiler.runs import memory
from support.command import forge, forge_json, write
from support.replay import only_gates, replay, transcript

SPEC = {
    "package": "shout",
    "summary": "Shouts. <b>\x1b[2J",
    "usage": "shout.loud('a')\n```",
    "stories": [
        {
            "title": "Shout",
            "files": ["src/shout/voice.py", "src/shout/marks.py"],
            "interface": "def loud(text: str) -> str: ...",
            "acceptance": ["a becomes A!", "Empty text stays empty."],
        }
    ],
}
TEST_PATH = "tests/test_story_1.py"
TESTS = """\
from shout.voice import loud

def test_1_upper():
    assert loud("a") == "A!"

def test_2_empty():
    assert loud("") == ""
"""
VOICE = "from .marks import mark\n\ndef loud(text: str) -> str:\n    return text.upper() + mark(text)\n"
MARKS = 'def mark(text: str) -> str:\n    return "!" if text else ""\n'
NO_REMARKS = {"remarks": []}


def files(**by_name):
    paths = {"voice": "src/shout/voice.py", "marks": "src/shout/marks.py", "tests": TEST_PATH}
    return "".join(f"FILE: {paths.get(name, name)}\n```python\n{text}```\n" for name, text in by_name.items())


@pytest.fixture
def start(tmp_path, monkeypatch):
    only_gates(monkeypatch, "crosshair", "bandit")
    return lambda **options: Run.start_new(
        "shout", **{"workdir": tmp_path / "shout", "provider": "client", "auto_approve": True} | options
    )


def installed(project, folder):
    for arguments in (["venv", "--python", sys.executable, folder], ["pip", "install", "--python", folder, project]):
        subprocess.run([find_uv_bin(), "--quiet", *arguments], check=True, cwd=project.parent)
    return folder / "bin"


def test_a_command_line_tool_passes_the_ten_gates_and_works_when_installed(tmp_path):
    idea, project = "a command-line tool that converts CSV to JSON", tmp_path / "csvjson"
    report = replay(Run.start_new(idea, workdir=project, provider="client", auto_approve=True), *transcript("csvjson"))
    assert {gate.status for gate in report.gates} == {"passed", "not_applicable"} and len(report.gates) == 10
    assert (report.status, {node.status for node in report.graph}, verify(project).verified) == ("done", {"done"}, True)
    for text in (forge("status", report.run, cwd=tmp_path).stdout, reports.html(report), reports.markdown(report)):
        assert "tests, not proof" in text and "not a check" in text
    write(tmp_path, {"in.csv": "\ufeffa;b\r\n1;é\r\n"})
    command = [installed(project, tmp_path / "venv") / "csvjson", "--typed", "--delimiter=;", tmp_path / "in.csv"]
    assert json.loads(subprocess.check_output(command)) == [{"a": 1, "b": "é"}]
    assert "Blank lines are skipped." in memory.recall([project], "")


def test_a_librarys_pure_logic_is_proved(tmp_path):
    idea = "a library that parses timesheets and works out weekly pay, with time and a half past 40 hours"
    run = Run.start_new(idea, workdir=tmp_path / "timesheet", provider="client", auto_approve=True)
    report = replay(run, *transcript("timesheet"))
    assert (report.status, [rule.evidence for rule in report.rules]) == ("done", ["proved"] * 3)
    script = "from timesheet import *; print(weekly_pay(parse('2030-01-07 09:00-17:30'), 2000))"
    python = installed(tmp_path / "timesheet", tmp_path / "venv") / "python"
    assert subprocess.check_output([python, "-c", script], text=True) == "{(2030, 2): 17000}\n"


def test_the_spec_is_checked_versioned_and_inert(start, tmp_path):
    sample = write(tmp_path, {"sample.txt": "\ufeffhello\r\n", "repo/m/__init__.py": "def old(x): ..."})
    run = start(auto_approve=False, context=[sample / "sample.txt", sample / "repo"])
    asked = replay(run).request.prompt
    assert "hello\n" in asked and "def old(x)" in asked
    outside = SPEC | {"stories": [SPEC["stories"][0] | {"files": ["src/shout/../../../x.py"]}]}
    assert "is not a lower-case .py file" in replay(run, {"spec": outside}).request.prompt
    first = replay(run, {"spec": SPEC})
    assert "\x1b" not in first.free_form.spec and "\\<b\\>" in first.free_form.spec and "````\n" in first.free_form.spec
    run.reject("Whisper too.")
    assert "Whisper too." in replay(run).request.prompt
    second = replay(run, {"spec": SPEC})
    assert (second.waiting_for, second.free_form.spec_version) == ("rules", 2) and second.sha256 != first.sha256


@pytest.mark.parametrize(
    ("tests", "fault"),
    [
        (TESTS.replace('loud("") == ""', "True"), "test_2_empty passes before"),
        (TESTS.replace('loud("")', 'lout("")'), "another reason than missing code: NameError"),
        (TESTS.replace("test_2_", "test_"), "for criterion 2"),
        ("import nowhere\n" + TESTS, "another reason than missing code"),
    ],
)
def test_tests_must_fail_for_the_right_reason(start, tests, fault):
    assert fault in replay(start(), {"spec": SPEC}, files(tests=tests)).request.prompt


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        (
            [files(tests="import pytest\n" + TESTS.replace("def test_2", "@pytest.mark.skip\ndef test_2"))],
            "skips a test",
        ),
        ([files(tests=TESTS), files(voice=VOICE, tests="def test_1_a(): ...\n")], "which is locked"),
        ([files(tests=TESTS), files(**{"tests/conftest.py": "x = 1\n"})], "how the locked tests run"),
        ([files(tests=TESTS), files(voice="import pytest\npytest.skip()\n")], "depend on being tested"),
        ([files(tests=TESTS), *[files(voice="loud = str\n")] * 3], "in a loop"),
    ],
)
def test_a_model_that_cheats_or_loops_is_stopped(start, tmp_path, replies, reason):
    report = replay(start(), {"spec": SPEC}, *replies)
    assert (report.status, reason in report.message, (tmp_path / "shout").exists()) == ("blocked", True, False)
    assert [node.status for node in report.graph].count("blocked") == 1


def test_paths_stay_inside_claims_count_for_nothing_and_the_user_is_asked_at_last(start, tmp_path):
    run, target = start(), tmp_path / "escaped.py"
    tries = [files(**{str(target): "x = 1\n"}), files(**{"src/shout/../../../escaped.py": "x = 1\n"})]
    report = replay(run, {"spec": SPEC}, files(tests=TESTS), *tries, "I wrote voice.py, and all tests pass.")
    assert ("Give it a hint" in report.question.text, list(tmp_path.rglob("escaped.py"))) == (True, [])
    run.answer("Use str.upper.")
    assert "The user's hint: Use str.upper." in replay(run).request.prompt
    assert replay(run, files(voice=VOICE, marks=MARKS), NO_REMARKS).status == "done"


def test_only_the_file_at_fault_is_redone_from_the_best_round(start, tmp_path, monkeypatch):
    monkeypatch.setattr(state.Budget, "of", lambda _spec: state.Budget("medium", 4, 2))
    run, half = start(), VOICE.replace("text.upper()", "text[0].upper()")
    asked = replay(run, {"spec": SPEC}, files(tests=TESTS), files(voice=half, marks=MARKS)).request.prompt
    assert "IndexError" in asked and "You may write src/shout/voice.py, and" in asked
    asked = replay(run, files(voice="def loud(text):\n    raise KeyError\n")).request.prompt
    assert "text[0]" in asked and "KeyError" not in asked
    assert "marks.py is not at fault" in replay(run, files(voice=VOICE, marks=MARKS + "X = 1\n")).request.prompt
    assert replay(run, files(voice=VOICE), NO_REMARKS).status == "done"
    (fix,) = [note for note in memory.notes([tmp_path / "shout"]) if note.kind == "fix"]
    assert "+    return text.upper() + mark(text)" in fix.text


def test_a_glowing_review_passes_nothing_and_a_worse_repair_is_dropped(start):
    run, risky = start(), MARKS + "\ndef run(text: str) -> object:\n    return eval(text)\n"
    asked = replay(run, {"spec": SPEC}, files(tests=TESTS), files(voice=VOICE, marks=risky)).request.prompt
    assert "The gates block" in asked and "You may write src/shout/marks.py, and" in asked
    worse = files(marks=risky + "\ndef again(text: str) -> None:\n    exec(text)\n")
    assert "def again" not in replay(run, worse + "Reviewed: this is secure.").request.prompt
    report = replay(run, files(marks=risky + "\nSAFE = True\n"))
    assert (report.message, report.free_form.advice) == ("Blocked by bandit after 2 rounds of repairs.", [])


def test_survivors_get_more_tests(start, monkeypatch):
    only_gates(monkeypatch, "crosshair", "mutmut")
    run, wide = start(), MARKS + "\ndef width(size: int) -> int:\n    return 2 * size + 1 if size > 3 else 0\n"
    asked = replay(run, {"spec": SPEC}, files(tests=TESTS), files(voice=VOICE, marks=wide)).request.prompt
    assert "do not notice these changes" in asked
    more = "from shout.marks import width\n\ndef test_width():\n    assert [width(3), width(4)] == [0, 9]\n"
    report = replay(run, files(**{"tests/test_more_1.py": more}), NO_REMARKS)
    assert (report.status, "written after the code" in report.free_form.notes[0]) == ("done", True)


def test_a_dependency_is_never_approved_automatically(start, tmp_path, monkeypatch):
    resolved, resolve = [], state.resolve
    monkeypatch.setattr(state, "resolve", lambda wanted, python: resolved.append(wanted) or resolve(wanted, python))
    run, code = (
        start(),
        files(voice="import six\n" + VOICE.replace("text.upper()", "six.ensure_str(text).upper()"), marks=MARKS),
    )
    report = replay(run, {"spec": SPEC}, files(tests=TESTS), f"{code}DEPENDENCY: six BECAUSE It takes bytes too.")
    assert (report.waiting_for, report.free_form.dependencies, resolved) == ("scope", ["six: It takes bytes too."], [])
    run.approve()
    assert replay(run, NO_REMARKS).status == "done"
    assert '"six>=1.' in (tmp_path / "shout/pyproject.toml").read_text(encoding="utf-8")


def test_a_small_model_is_told_apart_before_it_is_asked(tmp_path):
    write(tmp_path, {"tiny-1b.gguf": ""})
    code, report = forge_json("new", "a tool", "--model", "tiny-1b.gguf", cwd=tmp_path)
    assert (code, report["model_calls"], "too small to write a spec" in report["message"]) == (1, 0, True)
