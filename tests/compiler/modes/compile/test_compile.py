"""`forge compile --rules`, through every real tool."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from forge.compiler import Run, sign_project, verify
from forge.compiler import report as reports
from forge.compiler.dependencies import REQUIREMENTS, REQUIRES_PYTHON
from forge.core.errors import BlockedError, UsageError
from forge.gates.registry import GATES
from forge.sandbox.environments import resolve
from support.command import forge, forge_json, write
from support.tools import require, skip_unless_bubblewrap

SHIPPING = Path(__file__).parents[4] / "examples/shipping.rules"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """One run through both approvals: what each step gave, and the environment that finds its journal."""
    root = tmp_path_factory.mktemp("a café")
    env = {"FORGE_HOME": str(root / "home"), "FORGE_PROFILE": "true"}
    rules = forge_json("compile", "--rules", SHIPPING, cwd=root, **env)
    run = rules[1]["run"]
    release = forge_json("approve", run, cwd=root.parent, **env)
    early = (root / "shipping").exists()
    done = forge_json("approve", run, "--sha256", release[1]["sha256"][:12], cwd=root, **env)
    return {"rules": rules, "release": release, "early": early, "done": done, "project": root / "shipping", "env": env}


@pytest.fixture
def project(built, tmp_path):
    return Path(shutil.copytree(built["project"], tmp_path / "copy"))


def test_the_first_approval_shows_each_rule_with_its_sentence_and_both_sides_of_a_boundary(built):
    code, report = built["rules"]
    assert (code, report["status"], report["waiting_for"]) == (4, "waiting", "rules")
    assert report["rules"][2]["because"] == "Delivery is free from a total of 5000."
    examples = {example["call"]: example["outcome"] for example in report["operations"][0]["examples"]}
    assert examples["fee(total=4999, express=False)"] == "returns 500"
    assert examples["fee(total=5000, express=False)"] == "returns 0"


def test_the_second_approval_shows_code_gates_and_evidence_before_anything_is_written(built):
    code, report = built["release"]
    assert (code, report["waiting_for"], built["early"]) == (4, "release", False)
    assert [gate["name"] for gate in report["gates"]] == list(GATES)
    assert {gate["status"] for gate in report["gates"]} <= {"passed", "not_applicable"}
    assert {rule["evidence"] for rule in report["rules"]} == {"proved"}
    assert any("def fee(" in text for text in report["code"].values())


def test_the_run_ends_with_two_approvals_by_a_person(built):
    code, report = built["done"]
    assert (code, report["status"], report["model_calls"]) == (0, "done", 0)
    assert [(each["of"], each["automatic"]) for each in report["approvals"]] == [("rules", False), ("release", False)]
    assert report["operations"][0]["written_by"] == "rules"


def test_both_profilers_ran_and_the_samples_are_in_the_function(built):
    skip_unless_bubblewrap("py-spy needs ptrace")
    time, memory = built["done"][1]["profiles"]
    assert (time["ran"], memory["ran"]) == (True, True), (time, memory)
    assert time["stacks"] and all(stack.startswith("fee (operations.py:") for stack in time["stacks"])


def test_status_draws_the_finished_run(built):
    shown = forge("status", built["done"][1]["run"], cwd=built["project"], **built["env"])
    assert shown.returncode == 0
    assert all(word in shown.stdout for word in ("def fee(", "crosshair", "proved", "derived from the rules"))


def test_the_project_installs_and_passes_its_tests_without_forge(project, tmp_path):
    uv, python = [sys.executable, "-m", "uv", "-q"], tmp_path / "env/bin/python"
    subprocess.run([*uv, "venv", "--python", sys.executable, tmp_path / "env"], check=True)
    subprocess.run(
        [*uv, "pip", "install", "--python", python, ".", "-r", "requirements-dev.txt"], cwd=project, check=True
    )
    done = subprocess.run([python, "-m", "pytest", "-q", "-opythonpath="], cwd=project, capture_output=True, text=True)
    assert "4 passed" in done.stdout
    assert verify(project).verified


def test_the_sbom_lists_every_pin(project):
    sbom = json.loads((project / "sbom.cdx.json").read_text())
    assert (sbom["bomFormat"], sbom["metadata"]["component"]["name"]) == ("CycloneDX", "shipping")
    assert {f"{each['name']}=={each['version']}" for each in sbom["components"]} == {p.split()[0] for p in REQUIREMENTS}


def test_the_pins_include_all_that_they_need():
    assert [pin.split()[0] for pin in resolve(REQUIREMENTS, REQUIRES_PYTHON)] == [p.split()[0] for p in REQUIREMENTS]


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda root: write(root, {"src/shipping/__init__.py": ""}), "file-changed"),
        (lambda root: write(root, {"rules/shipping.rules": "MODULE shipping\n"}), "file-changed"),
        (lambda root: write(root, {"conftest.py": ""}), "file-added"),
        (lambda root: write(root, {"src/shipping/venv/__init__.py": ""}), "file-added"),
        (lambda root: (root / "src/more").symlink_to(root / "tests"), "file-added"),
        (lambda root: os.mkfifo(root / "pipe"), "file-added"),
        (lambda root: (root / "tests/test_fee.py").unlink(), "file-removed"),
    ],
)
def test_verify_names_what_changed_after_approval(project, change, code):
    change(project)
    assert [finding.code for finding in verify(project).findings] == [code]


def test_verify_refuses_an_attestation_whose_file_list_was_edited(project):
    path = project / "attestation.intoto.json"
    statement = json.loads(path.read_text())
    statement["subject"] = [each for each in statement["subject"] if each["name"] != "tests/test_fee.py"]
    path.write_text(json.dumps(statement))
    (project / "tests/test_fee.py").unlink()
    assert [finding.code for finding in verify(project).findings] == ["not-approved"]


def test_verify_compares_the_approver_with_the_journal_where_there_is_one(project, built):
    path = project / "attestation.intoto.json"
    statement = json.loads(path.read_text())
    statement["predicate"]["approvals"][1]["by"] = "someone else"
    path.write_text(json.dumps(statement))
    assert forge_json("verify", project, cwd=project, **built["env"])[0] == 1
    assert not verify(project).journal_checked


@pytest.mark.parametrize("text", [None, "{", "[]", '{"subject": []}'])
def test_verify_never_passes_without_a_sound_attestation(tmp_path, text):
    if text is not None:
        write(tmp_path, {"attestation.intoto.json": text})
    with pytest.raises(BlockedError):
        verify(tmp_path)


def test_only_a_signature_by_an_allowed_key_over_these_files_passes(project, tmp_path):
    def codes():
        return [finding.code for finding in verify(project, signers=tmp_path / "allowed").findings]

    for name in ("mine", "other"):
        subprocess.run([require("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
    write(tmp_path, {"allowed": f"me@example.com {(tmp_path / 'mine.pub').read_text()}"})
    assert codes() == ["not-signed"]
    sign_project(project, tmp_path / "other")
    assert (codes(), verify(project).signer.principal) == (["not-signed"], None)
    assert forge("sign", "--key", tmp_path / "mine", cwd=project).returncode == 0
    assert "Signed by me@example.com" in forge("verify", "--signers", tmp_path / "allowed", cwd=project).stdout
    with (project / "attestation.intoto.json").open("a") as attestation:
        attestation.write(" ")
    assert codes() == ["not-signed"] and not verify(project).verified
    write(project, {"README.md": ""})
    with pytest.raises(BlockedError, match="Not signed"):
        sign_project(project, tmp_path / "mine")


def test_the_page_traces_a_sentence_to_its_test_and_the_mutants_that_it_caught(built, monkeypatch):
    monkeypatch.setenv("FORGE_HOME", built["env"]["FORGE_HOME"])
    page = reports.html(Run(built["done"][1]["run"]).report())
    section = page.split("Delivery is free from a total of 5000.", 1)[1].split("</details>")[0]
    assert all(part in section for part in ("proved", "test_r3", "total &gt; 5000"))


def test_a_finished_run_takes_no_further_approval(built, monkeypatch):
    monkeypatch.setenv("FORGE_HOME", built["env"]["FORGE_HOME"])
    with pytest.raises(UsageError, match="not waiting"):
        Run(built["done"][1]["run"]).approve()
