"""What holds for every mode in the table.

Each scenario is run once, and a test goes on from a copy of one moment of it. The replies are model-written.
"""

import json
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from forge.compiler import Run, testing
from forge.compiler.build import Build
from forge.compiler.coder import suppressions
from forge.compiler.modes import MODES
from forge.compiler.modes.new import state
from forge.compiler.modes.plan.document import markdown
from forge.compiler.modes.plan.plan import Plan
from forge.compiler.stages import gate, package
from forge.compiler.workspace import Workspace
from forge.core.errors import ServiceError
from forge.gates import check
from forge.gates.registry import load as load_gate
from forge.rules import emit
from forge.rules.load import load
from support.command import write
from support.edits import contents
from support.reports import assert_every_format_warns

FEE = "def fee(total: int) -> int:\n    return 0 if total >= 50 else 7\n"
SILENCED = FEE.replace("    return", '    host = "0.0.0.0"  # nosec B104\n    return')
RULES = """\
MODULE shop
OPERATION fee(total: int) -> int
  R1: IF total >= 50 THEN result == 0
  R2: OTHERWISE result == 7
"""
SERVICE = """\
MODULE shop
ENTITY items: Item(id: int AUTO)
OPERATION size() -> int
  ROUTE GET /size
  R1: ALWAYS result == len(items)
"""
LOOSE_FEE = "OPERATION fee(total: int) -> int\n  R2: ALWAYS 0 <= result <= 7\n"
SHOP = {
    "pyproject.toml": "[project]\nname = 'shop'\nversion = '1'\n",
    # The owner's own suppression, which a model could trade for one of its own.
    "shop/__init__.py": FEE.replace("else 7", "else 5  # type: ignore"),
    "tests/test_shop.py": "from shop import fee\n\n\ndef test_free():\n    assert fee(50) == 0\n",
}
FEE_TEST = "from shop import fee\n\n\ndef test_1_fee():\n    assert fee(1) == 7\n"
STORY = {
    "title": "Fee",
    "files": ["src/shop/__init__.py"],
    "interface": "def fee(total): ...",
    "acceptance": ["It is 7."],
}
SPEC = {"spec": {"package": "shop", "summary": "Fees.", "usage": "shop.fee(1)", "stories": [STORY]}}
BY_TESTS = {
    "specification": {
        "subjects": [{"path": "shop/fees.py", "action": "add"}],
        "new": [{"says": "It is 7.", "test": "tests/test_shop.py::test_fee"}],
        "tests": [
            {
                "path": "tests/test_shop.py",
                "new": "def test_fee():\n    from shop.fees import fee\n\n    assert fee(1) == 7",
            }
        ],
    }
}
KILLED_WHILE_WRITING = """\
import os, pathlib, signal, sys
from forge.compiler import Run
from forge.compiler.stages import deliver

pathlib.Path.rename = deliver._Record.write = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
Run(sys.argv[1]).advance()
"""


def fenced(code):
    return f"```python\n{code}```"


def plan_of(code):
    changes = [
        {"path": "shop/__init__.py", "code": code},
        {"path": "tests/test_fee.py", "is_new": True, "code": FEE_TEST},
    ]
    exists = {"verdict": "no", "why": "It is 5.", "evidence": []}
    return markdown(Plan(exists=exists, decisions=[], changes=changes, risks=[], phases=[]), "", [], [])


def built_service(scratch):
    module = load(SERVICE)
    functions = {each.name: emit.lower(module, each) for each in module.operations}
    build = Build(module, SERVICE, tests=emit.tests(module), functions=functions)
    migration = emit.migration(None, module, 1)
    return package.plain_files(SimpleNamespace(scratch=scratch), build) | {migration.path: migration.source}


@dataclass(frozen=True)
class Scenario:
    """A small job for one mode. Where a model writes code, that is the function `fee`."""

    start: Callable[..., Run]
    """Given a function that writes a file and returns its path, the code of `fee`, and the options."""
    project: Callable[[Path], dict] | None = None
    replies: Callable[[str], list[str]] = lambda code: [fenced(code)]
    """In order, and the last one from then on."""
    gates: tuple[str, ...] = ("bandit",)
    has_model: bool = True


