"""Code that CrossHair's proof does not cover: state, floats and inputs past the bound. Each project is checked once."""

import pytest

from support.command import write
from support.gates import commit, run_gate

PYPROJECT = '[project]\nname = "shop"\nversion = "1"\n'
QUICK = {"proof_seconds": 1}

RULES = """\
MODULE shop
RECORD Line(cents: int, note: str)
OPERATION postage(grams: int) -> int
  LIGHT: IF grams < 500 THEN result == 4
  HEAVY: OTHERWISE result == 9
OPERATION square(n: int) -> int
  MEMO: ALWAYS result == n * n
OPERATION rate(zone: Literal["a", "b"]) -> int
  TABLE: ALWAYS result == (1 if zone == "a" else 2)
OPERATION plain(n: int) -> int
  OUTSIDE: ALWAYS result == n
OPERATION half(n: int) -> int
  ASSUME n >= 0
  FLOAT: ALWAYS result == n // 2
OPERATION third(n: int) -> int
  ASSUME n >= 0 and n % 3 == 0
  EXACT: ALWAYS result == int(n / 3)
OPERATION total(lines: list[Line]) -> int
  LONG: ALWAYS result == sum(line.cents for line in lines)
OPERATION tip(bill: Decimal) -> Decimal
  ASSUME 0 <= bill <= 1000
  HALVES: ALWAYS result == round_half_up(bill * Decimal("0.13"), 2)
OPERATION stars(n: int) -> str
  COSTLY: ALWAYS result == "*" * n
"""
CODE = """\
import os
from dataclasses import dataclass
from decimal import Decimal

_PRICES, _SQUARES, RATES = {"now": 4}, {}, {"a": 1, "b": 2}
BATCH = 7 * 59

@dataclass(frozen=True)
class Line:
    cents: int
    note: str

def postage(grams):
    prices = _PRICES
    if grams >= 500:
        prices["now"] = 9
    return prices["now"]

def square(n):
    if n not in _SQUARES:
        _SQUARES[n] = n * n
    return _SQUARES[n]

def rate(zone):
    return RATES[zone]

def plain(n):
    return -n if os.environ.get("MIRROR") else n

def half(n):
    return int(n / 2)

def third(n):
    return n // 3

def total(lines):
    return sum(line.cents for line in lines[:BATCH])

def tip(bill):
    return round(bill * Decimal("0.13"), 2)

def stars(n):
    return "*" * n
"""


@pytest.fixture(scope="module")
def ruled(tmp_path_factory):
    files = {"pyproject.toml": PYPROJECT, "shop/__init__.py": CODE, "rules/shop.rules": RULES}
    return run_gate("crosshair", write(tmp_path_factory.mktemp("ruled"), files), settings=QUICK)


def blocked(result):
    return {finding.symbol: finding.message for finding in result.findings if finding.blocking}


def test_only_the_wrong_operations_block(ruled):
    assert set(blocked(ruled)) == {"postage", "half", "total", "tip"}
    assert not ruled.unchecked


def test_a_fault_of_a_later_call_shows_the_call_that_causes_it(ruled):
    assert "breaks rule LIGHT: after postage(50" in blocked(ruled)["postage"]


def test_a_fault_past_the_bound_is_found_at_the_codes_own_constant(ruled):
    assert "(length 414)" in blocked(ruled)["total"]


def test_code_with_state_is_only_tested_and_a_table_that_is_read_is_none(ruled):
    evidence = ruled.facts["evidence"]
    assert [evidence[label]["grade"] for label in ("MEMO", "OUTSIDE", "TABLE")] == ["tested", "tested", "proved"]
    assert "`_SQUARES`, which can change between calls (shop/__init__.py:21)" in evidence["MEMO"]["detail"]
    assert "the environment" in evidence["OUTSIDE"]["detail"]
    assert "plain calls in one process" in evidence["MEMO"]["detail"]


def test_calls_that_cost_too_much_are_counted_and_no_fault(ruled):
    assert "as too large" in ruled.facts["evidence"]["COSTLY"]["detail"]


def test_a_change_elsewhere_that_makes_a_table_changeable_ends_a_proof(tmp_path, monkeypatch):
    monkeypatch.setenv("FORGE_RESULTS", str(tmp_path / "results"))
    rules = "MODULE shop\nOPERATION rate(n: int) -> int\n  R: ALWAYS result == n\n"
    code = "T = [0]\ndef rate(n):\n    return n + T[0]\n"
    root = commit(
        write(tmp_path / "p", {"pyproject.toml": PYPROJECT, "shop/__init__.py": code, "rules/s.rules": rules})
    )
    assert run_gate("crosshair", root, cache=True).reason == "1 rule: 1 proved"
    write(root, {"shop/admin.py": "from . import T\ndef put(n):\n    T[0] = n\n"})
    assert run_gate("crosshair", root, cache=True, base="main").facts["evidence"]["R"]["grade"] == "tested"


CONTRACTS = '''\
import re

_SEEN, _MEMO, LIMITS = [], {}, (1, 2)

def first_call(n: int) -> int:
    """post: __return__ == 1"""
    _SEEN.append(0)
    return len(_SEEN)

def memo(n: int) -> int:
    """post: __return__ == 2 * n"""
    return _MEMO.setdefault(n, 2 * n)

def reads(n: int) -> int:
    """post: __return__ > n"""
    return n + LIMITS[0]

class Card:
    def __init__(self, number: str) -> None:
        self.number = number

    def masked(self) -> str:
        """post: len(__return__) == len(self.number)"""
        return re.sub("[0-9]{19}", "#", self.number)

def steps(n: int) -> int:
    """
    pre: n >= 0
    post: __return__ == n
    """
    return sum(1 for _ in range(n))

def trusting(n: int) -> int:
    """post: __return__ == 2"""
    return steps(2)

def hidden_slip(items: list[int]) -> int:
    """post: __return__ == 0 or itmes"""
    return 0

def plain_slip(items: list[int]) -> int:
    """pre: itme is not None"""
    return 0
'''


@pytest.fixture(scope="module")
def stated(tmp_path_factory):
    files = {"pyproject.toml": PYPROJECT, "shop/__init__.py": CONTRACTS}
    return run_gate("crosshair", write(tmp_path_factory.mktemp("stated"), files), settings=QUICK)


def test_contracts_are_tried_on_sequences_and_long_values(stated):
    assert set(blocked(stated)) == {"first_call", "Card.masked", "hidden_slip", "plain_slip"}


def test_a_contract_is_proved_only_without_state_and_on_proved_contracts(stated):
    conditions = {each["symbol"]: each for each in stated.facts["conditions"]}
    grades = [conditions[name]["grade"] for name in ("memo", "reads", "steps", "trusting")]
    assert grades == ["tested", "proved", "tested", "tested"]
    assert "assumes the contract of `steps`" in conditions["trusting"]["detail"]


def test_a_misspelt_name_is_reported_even_where_no_path_evaluates_it(stated):
    assert [finding.message for finding in stated.findings if finding.code == "contract-syntax"] == [
        "In this condition, `itmes` is not defined; did you mean `items`?",
        "In this condition, `itme` is not defined; did you mean `items`?",
    ]
