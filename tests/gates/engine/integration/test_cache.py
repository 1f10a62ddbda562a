"""When a gate's outcome is reused, with git and real tools. A scripted gate reports all that it is shown."""

import os
import shutil
import sys
from dataclasses import replace
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from forge.core.cache import results_folder
from forge.core.errors import UsageError
from forge.core.findings import Finding
from forge.core.hashing import installation_stamp
from forge.gates import check
from forge.gates.engine import workspace
from forge.gates.protocol import GateError, Outcome
from forge.gates.registry import load
from support import osv
from support.command import forge, forge_json, write
from support.gates import commit, run_gate

FAULT = Finding(code="X1", message="Wrong.", path="a.py", line=1)


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "project", {"a.py": "A = 1\n"})


def contents(tree):
    return tree and [
        (path, (tree.root / path).read_text(), os.access(tree.root / path, os.X_OK)) for path in tree.files
    ]


def witness(context):
    shown = [contents(tree) for tree in (context.project, context.base, context.policy)]
    shown += [context.base and context.policy is context.project, context.functions, context.model_written]
    shown += [context.settings.strict, context.settings.max_complexity]
    return Outcome(summary="all", findings=(replace(FAULT, detail=repr(shown)),), facts={"pair": (1, 2)})


PATHS = st.sampled_from(["b.py", "tests/test_a.py", "tests/data.csv"])
STEPS = st.one_of(
    st.tuples(st.just("write"), PATHS, st.sampled_from(["1", "2"])),
    st.tuples(st.just("write"), st.just("pyproject.toml"), st.sampled_from(["", "[tool.forge]\nmax-complexity = 3"])),
    st.tuples(st.sampled_from(["delete", "chmod", "commit"]), PATHS, st.none()),
    st.tuples(st.just("toggle"), st.sampled_from(["base", "trust_change", "model_written", "functions"]), st.none()),
)
ON = {"base": "main", "trust_change": True, "model_written": True, "functions": ["f"]}


def take(step, folder, options):
    match step:
        case "write", path, text:
            write(folder, {path: text})
        case "delete", path, _:
            (folder / path).unlink(missing_ok=True)
        case "chmod", path, _:
            write(folder, {path: "1"}).joinpath(path).chmod(0o755)
        case "commit", _, _:
            commit(folder)
        case "toggle", name, _ if not options.pop(name, None):
            options[name] = ON[name]


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(steps=st.lists(STEPS, min_size=4, max_size=8), options=st.sampled_from([{}, {"base": "main"}]).map(dict))
def test_a_gate_is_never_spared_a_change(steps, options, tmp_path_factory, monkeypatch):
    """The examples share one cache, so each also meets the entries of all earlier ones."""
    monkeypatch.setattr(load("bandit"), "run", witness)
    folder = commit(write(tmp_path_factory.mktemp("edited"), {"a.py": ""}))
    for step in steps:
        take(step, folder, options)
        cached, fresh = (run_gate("bandit", folder, cache=cache, **options) for cache in (True, False))
        assert replace(cached, seconds=0, cached=False) == replace(fresh, seconds=0)
    assert run_gate("bandit", folder, **options).cached


def failing(_context):
    raise GateError("The tool crashed.")


@pytest.mark.parametrize(
    "gate",
    [
        failing,
        lambda _context: Outcome(summary="", unchecked=(FAULT,)),
        lambda _context: Outcome(summary="", reusable=False),
    ],
)
def test_what_may_not_happen_again_is_not_kept(project, monkeypatch, gate):
    monkeypatch.setattr(load("bandit"), "run", gate)
    assert [run_gate("bandit", project).cached for _ in range(2)] == [False, False]


def test_a_new_forge_or_other_packages_are_a_miss(project, monkeypatch):
    runs = count(1)
    monkeypatch.setattr(
        load("bandit"), "run", lambda context: context.environment() and Outcome(summary=f"{next(runs)}")
    )
    site = f".venv/lib/python3.{sys.version_info.minor}/site-packages"
    record = f"{site}/pytest-9.dist-info/RECORD"
    write(project, {".venv/pyvenv.cfg": "", ".venv/bin/python": "", record: "a.py,sha256=1"})
    write(project, {f"{site}/pytest-9.dist-info/METADATA": "Name: pytest\nVersion: 9\n"})
    assert [run_gate("bandit", project).reason for _ in range(2)] == ["1", "1"]
    assert run_gate("bandit", write(project, {record: "a.py,sha256=2"})).reason == "2"
    monkeypatch.setattr(workspace, "installation_stamp", lambda: f"after {installation_stamp()}")
    assert run_gate("bandit", project).reason == "3"


def test_new_advisories_are_heard(project, tmp_path):
    write(project, {"requirements.txt": "idna==3.7  # via shop\n"})

    def audit(*records):
        result = run_gate("pip-audit", project, settings={"advisories": osv.export(tmp_path / "osv.zip", *records)})
        return result.status, result.cached

    assert audit(osv.record("A-1", "other")) == ("passed", False)
    assert run_gate("pip-audit", project, settings={"advisories": tmp_path / "osv.zip"}).cached
    assert audit(osv.record("A-1", "idna")) == ("failed", False)
    with osv.serve(lambda _path, _body: (200, {})) as address:
        assert run_gate("pip-audit", project, settings={"osv_url": address}).status == "passed"
    assert run_gate("pip-audit", project, settings={"osv_url": address}).status == "error"


def test_a_restored_cache_serves_another_checkout(project, tmp_path):
    write(project, {"a.py": "import os\n\nos.system(input())\n"})
    options = ["check", "--only", "bandit", "--output", "report.txt"]
    assert forge_json(*options, cwd=project)[1]["gates"][0]["cached"] is False
    restored = {"FORGE_RESULTS": str(shutil.move(results_folder().parent, tmp_path / "restored"))}
    elsewhere = project.rename(tmp_path / "elsewhere")
    done = forge(*options, cwd=elsewhere, **restored)
    assert (done.returncode, "1 result from the cache" in done.stdout, "os.system" in done.stdout) == (1, True, False)
    assert forge_json(*options, "--no-cache", cwd=elsewhere, **restored)[1]["gates"][0]["cached"] is False


@pytest.mark.parametrize("variable", ["FORGE_CACHE", "FORGE_RESULTS"])
@pytest.mark.parametrize("place", ["app/cache", "committed", "link/deeper"])
def test_a_project_cannot_supply_the_cache(tmp_path, monkeypatch, variable, place):
    repository = write(tmp_path / "repository", {"app/a.py": "", "committed/v1/entry": ""})
    (repository / "link").symlink_to(tmp_path)
    monkeypatch.setenv(variable, str(commit(repository) / place))
    with pytest.raises(UsageError, match="among the project's files"):
        check(repository / "app", only=["radon"])


def test_a_project_s_tests_cannot_reach_the_cache(project):
    assert run_gate("radon", project).status == "passed"
    test = f"""
import contextlib, pathlib, a

def test_f():
    with contextlib.suppress(OSError):
        pathlib.Path({str(results_folder())!r}, "planted").touch()
    assert a.f() == 1
"""
    write(project, {"a.py": "def f():\n    return 1\n", "tests/test_a.py": test})
    assert run_gate("mutmut", project).status == "passed"
    assert any(results_folder().iterdir())
    assert not (results_folder() / "planted").exists()
