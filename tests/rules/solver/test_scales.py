"""A declared scale is assumed of parameters and rows, and demanded of what is stored or returned."""

import pytest

from forge.rules.load import load
from forge.rules.solver import analyse

HEADER = """MODULE shop
TYPE Money = Decimal SCALE 2
RECORD Line(price: Money | None)
ENTITY rows: Row(id: int, price: Money)
OPERATION """
STORE = "f(id: int, price: {}) -> None\nR1: ALWAYS result is None DO rows[id] = Row(id, {})"


@pytest.mark.parametrize(
    ("operation", "blamed"),
    [
        (STORE.format("Money", "price"), []),
        (STORE.format("Decimal", "round_half_up(price, 2)"), []),
        (STORE.format("Decimal", "price"), [("invariant", "R1", "rows.price SCALE")]),
        (STORE.format("Money", 'price * Decimal("1.19")'), [("invariant", "R1", "rows.price SCALE")]),
        ("f(id: int) -> Money\nR1: ALWAYS result == (rows[id].price if id in rows else 0)", []),
        ("f(price: Money) -> Line\nR1: ALWAYS result == Line(price / 2)", [("conflict", "R1", "SCALE")]),
    ],
)
def test_nothing_is_rounded_unless_a_rule_says_how(operation, blamed):
    problems = analyse(load(HEADER + operation)).problems
    assert [(each.kind, *each.rules) for each in problems] == blamed
