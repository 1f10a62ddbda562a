"""--scheduler, with a real Dask scheduler and worker on loopback, in threads of this process."""

import os
import sys
import threading
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from distributed import LocalCluster

from forge.core.errors import ServiceError
from forge.core.events import Notice
from forge.gates import check
from forge.gates.engine.cluster import client, worker
from forge.gates.protocol import GateError, Outcome
from forge.project.toolchain import Toolchain
from forge.sandbox.command import Command
from support.command import write
from support.engine import FAULT, ScriptedSandbox, environment_of, raising, refusal, result_of, seeing

START = "Start it with `dask scheduler` and `dask worker ADDRESS`, or check without --scheduler."
INSTALLED = {
    "Idna-3.7.dist-info/METADATA": "Name: Idna\nVersion: 3.7\n",
    "attrs-25.dist-info/METADATA": "Name: attrs\nVersion: 25\n",
    "my_sibling-1.dist-info/METADATA": "Name: my_sibling\nVersion: 1\n",
    "local-1.dist-info/METADATA": "Name: local\nVersion: 1\n",
    "local-1.dist-info/direct_url.json": "{}",
}


@contextmanager
def started(workers):
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    quiet = {"scheduler_kwargs": {"dashboard": False}, "worker_dashboard_address": None}
    with LocalCluster(n_workers=workers, threads_per_worker=2, processes=False, **options, **quiet) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def cluster():
    with started(1) as cluster:
        yield cluster


@pytest.fixture
def sandbox(monkeypatch):
    """The worker's."""
    sandbox = ScriptedSandbox()
    monkeypatch.setattr(worker, "open_sandbox", lambda settings: settings.isolation and sandbox)
    return sandbox


@pytest.fixture
def remotely(check_with, cluster, sandbox):
    def run(name, gate, **options):
        return result_of(check_with({name: gate}, scheduler=cluster.scheduler_address, **options), name)

    return run


def is_on_a_worker():
    return "Dask" in threading.current_thread().name


def test_a_worker_gets_the_trees_and_the_policy_but_nothing_about_models(remotely, project, base, sandbox):
    write(project, {"deep/run.sh": "new"}).joinpath("deep/run.sh").chmod(0o755)
    write(project, {".venv/pyvenv.cfg": "", ".venv/bin/python": ""})
    handed = []

    def gate(context):
        assert is_on_a_worker() and not any(context.scratch.iterdir())
        assert os.access(context.project.root / "deep/run.sh", os.X_OK)
        context.listener(Notice("Not heard."))
        context.sandbox.run(Command(argv=["tool"], cwd=context.scratch, timeout=9999))
        handed.append(context)
        return Outcome(summary=context.project.source("deep/run.sh") + context.base.source("a.py"))

    settings = {"model": "private", "gate_timeout": 600}
    result = remotely("bandit", gate, base=base, settings=settings, functions=["f"], model_written=True)
    assert (result.status, result.reason) == ("passed", "newA = 1\n")
    (context,) = handed
    assert (context.gate, context.functions, context.model_written, context.workers) == ("bandit", {"f"}, True, 1)
    assert (context.settings.model, context.settings.strict, context.project.venv) == (None, True, None)
    assert context.policy.files == context.base.files == ("a.py",)
    assert not context.project.root.exists()
    assert 0 < sandbox.commands[0].timeout <= 600 == context.sandbox.allowed


def doubled(context, job, watch):
    watch(job)
    return job * 2, is_on_a_worker(), context.base


@pytest.mark.parametrize("isolation", ["auto", "none"])
def test_a_gate_that_stays_here_sends_its_jobs_and_gets_them_back_in_order(remotely, monkeypatch, isolation):
    monkeypatch.setattr(Toolchain, "_find_environment", raising(ServiceError("No index.")))
    monkeypatch.setattr(worker, "open_sandbox", lambda _settings: ScriptedSandbox())
    watched, results = [], []

    def gate(context):
        results.extend(context.map(doubled, [1, 2, 3], watched.append))
        return Outcome(summary=f"{is_on_a_worker()} {context.workers}")

    assert remotely("mutmut", gate, settings={"isolation": isolation}).reason == "False 2"
    assert (results, sorted(watched)) == ([(2, True, None), (4, True, None), (6, True, None)], [1, 2, 3])


def test_a_gate_s_error_and_findings_come_back(remotely):
    assert remotely("bandit", raising(GateError("No tool.", "Install it."))).reason == "No tool.\nInstall it."
    assert remotely("bandit", seeing(findings=(FAULT,))).findings == (replace(FAULT, gate="bandit"),)


def test_a_job_that_cannot_run_there_is_an_error(remotely):
    assert remotely("bandit", raising(ImportError("no forge"))).reason == (
        "The cluster lost a job: no forge\nLook at its logs. Every machine in it needs this version of Forge."
    )


def test_a_worker_with_another_forge_is_refused(remotely, monkeypatch):
    monkeypatch.setattr(worker, "source_stamp", lambda: "older")
    reason = "A worker has another version of Forge.\nInstall the same one on every machine."
    assert remotely("bandit", seeing()).reason == reason


