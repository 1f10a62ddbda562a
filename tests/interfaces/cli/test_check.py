import json
import os
import shlex
import signal
import subprocess
import time
import tomllib
from pathlib import Path

import psutil
import pytest
import yaml

from forge.core.errors import UsageError
from forge.core.settings import Settings, load_settings
from forge.gates.adoption import initialise
from forge.gates.doctor import diagnose
from forge.gates.explanations import find_explanations
from forge.gates.protocol import Outcome
from forge.gates.registry import GATES, REGISTRY, load
from support.command import FORGE, forge, forge_json, write
from support.gates import commit

SHELL = "import os\n\nos.system(input())\n"
ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    ("source", "code", "verdict"), [("A = 1", 0, "passed"), (SHELL, 1, "blocked"), ("def broken(:", 3, "error")]
)
def test_exit_codes(tmp_path, source, code, verdict):
    exit, report = forge_json("check", "--only", "bandit", cwd=write(tmp_path, {"a.py": source}))
    assert (exit, report["verdict"]) == (code, verdict)
    assert names_in(tmp_path) == ["a.py"]


def test_a_refused_check_replaces_an_older_report(tmp_path):
    write(tmp_path, {"a.py": "", "report.sarif": "green"})
    code, report = forge_json("check", "--only", "", "--format", "sarif", "--output", "report.sarif", cwd=tmp_path)
    assert (code, {gate["status"] for gate in report["gates"]}) == (2, {"error"})
    assert not json.loads((tmp_path / "report.sarif").read_text())["runs"][0]["invocations"][0]["executionSuccessful"]


def test_ctrl_c_leaves_no_process_and_no_file(tmp_path):
    hangs = "import subprocess\nimport a\n\ndef test_a():\n    subprocess.run(['sleep', '6789'])\n    a.f(1)\n"
    project = write(tmp_path / "project", {"a.py": "def f(n):\n    return n + 1\n", "tests/test_a.py": hangs})
    (temporary := tmp_path / "tmp").mkdir()
    env = os.environ | {"TMPDIR": str(temporary)}
    process = psutil.Popen(
        [*FORGE, "check", "--only", "mutmut"],
        cwd=project,
        env=env,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    while not any(name_of(child) == "sleep" for child in process.children(recursive=True)):
        assert process.poll() is None
        time.sleep(0.3)
    children = process.children(recursive=True)
    process.send_signal(signal.SIGINT)
    assert process.wait(120) == 130
    _, alive = psutil.wait_procs(children, timeout=10)
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
    assert (names_in(temporary), names_in(project)) == ([], ["a.py", "tests"])


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def name_of(process):
    try:
        return process.name()
    except psutil.Error:
        return ""


def test_the_pre_commit_hook_blocks_a_new_fault(tmp_path):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    write(commit(write(tmp_path, {"old.py": SHELL})), {"new.py": SHELL})
    done = forge(*shlex.split(hook["entry"])[1:], *hook["args"], "--only", "bandit", cwd=tmp_path)
    assert (done.returncode, "new.py:3" in done.stdout, "old.py" in done.stdout) == (1, True, False)


def test_init_adds_to_what_is_there_and_only_once(tmp_path):
    before = b'# Ours.\r\n[project]\r\nname = "shop"\r\nrequires-python = "<3.12"'
    folder = commit(write(tmp_path, {"app/pyproject.toml": before})) / "app"
    assert [step.written for step in initialise(folder, source="git+https://example.com/forge@v1")] == [True, True]
    after = (folder / "pyproject.toml").read_bytes()
    assert after.startswith(before)
    assert after.count(b"\n") == after.count(b"\r\n")
    proposed = load_settings(max_complexity_growth=3, max_new_survivors=2)
    assert (load_settings(folder), tomllib.loads(after.decode())["tool"]["forge"]["version"]) == (proposed, 1)
    job = yaml.safe_load((tmp_path / ".github/workflows/forge.yml").read_text())["jobs"]["forge"]
    _, python, _sandbox, install, _restore, run, _save = job["steps"]
    assert (python["with"]["python-version"], run["env"]["FOLDER"]) == ("3.11", "app")
    assert install["env"]["FORGE_SOURCE"] == "git+https://example.com/forge@v1"

    assert [step.written for step in initialise(folder)] == [False, False]
    assert (folder / "pyproject.toml").read_bytes() == after


def test_init_leaves_a_gitlab_pipeline_alone(tmp_path):
    code, report = forge_json("init", cwd=write(tmp_path, {".gitlab-ci.yml": "ours: {}"}))
    assert (code, [file["path"] for file in report["files"]]) == (0, ["pyproject.toml", ".gitlab/forge.yml"])
    assert "include" in report["files"][1]["advice"]
    assert (tmp_path / ".gitlab-ci.yml").read_text() == "ours: {}"
    assert (
        "codequality" in yaml.safe_load((tmp_path / ".gitlab/forge.yml").read_text())["forge"]["artifacts"]["reports"]
    )


@pytest.mark.parametrize("source", ["forge-compiler", "https://me:word@example.com/a.whl", "./${{ secrets.A }}"])
def test_init_refuses_an_unsafe_source(tmp_path, source):
    with pytest.raises(UsageError, match="--source"):
        initialise(tmp_path, source=source)
    assert names_in(tmp_path) == []


def test_every_code_can_be_explained():
    for gate in REGISTRY:
        for code, text in load(gate).EXPLANATIONS.items():
            assert text in [each.text for each in find_explanations(f"{gate}/{code.replace('*', 'x').upper()}")]
    assert "DEP001" in find_explanations("deptry")[0].text
    with pytest.raises(UsageError) as refusal:
        find_explanations("too-complx")
    assert "too-complex" in refusal.value.help


def test_doctor_sees_every_gate_catch_its_defect(tmp_path):
    affected = {"package": {"ecosystem": "PyPI", "name": "jinja2"}, "versions": ["2.10"]}
    record = {"id": "TEST-1", "modified": "2030-01-01T00:00:00Z", "affected": [affected]}
    write(tmp_path, {"osv/TEST-1.json": json.dumps(record)})
    code, report = forge_json("doctor", "--advisories", "osv", cwd=tmp_path)
    assert {gate["gate"]: gate["reason"] or gate["result"] for gate in report["gates"]} == dict.fromkeys(
        GATES, "caught"
    )
    assert code == 0
    assert all(gate["tool"][-1].isdigit() for gate in report["gates"])


def test_doctor_reports_a_blind_gate(monkeypatch):
    monkeypatch.setattr(load("radon"), "run", lambda _context: Outcome(summary="all is well"))
    assert [each.result for each in diagnose(Settings(), ("radon",), lambda _event: None)] == ["missed"]
