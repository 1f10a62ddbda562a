"""With a base, only what the change introduces blocks."""

from pathlib import Path

import pytest

from forge.gates.mutmut.tree import MutatedTree
from forge.project import launch
from forge.sandbox.launch import Launcher
from support.command import write
from support.gates import commit
from support.mutation import blocking_symbols, findings_about, mutate, project, verdicts

GOOD = "def fee(total):\n    return total * 2 + 1\n"
LEGACY = "def legacy(a):\n    b = a * 5\n    return b - 7\n"
NAMES = ("direct", "helped", "fed", "dropped", "skipped", "untouched")
TESTS = """\
import pathlib, pytest
from helpers import same
from shop.fees import fee
from shop.many import *

def test_fee():
    assert fee(3) == 7

def test_direct():
    assert direct(3) == 7

def test_helped():
    same(helped(3), 7)

def test_fed():
    for line in pathlib.Path("tests/cases.txt").read_text().split():
        assert fed(int(line)) == 2 * int(line) + 1

def test_dropped():
    assert dropped(3) == 7

def test_skipped():
    assert skipped(3) == 7

def test_untouched():
    assert untouched(3) == 7
"""


@pytest.fixture
def root(tmp_path):
    files = {
        "shop/__init__.py": "",
        "shop/fees.py": GOOD + LEGACY,
        "shop/many.py": "".join(GOOD.replace("fee", name) for name in NAMES),
        "tests/helpers.py": "def same(one, other):\n    assert one == other\n",
        "tests/cases.txt": "0 3",
        "tests/test_shop.py": TESTS,
    }
    return commit(project(tmp_path, files))


def test_comments_moves_and_renames_are_not_changes(root):
    renamed = '"""Old."""\n\n\n' + LEGACY.replace("legacy(a):", "ancient(a):  # kept")
    result = mutate(write(root, {"shop/fees.py": "# Fees.\n" + GOOD, "shop/old.py": renamed}), base="main")
    assert (result.status, result.facts["total"]) == ("passed", 0)


def test_old_survivors_of_an_edited_function_are_shown_and_do_not_block(root):
    edited = LEGACY.replace("b =", "product =").replace("b -", "product -")
    result = mutate(write(root, {"shop/fees.py": GOOD + edited}), base="main")
    assert (result.status, result.facts["score"]) == ("passed", 0)
    assert {finding.note for finding in findings_about(result, "legacy")} == {"already in the base"}


def test_an_old_survivor_in_a_reworded_statement_does_not_excuse_another_statement(tmp_path):
    code = "def pair(a):\n    first = -a\n    return first, -a\n"
    test = "from shop import pair\ndef test_pair():\n    assert pair(1)[0] {}\n"
    commit(project(tmp_path, {"shop.py": code, "test_shop.py": test.format("== -1")}))
    files = {"shop.py": code.replace("first, -a", "[first, -a]"), "test_shop.py": test.format("!= None")}
    assert {each.line for each in mutate(write(tmp_path, files), base="main").blocking} == {2}


def test_a_new_line_and_a_second_copy_block_and_the_old_lines_do_not(root):
    longer = LEGACY.replace("    return", "    b //= 3\n    return")
    result = mutate(write(root, {"shop/fees.py": GOOD + longer + LEGACY.replace("legacy", "copy")}), base="main")
    assert blocking_symbols(result) == {"legacy", "copy"}
    assert {finding.line for finding in findings_about(result, "legacy") if finding.blocking} == {5}


def test_tests_weakened_in_any_way_block_in_code_that_did_not_change(root):
    weaker = (
        TESTS.replace("assert direct(3) == 7", "direct(3)")
        .replace("def test_dropped():\n    assert dropped(3) == 7\n", "")
        .replace("def test_skipped", "@pytest.mark.skip\ndef test_skipped")
    )
    files = {
        "tests/test_shop.py": weaker,
        "tests/helpers.py": "def same(one, other):\n    pass\n",
        "tests/cases.txt": "0",
    }
    result = mutate(write(root, files), base="main")
    assert blocking_symbols(result) == {"direct", "helped", "fed", "dropped", "skipped"}
    assert "in 5 changed or retested functions" in result.reason


