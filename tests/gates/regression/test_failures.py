"""Which failing tests are the change's fault."""

import json

import pytest

from forge.gates import check, suites
from forge.gates.engine.cache import outcomes
from forge.gates.formats import gitlab, html, junit, markdown, sarif
from forge.gates.formats import json as forge_json
from forge.project import runner
from forge.sandbox.launch import Launcher
from support.mutation import PYPROJECT, project
from support.regression import check_tests, codes, commit_and_change

CODE = """\
SEEN = []

def fee(days):
    return days * 2

def note(days):
    pass

def leave():
    pass

def wait():
    pass
"""
TESTS = """\
import os, random, shop

def test_free():
    assert shop.fee(0) == 0

def test_fee():
    assert shop.fee(5) == 10

def test_red():
    assert shop.fee(0) == 1

def test_first():
    shop.note(1)

def test_second():
    assert not shop.SEEN

def test_leaves():
    shop.leave()

def test_by_chance():
    # Each run has a seed of its own. With `fee` changed, this fails in the first run and in one other.
    assert random.random() < 0.84 or shop.fee(1) == 2
"""


def test_what_the_change_breaks_blocks_and_the_rest_is_reported(tmp_path):
    code = (
        CODE.replace("* 2", "* 3")
        .replace("(days):\n    pass", "(days):\n    SEEN.append(days)")
        .replace("leave():\n    pass", "leave():\n    __import__('os')._exit(0)")
    )
    base = {"shop.py": CODE, "test_shop.py": TESTS, "test_old.py": "import nowhere\ndef test_old(): ...\n"}
    tests = TESTS.replace("test_red", "test_still_red") + "def test_new():\n    assert shop.fee(1) == 0\n"
    result = check_tests(commit_and_change(tmp_path, base, {"shop.py": code, "test_shop.py": tests}))
    assert {name: code for name, code in codes(result).items() if code.startswith("test-")} == {
        "test_fee": "test-broken",
        "test_second": "test-broken",
        "test_leaves": "test-broken",
        "test_new": "test-failed",
        "test_still_red": "test-already-failed",
        "test_old.py": "test-already-failed",
        "test_by_chance": "test-flaky",
    }
    blamed = {each.symbol for each in result.blocking if each not in result.unchecked}
    assert (result.status, blamed) == ("failed", {"test_fee", "test_second", "test_leaves", "test_new"})


def test_a_test_that_no_longer_ends_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "_SLACK", 1)
    monkeypatch.setattr("forge.project.flakiness._SECONDS", 0)
    base = {"shop.py": CODE, "test_shop.py": "import shop\ndef test_waits():\n    shop.wait()\n"}
    code = CODE.replace("wait():\n    pass", "wait():\n    __import__('time').sleep(600)")
    (finding,) = check_tests(commit_and_change(tmp_path, base, {"shop.py": code})).findings[-1:]
    assert (finding.code, finding.symbol, "did not end" in finding.detail) == ("test-broken", "test_waits", True)


@pytest.mark.parametrize("importer", ["conftest.py", "test_shop.py"])
def test_code_that_no_longer_imports_breaks_the_tests_by_name(tmp_path, importer):
    base = {"shop.py": CODE, "test_shop.py": "def test_fee(): ...\n"}
    base[importer] = "import shop\n" + base.get(importer, "")
    result = check_tests(commit_and_change(tmp_path, base, {"shop.py": "import nowhere\n" + CODE}))
    (finding,) = [each for each in result.findings if each.code == "test-broken"]
    assert (result.status, "test_shop.py::test_fee" in finding.message) == ("failed", True)


def test_a_suite_that_never_ran_judges_nothing(tmp_path):
    base = {"shop.py": CODE, "test_shop.py": "import nowhere\ndef test_fee(): ...\n"}
    root = commit_and_change(tmp_path, base, {"README.md": "A shop.\n"})
    assert [check_tests(root, base=each).status for each in ("main", None)] == ["error", "error"]


def test_a_new_release_of_a_dependency_is_the_change_s_doing(tmp_path):
    test = "import idna\ndef test_release():\n    assert idna.__version__ == '3.7'\n"
    base = {"pyproject.toml": f'{PYPROJECT}dependencies = ["idna==3.7"]\n', "shop.py": "", "test_shop.py": test}
    root = commit_and_change(tmp_path, base, {"pyproject.toml": f'{PYPROJECT}dependencies = ["idna==3.10"]\n'})
    assert codes(check_tests(root)) == {"test_release": "test-broken"}


def noting_jobs(monkeypatch):
    names, run = [], Launcher.run
    monkeypatch.setattr(
        Launcher,
        "run",
        lambda self, job, *rest, **more: names.append(type(job).__name__) or run(self, job, *rest, **more),
    )
    return names


def test_the_tests_run_once_and_an_old_failure_stops_neither_check(tmp_path, monkeypatch):
    steps = noting_jobs(monkeypatch)
    tests = TESTS.partition("def test_first")[0] + "def test_later():\n    __import__('pytest').skip('not yet')\n"
    root = commit_and_change(
        tmp_path, {"shop.py": CODE, "test_shop.py": tests}, {"shop.py": CODE.replace("days * 2", "2 * days")}
    )
    report = check(root, base="main", only=["tests", "mutmut"])
    assert (report.verdict, steps.count("BaselineJob"), len(report.gates)) == ("passed", 2, 10)
    assert "2 tests passed, 1 already failed in the base, 1 skipped" in report.reason
    assert json.loads(forge_json.render(report))["tests"]["facts"]["skipped"][0]["reason"] == "not yet"
    for format in (forge_json, gitlab, html, junit, markdown, sarif):
        assert "test_later" in format.render(report), format.__name__
    steps.clear()
    assert (check(root, base="main", only=["tests", "mutmut"]).tests.cached, steps) == (True, [])


def test_tests_run_again_on_another_day(tmp_path, monkeypatch):
    root = project(tmp_path, {"shop.py": CODE, "test_good.py": "def test_good(): ...\n"})
    launches = noting_jobs(monkeypatch)
    counts = []
    for day in ("Monday", "Monday", "Tuesday"):
        for module in (outcomes, suites):
            monkeypatch.setattr(module, "day_stamp", lambda day=day: day)
        assert check_tests(root, base=None).status == "passed"
        counts.append(len(launches))
    assert counts[0] == counts[1] < counts[2]


def test_without_a_base_a_failure_blocks_unless_the_setting_leaves_it_out(tmp_path):
    files = {"shop.py": CODE, "test_good.py": "def test_good(): ...\n", "test_red.py": "def test_red():\n    1 / 0\n"}
    report = check(project(tmp_path, files), only=["tests"])
    assert (report.verdict, report.reason) == ("blocked", "Blocked by tests.")
    assert all("test_red" in format.render(report) for format in (forge_json, gitlab, html, junit, markdown, sarif))
    narrowed = check_tests(tmp_path, base=None, settings={"tests": ["test_good.py"]})
    assert (narrowed.status, "only test_good.py" in narrowed.reason) == ("passed", True)
    assert check(tmp_path, only=["tests", "radon"], skip=["tests"]).tests.status == "skipped"
