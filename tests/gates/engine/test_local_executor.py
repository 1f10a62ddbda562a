"""The order in which gates and their jobs get the cores."""

import threading

from forge.core.events import Finished, Started
from forge.gates import check
from forge.gates.engine import local_executor
from forge.gates.protocol import GateError, Outcome
from forge.gates.registry import REGISTRY
from support.gates import run_gate


def test_the_longest_gates_start_first_and_no_more_than_fit(project, script, monkeypatch):
    monkeypatch.setattr(local_executor, "capacity", lambda: 1)
    for name in REGISTRY:
        script(name, lambda _context: Outcome(summary=""))
    events = []
    assert check(project, listener=events.append).verdict == "passed"
    assert [type(event) for event in events] == [Started, Finished] * len(REGISTRY.keys() - {"behaviour"})  # No base.
    assert [event.name for event in events[:6:2]] == ["mutmut", "crosshair", "pyright"]


def test_jobs_take_the_free_cores_and_share_no_folder(project, script, monkeypatch):
    monkeypatch.setattr(local_executor, "capacity", lambda: 3)
    together, watched = threading.Barrier(3, timeout=60), []

    def work(context, job, watch):
        assert not any(context.scratch.iterdir())
        (context.scratch / "litter").touch()
        together.wait()
        watch(job)
        return job * 2

    def gate(context):
        return Outcome(summary=str(context.map(work, range(6), watched.append)))

    script("bandit", gate)
    assert run_gate("bandit", project).reason == "[0, 2, 4, 6, 8, 10]"
    assert sorted(watched) == list(range(6))


def test_a_job_s_failure_is_its_gate_s_and_ends_the_rest(project, script):
    started = []

    def work(_context, job, _watch):
        started.append(job)
        if job == 1:
            raise GateError("The shard broke.")

    script("bandit", lambda context: context.map(work, range(9)))
    result = run_gate("bandit", project, settings={"isolation": "none"})
    assert (result.status, result.reason, started) == ("error", "The shard broke.", [0, 1])


def test_a_task_in_the_background_does_not_keep_forge_alive():
    assert local_executor.in_background(lambda: threading.current_thread().daemon).result(60) is True
