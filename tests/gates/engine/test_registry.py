"""One module and one registration are all that a new gate needs."""

import sys
from types import ModuleType

import pytest

from forge.compiler.coder.advice import gate_advice
from forge.core.events import ignore
from forge.core.settings import Settings
from forge.gates import check, registry
from forge.gates.doctor import diagnose
from forge.gates.explanations import find_explanations
from forge.gates.formats import json
from forge.gates.protocol import Defect
from forge.skills import load_skill
from support.command import write
from support.engine import FAULT, result_of

GATE = """
from ..core.findings import Finding
from .protocol import Context, Defect, Outcome

TOOL = "forge-compiler"
COMPARES_BASE = False
DEFECT = Defect("a breakpoint", "src/patient/paused.py", "breakpoint()\\n")
EXPLANATIONS = {"breakpoint": "The program stops here and waits for a debugger. Remove the call."}


def run(context: Context) -> Outcome:
    project = context.project
    findings = [
        Finding(code="breakpoint", message="A breakpoint was left in.", path=path, line=number)
        for path in project.sources
        for number, line in enumerate(project.source(path).splitlines(), 1)
        if line.strip() == "breakpoint()"
    ]
    return Outcome(summary=f"{len(project.sources)} files", findings=tuple(findings))
"""
ADVICE = "The program stops here and waits for a debugger. Remove the call."


@pytest.fixture
def new_gate(monkeypatch):
    module = ModuleType("forge.gates.breakpoints")
    module.__package__ = "forge.gates"
    exec(GATE, vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for table in (registry.GATES, registry.REGISTRY):
        monkeypatch.setitem(table, "trial", registry.Registration("breakpoints", "forgotten breakpoints"))


@pytest.mark.parametrize("name", registry.GATES)
def test_every_gate_fits_the_protocol(name):
    gate = registry.load(name)
    assert gate.TOOL and gate.EXPLANATIONS and callable(gate.run)
    assert isinstance(gate.COMPARES_BASE, bool) and isinstance(gate.DEFECT, Defect)


def test_a_new_gate_is_run_reported_and_can_be_named_in_the_settings(new_gate, project):
    report = check(write(project, {"a.py": "breakpoint()\n"}), only=["trial"])
    assert (report.reason, json.document(report)["gates"][-1]["name"]) == ("Blocked by trial.", "trial")
    waivers = [{"gate": "trial", "code": "breakpoint", "reason": "A debugger"}]
    assert check(project, only=["trial"], settings={"waivers": waivers, "skip": ["trial"]}).verdict == "passed"


def test_a_new_gate_is_explained_and_the_doctor_tries_it(new_gate):
    assert find_explanations("trial")[0].text == "Blocks forgotten breakpoints. Its codes: breakpoint."
    assert find_explanations("trial/breakpoint")[0].text == ADVICE
    (diagnosis,) = diagnose(Settings(), ("trial",), ignore)
    assert (diagnosis.gate, diagnosis.defect, diagnosis.result) == ("trial", "a breakpoint", "caught")


def test_the_coder_is_advised_by_a_gate_s_skill_or_else_by_its_explanations(new_gate, project, script):
    script("radon", lambda context: registry.load("trial").run(context))
    report = check(write(project, {"a.py": "breakpoint()\nbreakpoint()\n"}), only=["trial", "radon"])
    findings = [FAULT, *result_of(report, "trial").findings, *result_of(report, "radon").findings]
    assert gate_advice(findings) == [ADVICE, load_skill("gate-radon").render("advice")]
