"""The fixed examples of a compiled test catch another way of rounding, and arithmetic through a float."""

import decimal
import math
from decimal import Decimal

import pytest

from forge.rules.emit.checks.inputs import all_inputs
from forge.rules.evaluate import Evaluator
from forge.rules.load import load

CENT = Decimal("0.01")
MODES = [decimal.ROUND_HALF_UP, decimal.ROUND_HALF_EVEN, decimal.ROUND_HALF_DOWN]


def caught(signature, rules, *codes):
    """For each of the codes, the rules at whose examples it gives another result."""
    module = load(f"MODULE money\nRECORD Line(price: Decimal, count: int)\nOPERATION f{signature}\n{rules}")
    operation, evaluator = module.operations[0], Evaluator(module)
    inputs = all_inputs(module, operation, {})
    return [
        {label for label, some in inputs.items() for each in some if code(**each) != evaluator.result(operation, each)}
        for code in codes
    ]


def cents(number, mode=decimal.ROUND_HALF_UP):
    return Decimal(number).quantize(CENT, mode)


@pytest.mark.parametrize(
    ("parameters", "exact"),
    [
        ("x: Decimal", "x * Decimal('0.19')"),
        ("x: Decimal", "(x - Decimal('50270.37')) * Decimal('0.0775')"),
        ("x: Decimal", "x / 365 * 7"),
        ("x: int", "x * Decimal('0.015')"),
        ("x: Decimal, rate: Decimal, days: int", "x * rate * days / 360"),
        ("lines: list[Line]", "sum(line.price for line in lines) * Decimal('1.21')"),
        ("x: Decimal", "round(x * Decimal('0.9'), 2) * Decimal('0.19')"),
        ("x: Decimal", "min(x * Decimal('0.029'), 5)"),
    ],
)
def test_each_way_with_a_half_is_told_from_half_up(parameters, exact):
    codes = [lambda mode=mode, **given: cents(eval(exact, {"Decimal": Decimal, **given}), mode) for mode in MODES]
    found = caught(f"({parameters}) -> Decimal", f"R1: ALWAYS result == round_half_up({exact}, 2)", *codes)
    assert found == [set(), {"R1"}, {"R1"}]


@pytest.mark.parametrize("rounded", ["round(x / 8, 2)", "(x / 8).quantize(Decimal('0.01'))", "Decimal(f'{x / 8:.2f}')"])
def test_half_even_is_told_from_the_others(rounded):
    codes = [lambda x, mode=mode: cents(x / 8, mode) for mode in MODES]
    assert caught("(x: Decimal) -> Decimal", f"R1: ALWAYS result == {rounded}", *codes) == [{"R1"}, set(), {"R1"}]


def test_a_shared_rounding_gets_a_half_in_each_rule():
    rules = """LET vat(rate: int) = round_half_up(x * rate / 100, 2)
    R1: IF x > 5000 THEN result == vat(21)
    R2: OTHERWISE result == vat(7)"""

    def code(x):
        return cents(x * (21 if x > 5000 else 7) / 100, decimal.ROUND_HALF_EVEN)

    assert caught("(x: Decimal) -> Decimal", rules, code) == [{"R1", "R2"}]


def test_a_rounding_in_a_condition_gets_the_half_that_decides():
    rules = "R1: IF round_half_up(x) >= 51 THEN result == 1\nR2: OTHERWISE result == 0"
    assert caught("(x: Decimal) -> int", rules, lambda x: int(round(x) >= 51)) == [{"R1"}]


def test_halves_of_floats_of_ints_and_below_zero():
    found = caught("(x: float) -> float", "R1: ALWAYS result == round_half_up(x, 2)", lambda x: round(x, 2))
    found += caught("(x: int) -> int", "R1: ALWAYS result == round_half_up(x, -2)", lambda x: round(x, -2))
    found += caught("(x: int) -> int", "R1: ALWAYS result == round_half_up(x / 4)", lambda x: (x + 2) // 4)
    assert found == [{"R1"}] * 3


@pytest.mark.parametrize(
    ("signature", "rule", "exact", "inexact"),
    [
        ("(x: Decimal) -> Decimal", "x * 2", lambda x: x + x, lambda x: Decimal(str(float(x) * 2))),
        ("(x: int) -> int", "ceil(x / 60)", lambda x: (x + 59) // 60, lambda x: math.ceil(x / 60)),
        ("(x: Decimal) -> bool", "(x > 1000)", lambda x: x > 1000, lambda x: float(x) > 1000),
        (
            "(x: Decimal) -> Decimal\nASSUME 0 <= x <= 500",
            "round_half_up(x * Decimal('0.21'), 2)",
            lambda x: cents(x * 21 / 100),
            lambda x: cents(str(float(x) * 0.21)),
        ),
    ],
)
def test_arithmetic_through_a_float_is_caught_and_exact_arithmetic_is_not(signature, rule, exact, inexact):
    assert caught(signature, f"R1: ALWAYS result == {rule}", exact, inexact) == [set(), {"R1"}]


def test_rules_that_use_a_float_themselves_do_not_hold_exact_code_to_its_errors():
    assert caught("(x: int) -> int\nASSUME x >= 0", "R1: ALWAYS result == int(x / 4)", lambda x: x // 4) == [set()]