SCENARIOS = {
    "compile": Scenario(
        lambda file, _, **options: Run.start(rules=file(RULES), coder="model", **options), gates=("bandit", "crosshair")
    ),
    "compile into": Scenario(
        lambda file, _, workdir, **options: Run.start(
            rules=file(RULES.replace("shop", "shop.fees")), into=workdir, **options
        ),
        lambda _: SHOP,
        has_model=False,
    ),
    "new": Scenario(
        lambda _file, _, **options: Run.start_new("A fee.", **options),
        replies=lambda code: [
            json.dumps(SPEC),
            f"FILE: tests/test_story_1.py\n{fenced(FEE_TEST)}",
            f"FILE: src/shop/__init__.py\n{fenced(code)}",
        ],
    ),
    "plan": Scenario(lambda file, code, **options: Run.start(plan=file(plan_of(code)), **options), lambda _: SHOP),
    "service": Scenario(
        lambda file, _, **options: Run.start(edit="Add a fee.", rules=file(SERVICE + LOOSE_FEE), **options),
        built_service,
    ),
    "refactor": Scenario(
        lambda _file, _, **options: Run.start(edit="rename fee to cost", **options), lambda _: SHOP, has_model=False
    ),
    # It changes a rules file, so the gates trust the change's policy.
    "edit": Scenario(
        lambda _file, _, **options: Run.start(edit="change the fee from 5 to 7", coder="model", **options),
        lambda _: SHOP | {"rules/shop.rules": RULES.replace("== 7", "== 5")},
    ),
    "edit by tests": Scenario(
        lambda _file, _, **options: Run.start(edit="add a small fee in a module of its own to shop", **options),
        lambda _: {"shop/__init__.py": "class Shop:\n    def fee(self):\n        return 5\n", "tests/test_shop.py": ""},
        lambda code: [json.dumps(BY_TESTS), json.dumps({"patches": [{"path": "shop/fees.py", "new": code}]})],
    ),
}
WITH_A_MODEL = [name for name, each in SCENARIOS.items() if each.has_model]


@dataclass
class Job:
    """One scenario's run on a folder of its own."""

    scenario: Scenario
    root: Path
    code: str = FEE

    def __post_init__(self):
        self.folder = self.root / "shop"
        if self.scenario.project:
            write(self.folder, self.scenario.project(self.root))
        self.began = self.tree()

    def tree(self):
        return contents(self.folder) if self.folder.exists() else None

    def start(self):
        options = {"workdir": self.folder, "provider": "client", "proof_seconds": 0.3}
        return self.scenario.start(lambda text: write(self.root, {"given": text}) / "given", self.code, **options)

    def drive(self, run, *, calls=9):
        """Approve all but the release, and answer as the model until it has had that many calls."""
        replies = self.scenario.replies(self.code)
        while (report := run.advance()).waiting_for in ("rules", "scope", "model"):
            assert_every_format_warns(report)
            if report.waiting_for != "model":
                run.approve()
            elif report.model_calls < calls:
                run.answer(replies[min(report.model_calls, len(replies) - 1)])
            else:
                break
        return report


def limit_gates(patch, scenario):
    """The scenario's gates judge the change. A single attempt gets only a quick one."""

    def limited(root, **options):
        return check(root, **options | {"only": ["radon"] if options.get("only") else scenario.gates})

    patch.setattr(gate, "check", limited)


def break_bandit(_context):
    raise ServiceError("bandit crashed")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """By mode: its journal before the code is written, when a gate has failed to run, and when the release waits."""
    journals = {}

    def record(mode):
        job, root = Job(SCENARIOS[mode], tmp_path_factory.mktemp(mode)), tmp_path_factory.mktemp("moments")

        def keep(moment):
            shutil.copytree(root / "home/runs", root / moment)

        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("FORGE_HOME", str(root / "home"))
            patch.setenv("FORGE_RESULTS", str(root / "results"))
            limit_gates(patch, job.scenario)
            run = job.start()
            with patch.context() as broken:
                broken.setattr(load_gate("bandit"), "run", break_bandit)
                job.drive(run, calls=len(job.scenario.replies(FEE)) - 1)
                keep("no code")
                job.drive(run)
                keep("gate error")
            assert job.drive(run).waiting_for == "release", run.report().message
            keep("release")
        assert job.tree() == job.began
        return root

    return lambda mode: journals.get(mode) or journals.setdefault(mode, record(mode))