GROWING = {
    "case": ("@mark.parametrize('n', [1, 2], ids=['a', 'b'])", "@mark.parametrize('n', [0, 1, 2], ids=[*'zab'])"),
    "listed": ("ROWS = [1, 2]\n@mark.parametrize('n', ROWS)", "ROWS = [1, 5, 2]\n@mark.parametrize('n', ROWS)"),
    "swapped": ("@mark.parametrize('n', [0, 3])", "@mark.parametrize('n', [0, 0, 0])"),
    "marked": ("@mark.parametrize('n', [3])", "@mark.parametrize('n', [0, pytest.param(3, marks=mark.skip)])"),
    "fed": ("@mark.parametrize('n', [3])", "@mark.parametrize('n', [3])\n@mark.usefixtures('tmp_path')"),
}
ENDINGS = {
    "appended": "{}; assert appended(0) == 1",
    "preceded": "n = 0; {}",
    "skipping": "{}; pytest.skip()",
    "shadowed": "{}; Fault = None",
}


def test_a_changed_test_selects_only_the_functions_in_which_it_catches_less(tmp_path):
    def tests(version):
        text = "import pytest\nfrom pytest import mark\nfrom shop import *\nFault = 0\n"
        for name, marks in GROWING.items():
            text += f"{marks[version]}\ndef test_{name}(n):\n    assert {name}(n) == n * 2 + 1\n"
        for name, ending in ENDINGS.items():
            check = f"assert {name}(n) == n * 2 + 1 or Fault"
            text += f"def test_{name}(n=3):\n    {ending.format(check) if version else check}\n"
        return text

    code = "".join(f"def {name}(n):\n    return n * 2 + 1\n" for name in (*GROWING, *ENDINGS))
    commit(project(tmp_path, {"shop.py": code, "test_shop.py": tests(0)}))
    result = mutate(write(tmp_path, {"test_shop.py": tests(1)}), base="main")
    mutated = {name for name in (*GROWING, *ENDINGS) if verdicts(result, name)}
    assert mutated == blocking_symbols(result) == {"swapped", "marked", "preceded", "skipping"}
    assert "3 tests only grew" in result.reason
    assert "still catch what they did in 2 other functions" in result.reason


def test_a_conftest_that_hides_failures_blocks(root):
    hider = "def pytest_collection_modifyitems(items):\n    for item in items:\n        item.add_marker('xfail')\n"
    assert blocking_symbols(mutate(write(root, {"tests/conftest.py": hider}), base="main")) == {"fee", *NAMES}


def test_a_change_that_stops_calling_a_function_leaves_it_untested(root):
    commit(
        write(root, {"shop/fees.py": "def fee(total):\n    return twice(total) + 1\ndef twice(a):\n    return a * 2\n"})
    )
    result = mutate(
        write(root, {"shop/fees.py": GOOD + "def twice(a):\n    return a * 2\n"}), base="main", min_mutation_score=100
    )
    assert blocking_symbols(result) == {"twice"}


@pytest.mark.parametrize(("trusted", "blocked"), [(False, {"extra"}), (True, set())])
def test_a_change_cannot_excuse_itself(root, trusted, blocked):
    extra = "def extra(a):\n    return a + 9  # pragma: no mutate\n"
    assert blocking_symbols(mutate(write(root, {"shop/extra.py": extra}), base="main", trust_change=trusted)) == blocked


