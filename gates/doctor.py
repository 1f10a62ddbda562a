"""`forge doctor`: one small project with a defect for every gate, to see that each gate finds its own."""

import tempfile
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from ..core.events import Listener
from ..core.settings import Settings
from .engine.runner import check
from .protocol import PATIENT, Defect
from .registry import CHECKS, GATES, load
from .results import GateResult

_PROJECT = {
    "pyproject.toml": f"{PATIENT}dependencies = []\n",
    "src/patient/__init__.py": "",
    "src/patient/weak.py": "def double(n: int) -> int:\n    return n + n\n",
    "tests/test_weak.py": "def test_double():\n    from patient.weak import double\n\n    double(2)\n",
}


@dataclass(frozen=True)
class Diagnosis:
    gate: str
    tool: str
    defect: str
    result: Literal["caught", "missed", "error"]
    reason: str


def diagnose(configured: Settings, only: tuple[str, ...], listener: Listener) -> list[Diagnosis]:
    """The user's sandbox and advisory source are used, but not their thresholds."""
    kept = configured.model_dump(include={"advisories", "osv_url", "isolation", "gate_timeout"})
    defects = {name: load(name).DEFECT for name in GATES}
    settings = Settings(**kept, mutate=(defects["mutmut"].path,))
    before = {defect.path: defect.before for defect in defects.values() if defect.before}
    with tempfile.TemporaryDirectory(prefix="forge-doctor-", ignore_cleanup_errors=True) as scratch:
        base = _write_project(Path(scratch, "base"), before)
        head = _write_project(Path(scratch, "head"), {defect.path: defect.text for defect in defects.values()})
        report = check(head, base=base, settings=settings, only=only, skip=CHECKS, listener=listener, cache=False)
    return [_diagnosis(gate, defects[gate.name]) for gate in report.gates if gate.status != "skipped"]


def _write_project(folder: Path, files: dict[str, str]) -> Path:
    for path, text in (_PROJECT | files).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    return folder


def _diagnosis(gate: GateResult, defect: Defect) -> Diagnosis:
    caught = any(finding.path == defect.path and finding not in gate.unchecked for finding in gate.blocking)
    result = "caught" if caught else "error" if gate.status == "error" else "missed"
    return Diagnosis(gate.name, _tool(gate.name), defect.what, result, "" if caught else gate.reason)


def _tool(gate: str) -> str:
    try:
        name, _, pinned = load(gate).TOOL.partition("==")
        return f"{name} {pinned or version(name)}"
    except ImportError:
        return "not installed"
