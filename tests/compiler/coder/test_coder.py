"""The coder loop and the journal under a scripted model, with real tests, proofs and gates."""

import json
import signal
import subprocess
import threading

import pytest

from forge.compiler import Run, testing
from forge.core.errors import UsageError
from support.command import FORGE, forge_json, write
from support.scripted import scripted_model

RULES = """MODULE steps
OPERATION step(x: int) -> int
  R1: IF x >= 10 THEN result == 2
  R2: OTHERWISE result == 1
"""
RIGHT = "return 2 if x >= 10 else 1"
WRONG = "return 2 if x > 10 else 1"
NEEDLE = "if x == 73519 * 3 + 1:\n    return 0\n" + RIGHT
UNSAFE = "import hashlib\nif hashlib.md5(b'').digest_size and x >= 10:\n    return 2\nreturn 1"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"spec.rules": RULES}))


def start(**options) -> Run:
    return Run.start(rules="spec.rules", coder="model", **options)


def test_faults_go_back_to_the_model_until_the_code_passes_and_the_reviewer_agrees(tmp_path):
    reviewed = "# Ten is the first big value.\n" + RIGHT
    replies = ("Sorry!", WRONG, WRONG, NEEDLE, UNSAFE, RIGHT, reviewed)
    with scripted_model(*replies) as model, start(base_url=model.url, model="scripted") as run:
        run.advance()
        run.approve()
        first = run.advance()
        assert (first.waiting_for, first.model_calls) == ("release", 6)
        run.reject("Say why ten matters.")
        second = run.advance()
        assert second.sha256 != first.sha256
        run.approve()
        done = run.advance()
    assert (done.status, done.operations[0].written_by, done.operations[0].attempts) == ("done", "model", 7)
    told = ["", "not valid Python", "breaks R1", "repeats", "", "MD5", "Say why ten matters."]
    assert [words in prompt for words, prompt in zip(told, model.prompts, strict=True)] == [True] * 7
    assert any("# Ten is the first" in path.read_text() for path in (tmp_path / "steps/src").rglob("*.py"))


def test_an_endless_loop_and_garbage_spend_the_budget_and_ship_nothing(tmp_path, monkeypatch):
    with scripted_model("Sorry!", "while x == x:\n    pass\nreturn 1") as model:
        run = start(base_url=model.url, model="scripted", auto_approve=True, attempts=1)
        assert "not valid Python" in run.advance().message
        monkeypatch.setattr(testing, "_SECONDS", -3)
        run.configure(attempts=3)
        report = run.advance()
    assert (report.status, report.exit, len(model.prompts)) == ("blocked", 1, 3)
    assert "never ends" in report.message and "while" in report.operations[0].best_attempt
    assert not (tmp_path / "steps").exists()


def test_an_unreachable_model_is_exit_3_and_a_client_can_take_its_place():
    run = start(base_url="http://127.0.0.1:9/v1", model="none", auto_approve=True, attempts=1)
    report = run.advance()
    assert (report.status, report.exit) == ("error", 3)
    assert "127.0.0.1:9" in report.message and f"forge continue {run.name}" in report.help
    run.configure(provider="client")
    report = run.advance()
    assert (report.waiting_for, "R1: IF x >= 10" in report.request.prompt) == ("model", True)
    with pytest.raises(UsageError, match="waiting for model"):
        run.approve()
    run.answer(WRONG)
    report = run.advance()
    assert (report.status, report.models) == ("blocked", ["client"])


@pytest.mark.parametrize(("number", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_run_that_is_stopped_goes_on_without_repeating_a_finished_call(tmp_path, number, code):
    reached, released = threading.Event(), threading.Event()

    def stall(_prompt):
        reached.set()
        released.wait(300)
        return ""

    with scripted_model("One!", stall, "Two!") as model:
        words = ["compile", "--rules=spec.rules", "--coder=model", "--attempts=2", "--auto-approve", "--json"]
        process = subprocess.Popen([*FORGE, *words, *model.flags], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert reached.wait(300)
        (run,) = Run.all()
        assert run.report().status == "running"
        with pytest.raises(UsageError, match="Another process"):
            run.advance()
        process.send_signal(number)
        output, _ = process.communicate()
        released.set()
        assert process.returncode == code
        assert number == signal.SIGKILL or json.loads(output)["run"] == run.name
        assert run.report().message == "The run was interrupted."
        _, report = forge_json("continue", cwd=tmp_path)
    assert (report["run"], report["status"], report["model_calls"]) == (run.name, "blocked", 2)
    assert len(model.prompts) == 3 and model.prompts[1] == model.prompts[2] != model.prompts[0]
