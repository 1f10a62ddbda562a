"""One check at the root of a repository of several projects."""

import pytest

from forge.gates import check
from forge.gates.engine.record_baseline import record_baseline
from forge.gates.engine.workspace import CheckRequest
from forge.project.discovery import discover
from forge.project.members import Members
from support.command import write
from support.gates import commit, run_gate

WORKSPACE = '[tool.uv.workspace]\nmembers = ["libs/*", "apps/*"]\n'
RATES = "def rate(days):\n    return days * 2\n"
BRANCHY = "def grade(n):\n    if n > 1:\n        return 2\n    return 1 if n else 0\n"


def member(folder, code="", test="", needs=(), more=""):
    """Every member's tests are `tests.test_it`, so no one session could collect them all."""
    name = folder.rpartition("/")[2]
    files = {"pyproject.toml": f'[project]\nname = "{name}"\ndependencies = {list(needs)}\n{more}\n'}
    files |= {f"src/{name}/__init__.py": code}
    if test:
        files |= {"tests/__init__.py": "", "tests/test_it.py": f"import {name}\n\ndef test_{name}():\n    {test}\n"}
    return {f"{folder}/{path}": text for path, text in files.items()}


def repository(tmp_path, root, source):
    shop = "from rates import rate\n\ndef fee():\n    return rate(5)\n"
    files = member("libs/rates", RATES, "assert rates.rate(0) == 0") | member("apps/other", "", "assert False")
    test = "assert shop.fee() == int(open('fee.txt').read())"
    files |= member("apps/shop", shop, test, ["rates"], f"[tool.uv.sources]\nrates = {{{source}}}")
    return commit(write(tmp_path, files | root | {"apps/shop/fee.txt": "10"}))


@pytest.mark.parametrize(
    ("root", "source"),
    [({"pyproject.toml": WORKSPACE}, "workspace = true"), ({"README.md": ""}, 'path = "../../libs/rates"')],
    ids=["workspace", "path"],
)
def test_a_change_is_judged_by_the_tests_of_its_member_and_of_the_dependents(tmp_path, root, source):
    folder = repository(tmp_path, root, source)
    write(folder, {"libs/rates/src/rates/__init__.py": RATES.replace("* 2", "* 3")})
    report = check(folder, base="main", only=["tests"])
    assert report.verdict == "blocked"
    assert [(each.code, each.path) for each in report.tests.blocking] == [("test-broken", "apps/shop/tests/test_it.py")]
    assert "in libs/rates, 1 test passed" in report.tests.reason
    assert "apps/other" not in report.tests.facts["projects"]


def test_a_change_reaches_the_members_that_declare_or_import_it(tmp_path):
    files = member("libs/rates") | member("libs/units", needs=["rates"]) | member("apps/alone")
    files |= member("apps/shop", more='[dependency-groups]\ntest = ["units"]') | member("apps/lax", test="import rates")
    members = Members(discover(write(tmp_path / "repo", files | {"pyproject.toml": WORKSPACE}), tmp_path / "snapshot"))
    assert members.reached_by(["libs/rates/data.csv"]) == {"libs/rates", "libs/units", "apps/shop", "apps/lax"}
    assert members.reached_by(["apps/shop/a.py", "README.md"]) == {"apps/shop"}
    assert len(members.reached_by(["uv.lock"])) == 5


def test_the_members_that_were_left_out_are_named_and_the_rest_of_the_repository_is_scanned(tmp_path):
    folder = repository(tmp_path, {"pyproject.toml": WORKSPACE}, "workspace = true")
    report = check(write(folder, {"apps/shop/fee.txt": "11"}), base="main", only=["radon"])
    assert report.notes[0].endswith(": apps/other, libs/rates.")
    script = run_gate("radon", write(folder, {"release.py": BRANCHY}), base="main", settings={"max_complexity": 2})
    assert [each.path for each in script.blocking] == ["release.py"]


def test_an_import_that_only_another_member_declares_is_found(tmp_path):
    files = (
        member("libs/rates") | member("apps/shop", "import rates", needs=["rates"]) | member("apps/lax", "import rates")
    )
    result = run_gate("deptry", write(tmp_path, files | {"pyproject.toml": WORKSPACE}))
    assert [each.path for each in result.blocking] == ["apps/lax/src/lax/__init__.py"]


