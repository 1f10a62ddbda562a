"""A small shop that Forge did not build, and editing it in this process."""

from pathlib import Path

from forge.compiler import Run, RunReport
from forge.gates.registry import GATES

PRICING = '''\
"""Prices."""


def discounted(price: int, tier: str) -> int:
    """The price in cents after the tier's discount."""
    if price < 0:
        raise ValueError('negative price')  # never bill backwards

    # Early adopters keep their rate.
    if tier == 'beta':
        return price - price * 20 // 100  # agreed with sales
    if tier == 'gold':
        return price - price * 10 // 100
    return price


def search(items: list[str], query: str) -> list[str]:
    found = []
    for item in items:
        if query in item:
            found.append(item)
    return found
'''
SHOP = {
    "pyproject.toml": "[project]\nname = 'shop'\nversion = '1'\n",
    "shop/__init__.py": "",
    "shop/pricing.py": PRICING.replace("\n", "\r\n"),
    "shop/cart.py": """\
from shop.pricing import discounted


def total(prices: list[int], tier: str) -> int:
    amount = sum(prices)
    return discounted(amount, tier)
""",
    "tests/test_shop.py": """\
import unittest

import pytest

from shop.cart import total
from shop.pricing import discounted, search


@pytest.mark.parametrize("tier, expected", [("beta", 800), ("gold", 900), ("none", 1000)])
def test_tiers(tier, expected):
    assert discounted(1000, tier) == expected


class TestTotal(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([100, 100], "beta"), 160)


def test_search():
    assert search(["ab", "b", "ca"], "a") == ["ab", "ca"]
""",
}
DISCOUNT = "change the beta discount from 20% to 30%"


def only(*gates: str) -> dict:
    """Settings that leave out the gates which a test is not about."""
    return {"skip": [name for name in (*GATES, "behaviour") if name not in gates]}


def edit(change: str, folder: Path, *, auto_approve: bool = True, **options) -> RunReport:
    options = only("radon") | {"proof_seconds": 2} | options
    with Run.start(edit=change, workdir=folder, auto_approve=auto_approve, **options) as run:
        return run.advance()


def go_on(report: RunReport, action=lambda run: run.approve()) -> RunReport:
    with Run(report.run) as run:
        action(run)
        return run.advance()


def contents(folder: Path) -> dict[str, bytes]:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
