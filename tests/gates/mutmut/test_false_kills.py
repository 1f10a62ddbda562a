"""A kill counts only where the mutant is what made the test fail."""

import pytest

from support.mutation import codes, mutate, project, verdicts

NAMES = ("in_process", "in_project", "in_temporary", "in_home", "by_deleting", "after_another", "shared", "flaky")
CODE = "".join(f"def {name}(a):\n    return a * 3 + 1\n" for name in NAMES) + (
    "def spins(a):\n    while a < 3:\n        a += 1\n    return a\n"
    "def sleeps(wait):\n    wait(0)\n"
    "def exits(leave):\n    leave(False)\n"
    "def only_slowly(a):\n    return a + 1\n"
    "KEPT = {}\ndef keep(value):\n    KEPT[0] = value\n"
    "def lazy(a):\n    if not KEPT:\n        keep(a + 1)\n    return KEPT[0]\n"
)
TESTS = """\
import os, pathlib, tempfile, time
import pytest
import shop

SEEN = []

def once(path):
    assert not path.exists()
    path.touch()

def test_process():
    assert "called" not in SEEN
    SEEN.append("called")
    shop.in_process(2)

def test_project():
    once(pathlib.Path("left-behind"))
    shop.in_project(2)

def test_temporary():
    once(pathlib.Path(tempfile.gettempdir(), "left-behind"))
    shop.in_temporary(2)

def test_home():
    once(pathlib.Path.home() / ".left-behind")
    shop.in_home(2)

def test_deleting():
    os.remove("tests/data.txt")
    shop.by_deleting(2)

def test_first():
    SEEN.append("first")

def test_second():
    assert "first" in SEEN
    shop.after_another(2)

@pytest.fixture(scope="session")
def made():
    return shop.shared(2)

def test_makes(made):
    pass

def test_checks(made):
    assert made == 7

def test_flaky(request):
    shop.flaky(2)
    # Stands for chance: it holds only in the one process that collected the tests.
    assert os.getpid() == COLLECTED_BY and "BaselineJob" in " ".join(__import__("sys").argv)

COLLECTED_BY = os.getpid()

def test_quickly():
    shop.only_slowly(2)

def test_slowly():
    assert shop.only_slowly(2) == 3

def test_fills():
    shop.lazy(2)

def test_reads_what_is_kept():
    assert shop.lazy(9) == 3

def test_spins():
    assert shop.spins(0) == 3

def test_sleeps():
    shop.sleeps(lambda seconds: time.sleep(600 if seconds else 0))

def test_exits():
    shop.exits(lambda now: now and os._exit(0))
"""


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    files = {"shop.py": CODE, "tests/test_shop.py": TESTS, "tests/data.txt": ""}
    root = project(tmp_path_factory.mktemp("kills"), files)
    return mutate(root, min_mutation_score=100, mutation_slow_tests=["*::test_slowly"])


@pytest.mark.parametrize("name", NAMES[:5])
def test_what_one_run_leaves_behind_kills_no_later_mutant(result, name):
    assert verdicts(result, name) == {"survived"}


def test_a_test_that_needs_an_earlier_one_kills_nothing_by_running_alone(result):
    assert verdicts(result, "after_another") == {"survived"}


def test_a_shared_fixture_carries_the_mutant_to_the_test_that_checks_it(result):
    assert verdicts(result, "shared") == {"killed"}


def test_a_stored_value_carries_the_mutant_to_a_test_that_never_gets_to_its_statement(result):
    assert verdicts(result, "lazy") == {"killed"}


def test_slow_tests_have_their_say_before_the_gate_blocks(result):
    assert (verdicts(result, "only_slowly"), "sampled" in result.facts) == ({"killed"}, False)


def test_a_test_that_fails_without_the_mutant_too_kills_nothing(result):
    assert verdicts(result, "flaky") == {"unstable"}
    assert codes(result, "flaky") == {"unstable"}


def test_hangs_and_crashes_are_caught_and_named(result):
    assert "timeout" in verdicts(result, "spins") & verdicts(result, "sleeps")
    assert "crashed" in verdicts(result, "exits")
    assert "by a time-out" in result.reason
    assert "1 by a crash" in result.reason


def test_a_test_that_reads_the_source_catches_nothing_by_that(tmp_path):
    code = "def add(a):\n    return a + 1\nTHREE = add(2)\n"
    test = "import shop\ndef test_text():\n    shop.add(2)\n    assert 'a + 1\\n' in open(shop.__file__).read()\n"
    assert verdicts(mutate(project(tmp_path, {"shop.py": code, "test_shop.py": test})), "add") == {"survived"}


def test_a_flaky_test_is_left_out_and_the_others_still_judge(tmp_path):
    tests = """\
        import shop, sys

        def test_flaky():
            shop.add(2)
            assert "BaselineJob" in " ".join(sys.argv)

        def test_add():
            assert shop.add(2) == 3
        """
    result = mutate(project(tmp_path, {"shop.py": "def add(a):\n    return a + 1\n", "test_shop.py": tests}))
    assert (result.status, verdicts(result, "add")) == ("passed", {"killed"})
