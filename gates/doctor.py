"""`forge doctor`: one small project with a defect for every gate, to see that each gate finds its own."""

import secrets
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from ..core.events import Listener
from ..core.settings import Settings
from ..project.discovery import discover
from .engine.runner import select_gates
from .engine.scheduler import run_gates
from .engine.workspace import CheckRequest, Tree, Workspace
from .registry import CHECKS, load
from .results import GateResult

_PROJECT = '[project]\nname = "patient"\nversion = "1"\ndependencies = [{}]\n'
_BASE = {
    "pyproject.toml": _PROJECT.format(""),
    "src/patient/__init__.py": "",
    "src/patient/api.py": "def old() -> None: ...\n",
    "tests/test_weak.py": "def test_double():\n    from patient.weak import double\n\n    double(2)\n",
    "src/patient/weak.py": "def double(n: int) -> int:\n    return n + n\n",
}


@dataclass(frozen=True)
class _Defect:
    what: str
    path: str
    text: str


@dataclass(frozen=True)
class Diagnosis:
    gate: str
    tool: str
    defect: str
    result: Literal["caught", "missed", "error"]
    reason: str


def _defects() -> dict[str, _Defect]:
    def module(what: str, name: str, text: str) -> _Defect:
        return _Defect(what, f"src/patient/{name}.py", f"{text}\n")

    branches = " or ".join(f"n == {number}" for number in range(12))
    contract = 'def same(n: int) -> int:\n    """post: __return__ == n"""\n    return 0 if n == 7321 else n'
    return {
        "bandit": module("a shell command", "shell", "import os\n\nos.system(input())"),
        "semgrep": module("a password", "login", "DB_PASSWORD" + f' = "Zq7-{secrets.token_urlsafe(18)}"'),
        "radon": module("complexity 12", "branches", f"def small(n: int) -> bool:\n    return {branches}"),
        "vulture": module("an unused import", "unused", "import colorsys"),
        "griffe": module("a removed function", "api", "NEW = 1"),
        "deptry": module("an undeclared import", "undeclared", "import tabulate\n\nRENDER = tabulate"),
        "pyright": module("a wrong type", "typed", 'COUNT: int = "three"'),
        "mutmut": module("a test that asserts nothing", "weak", "def double(n: int) -> int:\n    return n * 2"),
        # The marker keeps the vulnerable release from being installed, and must not keep it from being audited.
        "pip-audit": _Defect("jinja2 2.10", "pyproject.toml", _PROJECT.format("\"jinja2==2.10; os_name == 'nt'\"")),
        "crosshair": module("a broken contract", "contract", contract),
    }


def diagnose(configured: Settings, only: tuple[str, ...], listener: Listener) -> list[Diagnosis]:
    """The user's sandbox and advisory source are used, but not their thresholds."""
    kept = configured.model_dump(include={"advisories", "osv_url", "isolation", "gate_timeout"})
    defects = _defects()
    settings = Settings(**kept, mutate=(defects["mutmut"].path,))
    with tempfile.TemporaryDirectory(prefix="forge-doctor-", ignore_cleanup_errors=True) as temporary:
        scratch = Path(temporary).resolve()
        base = _tree(scratch / "base", _BASE, listener)
        head = _tree(scratch / "head", _BASE | {defect.path: defect.text for defect in defects.values()}, listener)
        request = CheckRequest(folder=scratch, only=only, skip=tuple(CHECKS), listener=listener)
        workspace = Workspace(
            request=request, head=head, base=base, commit="", policy=base.project, settings=settings, scratch=scratch
        )
        results = run_gates(names := select_gates(workspace), workspace, {})
    return [_diagnosis(results[name], defects[name]) for name in names]


def _tree(place: Path, files: Mapping[str, str], listener: Listener) -> Tree:
    for path, text in files.items():
        (place / "files" / path).parent.mkdir(parents=True, exist_ok=True)
        (place / "files" / path).write_text(text, encoding="utf-8")
    return Tree.of(discover(place / "files", place / "snapshot"), listener)


def _diagnosis(gate: GateResult, defect: _Defect) -> Diagnosis:
    caught = any(finding.path == defect.path and finding not in gate.unchecked for finding in gate.blocking)
    result = "caught" if caught else "error" if gate.status == "error" else "missed"
    return Diagnosis(gate.name, _tool(gate.name), defect.what, result, "" if caught else gate.reason)


def _tool(gate: str) -> str:
    try:
        name, _, pinned = load(gate).TOOL.partition("==")
        return f"{name} {pinned or version(name)}"
    except ImportError:
        return "not installed"