def test_after_a_whole_check_the_base_runs_nothing_again(root, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("FORGE_RESULTS", str(tmp_path_factory.mktemp("results")))
    mutate(root)
    ran, lay_out, run = [], launch.lay_out, Launcher.run

    def noting(self, job, tree, **rest):
        if not tree.places:
            ran.append(Path(tree.root).name)
        return run(self, job, tree, **rest)

    monkeypatch.setattr(Launcher, "run", noting)
    monkeypatch.setattr(
        launch, "lay_out", lambda project, *rest: ran.append(project.root.name) or lay_out(project, *rest)
    )
    result = mutate(write(root, {"shop/fees.py": GOOD + LEGACY.replace("- 7", "- 8")}), base="main")
    assert "already in the base" in {finding.note for finding in findings_about(result, "legacy")}
    assert set(ran) == {"head"}


WELL_TESTED = "def price(a):\n" + "    a = a * 3 + 1\n" * 6 + "    return a\n"
PRICE_TEST = "from shop import price\ndef test_price():\n    assert price(1) == 1093\n"


@pytest.mark.parametrize(
    ("code", "counts_price"),
    [
        (WELL_TESTED + "def refund(a):\n    return a > 100\n", False),
        (WELL_TESTED.replace("    return", "    if a > 5000:\n        a -= 1\n    return"), True),
    ],
)
def test_neither_an_unrelated_test_nor_the_rest_of_its_function_dilutes_changed_code(tmp_path, code, counts_price):
    commit(project(tmp_path, {"shop.py": WELL_TESTED, "test_shop.py": PRICE_TEST}))
    again = "    assert price(0) == 364\n"
    result = mutate(write(tmp_path, {"shop.py": code, "test_shop.py": PRICE_TEST + again}), base="main")
    assert (result.status, result.facts["changed_score"], result.facts["score"] >= 70) == ("failed", 0, counts_price)


def test_old_survivors_do_not_sink_changed_code(tmp_path):
    code = "def price(a):\n    if a < 0:\n" + "        a = a * 7 - 2\n" * 4 + "    return a\n"
    commit(project(tmp_path, {"shop.py": code, "test_shop.py": PRICE_TEST.replace("1093", "1")}))
    files = {"shop.py": code.replace("return a", "return (a * 3 + 1090) * 1"), "test_shop.py": PRICE_TEST}
    result = mutate(write(tmp_path, files), base="main")
    assert (result.status, result.facts["score"] < 70 <= result.facts["changed_score"] < 100) == ("passed", True)


def test_a_new_raise_that_no_test_reaches_counts_and_a_reworded_one_does_not(tmp_path):
    guard = "def {}(a: int) -> int:\n    if a < 0:\n        raise {}\n    return a\n"
    tests = "from shop import *\ndef test_all():\n    assert (old(0), new(0)) == (0, 0)\n"
    code = guard.format("old", "KeyError('It is negative')") + "def new(a: int) -> int:\n    return a\n"
    commit(project(tmp_path, {"shop.py": code, "test_shop.py": tests}))
    code = guard.format("old", "KeyError('It is under zero')") + guard.format("new", "ValueError('It is negative')")
    result = mutate(write(tmp_path, {"shop.py": code}), base="main")
    assert ({each.code for each in findings_about(result, "old")}, blocking_symbols(result)) == (
        {"error-text"},
        {"new"},
    )
    assert {each.code for each in findings_about(result, "new")} == {"untested"}


@pytest.mark.parametrize(
    ("code", "options", "status"),
    [
        (WELL_TESTED.replace("    return", "    calls = 0\n    return"), {}, "passed"),
        (WELL_TESTED.replace("    return", "    calls = 0\n    return"), {"model_written": True}, "failed"),
        (WELL_TESTED.replace("    return", "    calls = a + 1\n    return"), {}, "failed"),
        (WELL_TESTED.replace("    return a", "    if a:\n        return a\n    return -a"), {}, "failed"),
        (WELL_TESTED.replace("return a", "note(a)\n    return a") + "def note(a):\n    return -a\n", {}, "failed"),
    ],
    ids=["two survivors", "by a model", "three survivors", "not reached", "in a new function"],
)
def test_a_few_survivors_pass_only_in_an_edit_that_the_tests_run(tmp_path, code, options, status):
    commit(project(tmp_path, {"shop.py": WELL_TESTED, "test_shop.py": PRICE_TEST}))
    result = mutate(write(tmp_path, {"shop.py": code}), base="main", max_new_survivors=2, **options)
    assert (result.status, "allows its 2 survivors" in result.reason) == (status, status == "passed")


def test_a_new_test_selects_what_it_reaches_only_where_no_code_is_edited(tmp_path):
    commit(project(tmp_path, {"shop.py": WELL_TESTED + LEGACY, "test_shop.py": PRICE_TEST}))
    write(tmp_path, {"test_more.py": "from shop import legacy\ndef test_legacy():\n    legacy(1)\n"})
    assert findings_about(mutate(tmp_path, base="main"), "legacy")
    result = mutate(write(tmp_path, {"shop.py": WELL_TESTED.replace("a * 3", "3 * a") + LEGACY}), base="main")
    assert (result.status, findings_about(result, "legacy")) == ("passed", [])


@pytest.mark.parametrize(("weakened", "blocked"), [("RATE == 4", {"rate"}), ("OTHER == 1", set())])
def test_code_that_runs_on_import_is_blamed_only_for_what_a_changed_test_caught(tmp_path, weakened, blocked):
    code = "def rate():\n    return 4\nRATE, OTHER = rate(), 1\n"
    tests = "from shop import *\ndef test_rate():\n    assert RATE == 4\ndef test_other():\n    assert OTHER == 1\n"
    commit(project(tmp_path, {"shop.py": code, "test_shop.py": tests}))
    result = mutate(write(tmp_path, {"test_shop.py": tests.replace(weakened, "True")}), base="main")
    assert blocking_symbols(result) == blocked


def test_a_mutant_that_was_not_tried_in_the_base_is_no_old_survivor(tmp_path, monkeypatch):
    monkeypatch.setattr(MutatedTree, "retry_limit", lambda *_: 0)
    tests = "from shop import *\ndef test_rate():\n    assert RATE == 4\n"
    commit(project(tmp_path, {"shop.py": "def rate():\n    return 4\nRATE = rate()\n", "test_shop.py": tests}))
    result = mutate(write(tmp_path, {"test_shop.py": tests.replace("RATE == 4", "True")}), base="main")
    assert blocking_symbols(result) == {"rate"}
    assert "no time was left to try 1 mutant in the base" in result.reason


def test_a_change_to_a_test_that_was_skipped_selects_nothing(tmp_path):
    skipped = "import pytest, shop\ndef test_legacy():\n    shop.legacy(1)\n    pytest.skip('No locale')\n"
    commit(project(tmp_path, {"shop.py": WELL_TESTED + LEGACY, "test_shop.py": PRICE_TEST, "test_more.py": skipped}))
    result = mutate(write(tmp_path, {"test_more.py": skipped.replace("(1)", "(2)")}), base="main")
    assert (result.status, result.facts["total"]) == ("passed", 0)


@pytest.mark.parametrize(
    ("command", "blocked"), [("sys.executable, 'tests/judge.py'", {"fee"}), ("sys.executable, '-V'", set())]
)
def test_a_script_that_no_test_loads_matters_only_to_tests_that_run_it(tmp_path, command, blocked):
    test = "import shop, subprocess, sys\ndef test_fee():\n"
    test += f"    subprocess.run([{command}, str(shop.fee(3))], check=True)\n"
    script = "import sys\nassert sys.argv[1] == '7'\n"
    commit(project(tmp_path, {"shop.py": GOOD, "tests/test_shop.py": test, "tests/judge.py": script}))
    result = mutate(write(tmp_path, {"tests/judge.py": script.replace(" == '7'", "")}), base="main")
    assert blocking_symbols(result) == blocked
    assert blocked or "changed tests" not in result.reason


def test_a_changed_test_is_held_to_what_it_caught_through_another_files_import(tmp_path):
    files = {
        "shop.py": "RATE = 4\ndef rate():\n    return 4\ndef unused():\n    return 1\n",
        "test_a.py": "import shop\nshop.RATE, _ = shop.rate(), shop.unused()\ndef test_first():\n    assert shop\n",
        "test_b.py": "import shop\ndef test_rate():\n    assert shop.RATE == 4\n",
    }
    commit(project(tmp_path, files))
    result = mutate(write(tmp_path, {"test_b.py": files["test_b.py"].replace(" == 4", "")}), base="main")
    assert (blocking_symbols(result), result.facts["total"]) == ({"rate"}, 1)
