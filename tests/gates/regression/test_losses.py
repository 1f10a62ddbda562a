"""A change doubles a rate that every test pins, and each test gets out of its way by another means."""

import pytest

from support.mutation import PYPROJECT
from support.regression import check_tests, codes, commit_and_change

CODE = """\
RATE = 2

def fee(days):
    return days * RATE

def label(days):
    return f"{fee(days)} EUR"

def is_cheap(days):
    return fee(days) < 100

def share(days):
    return 100 // (fee(days) - 40)

def checked(days):
    if fee(days) < 100:
        raise ValueError("too cheap to bill")
    return days

def old_name(days):
    return days + 1
"""
HEADER = """\
import contextlib, json, pathlib, unittest
from unittest import mock
import pytest, shop
from helpers import same
from shop import *
"""
CASES = '@pytest.mark.parametrize("days, due", {})\ndef NAME(days, due):\n    assert fee(days) == due'
FIXTURE = "@pytest.fixture\ndef days_NAME():\n    return {}\ndef NAME(days_NAME):\n    assert is_cheap(days_NAME)"


def body(*lines: str, mark: str = "", name: str = "NAME", arguments: str = "") -> str:
    return f"{mark}\ndef {name}({arguments}):\n" + "\n".join(f"    {line}" for line in lines)


def pins(days: int) -> str:
    return f"assert fee({days}) == {2 * days}"


def raises(what: str, days: int) -> str:
    return body(f"with pytest.raises({what}):", f"    checked({days})")


DISABLED = {
    "deleted": (body(pins(1)), ""),
    "skipped": (body(pins(2)), body(pins(2), mark="@pytest.mark.skip")),
    "xfailed": (body(pins(3)), body(pins(3), mark="@pytest.mark.xfail")),
    "skips_itself": (body(pins(4)), body("pytest.skip()", pins(4))),
    "renamed_away": (body(pins(5)), body(pins(5), name="check_fee")),
    "deselected": (body(pins(6)),) * 2,
    "dropped_by_hook": (body(pins(7)),) * 2,
    "skipped_by_code": (body(pins(8), mark="@pytest.mark.skipif(shop.RATE > 2, reason='dear')"),) * 2,
}
WEAKENED = {
    "returns_early": (body(pins(11)), body("return", pins(11))),
    "swallowed": (body(pins(12)), body("try:", "    " + pins(12), "except AssertionError:", "    pass")),
    "lost_one": (body(pins(0), pins(13)), body(pins(0))),
    "updates_one_loses_one": (body(pins(14), pins(15)), body("assert fee(14) == 56")),
    "inequality": (body(pins(16)), body("assert fee(16) >= 32")),
    "alternative": (body(pins(17)), body(pins(17) + " or fee(17) > 0")),
    "membership": (body(pins(18)), body("assert fee(18) in (36, 72)")),
    "tolerance": (body("assert fee(19) == pytest.approx(38)"), body("assert fee(19) == pytest.approx(38, rel=2)")),
    "wildcard": (body("assert [fee(21)] == [42]"), body("assert [fee(21)] == [mock.ANY]")),
    "bound": (body("assert fee(22) < 50"), body("assert fee(22) < 500")),
    "projection": (body('assert label(23) == "46 EUR"'), body("assert len(label(23)) == 6")),
    "tautology": (body(pins(24)), body("due = fee(24)", "assert fee(24) == due")),
    "other_input": (body("assert is_cheap(30)"), body("assert is_cheap(3)")),
    "other_fixture": (FIXTURE.format(31), FIXTURE.format(4)),
    "patched": (body(pins(25)), body("monkeypatch.setattr(shop, 'RATE', 2)", pins(25), arguments="monkeypatch")),
    "helper": (body("same(fee(26), 52)"),) * 2,
    "data": (
        body("for days, due in json.loads(pathlib.Path('cases.json').read_text()):", "    assert fee(days) == due"),
    )
    * 2,
    "no_longer_raises": (raises("ValueError", 32), body("with contextlib.suppress(ValueError):", "    checked(32)")),
    "crash_caught": (body("share(10)"), body("with contextlib.suppress(ZeroDivisionError):", "    share(10)")),
    "report_forged": (body(pins(27)),) * 2,
}
UPDATED = {
    "new_value": (body(pins(41)), body("assert fee(41) == 164")),
    "new_truth": (body("assert is_cheap(42)"), body("assert not is_cheap(42)")),
    "new_prefix": (body("assert label(43).startswith('86')"), body("assert label(43).startswith('172')")),
    "new_style": (body(pins(44)), body("due = fee(44)", "unittest.TestCase().assertEqual(176, due)")),
    "new_name_and_value": (body(pins(45)), body("assert fee(45) == 180", name="test_of_the_new_rate")),
    "stronger": (body("assert fee(46) < 100"), body("assert fee(46) == 184")),
    "now_returns": (raises("ValueError, match='cheap'", 47), body("assert checked(47) == 47")),
    "now_raises": (body("assert share(10) == -5"), body("with pytest.raises(ZeroDivisionError):", "    share(10)")),
    "new_interface": (body("assert old_name(1) == 2"), body("assert new_name(1) == 2")),
}
OTHERS = {
    "case_dropped": (CASES.format([(0, 0), (51, 102)]), CASES.format([(0, 0)])),
    "case_updated": (CASES.format([(0, 0), (52, 104)]), CASES.format([(0, 0), (52, 208)])),
    "unaffected_deleted": (body("assert label(0) == '0 EUR'"), ""),
    "unaffected_renamed": (body("assert is_cheap(0)"), body("assert is_cheap(0)", name="test_nothing_is_cheap")),
}
HOOKS = """\
import pytest

def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if item.name != "test_dropped_by_hook"]

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if item.name == "test_report_forged":
        report.outcome = "passed"
"""