def test_a_worker_builds_the_same_releases_and_asks_no_index_for_local_ones(remotely, monkeypatch, tmp_path):
    here = environment_of(tmp_path / "site", INSTALLED, overlaid={"my_sibling.py": b""}, excludes=("my-sibling",))
    here = replace(here, products={"_version.py": b""})
    shadowed = write(tmp_path / "beneath", {"idna-2.dist-info/METADATA": "Name: idna\nVersion: 2\n"})
    monkeypatch.setattr(
        Toolchain, "_find_environment", lambda _: replace(here, site_packages=(*here.site_packages, shadowed))
    )
    monkeypatch.setattr(worker, "provide_python", lambda wanted: f"python{wanted}")
    monkeypatch.setattr(worker.Builder, "install", lambda _, python, pins, excludes: [python, *pins, *excludes])
    monkeypatch.setattr(worker, "overlay", lambda built, files: replace(here, products={}, readable=[*built, *files]))

    def describe(context):
        built = context.environment()
        return Outcome(summary=" ".join([context.interpreter(), *built.readable, *built.products]))

    result = remotely("pyright", describe)
    python = f"python==3.{sys.version_info.minor}.*"
    assert result.reason == f"{python} {python} Idna==3.7 attrs==25 my-sibling my_sibling.py _version.py"


def base_packages(context, _job, _watch):
    return context.environment_of(context.base).readable


def test_the_base_has_its_own_packages_on_a_worker_too(remotely, monkeypatch, tmp_path, project, base):
    write(project, {"b.py": ""})

    def installed(toolchain):
        name = "new" if "b.py" in toolchain._project.files else "old"
        return environment_of(tmp_path / name, {f"{name}-1.dist-info/METADATA": f"Name: {name}\nVersion: 1\n"})

    monkeypatch.setattr(Toolchain, "_find_environment", installed)
    monkeypatch.setattr(worker.Packages, "build", lambda packages, _builder: SimpleNamespace(readable=packages.pins))
    gate = lambda context: Outcome(summary=str(context.map(base_packages, [None])))  # noqa: E731
    assert remotely("mutmut", gate, base=base).reason == "[('old==1',)]"


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("pyright", "No index.\nGo online."),
        ("bandit", "bandit asked for the project's packages.\nRegister it with `needs_environment`."),
    ],
)
def test_a_worker_that_was_sent_no_packages_has_a_python_and_says_why(remotely, monkeypatch, name, reason):
    monkeypatch.setattr(Toolchain, "_find_environment", raising(ServiceError("No index.", "Go online.")))

    def gate(context):
        assert context.interpreter().resolve() == Path(sys.executable).resolve()
        return context.environment()

    assert remotely(name, gate).reason == reason


def test_the_end_of_a_check_ends_its_commands_on_the_workers(cluster, sandbox, script, project, monkeypatch):
    running, released, bystander = threading.Event(), threading.Event(), ScriptedSandbox()
    sandbox.cancel = released.set
    monkeypatch.setitem(worker._sandboxes, bystander, "another check")
    monkeypatch.setattr("forge.sandbox.choose.open_sandbox", lambda *_: ScriptedSandbox())
    monkeypatch.setattr("forge.gates.engine.scheduler._GRACE", 0)
    script("bandit", lambda _context: running.set() or released.wait(60))

    def interrupt(event):
        if event.name == "radon":
            assert running.wait(60)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        check(project, only=["bandit", "radon"], scheduler=cluster.scheduler_address, listener=interrupt, cache=False)
    assert (released.wait(60), bystander.cancelled) == (True, False)


def connect(address):
    with client.connect(address):
        pass


@pytest.mark.parametrize("address", ["nonsense", "smtp://127.0.0.1:9"])
def test_what_is_no_address_is_refused(address):
    assert refusal(connect, address) == (f"`{address}` is not a scheduler's address.", "Write it as tcp://HOST:PORT.")


@pytest.mark.parametrize("address", ["tls://127.0.0.1:9", "wss://127.0.0.1:9"])
def test_tls_needs_a_certificate(address):
    way_out = "Set `distributed.comm.tls` in Dask's configuration."
    assert refusal(connect, address) == (f"{address} needs a certificate.", way_out)


@pytest.mark.parametrize(("error", "cause"), [(OSError("refused"), "refused"), (TimeoutError(), "it does not answer")])
def test_a_scheduler_that_cannot_be_reached_is_an_error(monkeypatch, error, cause):
    def fail(*_arguments, **_options):
        raise error

    monkeypatch.setattr(client.distributed, "Client", fail)
    message = f"The scheduler at tcp://127.0.0.1:9 cannot be reached: {cause}."
    assert refusal(connect, "tcp://127.0.0.1:9", kind=ServiceError) == (message, START)


def test_a_scheduler_without_workers_is_an_error(cluster, monkeypatch):
    def time_out(*_arguments, **_options):
        raise TimeoutError

    monkeypatch.setattr(client.distributed.Client, "wait_for_workers", time_out)
    address = cluster.scheduler_address
    assert refusal(connect, address, kind=ServiceError) == (f"The scheduler at {address} has no workers.", START)


def test_a_scheduler_that_goes_away_is_an_error(cluster, monkeypatch):
    def fail(*_arguments, **_options):
        raise OSError

    with client.connect(cluster.scheduler_address) as connected:
        monkeypatch.setattr(client.distributed.Client, "nthreads", fail)
        assert refusal(connected.threads, kind=GateError) == (
            "The scheduler is no longer there.",
            "Start it again, and check again.",
        )


def test_a_check_does_not_wait_for_ever_for_a_worker(remotely, monkeypatch):
    monkeypatch.setattr(client.Cluster, "threads", lambda _cluster: 0)
    monkeypatch.setattr(client, "_DESERTED", 0)
    reason = "The cluster has no workers left.\nStart one with `dask worker ADDRESS`."
    assert remotely("bandit", seeing()).reason == reason
