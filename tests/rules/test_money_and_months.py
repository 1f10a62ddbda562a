"""Ways to round, months and products: in the evaluator, the solver and built code."""

import decimal
from datetime import date, timedelta
from decimal import Decimal
from random import Random

import pytest

from forge.rules import emit
from forge.rules.diagnostics import RulesError
from forge.rules.evaluate import Evaluator
from forge.rules.lift import link
from forge.rules.load import load
from forge.rules.prove import prove
from forge.rules.runtime import add_months, months_between
from forge.rules.solver import analyse, distinguish
from forge.rules.typecheck.members import ROUNDING_MODES
from support.emitted import imported, lowered_package, run_tests

LOANS = """MODULE loans
LET cent = Decimal("0.01")
OPERATION instalment(amount: Decimal) -> Decimal
  ASSUME 0 <= amount <= 1000000
  R1: ALWAYS result == (amount / 4).quantize(cent, rounding=ROUND_UP)
OPERATION due(start: date, paid: date) -> date
  ASSUME date(2000, 1, 1) <= start <= paid <= date(2100, 1, 1)
  R2: IF months_between(start, paid) >= 3 THEN result == paid
  R3: OTHERWISE result == add_months(start, 3)
OPERATION left(doubles: list[bool]) -> Decimal
  R4: ALWAYS result == prod(Decimal("0.9") for each in doubles if each)
"""


def module_of(value, parameters="x: Decimal", returns="Decimal"):
    return load(f"MODULE m\nOPERATION f({parameters}) -> {returns}\nR1: ALWAYS result == {value}")


@pytest.mark.parametrize("mode", ROUNDING_MODES)
def test_the_evaluator_and_the_solver_round_as_python_does(mode):
    numbers = [Decimal(units) / 4 for units in range(-7, 8)]
    cases = {str(each): str(each.to_integral_value(getattr(decimal, mode))) for each in numbers}
    rules = [
        f'R{at}: IF x == Decimal("{x}") THEN result == Decimal("{y}")' for at, (x, y) in enumerate(cases.items(), 2)
    ]
    lines = ["MODULE m", "OPERATION f(x: Decimal) -> Decimal", f"R1: ALWAYS result == x.quantize(1, {mode})", *rules]
    found = analyse(load("\n".join(lines)))
    assert (found.problems, found.grades["f"]) == ((), "proved_bounded")


def test_the_solver_tells_modes_apart():
    up, ceiling = (module_of(f"x.quantize(Decimal('0.01'), {mode})") for mode in ("ROUND_UP", "ROUND_CEILING"))
    assert distinguish(up, ceiling, "f")["x"] < 0
    assert distinguish(module_of("x.to_integral_value(ROUND_DOWN)"), module_of("int(x)"), "f") == "equivalent"


@pytest.mark.parametrize("mode", ["'ROUND_UP'", "ROUND_05UP", "x"])
def test_only_the_modes_are_taken(mode):
    with pytest.raises(RulesError, match="not one of the ways to round"):
        module_of(f"x.quantize(1, {mode})")


def test_a_short_month_ends_on_its_last_day():
    days = [add_months(date(2024, 1, 31), months) for months in (1, 13, -2)]
    assert days == [date(2024, 2, 29), date(2025, 2, 28), date(2023, 11, 30)]


def test_months_between_counts_the_months_that_can_be_added():
    random = Random(0)
    for _ in range(2_000):
        start, end = (date(2023, 11, 1) + timedelta(random.randrange(200)) for _ in "12")
        fitting = [n for n in range(-9, 9) if min(start, end) <= add_months(start, n) <= max(start, end)]
        assert months_between(start, end) == max(fitting, key=abs)


def test_a_product_of_nothing_is_one_of_its_type():
    module = module_of("str(prod(xs).quantize(Decimal('0.1')))", "xs: list[Decimal]", "str")
    assert Evaluator(module).result(module.operations[0], {"xs": []}) == "1.0"


OWN = "MODULE own\nLET prod = 2\nOPERATION add_months(n: int) -> int\nR1: ALWAYS result == n + prod"


@pytest.mark.parametrize("text", [LOANS, OWN], ids=["the language's", "a file's own of the same names"])
def test_built_code_passes_its_tests(tmp_path, text):
    module = load(text)
    with imported(tmp_path, module, lowered_package(module)):
        assert set(run_tests(emit.tests(module)).values()) == {None}


def test_the_tests_of_an_operation_named_like_a_function_call_the_code():
    (text,) = emit.tests(load(OWN)).values()
    assert "from own import add_months" in text


@pytest.mark.parametrize(("name", "slip"), [("instalment", ("ROUND_UP", "ROUND_DOWN")), ("due", (">= 3:", "> 3:"))])
def test_built_code_is_proved_and_a_slip_in_it_is_not(name, slip):
    module = load(LOANS.replace("THEN result == paid", "THEN result == start"))
    files = {path: text for path, text in lowered_package(module).items() if path.endswith(".py")}
    dotted = {path: path[4:-3].replace("/", ".").removesuffix(".__init__") for path in files}

    def grades(read):
        proof = prove(module, module.operation(name), link(dotted, read, module.name, [name]))
        return {each.grade for each in proof.rules.values()}

    assert grades(files.__getitem__) <= {"proved", "proved_bounded"}
    assert "searched" in grades(lambda path: files[path].replace(*slip))
