"""Survivors that no test could catch, on the real CrossHair, with and without rules."""

import pytest

from support.mutation import blocking_symbols, codes, findings_about, mutate, project

CLAMP = """\
def clamp(x: int, low: int, high: int) -> int:
    if x < low:
        return low
    if x > high:
        return high
    return x
"""
CLAMP_TEST = """\
from shop import *

def test_clamp():
    assert [clamp(x, 0, 5) for x in (-1, 0, 3, 5, 6)] == [0, 0, 3, 5, 5]
"""
CHECKED = """\
def checked(x: int) -> int:
    if x < 0:
        raise ValueError("The amount is negative")
    return x
"""
CHECKED_TEST = """\
def test_checked():
    assert checked(0) == 0
    with __import__("pytest").raises(ValueError):
        checked(-1)
"""


def test_equivalent_mutants_and_error_texts_are_listed_and_leave_the_score(tmp_path):
    larger = "from typing import Literal\ndef larger(a: Literal[1, 2], b: int) -> int:\n    return a if a > b else b\n"
    tests = CLAMP_TEST + CHECKED_TEST + "def test_larger():\n    assert larger(1, 2) == larger(2, 1) == 2\n"
    result = mutate(project(tmp_path, {"shop.py": CLAMP + CHECKED + larger, "test_shop.py": tests}))
    assert result.status == "passed"
    assert codes(result, "checked") == {"error-text"}
    assert "equivalent" in codes(result, "clamp") | codes(result, "larger")
    assert result.facts["raw_score"] < 70 <= result.facts["score"]
    assert f"raw {result.facts['raw_score']:g}%" in result.reason


def test_an_equal_result_of_another_type_is_a_difference(tmp_path):
    code = "def cap(x: int) -> object:\n    return True if x > 1 else x\n"
    tests = "from shop import cap\ndef test_cap():\n    assert [cap(x) for x in (0, 1, 2)] == [0, 1, 1]\n"
    result = mutate(project(tmp_path, {"shop.py": code, "test_shop.py": tests}), min_mutation_score=100)
    assert (result.status, codes(result, "cap")) == ("failed", {"survived"})


def test_a_mutant_with_any_effect_is_not_set_aside(tmp_path):
    code = """\
        LOG = []

        def prints(x: int) -> None:
            print(x + 1)

        def stores(x: int) -> None:
            LOG.append(x + 1)

        def fills(items: list[int]) -> None:
            items.append(1)

        def rare(x: int) -> int:
            return 1 if x == 73519 else 0

        def floats(x: int) -> float:
            return x // 1 + 0.5 - 0.5

        def typed(x: int) -> object:
            return x // 1

        def defaulted(x: int = 1) -> int:
            return x

        def lazy(x: int):
            yield x + 1
        """
    names = ("fills", "lazy", "prints", "stores", "rare", "floats", "typed", "defaulted")
    tests = "import shop\ndef test_all():\n" + "".join(f"    shop.{name}(1)\n" for name in names[2:])
    tests += "    shop.fills([]), list(shop.lazy(1))\n"
    result = mutate(project(tmp_path, {"shop.py": code, "test_shop.py": tests}), min_mutation_score=1, proof_seconds=1)
    assert blocking_symbols(result) == set(names)
    assert {finding.code for finding in result.findings} == {"survived"}
    assert not any("generator" in finding.message for finding in result.findings)


RULES = """\
MODULE shop
OPERATION fee(total: int) -> int
  ASSUME total >= 0
  FREE: IF total >= 50 THEN result == 0
  PAID: OTHERWISE result == 5
OPERATION bonus(total: int) -> int
  SOME: ALWAYS result > total
OPERATION size(total: int) -> int
  ASSUME total > 10
  SAME: ALWAYS result == total
OPERATION echo(total: int) -> int
  ECHO: ALWAYS result == total
OPERATION forgotten(total: int) -> int
  LOST: ALWAYS result == total
"""
RULED = """\
def fee(total: int) -> int:
    return 0 if _free(total) else 5

def _free(total: int) -> bool:
    return total >= 50

def bonus(total: int) -> int:
    return total + 1

def size(total: int) -> int:
    if total > 0:
        return total
    return -total

def echo(total: int) -> int:
    return total

def forgotten(total: int) -> int:
    return total
"""
RULED_TESTS = """\
from shop import *

def test_all():
    assert (fee(0), fee(100), size(11), echo(1)) == (5, 0, 11, 1)
    assert bonus(1) > 1
"""


@pytest.fixture(scope="module")
def ruled(tmp_path_factory):
    files = {"rules/shop.rules": RULES, "src/shop/__init__.py": RULED, "tests/test_shop.py": RULED_TESTS}
    return mutate(project(tmp_path_factory.mktemp("ruled"), files), min_mutation_score=100)


def test_a_survivor_that_breaks_a_rule_gives_an_input_for_that_rules_test(ruled):
    assert ruled.facts["inputs"] == [{"operation": "fee", "rule": "FREE", "arguments": {"total": 50}}]
    assert "_free" in blocking_symbols(ruled)
    assert all(
        "`fee(total=50)` returns 0; the mutant returns 5" in each.message for each in findings_about(ruled, "_free")
    )


def test_where_the_rules_accept_both_the_reviewer_is_told(ruled):
    assert [(each.code, each.blocking) for each in findings_about(ruled, "bonus")] == [("open-rules", False)]


def test_differences_outside_what_is_assumed_do_not_count(ruled):
    assert codes(ruled, "size") == {"equivalent"}


def test_a_function_without_mutants_is_judged_by_the_mutants_of_its_rules(ruled):
    assert ruled.facts["rule_scores"] == {"echo": 100}
    assert [(each.code, each.blocking) for each in findings_about(ruled, "forgotten")] == [("untested", True)]
