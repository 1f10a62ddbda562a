"""What a gate is handed, and its time limit."""

import sys
import time
from pathlib import Path

import pytest

from forge.core.events import Notice
from forge.gates.engine.execution import OutOfTime, TimedSandbox
from forge.gates.protocol import NotApplicable, Outcome
from forge.project.toolchain import Toolchain
from forge.sandbox import choose
from forge.sandbox.command import Command
from support.command import write
from support.engine import FAULT, ScriptedSandbox, raising, refusal, result_of, seeing


def command(timeout):
    return Command(argv=["tool"], cwd=Path(), timeout=timeout)


def timed(sandbox, seconds):
    return TimedSandbox(lambda: sandbox, time.monotonic() + seconds, 900)


def test_no_command_may_outlast_the_gate():
    sandbox = ScriptedSandbox()
    assert [timed(sandbox, 600).run(command(seconds)).stdout for seconds in (5, 9999)] == ["done", "done"]
    short, long = (each.timeout for each in sandbox.commands)
    assert short == 5 and 5 < long <= 600


def test_a_gate_sees_a_time_out_of_its_own_but_not_the_end_of_its_time():
    sandbox = timed(ScriptedSandbox(timed_out=True), 600)
    assert sandbox.run(command(5)).timed_out
    assert refusal(sandbox.run, command(9999), kind=OutOfTime) == (
        "The gate did not finish in 900 s.",
        "Raise `gate_timeout`, or find what hangs.",
    )


def test_nothing_starts_after_the_deadline():
    inner = ScriptedSandbox()
    with pytest.raises(OutOfTime):
        timed(inner, -1).run(command(5))
    timed(inner, -1).cancel()
    assert (inner.commands, inner.cancelled, timed(inner, 1).name) == ([], True, "scripted")


def test_a_gate_is_handed_the_trees_the_tools_and_the_caller_s_wishes(check_with, project, base, monkeypatch):
    monkeypatch.setattr(choose, "open_sandbox", lambda settings, listener: listener(settings) or ScriptedSandbox())
    monkeypatch.setattr(Toolchain, "_find_environment", lambda self: self._project.files)
    write(project, {"new.py": ""})
    handed, events = [], []

    def gate(context):
        context.listener(Notice(context.sandbox.name))
        assert not any(context.scratch.iterdir())
        handed.append((context, context.interpreter(), context.environment_of(context.base)))
        return Outcome(summary="", findings=(FAULT,))

    options = {"functions": ["f"], "model_written": True, "listener": events.append}
    assert check_with({"bandit": gate}, base=base, **options).verdict == "passed"
    (head, python, earlier), (old, *_) = handed
    assert (head.gate, head.functions, head.model_written, head.settings.strict) == ("bandit", {"f"}, True, True)
    assert (head.project.files, head.environment(), earlier) == (("a.py", "new.py"), ("a.py", "new.py"), ("a.py",))
    assert head.base == head.policy == old.project == old.policy
    assert (old.base, old.base_environment, python.resolve()) == (None, None, Path(sys.executable).resolve())
    assert head.scratch != old.scratch and head.scratch.parent == head.project.root.parent
    assert [event for event in events if event in (head.settings, Notice("scripted"))] == [
        head.settings,
        Notice("scripted"),
        Notice("scripted"),
    ]


def test_gates_do_shared_work_once_and_keep_their_caches_apart(check_with):
    made = []

    def gate(context):
        context.shared.once("run", lambda: made.append(context.shared.cache.get("run")))
        context.shared.cache.put("run", "kept")
        mine = context.cache.get("mine")
        context.cache.put("mine", context.gate)
        return Outcome(summary=f"{mine} {context.functions}", reusable=False)

    reports = [check_with({"bandit": gate, "radon": gate}, cache=True) for _ in range(2)]
    assert made == [None, "kept"]
    reasons = [result_of(report, name).reason for report in reports for name in ("bandit", "radon")]
    assert reasons == ["None None", "None None", "bandit None", "radon None"]


@pytest.mark.parametrize(
    ("gate", "summary"), [(seeing(), "1 file"), (raising(NotApplicable("none")), "no dependency could be read")]
)
def test_dependencies_that_cannot_be_read_keep_only_their_own_gates_from_passing(check_with, project, gate, summary):
    write(project, {"setup.py": "from setuptools import setup\n\nsetup(name='a', install_requires=compute())\n"})
    report = check_with({"deptry": gate, "bandit": seeing()})
    result = result_of(report, "deptry")
    assert (result.status, result.reason) == ("error", f"could not check all of setup.py; {summary}")
    assert result_of(report).status == "passed"


@pytest.mark.parametrize(("words", "reason"), [("no contracts", "no contracts"), ("", "nothing to check")])
def test_a_gate_that_does_not_apply_says_why(check_with, words, reason):
    result = result_of(check_with({"deptry": raising(NotApplicable(words))}), "deptry")
    assert (result.status, result.reason) == ("not_applicable", reason)