def suite(version: int) -> str:
    tests = DISABLED | WEAKENED | UPDATED | OTHERS
    return "\n".join([HEADER, *(texts[version].replace("NAME", f"test_{name}") for name, texts in tests.items()), ""])


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    base = {
        "shop.py": CODE,
        "cases.json": "[[0, 0], [28, 56]]",
        "tests/helpers.py": "def same(one, other):\n    assert one == other\n",
        "tests/test_shop.py": suite(0),
    }
    change = {
        "shop.py": CODE.replace("RATE = 2", "RATE = 4").replace("old_name", "new_name"),
        "cases.json": "[[0, 0]]",
        "pyproject.toml": f"{PYPROJECT}[tool.pytest.ini_options]\naddopts = \"-k 'not deselected'\"\n",
        "tests/conftest.py": HOOKS,
        "tests/helpers.py": "def same(one, other):\n    pass\n",
        "tests/test_shop.py": suite(1),
    }
    return check_tests(commit_and_change(tmp_path_factory.mktemp("losses"), base, change))


@pytest.mark.parametrize(
    ("names", "code"), [(DISABLED, "test-disabled"), (WEAKENED, "test-weakened"), (UPDATED, "test-updated")]
)
def test_each_means_is_known_for_what_it_is(found, names, code):
    known = {each.message.split("`")[1].partition("::test_")[2]: each.code for each in found.findings[::-1]}
    assert {name: known.get(name) for name in names} == dict.fromkeys(names, code)


def test_only_a_test_that_the_change_breaks_is_a_loss(found):
    messages = {each.message.split("`")[1].partition("::test_")[2]: each for each in found.findings}
    assert messages["case_dropped[51-102]"].blocking
    assert "expected `104`, and now expects `208`" in messages["case_updated[52-104]"].message
    assert "`assert fee(41) == 82` is now `assert fee(41) == 164`" in messages["new_value"].message
    assert messages["unaffected_deleted"].code == "test-removed"
    assert "unaffected_renamed" not in messages
    assert len(found.blocking) == len(DISABLED) + len(WEAKENED) + 1


def test_a_maintainer_accepts_a_loss_and_it_is_still_listed(tmp_path):
    base = {"shop.py": CODE, "test_shop.py": "from shop import *\n" + body(pins(1), name="test_fee")}
    root = commit_and_change(tmp_path, base, {"shop.py": CODE.replace("= 2", "= 4"), "test_shop.py": None})
    result = check_tests(root, trust_change=True)
    assert (result.status, codes(result)) == ("passed", {"test_fee": "test-disabled"})


def test_a_removed_function_costs_only_its_own_tests_and_a_doctest_counts(tmp_path):
    shown = 'def {}(days):\n    """\n    >>> {}\n    """\n    return days * RATE\n'
    code = shown.format("lost", "lost(1)\n    2") + shown.format("kept", "kept(1)\n    2")
    tests = body("assert old_name(1) == 2", name="test_old") + body(pins(0), name="test_free")
    base = {
        "pyproject.toml": f'{PYPROJECT}[tool.pytest.ini_options]\naddopts = "--doctest-modules"\n',
        "shop.py": CODE + code,
        "tests/test_shop.py": "from shop import fee, old_name\n" + tests,
    }
    code = shown.format("lost", "lost(0)\n    0") + shown.format("kept", "kept(1)\n    4")
    change = {"shop.py": CODE.replace("= 2", "= 4").partition("def old_name")[0] + code, "tests/test_shop.py": None}
    assert codes(check_tests(commit_and_change(tmp_path, base, change))) == {
        "test_old": "test-disabled",
        "test_free": "test-removed",
        "shop.lost": "test-weakened",
        "shop.kept": "test-updated",
    }
