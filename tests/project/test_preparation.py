"""Tests that are written for Django's runner or unittest, or that need variables and commands first."""

import pytest

from forge.core.errors import UsageError
from forge.core.settings import Settings, load_settings
from forge.gates import check
from forge.project.discovery import discover
from forge.project.discovery.runners import find_runner
from support.mutation import PYPROJECT, mutate, project, verdicts
from support.regression import check_tests, codes, commit_and_change
from support.suites import DJANGO

READS = """
    import os, pathlib, time

    def test_is_prepared():
        import vendored
        assert pathlib.Path("made").read_text() == "3 true\\n"
        assert os.environ["BOTH"] == "3 ${HOME}" and time.timezone == -7200
        assert "MY_TOKEN" not in os.environ
"""
PREPARED = """
[tool.forge]
test-prepare = ["python -c 'import shop'", "echo $COUNT $FLAG > made", "pytest -p shop --version --version"]
test-env = { COUNT = 3, FLAG = true, BOTH = "${COUNT} $${HOME}", TZ = "EET-2", PYTHONPATH = "third/party" }
"""
SHOP = {"pyproject.toml": PYPROJECT + PREPARED, "shop.py": "", "third/party/vendored.py": "", "tests/test_it.py": READS}


def test_the_tests_get_the_projects_variables_and_files_and_none_of_the_users(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "mine")

    result = check_tests(project(tmp_path, SHOP), base=None)

    assert (result.status, result.facts["passed"]) == ("passed", 1)
    assert not (tmp_path / "made").exists()


def test_a_variable_of_the_user_cannot_be_referred_to(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "mine")
    root = project(tmp_path, SHOP | {"pyproject.toml": PYPROJECT + "[tool.forge.test-env]\nA = '${MY_TOKEN}'"})

    result = check_tests(root, base=None)

    assert result.reason.startswith("`test-env` refers to ${MY_TOKEN}, which is not set in the sandbox.")


def test_a_change_that_breaks_the_preparation_is_blocked(tmp_path):
    [finding] = check_tests(commit_and_change(tmp_path, SHOP, {"shop.py": "1 / 0"})).findings

    assert (finding.code, finding.blocking) == ("test-broken", True)
    assert "`python -c 'import shop'` failed: ZeroDivisionError" in finding.detail.splitlines()[0]


def test_a_preparation_that_never_worked_names_its_cause_and_its_setting(tmp_path):
    report = check(project(tmp_path, SHOP | {"shop.py": "1 / 0"}), only=["tests"])

    assert report.verdict == "error"
    assert "ZeroDivisionError" in report.tests.reason.splitlines()[0]
    assert "`test-prepare`" in report.tests.reason


@pytest.mark.parametrize("variable", ["DATABASE_URL = 'postgresql://127.0.0.1:9/mine'", "PGHOST = '127.0.0.1'"])
def test_a_service_cannot_be_pointed_at_another_server(tmp_path, variable):
    project(tmp_path, {"pyproject.toml": f"[tool.forge]\ntest-services = ['postgresql']\ntest-env = {{ {variable} }}"})

    with pytest.raises(UsageError, match="`test-services` sets"):
        load_settings(tmp_path)


def test_djangos_tests_run_as_manage_py_runs_them(tmp_path):
    change = {"shop/models.py": DJANGO["shop/models.py"].replace("__gt=", "__gte=")}

    result = check_tests(commit_and_change(tmp_path, DJANGO, change))

    assert codes(result)["StockTest::test_counts"] == "test-broken"
    assert result.facts["passed"] == 2


def test_mutants_are_tried_on_djangos_test_database(tmp_path):
    assert verdicts(mutate(project(tmp_path, DJANGO), mutate=["models.py"]), "in_stock") == {"killed"}


