"""The lifter and the solver as a prover: what they prove, what they refute, and what they leave alone."""

import random
from decimal import Decimal

import pytest

from forge.rules import emit
from forge.rules.evaluate import Evaluator
from forge.rules.lift import Refused, link
from forge.rules.load import load
from forge.rules.prove import prove

TAX = """\
MODULE shop
OPERATION tax(income: Decimal) -> Decimal
  R1: IF income < 0 THEN RAISES ValueError "negative"
  R2: IF income <= 12570 THEN result == 0
  R3: IF 12570 < income <= 50270 THEN result == round_half_up((income - 12570) * Decimal("0.2"), 2)
  R4: OTHERWISE result == round_half_up(7540 + (income - 50270) * Decimal("0.4"), 2)
"""
BY_HAND = """\
from decimal import ROUND_HALF_UP, Decimal

CENT = Decimal("0.01")
BANDS = [(50270, 40), (12570, 20)]

def tax(amount):
    if amount < 0:
        raise ValueError("negative")
    due = Decimal(0)
    for start, percent in BANDS:
        if amount > start:
            due += (amount - start) * percent / 100
            amount = Decimal(start)
    return due.quantize(CENT, rounding=ROUND_HALF_UP)
"""
BUILT = """\
MODULE shop
ERROR Refusal
TYPE Kind = Literal["food", "other"]
RECORD Line(kind: Kind, price: Decimal, count: int = 1)
LET RATES = {"food": Decimal("0.07"), "other": Decimal("0.19")}
OPERATION rate(kind: Kind, age: int | None, unused: date) -> Decimal
  ASSUME age is not None
  R1: IF age < 0 THEN RAISES Refusal "unborn"
  R2: IF age > 3 THEN result == RATES[kind]
  R3: OTHERWISE result == 0
OPERATION gross(line: Line) -> Decimal
  G: ALWAYS result == round_half_up(line.price * (1 + rate(line.kind, 9, date(2020, 1, 1))), 2) + ceil(line.price)
"""


def proof(rules, files, name=None):
    module = load(rules)
    operation = module.operation(name) if name else module.operations[0]
    files = {"shop.py": files} if isinstance(files, str) else files
    dotted = {path: path.removeprefix("src/")[:-3].replace("/", ".").removesuffix(".__init__") for path in files}
    names = [operation.name, *(each.name for each in (*module.records, *module.errors))]
    return prove(module, operation, link(dotted, files.__getitem__, module.name, names)).rules


def grades(rules, files, name=None):
    return {label: "broken" if each.counterexample else each.grade for label, each in proof(rules, files, name).items()}


def one(signature, outcome, body):
    rules = f"MODULE shop\nOPERATION f({signature[0]}) -> {signature[1]}\nR: ALWAYS {outcome}"
    head = "from datetime import timedelta\nfrom decimal import Decimal\nfrom typing import cast"
    return proof(rules, f"{head}\ndef f(x):\n    {body}\n")["R"]


@pytest.mark.parametrize("rules", [TAX, BUILT])
def test_built_code_is_proved(rules):
    module = load(rules)
    files = emit.package(module, {each.name: emit.lower(module, each) for each in module.operations})
    for operation in module.operations:
        assert set(grades(rules, files, operation.name).values()) == {"proved"}


def test_hand_written_code_is_proved_however_it_orders_its_arithmetic():
    assert set(grades(TAX, BY_HAND).values()) == {"proved"}


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ("rounding=ROUND_HALF_UP", "", {"R3", "R4"}),
        ("amount < 0", "amount <= 0", {"R2"}),
        ('"negative"', '"below zero"', {"R1"}),
        ("ValueError", "KeyError", {"R1"}),
        ("due = Decimal(0)", 'due = Decimal(1 if amount == Decimal("173519.27") else 0)', {"R4"}),
    ],
)
def test_a_fault_breaks_just_its_rules(old, new, broken):
    found = grades(TAX, BY_HAND.replace(old, new))
    assert found == {label: "broken" if label in broken else "proved" for label in found}


MONEY = ("x: Decimal", "Decimal")


@pytest.mark.parametrize(
    "body", ["return x / 3 * 3", "return (x / 3 + 1000 - 1000) * 3", "return x * (Decimal(1) / 3) * 3"]
)
def test_a_quotient_that_rounds_is_not_taken_for_exact(body):
    assert one(MONEY, "result == x", body).grade == "searched"


@pytest.mark.parametrize(
    ("signature", "outcome", "body"),
    [
        (("x: Decimal", "str"), 'result == str(x * Decimal("1.0"))', 'return str(x * Decimal("1.00"))'),
        (("x: int", "Decimal"), "result // 2 == Decimal(x) // 2", "return x"),
        (("x: int", "Decimal"), 'str(result) != ""', "return x"),
        (("x: list[float]", "float"), "result == sum(x)", "return sum(x)"),
        (("x: int | None", "int"), "result == 1", 'unused = cast("int", x) + 1; return 1'),
        (("x: dict[str, int]", "Decimal"), 'result == x.get("a", 1) / Decimal(3)', 'return x.get("a", Decimal(1)) / 3'),
        (("x: list[int]", "Decimal"), "result == 0", "return (x + [Decimal(1)])[0] // 2"),
    ],
)
def test_what_equal_numbers_could_hide_is_refused(signature, outcome, body):
    with pytest.raises(Refused):
        one(signature, outcome, body)


