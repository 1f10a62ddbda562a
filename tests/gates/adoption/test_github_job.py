"""The workflow and the Action: actionlint reads them, and bash runs their scripts with stand-ins for the programs."""

import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from forge.gates.adoption import initialise, source
from support.command import write
from support.gates import commit, git
from support.tools import require

ACTION = Path(__file__).parents[3] / "action.yml"
ECHO = '#!/bin/sh\necho "${0##*/} $*"\n'


def workflow(folder, **options):
    return yaml.safe_load(initialise(folder, "github", **options)[-1].path.read_text())


def step(steps, name):
    return next(each for each in steps if each.get("name", each.get("uses", "")).startswith(name))


def run(script, folder, programs, **variables):
    for path in write(folder / "temp", programs).rglob("*"):
        path.chmod(0o755)
    env = {"PATH": f"{folder}/temp:{os.environ['PATH']}", "RUNNER_TEMP": f"{folder}/temp", **variables}
    done = subprocess.run(["bash", "-e", "-c", script], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_actionlint_accepts_the_workflow_and_the_actions_steps(tmp_path):
    job = workflow(commit(tmp_path))["jobs"]["forge"]
    action = yaml.safe_load(ACTION.read_text())
    # actionlint does not read an action's steps, so they go into a workflow that takes the same inputs.
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    called = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"forge": job | {"steps": action["runs"]["steps"]}}}
    write(tmp_path, {".github/workflows/action.yml": yaml.safe_dump(called)})
    done = subprocess.run([require("actionlint")], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize("kind", ["workflow", "action"])
def test_the_job_gets_bubblewrap_and_saves_its_cache_after_a_block(tmp_path, kind):
    job = workflow(tmp_path)["jobs"]["forge"] if kind == "workflow" else yaml.safe_load(ACTION.read_text())["runs"]
    said = run(step(job["steps"], "Install bubblewrap")["run"], tmp_path, {"sudo": ECHO})
    assert "install -y -qq bubblewrap" in said
    assert "apparmor_restrict_unprivileged_userns=0" in said
    restore, save = step(job["steps"], "actions/cache/restore"), job["steps"][-1]
    assert (save["uses"], save["with"]["path"]) == ("actions/cache/save@v5", restore["with"]["path"])
    assert "!cancelled()" in save["if"]


def test_the_default_branch_is_checked_against_what_it_was(tmp_path):
    git(tmp_path, "clone", "-q", commit(commit(write(tmp_path / "origin", {"a.py": ""}))), "clone")
    clone = tmp_path / "clone"
    written, parent = workflow(clone), git(clone, "rev-parse", "HEAD^")
    assert written[True]["push"] == {"branches": ["main"]}  # YAML reads `on` as true.
    script = step(written["jobs"]["forge"]["steps"], "Check")["run"]
    for event, given, base in [("push", "0" * 40, parent), ("push", "HEAD", "HEAD"), ("pull_request", "gone", "gone")]:
        said = run(script, clone, {"forge/bin/forge": ECHO}, GITHUB_EVENT_NAME=event, BASE=given, FOLDER=".")
        assert said.startswith(f"forge check . --base {base} --format")


@pytest.mark.parametrize("name", ["Install Forge", "Check"])
def test_the_action_tells_python_where_its_library_is(tmp_path, name):
    tell = '#!/bin/sh\necho "$LD_LIBRARY_PATH"\n'
    programs = dict.fromkeys(("x64/bin/python", "forge/bin/pip", "forge/bin/forge"), tell)
    script = step(yaml.safe_load(ACTION.read_text())["runs"]["steps"], name)["run"]
    said = run(script, tmp_path, programs, PYTHON=f"{tmp_path}/temp/x64/bin/python")
    assert set(said.split()) == {f"{tmp_path}/temp/x64/lib"}


@pytest.mark.parametrize(
    "remote",
    [
        "https://me:word@example.com/us/forge.git",
        "git@example.com:us/forge.git",
        "ssh://git@example.com:22/us/forge.git",
    ],
)
def test_a_forge_from_a_clone_writes_its_origin_into_the_job(tmp_path, monkeypatch, remote):
    git(tmp_path, "clone", "-q", commit(write(tmp_path / "origin", {"a.py": ""})), "a clone")
    clone = tmp_path / "a clone"
    git(clone, "remote", "set-url", "origin", remote)
    record = json.dumps({"url": clone.as_uri(), "dir_info": {}})
    monkeypatch.setattr(source, "distribution", lambda _name: SimpleNamespace(read_text=lambda _file: record))
    install = step(workflow(tmp_path / "origin")["jobs"]["forge"]["steps"], "Install Forge")
    assert install["env"]["FORGE_SOURCE"] == f"git+https://example.com/us/forge.git@{git(clone, 'rev-parse', 'HEAD')}"
    commit(clone)
    assert "forks" in initialise(clone, "github")[-1].advice, "no runner can fetch a commit that was never pushed"
