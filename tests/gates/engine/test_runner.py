"""Statuses and verdicts. Scripted gates stand in for faults that the real tools do not have on demand."""

import sys
import threading

import pytest

from forge.core.errors import UsageError
from forge.core.findings import Finding
from forge.gates import check
from forge.gates.protocol import GateError, NotApplicable, Outcome
from forge.gates.registry import GATES, REGISTRY, load
from forge.sandbox.command import Command
from support.command import write
from support.gates import commit, run_gate

FAULT = Finding(code="X1", message="Wrong.", path="a.py", line=1)


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "project", {"a.py": "A = 1\n"})


@pytest.fixture
def scripted(monkeypatch, project):
    def run(options=(), **gates):
        for name, behaviour in gates.items():
            monkeypatch.setattr(load(name), "run", behaviour)
        report = check(project, only=gates, cache=False, **dict(options))
        return report, {gate.name: gate for gate in report.gates if gate.name in gates}

    return run


def raising(error):
    def run(_context):
        raise error

    return run


def seeing(**fields):
    return lambda _context: Outcome(summary="1 file", **fields)


@pytest.mark.parametrize(
    ("behaviour", "status", "verdict", "reason"),
    [
        (seeing(), "passed", "passed", "1 file"),
        (seeing(findings=(FAULT,)), "failed", "blocked", "1 file"),
        (seeing(suppressed=(FAULT,)), "passed", "passed", "1 suppressed"),
        (seeing(unchecked=(FAULT,)), "error", "error", "could not check all of a.py"),
        (seeing(findings=(FAULT,), unchecked=(FAULT,)), "failed", "blocked", "could not check all of a.py"),
        (raising(NotApplicable("no contracts")), "not_applicable", "passed", "no contracts"),
        (raising(GateError("The tool is missing.")), "error", "error", "The tool is missing."),
        (raising(KeyError("results")), "error", "error", "KeyError"),
        (lambda _context: sys.exit(0), "error", "error", "SystemExit"),
    ],
)
def test_a_gate_s_fate_is_its_own(scripted, behaviour, status, verdict, reason):
    report, gates = scripted(bandit=behaviour, radon=seeing())
    assert (report.verdict, gates["bandit"].status, gates["radon"].status) == (verdict, status, "passed")
    assert reason in gates["bandit"].reason
    assert [gate.name for gate in report.gates] == list(GATES)


def test_a_check_in_which_nothing_was_looked_at_does_not_pass(scripted):
    assert scripted(bandit=raising(NotApplicable("nothing")))[0].verdict == "error"


def test_a_hanging_gate_is_an_error_even_if_it_would_shrug_off_a_time_out(scripted):
    released = threading.Event()

    def sleeps(context):
        context.sandbox.run(Command(argv=["sleep", "600"], cwd=context.scratch, timeout=600))
        return Outcome(summary="fine")

    options = {"settings": {"gate_timeout": 3}}
    _, gates = scripted(options, bandit=sleeps, vulture=lambda _context: released.wait(), radon=seeing())
    released.set()
    assert [gate.status for gate in gates.values()] == ["error", "passed", "error"]
    assert "did not finish in 3 s" in gates["bandit"].reason


def test_the_base_is_only_run_for_findings_and_cannot_excuse_them_by_failing(scripted, project):
    commit(project)
    runs = []

    def gate(findings):
        def run(context):
            runs.append(context.project.root.name)
            if context.base is None:
                raise GateError("Out of memory.")
            return Outcome(summary="1 file", findings=findings)

        return run

    scripted({"base": "main"}, bandit=gate(()))
    assert runs == ["head"]
    _, gates = scripted({"base": "main"}, bandit=gate((FAULT,)))
    assert gates["bandit"].status == "failed"
    assert "the base could not be checked: Out of memory." in gates["bandit"].reason


def test_thresholds_and_skips_come_from_the_base(project):
    commit(write(project, {"pyproject.toml": "[tool.forge]\nmax-complexity = 1"}))
    loosened = "[tool.forge]\nmax-complexity = 9\nskip = ['radon']"
    write(project, {"a.py": "def f(a, b):\n    return a or b\n", "pyproject.toml": loosened})
    assert check(project, base="main", skip=set(GATES) - {"radon"}).verdict == "blocked"
    assert run_gate("radon", project, base="main", trust_change=True).status == "passed"


@pytest.mark.parametrize(
    ("files", "options", "complaint"),
    [
        ({}, {"only": ["bandet"]}, "no gate `bandet`"),
        ({}, {"skip": ["pip_audit"]}, "no gate `pip_audit`"),
        ({}, {"skip": REGISTRY}, "Every gate is skipped"),
        ({}, {"base": "nowhere"}, "not a commit"),
        ({"pyproject.toml": "[tool.forge]\nmax-complexty = 5"}, {"base": "main"}, "max_complexty"),
        ({"pyproject.toml": "[tool.forge]\nskip = ['mutmutt']"}, {}, "no gate `mutmutt`"),
    ],
)
def test_a_wrong_call_is_refused(project, files, options, complaint):
    with pytest.raises(UsageError, match=complaint):
        check(write(commit(project), files), **options)


def test_a_folder_without_python_is_refused(tmp_path):
    with pytest.raises(UsageError, match="no Python"):
        check(write(tmp_path, {"README.md": ""}))
    with pytest.raises(UsageError, match="not a folder"):
        check(tmp_path / "README.md")
