"""Detached runs, workers, cancelling and memory."""

import signal
import subprocess
import threading
import time

import pytest

from forge.compiler import Run
from forge.compiler.runs import memory
from support.command import FORGE, forge, forge_json, write
from support.edits import DISCOUNT, SHOP, edit
from support.scripted import scripted_model

RULES = "MODULE fees\nOPERATION fee(total: int) -> int\n  R1: ALWAYS result == total + 1\n"
QUESTION = '{"questions": [{"text": "Which?"}]}'


@pytest.fixture
def stalled():
    """A model that keeps its first caller waiting, and the event of that call."""
    asked, released = threading.Event(), threading.Event()

    def stall(_prompt):
        asked.set()
        released.wait(60)
        return QUESTION

    with scripted_model(stall, QUESTION) as script:
        yield script, asked
        released.set()


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_worker_takes_queued_runs_but_not_cancelled_ones(tmp_path):
    write(tmp_path, {"fees.rules": RULES})
    first, second = (forge_json("compile", "--rules=fees.rules", "--detach", cwd=tmp_path)[1]["run"] for _ in "ab")
    assert (Run(first).report().status, Run(first).report().timeline) == ("queued", [])
    assert forge("status", first, cwd=tmp_path).returncode == 3
    forge("cancel", first, cwd=tmp_path)
    code, worked = forge_json("worker", "--once", cwd=tmp_path.parent)
    assert (code, [(each["run"], each["waiting_for"]) for each in worked["runs"]]) == (4, [(second, "rules")])
    assert "was cancelled" in forge("continue", first, cwd=tmp_path).stderr
    assert forge_json("retry", first, cwd=tmp_path)[1]["waiting_for"] == "rules"

    forge("reject", first, cwd=tmp_path)
    again = forge_json("retry", first, "--detach", cwd=tmp_path)[1]["run"]
    assert [run.name for run in Run.queued()] == [again] != [first]


def test_the_next_worker_recovers_what_a_killed_one_held(tmp_path, stalled):
    script, asked = stalled
    name = forge_json("new", "a tool", "--detach", *script.flags, cwd=tmp_path)[1]["run"]
    with subprocess.Popen([*FORGE, "worker"], stderr=subprocess.DEVNULL) as worker:
        assert asked.wait(60) and Run.queued() == []
        worker.send_signal(signal.SIGKILL)
    wait_until(Run.queued)
    assert forge("worker", "--once", cwd=tmp_path).returncode == 4
    assert Run(name).report().question.text == "Which?"


def test_cancelling_stops_the_process_that_works_on_the_run(tmp_path, stalled):
    script, asked = stalled
    with subprocess.Popen([*FORGE, "new", "a tool", *script.flags], cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        assert asked.wait(60)
        (run,) = Run.all()
        run.cancel()
        assert process.wait(30) == 130
    assert (run.report().status, run.report().message) == ("blocked", "The run was cancelled.")


def test_memory_crosses_projects_only_by_the_users_choice(tmp_path):
    shop, other = write(tmp_path / "shop", SHOP), tmp_path / "other"
    memory.keep(other, "run", [("decision", "Round down. token=abc123456789"), ("fix", "Unrelated words.")])

    def offered():
        with scripted_model("nothing") as script:
            edit(DISCOUNT, shop, base_url=script.url, model="scripted", attempts=1)
        return script.prompts[0]

    assert "Round down" not in offered() and forge_json("memory", "list", cwd=shop)[1] == {"notes": []}
    forge("memory", "share", 1, 2, cwd=shop)
    assert "Round down. token=[secret]" in (prompt := offered()) and "Unrelated" not in prompt
    assert forge("memory", "forget", 1, 7, cwd=shop).returncode == 2 and len(memory.notes()) == 2
    assert forge_json("memory", "forget", "--project", other, cwd=shop)[1] == {"forgot": 2} and memory.notes() == []
