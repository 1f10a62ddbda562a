"""Projects and test suites as teams have them, and the settings that narrow the gate."""

import pytest

from support.mutation import PYPROJECT, blocking_symbols, mutate, project, verdicts
from support.tools import require_python

ADD = "def {}(a):\n    return a + 1\n"
TEST = "from shop import add\ndef test_add():\n    assert add(2) == 3\n"
MAPPED = f"""{PYPROJECT}
[project.scripts]
shop = "shop.cli:main"
[tool.setuptools.package-dir]
shop = "lib"
[tool.pytest.ini_options]
addopts = "--cov=shop --cov-fail-under 100 -n auto"
"""
WAYS = """\
import importlib.metadata, pathlib, subprocess, sys, threading, unittest
import shop

def test_data():
    assert shop.from_data(2) == int(pathlib.Path("data/three.txt").read_text())

def test_child():
    code = "import shop; print(shop.in_child(2))"
    assert subprocess.check_output([sys.executable, "-c", code], env={}) == b"3\\n"

def test_command():
    assert subprocess.run(["shop"]).returncode == 3
    assert importlib.metadata.version("shop") == "1.0"

def test_thread():
    got = []
    thread = threading.Thread(target=lambda: got.append(shop.in_thread(2)))
    thread.start(); thread.join()
    assert got == [3]

class Case(unittest.TestCase):
    def test_subtest(self):
        with self.subTest():
            self.assertEqual(shop.in_subtest(2), 3)
"""


def test_code_is_followed_into_children_threads_and_commands_of_a_mapped_layout(tmp_path):
    names = ("from_data", "in_child", "in_thread", "in_subtest")
    files = {
        "pyproject.toml": MAPPED,
        "lib/__init__.py": "".join(map(ADD.format, names)),
        "lib/cli.py": "def main():\n    return 3\n",
        "data/three.txt": "3",
        "tests/test_ways.py": WAYS,
    }
    result = mutate(project(tmp_path, files))
    assert {name: verdicts(result, name) for name in (*names, "main")} == {
        name: {"killed"} for name in (*names, "main")
    }
    assert result.status == "passed"


def test_hypothesis_methods_doctests_and_imports_through_src(tmp_path):
    settings = '[dependency-groups]\ndev = ["hypothesis"]\n[tool.pytest.ini_options]\naddopts = "--doctest-modules"\n'
    files = {
        "pyproject.toml": PYPROJECT + settings,
        "src/shop/__init__.py": ADD.format("add")
        + 'def shown(a):\n    """\n    >>> shown(2)\n    3\n    """\n    return a + 1\n',
        "tests/test_shop.py": """\
            from hypothesis import given, strategies
            from src.shop import add

            class TestAdd:
                @given(strategies.integers())
                def test_add(self, a):
                    assert add(a) - a == 1
            """,
    }
    result = mutate(project(tmp_path, files))
    assert (verdicts(result, "add"), verdicts(result, "shown")) == ({"killed"}, {"killed"})


@pytest.mark.parametrize(("python", "header"), [("3.8", "def add(a):"), ("3.13", "def add[T](a: T):")])
def test_the_project_runs_on_its_own_python(tmp_path, python, header):
    require_python(python)
    files = {
        "pyproject.toml": f'{PYPROJECT}requires-python = "=={python}.*"\n',
        "shop.py": f"{header}\n    return a + 1\n",
        "test_shop.py": TEST,
    }
    result = mutate(project(tmp_path, files))
    assert (result.status, verdicts(result, "add")) == ("passed", {"killed"})


@pytest.fixture
def partly_red(tmp_path):
    files = {
        "shop/__init__.py": ADD.format("add"),
        "shop/legacy.py": ADD.format("old"),
        "tests/test_good.py": TEST,
        "tests/test_red.py": "def test_red():\n    assert 1 + 1 == 3\n",
        "tests/test_uncollected.py": "import nowhere\n",
    }
    return project(tmp_path, files)


def test_a_red_suite_is_an_error_that_names_each_test(partly_red):
    result = mutate(partly_red)
    assert result.status == "error"
    details = {(finding.code, finding.path): finding.detail for finding in result.findings}
    assert "assert (1 + 1) == 3" in details["red-suite", "tests/test_red.py"]
    assert "nowhere" in details["red-suite", "tests/test_uncollected.py"]


def test_the_settings_narrow_files_and_tests_and_the_summary_says_so(partly_red):
    result = mutate(partly_red, mutate=["shop/", "!legacy.py"], mutation_tests=["tests/test_good.py"])
    assert (result.status, verdicts(result, "add"), verdicts(result, "old")) == ("passed", {"killed"}, set())
    assert "only shop/, !legacy.py" in result.reason
    assert "only the tests tests/test_good.py" in result.reason


def test_a_survivor_that_was_spared_the_slow_tests_says_so(tmp_path):
    tests = """\
        import shop

        def test_quick():
            shop.both(2)

        def test_slow():
            assert (shop.both(2), shop.alone(2)) == (3, 3)
        """
    root = project(tmp_path, {"shop.py": ADD.format("both") + ADD.format("alone"), "test_shop.py": tests})
    result = mutate(root, mutation_slow_tests=["*slow"], min_mutation_score=50)
    assert (result.status, verdicts(result, "both"), verdicts(result, "alone")) == ("passed", {"survived"}, {"killed"})
    assert result.facts["sampled"] == ["shop.x_both__mutmut_1", "shop.x_both__mutmut_2"]
    assert "2 not tried on the slow tests" in result.reason
    assert all("The slow ones were not tried" in finding.message for finding in result.findings)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"mutate": ["shpo/"]}, "matches no Python file"), ({"mutation_tests": ["tests/gone.py"]}, "tests/gone.py")],
)
def test_a_setting_that_names_nothing_is_an_error(partly_red, settings, cause):
    result = mutate(partly_red, **settings)
    assert result.status == "error"
    assert cause in result.reason


def test_a_file_that_does_not_parse_is_an_error_and_the_rest_is_still_judged(tmp_path):
    files = {"shop/__init__.py": ADD.format("add"), "shop/broken.py": "def broken(:\n", "tests/test_shop.py": TEST}
    result = mutate(project(tmp_path, files))
    assert (result.status, verdicts(result, "add")) == ("error", {"killed"})
    assert [(finding.code, finding.path) for finding in result.findings] == [("unanalysed", "shop/broken.py")]


def test_a_suite_that_ends_the_interpreter_is_an_error_that_names_the_test(tmp_path):
    files = {"shop.py": ADD.format("add"), "test_shop.py": "import os\ndef test_leaves():\n    os._exit(0)\n"}
    result = mutate(project(tmp_path, files))
    assert result.status == "error"
    assert "test_shop.py::test_leaves" in result.reason


def test_a_suite_named_for_unittest_is_found(tmp_path):
    assert verdicts(mutate(project(tmp_path, {"shop.py": ADD.format("add"), "tests.py": TEST})), "add") == {"killed"}


def test_skipped_and_expected_failures_kill_nothing(tmp_path):
    tests = """\
        import pytest, shop

        @pytest.mark.xfail
        def test_expected():
            assert shop.add(2) == 99

        def test_skips():
            if shop.add(2) != 3:
                pytest.skip()
        """
    assert blocking_symbols(mutate(project(tmp_path, {"shop.py": ADD.format("add"), "test_shop.py": tests}))) == {"add"}
