"""The launcher, with real jobs in a real sandbox."""

import ast
import sys
from pathlib import Path

import pytest

from forge.apps.bench.guest import GradeJob
from forge.core.settings import Settings
from forge.sandbox import launch
from forge.sandbox.choose import open_sandbox
from forge.sandbox.environments import build_environment
from forge.sandbox.launch import EndedEarly, Launcher
from support.command import write

ROOT = Path(launch.__file__).parents[1]


@pytest.fixture(scope="module")
def launcher():
    return Launcher(open_sandbox(Settings()), build_environment(Path(sys.executable), []), None, 120)


def run(launcher, body, **options):
    """The grader's job calls a function of ours, and gives the `repr` of its result."""
    reference = f"import importlib.util, os, sys, threading, time\ndef f():\n    {body}\n"
    return launcher.run(GradeJob("f", reference, ["f()"], "", "", "", "word"), **options)


def test_records_come_back_as_their_type_with_the_output_though_a_thread_is_left(launcher):
    watched = []
    body = "threading.Thread(target=time.sleep, args=[600]).start(); print('hello'); return 3"
    done = run(launcher, body, watch=watched.append)
    assert (done.records[0].results, done.output, watched) == (["3"], "hello\n", done.records)


def test_any_text_crosses_whole(launcher):
    job = GradeJob("f", "", [], "", "", "", "\udcff\n\u2028é")
    assert launcher.run(job).records[0].word == job.word


@pytest.mark.parametrize(
    "body",
    [
        "os._exit(0)",
        "open(sys.argv[2], 'a').write(' ' * 500 + 'not JSON\\n')",
        """open(sys.argv[2], 'a').write('["record", [1, 2]]\\n["end", null]\\n'); os._exit(0)""",
    ],
)
def test_a_step_that_exits_or_breaks_the_protocol_has_not_finished(launcher, body):
    with pytest.raises(EndedEarly, match="ended early, with exit code 0"):
        run(launcher, body)


def test_a_project_keeps_the_name_forge_and_cannot_stand_in_for_the_guest_code(launcher, tmp_path):
    write(tmp_path, {"forge.py": "OWN = 1\n", "_forge/__init__.py": "raise SystemExit('taken')\n"})
    assert run(launcher, "import forge; return forge.OWN", path=[tmp_path]).records[0].results == ["1"]


def test_a_copy_in_the_place_of_a_link_is_not_run(tmp_path, monkeypatch):
    monkeypatch.setenv("FORGE_CACHE", str(tmp_path))
    code = launch._link_guest_code(GradeJob.__module__, inert=False)[0] / "_forge"
    for link in (code / "sandbox/guest", code / "apps/bench/guest.py"):
        link.unlink()
    write(code, {"sandbox/guest/main.py": "stale", "apps/bench/guest.py": "stale"})
    launch._link_guest_code(GradeJob.__module__, inert=False)
    assert [
        path for path in ("sandbox/guest/main.py", "apps/bench/guest.py") if (code / path).read_text() == "stale"
    ] == []


@pytest.mark.parametrize(
    ("folder", "minor"), [("sandbox", 8), ("project", 8), ("gates/mutmut", 8), ("gates/crosshair", 9)]
)
def test_the_oldest_python_reads_the_guest_code(folder, minor):
    files = list((ROOT / folder / "guest").rglob("*.py"))
    assert [ast.parse(file.read_bytes(), file, feature_version=(3, minor)) for file in files]
