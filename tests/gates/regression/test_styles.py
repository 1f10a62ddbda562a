"""Honest updates, and their dishonest twins, in the styles that suites are written in."""

import re

from support.regression import check_tests, commit_and_change

CODE = """\
import asyncio, dataclasses, time

RATE = 2

class Cart:
    def __init__(self):
        self.days, self.made = [], time.time()

    def add(self, days):
        self.days.append(days)

    def total(self):
        return sum(self.days) * RATE

def fee(days):
    return days * RATE

def stamped(days):
    return {"due": fee(days), "at": time.time()}

async def later(days):
    return fee(days)

def bill(days, send):
    send(fee(days))

def price(days):
    return days

def ship(days):
    return days

def refuse(days):
    raise ValueError(f"at most {RATE} days")

def removed():
    return True
"""
NEW_CODE = (
    CODE.replace("RATE = 2", "RATE = 3")
    .replace("price(days):\n    return days", "price(days):\n    return Money(days)")
    .replace("ship(days):", "ship(days, country):")
    .replace("removed", "unrelated")
    .replace("def fee", "@dataclasses.dataclass\nclass Money:\n    cents: int\n\ndef fee")
)
TESTS = """\
import asyncio, pathlib, unittest
from unittest import mock
import pytest, shop
from helpers import check

@pytest.fixture
def due():
    return <2|3>

def test_fixture(due):
    assert shop.fee(1) == due

def test_golden():
    assert str(shop.fee(2)) == pathlib.Path("tests/golden.txt").read_text()

def test_stamped():
    assert shop.stamped(3)["due"] == <6|9>

def test_async():
    assert asyncio.run(shop.later(4)) == <8|12>

def test_mock():
    shop.bill(5, send := mock.Mock())
    send.assert_called_once_with(<10|15>)

def test_mock_loosened():
    shop.bill(6, send := mock.Mock())
    send.assert_called_once<_with(12)|()>

def test_new_type():
    assert shop.price(7)<|.cents> == 7

def test_new_parameter():
    assert shop.ship(8<|, "NO">) == 8

def test_message():
    with pytest.raises(ValueError, match="at most <2|3>"):
        shop.refuse(9)

def test_message_dropped():
    with pytest.raises(ValueError<, match="2 days"|>):
        shop.refuse(10)

def test_helper_at_the_root():
    check(shop.fee(11), 22)

def test_<removed|unrelated>():
    assert shop.<removed()|fee(0) == 0 and shop.Cart().days == [] and bool(shop.fee(1))>

class Carts(unittest.TestCase):
    def setUp(self):
        self.cart, self.due = shop.Cart(), <24|36>

    def test_set_up(self):
        self.cart.add(12)
        self.assertEqual(self.cart.total(), self.due)

    def test_subtests(self):
        for days, due in [(13, <26|39>), (14, <28|42>)]:
            with self.subTest(days):
                self.assertEqual(shop.fee(days), due)

    def test_subtest_dropped(self):
        for days, due in [(15, <30), (16, 32|45>)]:
            with self.subTest(days):
                self.assertEqual(shop.fee(days), due)

    def test_truthy(self):
        self.assert<Equal(shop.fee(17), 34)|True(shop.fee(17))>

    <|@unittest.expectedFailure>
    def test_expected(self):
        self.assertEqual(shop.fee(18), 36)
"""


def version(number: int) -> str:
    return re.sub(r"<([^|\n]*)\|([^>\n]*)>", rf"\{number}", TESTS)


def test_an_update_is_listed_and_a_weakening_blocks_also_when_the_file_moves(tmp_path):
    base = {"shop/__init__.py": CODE, "tests/test_shop.py": version(1), "tests/golden.txt": "4"}
    base["helpers.py"] = "def check(one, other):\n    assert one == other\n"
    change = {"shop/__init__.py": NEW_CODE, "tests/test_shop.py": None, "tests/unit/test_fees.py": version(2)}
    change |= {"tests/golden.txt": "6", "helpers.py": "def check(one, other):\n    assert one >= other\n"}
    found = {}
    for finding in check_tests(commit_and_change(tmp_path, base, change)).findings:
        found.setdefault(finding.blocking, set()).update(re.findall(r"^`\S*::test_(\w+)`", finding.message))
    assert found[True] == {
        *("mock_loosened", "message_dropped", "helper_at_the_root", "removed"),
        *("subtest_dropped", "truthy", "expected"),
    }
    assert found[False] == {
        *("fixture", "golden", "stamped", "async", "mock", "new_type", "new_parameter", "message"),
        *("set_up", "subtests"),
    }
