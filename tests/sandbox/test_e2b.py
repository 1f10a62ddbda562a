"""The E2B backend and E2B's own SDK, against a loopback stand-in."""

import inspect
import io
import platform
import runpy
import tarfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from forge.core.errors import ServiceError, UsageError
from forge.core.events import ignore
from forge.sandbox import e2b, parcels, processes
from forge.sandbox.command import Command
from forge.sandbox.e2b import open_e2b
from forge.sandbox.environments import build_environment
from forge.sandbox.interpreters import find_python
from support.e2b import KEY, e2b_cloud
from support.tools import require_python

SUITE = runpy.run_path(str(Path(__file__).parents[1] / "sandbox/test_confinement.py"))
python, eventually = SUITE["python"], SUITE["eventually"]


@pytest.fixture
def cloud(tmp_path_factory, monkeypatch):
    with e2b_cloud(tmp_path_factory.mktemp("cloud")) as cloud:
        for name, value in cloud.environment().items():
            monkeypatch.setenv(name, value)
        yield cloud


@pytest.fixture
def sandbox(cloud):
    if platform.machine() != "x86_64":
        pytest.skip("E2B's machines are x86-64")
    yield open_e2b(SUITE["opened"]("bubblewrap"), ignore)
    assert all(machine.ended for machine in cloud.machines.values())
    assert all(machine.request["allow_internet_access"] is False for machine in cloud.machines.values())


@pytest.fixture
def work(tmp_path):
    (work := tmp_path / 'wörk "here" $HOME \\n').mkdir()
    return work


@pytest.mark.parametrize(
    "name",
    [
        "streams_and_status_come_back",
        "only_the_named_files_can_be_used",
        "no_listener_outside_is_reached",
        "no_variable_is_inherited",
        "threads_locks_and_event_loops_work",
        "memory_and_file_size_are_bounded",
        "endless_output_ends_the_command",
        "no_process_outlives_the_command",
        "no_process_outlives_a_time_out",
    ],
)
def test_conformance(name, sandbox, work, tmp_path, monkeypatch):
    """Those of the suite that do not watch a command from outside while it runs."""
    test = SUITE[f"test_{name}"]
    given = {"sandbox": sandbox, "confining": sandbox, "work": work, "tmp_path": tmp_path, "monkeypatch": monkeypatch}
    test(**{each: (given | {"mark": f"mark-{id(work)}"})[each] for each in inspect.signature(test).parameters})


def test_changes_come_back_but_not_through_a_link(sandbox, work, tmp_path):
    for name in ("kept", "changed", "removed"):
        (work / name).write_text("old")
    (tmp_path / "outside").write_text("old")
    (work / "link").symlink_to(tmp_path / "outside")
    code = """
import os
os.remove("removed"), os.remove("link"), os.symlink("/etc", "escape")
for name in ("changed", "link"):
    open(name, "w").write("new")
print(sorted(os.environ))
"""
    assert "OF_THE_MACHINE" not in sandbox.run(python(code, work)).stdout
    assert {path.name: path.read_text() for path in work.iterdir()} == {"kept": "old", "changed": "new", "link": "old"}


def test_what_comes_back_is_bounded_and_stays_in_its_folders(work, tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "back.tar", "w") as archive:
        for name in (f"{work}/../beside", f"{tmp_path}/above", f"{work}/inside"):
            archive.addfile(tarfile.TarInfo(name.lstrip("/")), io.BytesIO())
    with tarfile.open(tmp_path / "back.tar") as archive:
        parcels.Parcel([tmp_path], [work]).unpack(archive)
        assert {path.name for path in tmp_path.rglob("*")} == {"back.tar", work.name, "inside"}
        monkeypatch.setattr(parcels, "MAX_RETURNED_FILES", 2)
        with pytest.raises(ServiceError, match="left more than"):
            parcels.Parcel([], [work]).unpack(archive)


def test_cancel_ends_the_machine_and_refuses_more(sandbox, cloud, work):
    command = python("import time; open('started', 'w'); time.sleep(600)", work)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(sandbox.run, command)
        eventually(lambda: any(Path(f"{each.root}{work}/started").exists() for each in list(cloud.machines.values())))
        sandbox.cancel()
        assert isinstance(running.exception(), processes.Cancelled)
    with pytest.raises(processes.Cancelled):
        sandbox.run(command)
    assert len(cloud.machines) == 1


def test_what_only_reads_the_project_stays_here(sandbox, cloud, work):
    assert sandbox.run(replace(python("print(1)", work), inert=True)).stdout == "1\n"
    assert cloud.machines == {}


def test_a_wrong_or_missing_key_is_named(sandbox, work, monkeypatch):
    monkeypatch.setenv("E2B_API_KEY", KEY.replace("0", "1"))
    with pytest.raises(ServiceError, match="Invalid API key"):
        sandbox.run(python("", work))
    monkeypatch.delenv("E2B_API_KEY")
    with pytest.raises(UsageError, match="no key"):
        open_e2b(sandbox, ignore)


@pytest.mark.parametrize(("lifetime", "asked"), [(3600, 3600), (86_400, 4800)])
def test_a_machine_lives_as_long_as_the_plan_allows(sandbox, cloud, work, lifetime, asked):
    cloud.lifetime = lifetime
    assert sandbox.run(replace(python("print(1)", work), timeout=3600)).stdout == "1\n"
    assert [machine.request["timeout"] for machine in cloud.machines.values()] == [asked]


def test_a_command_that_the_plan_cuts_short_is_no_time_out(sandbox, cloud, work, monkeypatch):
    cloud.lifetime = 2 * e2b._TRANSFER + 1
    monkeypatch.setattr(e2b, "_FREE_LIFETIME", cloud.lifetime)
    with pytest.raises(ServiceError, match="your E2B plan"):
        sandbox.run(python("import time; time.sleep(60)", work))


def test_a_python_that_the_template_lacks_is_sent(sandbox, work):
    require_python("3.8")
    environment = build_environment(find_python("==3.8.*"), [])
    code = "import ssl, sqlite3, sys; print(sys.version_info[:2], sys.prefix)"
    done = sandbox.run(Command(argv=[environment.python, "-c", code], cwd=work, readable=environment.readable))
    assert done.stdout == f"(3, 8) {environment.python.parents[1]}\n", done.stderr