@pytest.fixture
def job(mode, tmp_path, monkeypatch):
    limit_gates(monkeypatch, SCENARIOS[mode])
    return Job(SCENARIOS[mode], tmp_path)


@pytest.fixture
def resume(mode, job, recorded, forge_home):
    def run_at(moment):
        shutil.copytree(recorded(mode) / moment, forge_home / "runs")
        (run,) = Run.all()
        run.configure(workdir=job.folder)
        return run

    return run_at


def test_every_mode_has_a_scenario():
    assert {name.split()[0] for name in SCENARIOS} == MODES.keys()


@pytest.mark.parametrize("mode", WITH_A_MODEL)
def test_a_models_suppression_is_refused_and_would_not_hold(mode, job, resume, monkeypatch):
    """The second reply gets past the coder's guard, so that the gates alone must stop it."""
    job.code, asked = SILENCED, len(job.scenario.replies(SILENCED))
    run = job.start() if mode == "plan" else resume("no code")
    report = job.drive(run, calls=asked)
    assert "may not silence a check" in (report.request.prompt if report.request else report.message)

    monkeypatch.setattr(suppressions, "_DIRECTIVE", re.compile("(?!)()()"))
    report = job.drive(run, calls=asked + 1)
    (finding,) = [each for result in report.gates for each in result.blocking]
    assert (finding.code, finding.note) == ("B104", "model-written code may not suppress a finding")
    assert report.waiting_for != "release" and report.status != "done" and job.tree() == job.began


@pytest.mark.parametrize("mode", WITH_A_MODEL)
def test_tests_that_pass_without_the_code_stop_the_change(job, monkeypatch):
    run_pytest, run_tests = testing.run_pytest, Workspace.run_tests

    def all_pass(*given):
        verdicts, missing = run_pytest(*given)
        return {test: replace(each, status="passed") for test, each in verdicts.items()}, missing

    def none_fails(*given, **named):
        suite = run_tests(*given, **named)
        return replace(suite, passed=[*suite.passed, *suite.failed], failed={})

    for home in (testing, state):
        monkeypatch.setattr(home, "run_pytest", all_pass)
    monkeypatch.setattr(Workspace, "run_tests", none_fails)
    report = job.drive(job.start(), calls=max(len(job.scenario.replies(FEE)) - 1, 1))
    said = report.request.prompt if report.request else report.message
    assert re.search("passes with no code|passes before the story's code|pass without its code", said), said
    assert (report.gates, job.tree()) == ([], job.began)


@pytest.mark.parametrize("mode", ["refactor"])
def test_a_refactoring_has_no_model_and_no_new_test(resume):
    report = resume("release").report()
    assert (report.model_calls, report.edit.tests_before, report.edit.tests_after) == (0, 1, 1)


@pytest.mark.parametrize("mode", SCENARIOS)
def test_a_gates_error_never_passes(job, resume, monkeypatch):
    run = resume("gate error")
    monkeypatch.setattr(load_gate("bandit"), "run", break_bandit)
    report = run.advance()
    assert (report.status, report.exit, "bandit crashed" in report.message) == ("error", 3, True)
    assert ([rule.evidence for rule in report.rules if rule.evidence], job.tree()) == ([], job.began)


@pytest.mark.parametrize("mode", SCENARIOS)
def test_a_rejection_leaves_the_tree_as_it_was(job, resume):
    run = resume("release")
    run.reject()
    report = run.advance()
    assert (report.status, "rejected" in report.message, job.tree()) == ("blocked", True, job.began)


@pytest.mark.parametrize("mode", SCENARIOS)
def test_a_kill_leaves_the_tree_as_it_was_and_the_run_goes_on(job, resume):
    run = resume("release")
    run.approve()
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, run.name], check=False)
    assert (killed.returncode, run.report().status, job.tree()) == (-signal.SIGKILL, "error", job.began)
    report = run.advance()
    assert (report.status, report.approvals[-1].of) == ("done", "release"), report.message
    assert job.tree() != job.began


@pytest.mark.parametrize("mode", SCENARIOS)
def test_every_format_shows_every_warning(resume):
    run = resume("release")
    run.approve(automatic=True)
    assert any("Nobody reviewed the code" in line for line in assert_every_format_warns(run.advance()))
