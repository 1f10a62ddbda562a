"""What the plugin makes of real pytest's reports. It fails if pytest moves anything that the plugin reads."""

import json
import os
import subprocess
import sys

import pytest

from forge.sandbox.guest.pytest_plugin import FAILED, PASSED, SKIPPED, XFAILED
from support.command import write

RUN = """\
import json, sys
from forge.sandbox.guest.pytest_plugin import Collector, hook, run_pytest

class Watcher(Collector):
    failures = {}

    @hook(hookwrapper=True)
    def pytest_runtest_makereport(self, item, call):
        yield
        if call.excinfo:
            self.failures[item.name] = call.excinfo.typename

watcher = Watcher()
run_pytest(["--continue-on-collection-errors"], watcher, isolated=sys.argv[1] == "True")
results = {id.rpartition("::")[2]: each._asdict() for id, each in watcher.results.items()}
print(json.dumps([results, watcher.failures]))
"""
TESTS = """\
import unittest, pytest, shop

@pytest.fixture
def unwritten():
    raise NotImplementedError

@pytest.fixture
def messy():
    yield
    raise OSError("left open")

def test_good(): ...
def test_wrong(): assert 1 + 1 == 3
def test_chained(): shop.pay()
def test_group(): raise ExceptionGroup("two", [KeyError("a"), TypeError("b")])
def test_setup(unwritten): ...
def test_teardown(messy): ...
def test_skipped(): pytest.skip("not yet")

@pytest.mark.xfail(reason="known")
def test_excused(): ...

class TestOld(unittest.TestCase):
    def test_case(self): self.assertEqual(1, 2)
"""
SHOP = (
    "def pay():\n    try:\n        {}['a']\n    except KeyError as error:\n        raise ValueError('no') from error\n"
)


def collect(folder, isolated=False):
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        [sys.executable, "-c", RUN, str(isolated)], cwd=folder, env=env, capture_output=True, check=True
    )
    return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture(scope="module")
def collected(tmp_path_factory):
    files = {"test_shop.py": TESTS, "shop.py": SHOP, "test_broken.py": "from shop import refund\n"}
    return collect(write(tmp_path_factory.mktemp("suite"), files))


def test_only_a_test_that_is_called_and_fails_in_no_phase_has_passed(collected):
    assert {name: (each["outcome"], each["phase"]) for name, each in collected[0].items()} == {
        "test_good": (PASSED, "call"),
        **dict.fromkeys(["test_wrong", "test_chained", "test_group", "test_case"], (FAILED, "call")),
        "test_setup": (FAILED, "setup"),
        "test_teardown": (FAILED, "teardown"),
        "test_skipped": (SKIPPED, "call"),
        "test_excused": (XFAILED, "call"),
        "test_broken.py": (FAILED, "collect"),
    }


def test_a_failure_has_its_message_its_exceptions_and_its_files(collected):
    results = collected[0]
    assert results["test_wrong"]["reason"] == results["test_wrong"]["explanation"] == "assert (1 + 1) == 3"
    assert results["test_skipped"]["reason"] == "not yet"
    assert results["test_chained"]["explanation"] == "KeyError: 'a'\nValueError: no"
    assert sorted(results["test_chained"]["files"]) == ["shop.py", "test_shop.py"]
    assert results["test_group"]["errors"] == ["KeyError", "TypeError"]
    assert results["test_setup"]["errors"] == ["NotImplementedError"]
    assert "ImportError" in results["test_broken.py"]["errors"]
    assert "shop.py" in results["test_broken.py"]["files"]


def test_a_wrapper_sees_the_failure_of_a_unittest_case(collected):
    assert collected[1]["test_case"] == "AssertionError"


@pytest.mark.parametrize(("isolated", "outcome"), [(False, SKIPPED), (True, FAILED)])
def test_an_isolated_run_obeys_no_conftest_around_it(tmp_path, isolated, outcome):
    skipping = "import pytest\ndef pytest_runtest_setup():\n    pytest.skip()\n"
    write(tmp_path, {"pytest.ini": "", "conftest.py": skipping, "rules/test_rule.py": "def test_rule(): assert 0\n"})
    assert collect(tmp_path / "rules", isolated)[0]["test_rule"]["outcome"] == outcome


def test_the_asserts_of_a_plugin_are_rewritten_and_those_of_its_library_are_not(tmp_path):
    helper = "def check(value):\n    assert value == 1\n"
    files = {
        "site/shop-1.dist-info/METADATA": "Name: shop\nVersion: 1\n",
        "site/shop-1.dist-info/RECORD": "shop/__init__.py,,\npytest_shop.py,,\n",
        "site/shop-1.dist-info/entry_points.txt": "[pytest11]\nshop = pytest_shop\n",
        "site/shop/__init__.py": helper,
        "site/pytest_shop.py": helper,
        "test_shop.py": "import shop, pytest_shop as own\ndef test_shop(): shop.check(2)\ndef test_own(): own.check(2)",
    }
    env = os.environ | {"PYTHONPATH": str(write(tmp_path, files) / "site")}
    done = subprocess.run([sys.executable, "-c", RUN, "True"], cwd=tmp_path, env=env, capture_output=True, check=True)
    results = json.loads(done.stdout.splitlines()[-1])[0]
    assert (results["test_shop"]["reason"], results["test_own"]["reason"]) == ("AssertionError", "assert 2 == 1")