def test_a_member_has_its_own_settings_and_else_the_root_s_and_a_change_cannot_alter_them(tmp_path):
    waiver = '[[tool.forge.waivers]]\npath = "apps/waived/"\nreason = "Old."'
    files = {"pyproject.toml": f"{WORKSPACE}[tool.forge]\nmax-complexity = 2\n{waiver}"}
    lax = "[tool.forge]\nmax-complexity = 5"
    folder = commit(write(tmp_path, files | member("apps/a") | member("apps/b", more=lax) | member("apps/waived")))
    write(folder, member("apps/a", BRANCHY, more=lax) | member("apps/b", BRANCHY, more=lax))
    write(folder, member("apps/waived", BRANCHY) | member("apps/new", BRANCHY, more=lax))
    report = check(folder, base="main", only=["radon"])
    blocked = [each.path.split("/")[1] for gate in report.gates for each in gate.blocking]
    assert blocked == ["a", "new"]
    assert any("alters `max_complexity`" in note for note in report.notes)


def test_a_failure_that_the_root_waives_has_not_judged_the_change(tmp_path):
    waiver = '[[tool.forge.waivers]]\npath = "/libs/rates/tests/"\ncode = "test-broken"\nreason = "Being rewritten."'
    files = member("libs/rates", RATES, "assert rates.rate(1) == 2\n\ndef test_other(): pass")
    folder = commit(write(tmp_path, {"pyproject.toml": WORKSPACE + waiver} | files))
    write(folder, {"libs/rates/src/rates/__init__.py": RATES.replace("* 2", "* 3")})
    report = check(folder, base="main", only=["tests"])
    assert (report.verdict, [each.code for each in report.tests.blocking]) == ("error", ["only-skipped-tests"])


def test_the_root_s_baseline_covers_the_members_and_hides_no_error(tmp_path):
    folder = write(tmp_path, {"pyproject.toml": WORKSPACE} | member("apps/a", BRANCHY) | member("apps/b"))
    settings = {"max_complexity": 2}
    assert record_baseline(CheckRequest(folder=folder, only=("radon",), settings=settings)).added == 1
    assert run_gate("radon", folder, settings=settings).status == "passed"
    assert run_gate("radon", write(folder, member("apps/b", "def (")), settings=settings).status == "error"
    assert run_gate("radon", write(folder, member("apps/b", BRANCHY)), settings=settings).status == "failed"


def test_a_new_ignore_rule_at_the_root_hides_nothing_in_a_member(tmp_path):
    folder = commit(write(tmp_path, {"pyproject.toml": WORKSPACE} | member("apps/a")))
    write(folder, {".gitignore": "job.py", "apps/a/job.py": BRANCHY})
    assert run_gate("radon", folder, base="main", settings={"max_complexity": 2}).status == "failed"


def test_tests_that_need_the_root_s_conftest_run_from_the_root(tmp_path):
    files = {"pyproject.toml": WORKSPACE, "conftest.py": "import os\nos.environ['READY'] = '1'"}
    files |= member("apps/a", test="assert __import__('os').environ['READY']") | member("apps/b", test="pass")
    result = check(write(tmp_path, files), only=["tests"]).tests
    assert (result.status, result.reason) == ("passed", "in apps/b, 1 test passed; at the root, 1 test passed")


def test_a_member_s_tests_read_the_tracked_files_above_it_and_no_report_shows_their_secrets(tmp_path):
    test = "assert 'RATE=1' in open('../../.env').read() and not __import__('os').path.exists('../.env')"
    files = {"pyproject.toml": WORKSPACE, ".env": "RATE=1", ".gitignore": "/apps/.env", "apps/.env": "mine"}
    folder = commit(write(tmp_path, files | member("apps/a", test=test)))
    assert check(folder, only=["tests"]).verdict == "passed"
    secret = "Hq83" + "nZp2Lw91xx"
    report = check(write(folder, {".env": f"PASSWORD={secret}"}) / "apps/a", base="main", only=["tests", "semgrep"])
    assert [each.code for each in report.tests.blocking] == ["test-broken"]
    assert "PASSWORD" in repr(report) and secret not in repr(report)


def test_a_member_with_no_tests_is_mutated_against_those_of_its_dependents(tmp_path):
    shop = member("apps/shop", "", "assert __import__('rates').rate(5) == 10", ["rates"])
    folder = commit(write(tmp_path, {"pyproject.toml": WORKSPACE} | member("libs/rates", "") | shop))
    assert run_gate("mutmut", write(folder, member("libs/rates", RATES)), base="main").facts["killed"] == 2
    result = run_gate("mutmut", write(folder, member("libs/rates", RATES + BRANCHY)), base="main")
    assert {each.path for each in result.blocking} - {""} == {"libs/rates/src/rates/__init__.py"}
