"""Gates side by side: their events, their errors and their time."""

import threading

import pytest

from forge.core.cache import Cache
from forge.core.events import Finished, Started
from forge.gates.engine import local_executor, scheduler
from forge.gates.protocol import GateError, Outcome
from forge.sandbox import choose
from support.engine import FAULT, ScriptedSandbox, raising, result_of, seeing


def test_each_gate_is_announced_and_timed(check_with):
    events = []
    result = result_of(check_with({"bandit": seeing(findings=(FAULT,))}, listener=events.append))
    assert events == [Started("gate", "bandit"), Finished("gate", "bandit", "failed", result.seconds)]
    assert 0 < result.seconds < 600


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        (GateError("No tool.", "Install it."), "No tool.\nInstall it."),
        (GateError("No tool."), "No tool."),
        (KeyError("results"), "The gate crashed: KeyError: 'results'"),
    ],
)
def test_an_error_gives_its_cause_and_its_way_out(check_with, error, reason):
    result = result_of(check_with({"bandit": raising(error)}))
    assert (result.status, result.reason) == ("error", reason)


def test_gates_run_side_by_side(check_with, monkeypatch):
    monkeypatch.setattr(local_executor, "capacity", lambda: 2)
    together = threading.Barrier(2, timeout=60)
    gates = dict.fromkeys(["bandit", "radon"], lambda _context: Outcome(summary=str(together.wait())))
    assert check_with(gates).verdict == "passed"


def test_a_gate_that_waits_for_shared_work_leaves_its_core_to_another(check_with, monkeypatch):
    monkeypatch.setattr(local_executor, "capacity", lambda: 2)
    last_has_run = threading.Event()

    def sharing(context):
        return Outcome(summary=str(context.shared.once("run", lambda: last_has_run.wait(60))))

    last = {"radon": lambda _context: Outcome(summary=str(last_has_run.set()))}
    report = check_with({"mutmut": sharing, "pyright": sharing} | last)
    assert [gate.reason for gate in report.gates if gate.name in ("mutmut", "pyright")] == ["True", "True"]


def test_the_commands_of_a_gate_that_hangs_are_ended(check_with, monkeypatch):
    released, sandbox = threading.Event(), ScriptedSandbox()
    sandbox.cancel = released.set
    monkeypatch.setattr(choose, "open_sandbox", lambda *_: sandbox)
    result = result_of(check_with({"bandit": lambda _context: released.wait()}, settings={"gate_timeout": 0.01}))
    assert (result.status, result.reason.splitlines()[0]) == ("error", "The gate did not finish in 0.01 s.")
    assert released.is_set()


def test_a_gate_that_hangs_where_no_sandbox_opens_is_still_only_an_error(check_with, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(scheduler, "_GRACE", 0)
    monkeypatch.setattr(choose, "open_sandbox", raising(GateError("No sandbox.")))
    report = check_with({"bandit": lambda _context: released.wait()}, settings={"gate_timeout": 0.01})
    released.set()
    assert report.verdict == "error"


def test_a_check_opens_no_sandbox_that_it_does_not_need_and_trims_the_cache(check_with, monkeypatch):
    done = []
    monkeypatch.setattr(choose, "open_sandbox", lambda *_: done.append("opened"))
    monkeypatch.setattr(Cache, "trim", lambda _cache: done.append("trimmed"))
    check_with({"bandit": seeing()})
    assert done == ["trimmed"]


@pytest.mark.parametrize(("isolation", "workers"), [("auto", "3"), ("none", "1")])
def test_jobs_run_side_by_side_only_in_a_sandbox(check_with, monkeypatch, isolation, workers):
    monkeypatch.setattr(local_executor, "capacity", lambda: 3)
    gates = {"bandit": lambda context: Outcome(summary=str(context.workers))}
    assert result_of(check_with(gates, settings={"isolation": isolation})).reason == workers
