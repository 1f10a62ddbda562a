"""What the gates that parse Python have in common."""

import json
from pathlib import Path

import pytest

from forge.gates import analysis, check
from forge.gates.registry import load
from forge.sandbox import launch
from support.gates import commit, run_gate
from support.static import project
from support.tools import require_python

PARSING = ["bandit", "radon", "vulture", "griffe", "deptry"]


def statuses(root: Path) -> dict[str, str]:
    return {gate.name: gate.status for gate in check(root, only=PARSING, base="main").gates if gate.name in PARSING}


def test_a_file_that_does_not_parse_is_an_error_in_every_gate(tmp_path):
    commit(project(tmp_path, {"src/shop/cart.py": "def total(): ...\n"}))
    project(tmp_path, {"src/shop/cart.py": "def total(:\n"})
    for gate in check(tmp_path, only=PARSING, base="main").gates:
        if gate.name in PARSING:
            assert gate.status == "error"
            assert [(found.code, found.place) for found in gate.findings] == [("unreadable", "src/shop/cart.py:1:11")]


def test_syntax_newer_than_forge_is_read_by_a_newer_python(tmp_path):
    require_python("3.13")
    commit(project(tmp_path, {"src/shop/cart.py": "def first[T](items: list[T]) -> T: ...\n"}))
    faults = f"import os, wave, undeclared\ndef last[T](x: T):\n    return {' or '.join(['os.system(x)'] * 11)}\n"
    project(tmp_path, {"src/shop/cart.py": faults})
    assert statuses(tmp_path) == dict.fromkeys(PARSING, "failed")


def test_the_project_is_never_imported(tmp_path):
    tools = ["bandit", "radon", "vulture", "griffe", "deptry", "json", "sitecustomize", "src/shop/__init__"]
    commit(project(tmp_path, {f"{name}.py": "raise SystemExit(0)\n" for name in tools}))
    assert statuses(tmp_path) == dict.fromkeys(PARSING, "passed")


def answering(line: object) -> str:
    text = "".join(f"{json.dumps(each)}\n" for each in (line, ["end", None]))
    return f"import sys; open(sys.argv[2], 'w').write({text!r})"


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("raise SystemExit('out of luck')", "out of luck"),
        ("", "printed no report"),
        (answering(["record", {"findings": "none"}]), "printed no report"),
        (answering(["record", {}]), "could not check all of"),
    ],
)
def test_a_tool_that_fails_or_skips_files_is_an_error(tmp_path, monkeypatch, step, cause):
    monkeypatch.setattr(launch, "_START", step)
    result = run_gate("vulture", project(tmp_path / "project", {}))
    assert result.status == "error"
    assert cause in result.reason


@pytest.mark.parametrize("name", [*PARSING, "semgrep", "pyright", "pip-audit"])
def test_the_manual_lists_every_code_that_is_not_the_tools_own(name):
    manual = (Path(__file__).parents[2] / "docs/reference/gates.md").read_text(encoding="utf-8")
    codes = [code for code in load(name).EXPLANATIONS if not code.startswith(("B", "report"))]
    assert [code for code in codes if f"`{code}`" not in manual] == []


def test_a_file_is_analysed_again_only_when_it_changes(tmp_path, monkeypatch):
    branches = " or ".join(["os.system(x)"] * 11)
    faulty, alone = f"import os, lost\ndef f(x):\n    return {branches}  # nosec\n", ["bandit", "radon", "deptry"]
    check(project(tmp_path, {"src/shop/old.py": faulty}), only=alone)
    project(tmp_path, {"src/shop/__init__.py": faulty.replace("# nosec", "")})
    given, ask = [], analysis._ask
    monkeypatch.setattr(analysis, "_ask", lambda *args: given.append(args[1].files) or ask(*args))
    reused = check(tmp_path, only=alone).gates
    assert given == [["src/shop/__init__.py"]] * 3
    fresh = check(tmp_path, only=alone, cache=False).gates
    assert [(gate.reason, gate.findings) for gate in reused] == [(gate.reason, gate.findings) for gate in fresh]