def test_code_that_overflows_where_its_rules_do_not_is_proved_only_within_that_bound():
    week = "timedelta(days=7)"
    assert one(("x: date", "date"), f"result == x + {week}", f"return x + {week}").grade == "proved"
    detour = one(("x: date", "date"), "result == x", f"return x + {week} - {week}")
    assert (detour.grade, detour.bounds) == ("proved_bounded", ("calls in which no number or date overflows",))
    unused = one(("x: date", "date"), "result == x", f"later = x + {week}\n    return x")
    assert (unused.grade, unused.bounds) == (detour.grade, detour.bounds)


def test_a_long_chain_of_helpers_is_proved_and_a_fault_at_its_end_is_found():
    """Built code has one for each nine rows of a table. Each helper here has two."""
    rules = (
        "MODULE shop\nOPERATION f(x: int | None) -> int\nR: ALWAYS result == (0 if x is None else min(max(x, 0), 50))"
    )
    step = "def f{0}(x):\n    if x <= {0}: return {0}\n    if x <= {1}: return x + 0\n    return f{2}(x)\n"
    first = "def f(x):\n    return start(x)\ndef start(x):\n    if x is None:\n        return 0\n    return f0(x)\n"
    code = first + "".join(step.format(n, n + 1, n + 2) for n in range(0, 50, 2)) + "def f50(x):\n    return 50\n"
    assert grades(rules, code) == {"R": "proved"}
    assert proof(rules, code.replace("x <= 48", "x < 50"))["R"].counterexample == {"x": 49}


LIMITED = "MODULE shop\nOPERATION cap(n: int) -> int\nR: ALWAYS result == min(n, 9)"
SPREAD = {
    "shop/__init__.py": "from .logic import limited as cap",
    "shop/logic.py": "from . import limits\ndef limited(n):\n    top = limits.top\n    return min(n, top)",
    "shop/limits.py": "top = 9",
}


def test_names_are_followed_through_the_projects_modules():
    assert grades(LIMITED, SPREAD) == {"R": "proved"}
    assert grades(LIMITED, SPREAD | {"shop/limits.py": "top = 8"}) == {"R": "broken"}


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("shop/limits.py", "top = 9\ndef lift():\n    global top\n    top = 10", 0),
        ("shop/limits.py", "def min(a, b):\n    return a\n\ntop = min(9, 10)", 4),
        ("shop/logic.py", "import functools\n\n@functools.cache\ndef limited(n):\n    return min(n, 9)", 4),
        ("shop/logic.py", "def limited(n):\n\n    while n > 9:\n        n -= 1\n    return n", 3),
    ],
)
def test_a_refusal_names_its_file_and_line(path, text, line):
    with pytest.raises(Refused) as caught:
        proof(LIMITED, SPREAD | {path: text})
    assert caught.value.line == line or "different things" in caught.value.reason
    assert caught.value.path == path or "different things" in caught.value.reason


def test_a_function_that_only_has_the_name_of_the_languages_is_not_taken_for_it():
    module = load(TAX)
    files = emit.package(module, {"tax": emit.lower(module, module.operations[0])})
    files["src/shop/_support.py"] = files["src/shop/_support.py"].replace(
        ", ROUND_HALF_UP\n", ", ROUND_DOWN as ROUND_HALF_UP\n"
    )
    with pytest.raises(Refused):
        proof(TAX, files)


def test_on_generated_formulas_a_proof_or_a_counterexample_agrees_with_python():
    draw = random.Random(17)

    def formula(depth):
        if not depth:
            return draw.choice(["x", "x", "x", 'Decimal("0.5")', "Decimal(3)"])
        shapes = [
            "({} + {})",
            "({} - {})",
            "min({}, {})",
            "({} * 2)",
            "({} / 2)",
            "({} / 3)",
            "round({}, 1)",
            "abs({})",
        ]
        return draw.choice(shapes).format(formula(depth - 1), formula(depth - 1))

    seen = set()
    for _ in range(40):
        said = formula(2)
        twice = [f"{said} * 2 / 2", f"{said} + x - x", f"{said} / 3 * 3", said.replace("min", "max"), formula(1)]
        code = draw.choice(twice)
        found = one(MONEY, f"result == {said}", f"return {code}")
        evaluator = Evaluator(load(f"MODULE m\nOPERATION f(x: Decimal) -> Decimal\nR: ALWAYS result == {said}"))
        amounts = [found.counterexample["x"]] if found.counterexample else [Decimal(n) / 20 for n in range(-90, 90)]
        wanted = [evaluator.result(evaluator.module.operations[0], {"x": x}) for x in amounts]
        is_same = wanted == [eval(code, {"x": x, "Decimal": Decimal}) for x in amounts]
        if found.counterexample or found.grade == "proved":
            assert is_same == (found.grade == "proved"), (said, code)
            seen.add(is_same)
    assert seen == {True, False}