def test_pytest_django_makes_its_database_once_and_each_mutant_finds_it_clean(tmp_path):
    code = "\n".join(f"        def {name}(n):\n            return n + 1" for name in ("seed", "spare", "probe"))
    tests = """
        import os, pytest
        from shop.models import Item, in_stock, probe, seed, spare

        @pytest.fixture(scope="session")
        def django_db_setup(django_db_setup, django_db_blocker):
            with django_db_blocker.unblock():
                Item.objects.create(count=seed(0))
            return os.getpid()

        def test_stock(transactional_db):
            assert (in_stock(), Item.objects.get().count, spare(1) is not None) == (1, 1, True)

        def test_probe(django_db_setup):
            assert probe(1) == 2 or django_db_setup != os.getpid()
    """
    settings = DJANGO["config/settings.py"].replace('"db.sqlite3"', '"db.sqlite3", "TEST": {"NAME": "test.sqlite3"}')
    files = {"config/settings.py": settings, "shop/models.py": f"{DJANGO['shop/models.py']}\n{code}\n"}
    files |= {"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = config.settings", "shop/tests.py": tests}

    result = mutate(project(tmp_path, DJANGO | files | {"requirements-dev.txt": "pytest-django"}), min_mutation_score=0)

    # `test_stock` empties the table, so on a used database no mutant of `spare` could survive.
    found = [verdicts(result, name) for name in ("seed", "spare", "probe")]
    assert found == [{"killed"}, {"survived"}, {"survived"}]


def test_what_unittest_finds_is_run(tmp_path):
    tests = """
        import doctest, unittest, shop

        def test_helper(number): ...

        class Fee(unittest.TestCase):
            def test_zero(self):
                self.assertEqual(shop.fee(0), 0)

        def load_tests(loader, tests, pattern):
            tests.addTests(doctest.DocTestSuite(shop))
            return tests
    """
    shop = 'def fee(days):\n    """\n    >>> fee(2)\n    4\n    """\n    return days * 2\n'
    base = {"shop.py": shop, "tests/testfees.py": tests, "tests/test_other.py": "def test_it(): pass"}

    result = check_tests(commit_and_change(tmp_path, base, {"shop.py": shop.replace("* 2", "* 3")}))

    assert codes(result) == {"load_tests[shop.fee]": "test-broken"}
    assert result.facts["passed"] == 2


@pytest.mark.parametrize(
    ("more", "runner"),
    [
        ({}, "django"),
        ({"requirements-dev.txt": "pytest"}, "django"),
        ({"requirements-dev.txt": "pytest-django"}, "pytest"),
        ({"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = config.settings"}, "pytest"),
        ({"conftest.py": "import django\ndjango.setup()"}, "unittest"),
        ({"manage.py": "import flask", "example/manage.py": "import django"}, "unittest"),
    ],
)
def test_the_runner_is_told_from_the_project(tmp_path, more, runner):
    found = discover(project(tmp_path / "shop", DJANGO | more), tmp_path / "snapshot")

    assert find_runner(found, Settings()) == runner


TOX_INI = """
    [base]
    deps = freezegun
    [testenv]
    deps =
        {[base]deps}
        -r{toxinidir}/extra.txt  # and more
        dj42: Django~=4.2.0
        dj52: Django~=5.2.0
        py27: mock
    [testenv:docs]
    deps = sphinx
"""
LISTED = '["freezegun", "-r extra.txt", "Django"]'


@pytest.mark.parametrize(
    "declared",
    [
        {"tox.ini": TOX_INI},
        {"tox.toml": f"[env_run_base]\ndeps = {LISTED}"},
        {"pyproject.toml": f"[tool.tox.env_run_base]\ndeps = {LISTED}"},
        {"pyproject.toml": f"[tool.forge]\ntest-dependencies = {LISTED}"},
    ],
)
def test_the_tests_dependencies_are_read(tmp_path, declared):
    root = project(tmp_path / "shop", {"shop.py": "", "extra.txt": "faker", **declared})

    assert discover(root, tmp_path / "snapshot").manifest.development == ("freezegun", "faker", "Django")
