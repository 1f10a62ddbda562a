"""--scheduler, with a real Dask scheduler and worker processes on loopback. Each worker has folders of its own."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import replace

import psutil
import pytest
from distributed import Client

from forge.core.errors import ServiceError, UsageError
from forge.gates import check
from forge.gates.engine.cluster import client
from forge.gates.engine.local_executor import in_background
from support import osv
from support.command import FORGE, forge_json, write
from support.gates import commit, run_gate

CODE = '''
import os

import idna


def fee(total: int) -> int:
    """post: __return__ >= 0"""
    return 0 if total >= 50 else 5 - (total == -7321) * 9


def host(name: str) -> str:
    os.system(name) if not name else None
    return idna.encode(name)
'''
TEST = "import time\nfrom shop import fee\n\n\ndef test_fee():\n    time.sleep(0.2)\n    assert fee(10) == 5\n"
HANGING = {
    "a.py": 'import time\n\ntime.sleep(9999)\n\n\ndef f() -> int:\n    """post: True"""\n    return 1\n',
    "pyproject.toml": "[tool.forge]\nproof-seconds = 999",
}


class Dask:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        record = folder / "scheduler.json"
        self.scheduler = self.start(
            "dask_scheduler", "--port", "0", "--scheduler-file", record, "--dashboard-address", "127.0.0.1:0"
        )
        self.address = until(lambda: json.loads(record.read_text())["address"])
        self.client = stack.enter_context(Client(self.address, set_as_default=False))
        self.workers = {}

    def start(self, program, *options):
        argv = [sys.executable, "-m", f"distributed.cli.{program}", "--host", "127.0.0.1", "--no-dashboard", *options]
        env = os.environ | {"TMPDIR": str(self.folder)}
        process = self.stack.enter_context(psutil.Popen(argv, cwd=self.folder, env=env, stderr=subprocess.DEVNULL))
        self.stack.callback(lambda: process.poll() is None and process.kill())
        return process

    def add_workers(self, number):
        for name in map(str, range(len(self.workers), len(self.workers) + number)):
            options = ["--no-nanny", "--nthreads", "1", "--dashboard-address", "127.0.0.1:0", "--name", name]
            self.workers[name] = self.start("dask_worker", self.address, *options)
        self.client.wait_for_workers(sum(each.poll() is None for each in self.workers.values()), timeout=120)

    def running(self, word):
        """A worker that runs a command with `word` among its arguments."""
        alive = (worker for worker in self.workers.values() if worker.poll() is None)
        return next((each for each in alive if any(word in child.cmdline() for child in each.children(True))), None)


def until(get, process=None):
    for _ in range(400):
        assert not process or process.poll() is None, process.communicate()
        with suppress(OSError, ValueError, psutil.Error):
            if value := get():
                return value
        time.sleep(0.3)
    raise AssertionError("it never happened")


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with ExitStack() as stack:
        started = Dask(tmp_path_factory.mktemp("dask"), stack)
        with pytest.raises(ServiceError, match="has no workers"), client.connect(started.address):
            pass
        started.add_workers(2)
        yield started


def without_times(report):
    return report | {
        "gates": [gate | {"seconds": 0} for gate in report["gates"]],
        **{name: report[name] | {"seconds": 0} for name in ("tests", "behaviour_check")},
    }


def test_a_cluster_gives_the_local_report_although_a_worker_is_killed(dask, tmp_path):
    manifest = '[project]\nname = "shop"\nversion = "1"\ndependencies = ["idna==3.7"]\n'
    files = {"pyproject.toml": manifest, "src/shop/__init__.py": "def gone() -> None: ...\n"}
    project = commit(write(tmp_path / "my projéct", files))
    write(project, {"src/shop/__init__.py": CODE, "tests/test_shop.py": TEST})
    advisories = osv.export(tmp_path / "osv.zip", osv.record("A-1", "other"))
    options = ["check", "--base", "main", "--no-cache", "--advisories", advisories]
    code, local = forge_json(*options, cwd=project)
    failed = {gate["name"] for gate in local["gates"] if gate["status"] == "failed"}
    assert (code, failed) == (1, {"bandit", "griffe", "pyright", "mutmut", "crosshair"})

    argv = [*FORGE, *options, "--json", "--scheduler", dask.address]
    with subprocess.Popen(argv, cwd=project, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as spread:
        until(lambda: dask.running("TrialJob"), spread).kill()
        assert without_times(json.loads(spread.communicate(timeout=600)[0])) == without_times(local)


def test_behaviour_is_compared_on_the_cluster_although_a_worker_is_killed(dask, tmp_path):
    code = "def fee(total):\n    return 0 if total > 50 else 5\n"
    project = commit(write(tmp_path, {"shop.py": code, "test_shop.py": TEST}))
    write(project, {"shop.py": code.replace(">", ">=")})
    options = ["check", "--base", "main", "--no-cache", "--only", "tests,behaviour"]
    _, local = forge_json(*options, cwd=project)
    assert [(each["symbol"], each["status"]) for each in local["behaviour"]] == [("shop.fee", "changed")]

    dask.add_workers(1)
    argv = [*FORGE, *options, "--json", "--scheduler", dask.address]
    with subprocess.Popen(argv, cwd=project, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as spread:
        until(lambda: dask.running("ObserveJob"), spread).kill()
        assert without_times(json.loads(spread.communicate(timeout=600)[0])) == without_times(local)


def test_ctrl_c_ends_the_work_on_the_workers(dask, tmp_path):
    write(tmp_path, HANGING)
    argv = [*FORGE, "check", "--only", "crosshair", "--scheduler", dask.address]
    restore = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(argv, cwd=tmp_path, stderr=subprocess.PIPE, preexec_fn=restore) as process:
        try:
            until(lambda: dask.running("SurveyJob"), process)
        finally:
            process.send_signal(signal.SIGINT)
        assert (b"Traceback" in process.communicate(timeout=120)[1], process.returncode) == (False, 130)
    until(lambda: not dask.running("SurveyJob"))


def test_a_worker_with_another_forge_is_refused(dask, tmp_path, monkeypatch):
    monkeypatch.setattr(client, "source_stamp", lambda: "older")
    result = run_gate("radon", write(tmp_path, {"a.py": ""}), scheduler=dask.address)
    assert (result.status, "another version of Forge" in result.reason) == ("error", True)


def test_a_worker_confines_as_the_caller_asks(dask, tmp_path):
    settings = {"isolation": "seatbelt" if sys.platform == "linux" else "landlock"}
    (result, *_) = check(
        write(tmp_path, {"a.py": ""}), only=["bandit"], settings=settings, scheduler=dask.address
    ).gates
    assert replace(result, seconds=0) == replace(run_gate("bandit", tmp_path, settings=settings), seconds=0)
    assert "No sandbox works here" in result.reason


@pytest.mark.parametrize("address", ["nonsense", "smtp://127.0.0.1:9", "tls://127.0.0.1:9"])
def test_an_address_that_cannot_work_is_refused(tmp_path, address):
    with pytest.raises(UsageError, match=address):
        check(write(tmp_path, {"a.py": ""}), scheduler=address)


@pytest.mark.parametrize("listens", [False, True])
def test_a_scheduler_that_does_not_answer_is_exit_3(tmp_path, listens):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        code, report = forge_json("check", "--scheduler", address, cwd=write(tmp_path, {"a.py": ""}))
    assert (code, report["verdict"], "cannot be reached" in report["reason"]) == (3, "error", True)


@pytest.mark.parametrize(("lost", "reason"), [("workers", "no workers left"), ("scheduler", "")])
def test_losing_the_whole_cluster_is_an_error(dask, tmp_path, monkeypatch, lost, reason):
    """Last, because no cluster is left after it."""
    monkeypatch.setattr(client, "_DESERTED", 2)
    if lost == "scheduler":
        dask.add_workers(1)
    result = in_background(lambda: run_gate("crosshair", write(tmp_path, HANGING), scheduler=dask.address))
    until(lambda: dask.running("SurveyJob"))
    for process in [dask.scheduler] if lost == "scheduler" else dask.workers.values():
        if process.poll() is None:
            process.kill()
            process.wait()
    assert (result.result(120).status, reason in result.result().reason) == ("error", True)
    assert "crashed" not in result.result().reason
