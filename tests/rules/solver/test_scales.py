"""A declared scale is assumed of parameters and rows, and demanded of what is stored or returned."""

import random
from decimal import Decimal

import pytest

from forge.rules.evaluate import Evaluator
from forge.rules.load import load
from forge.rules.solver import analyse
from forge.rules.solver.scales import stores_scaled, with_scaled_results

HEADER = """MODULE shop
TYPE Money = Decimal SCALE 2
RECORD Line(price: Money | None)
EVENT Paid(price: Money)
ENTITY rows: Row(id: int, price: Money)
OPERATION """
STORE = "f(id: int, price: {}) -> None\nR1: ALWAYS result is None DO rows[id] = Row(id, {})"


@pytest.mark.parametrize(
    ("operation", "blamed"),
    [
        (STORE.format("Money", "price"), []),
        (STORE.format("Decimal", "round_half_up(price, 2)"), []),
        (STORE.format("Money", 'price * Decimal("1.19")'), [("invariant", "R1", "rows.price SCALE")]),
        ("f(price: Money) -> None\nR1: ALWAYS result is None EMIT Paid(price * 3)", []),
        ("f(price: Money) -> None\nR1: ALWAYS result is None EMIT Paid(price / 3)", [("conflict", "R1")]),
        ("f(id: int) -> Money\nR1: ALWAYS result == (rows[id].price if id in rows else 0)", []),
        ("f(price: Money) -> Line\nR1: ALWAYS result == Line(price / 2)", [("conflict", "R1", "SCALE")]),
    ],
)
def test_nothing_is_rounded_unless_a_rule_says_how(operation, blamed):
    problems = analyse(load(HEADER + operation)).problems
    assert [(each.kind, *each.rules) for each in problems] == blamed


@pytest.mark.parametrize(
    ("lines", "is_counted"),
    [
        ("DO rows[0].price -= sum(r.price * n for r in rows.values())", True),
        ("DO rows[r.id] = Row(price=max(r.price, price), id=r.id) FOR r IN rows.values()", True),
        ("DO rows[0].price = price FOR price IN rates", False),
        ("DO rows[0].price = sum(price for at, price in enumerate(rates))", False),
        ("DO rows[0].price = Row(0, rates[0]).price", False),
        ("DO rows[0].price = price DO rows[1].price = price * price", False),
        ("DO rows[0].price = abs(price)\nLET abs(value: Money) = value / 3", False),
    ],
)
def test_places_are_counted_only_where_they_are_certain(lines, is_counted):
    head = "f(price: Money, n: int, rates: list[Decimal]) -> None\nR1: ALWAYS result is None"
    module = load(f"{HEADER}{head} {lines}")
    assert stores_scaled(module, module.operation("f")) == is_counted


def test_a_result_whose_places_are_counted_has_no_more_of_them():
    draw, counted = random.Random(1), 0
    leaves = ["a", "b", "c", "Decimal(3)", "Decimal('0.5')", "Decimal('1E+2')", "sum(x * n for x in [a, b])"]
    forms = ["({} + {})", "({} - {})", "({} * {})", "({} * n - {})", "({} / 3 + {})", "({} if n > 0 else -{})"]
    forms += ["max({}, {})", "(round_half_up({}, 1) * {})", "(abs({}) + round_half_up({}, 3))"]

    def expression(depth):
        return draw.choice(forms).format(expression(depth - 1), expression(0)) if depth else draw.choice(leaves)

    head = "(a: Money, b: Money, c: Decimal, n: int) -> Money"
    texts = (f"f{n}{head}\nR{n}: ALWAYS result == {expression(1 + n % 2)}" for n in range(120))
    module = load(HEADER + "\nOPERATION ".join(texts))
    evaluator = Evaluator(module)
    for operation in set(module.operations) & set(with_scaled_results(module).operations):
        counted += 1
        for size in (10**3, 10**27):
            a, b, c = (Decimal(draw.randrange(-size, size)).scaleb(-places) for places in (2, 2, 5))
            result = evaluator.result(operation, {"a": a, "b": b, "c": c, "n": draw.randrange(-99, 99)})
            assert result.as_tuple().exponent >= -2, operation.name
    assert counted > 15
