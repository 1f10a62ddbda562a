"""How lifted rules read, and what the lifter says when it refuses."""

import textwrap
from datetime import date
from decimal import Decimal
from itertools import product

import pytest

from forge.rules import solver
from forge.rules.evaluate import Evaluator
from forge.rules.format import format_rules
from forge.rules.lift import Refused, lift
from support.programs import disagreement

IMPORTS = """
import math
from dataclasses import dataclass
from datetime import date
from decimal import ROUND_HALF_UP, ROUND_UP, Decimal
from typing import List, Literal, Optional
"""


def lifted(code, **options):
    return lift(IMPORTS + textwrap.dedent(code), ["f"], **options)


def body(code, **options):
    return [line.strip() for line in lifted(code, **options).text.splitlines() if line.startswith("  ")]


def problems(code):
    return [(each.kind, each.rules) for each in solver.analyse(lifted(code).module).problems]


LADDER = """
def f(amount: int, member: bool) -> int:
    if amount <= 200:
        return 0
    elif amount <= 5000:
        return 5
    if amount > 90000:
        raise ValueError("too much")
    return 7 if member else 9
"""


def test_a_ladder_has_its_errors_first_and_its_ranges_whole():
    assert body(LADDER) == [
        'R1: IF amount > 90000 THEN RAISES ValueError "too much"',
        "R2: IF amount <= 200 THEN result == 0",
        "R3: IF 200 < amount <= 5000 THEN result == 5",
        "R4: IF member UNLESS R2, R3 THEN result == 7",
        "R5: OTHERWISE result == 9",
    ]
    assert problems(LADDER) == []


def test_whole_conditions_rely_on_no_other_rule():
    assert body(LADDER, whole_conditions=True)[-1] == "R5: IF 5000 < amount <= 90000 and not member THEN result == 9"


def test_each_rule_knows_its_lines_in_a_file_as_people_save_it():
    rules = lift("\ufeff" + LADDER.replace("\n", "\r\n"), ["f"], module="fees")
    assert rules.lines == {"R1": (7, 8), "R2": (3, 4), "R3": (5, 6), "R4": (9,), "R5": (9,)}
    assert (rules.module.name, format_rules(rules.text)) == ("fees", rules.text)
    assigned = "FEE = 5\ndef f(a: int) -> int:\n    fee = FEE\n    if a > 3:\n        fee = 8\n    return fee\n"
    assert lift(assigned, ["f"]).lines == {"R1": (4, 5, 6), "R2": (1, 6)}


def test_labels_run_on_and_a_callee_raises_for_its_caller():
    source = LADDER + "def g(amount: int):\n    fee = f(amount, False)\n    return amount + fee\n"
    rules = lift(source, ["f", "g"])
    assert [rule.label for rule in rules.module.operation("g").rules] == ["R6", "R7", "R8", "R9"]
    assert disagreement(source, rules, [{"amount": each} for each in (0, 201, 5001, 90001)], "g") is None


READINGS = {
    "surcharges": (
        """
        def f(rush: bool, gift: bool, items: int) -> int:
            fee = 5
            if rush: fee += 2
            if gift: fee += 3
            if items > 3: fee -= 1
            return min(fee, 40)
        """,
        [
            "LET fee = 5 + (2 if rush else 0) + (3 if gift else 0) - (1 if items > 3 else 0)",
            "R1: ALWAYS result == min(fee, 40)",
        ],
    ),
    "a rate for each kind": (
        """
        def f(amount: int, kind: Literal["a", "b"]) -> int:
            if not isinstance(amount, int) or amount < 0: raise ValueError(f"bad: {amount!r}")
            if kind == "a": rate = 2
            elif kind == "b": rate = 3
            else: raise ValueError("unknown kind")
            return amount * rate
        """,
        [
            "R1: IF amount < 0 THEN RAISES ValueError",
            'R2: IF kind == "a" THEN result == amount * 2',
            "R3: OTHERWISE result == amount * 3",
        ],
    ),
    "a table of bands": (
        """
        BANDS = [(500, 5), (2000, 9)]
        def f(grams: int) -> int:
            for limit, fee in BANDS:
                if grams <= limit: return fee
            return 14
        """,
        [
            "R1: IF grams <= 500 THEN result == 5",
            "R2: IF 500 < grams <= 2000 THEN result == 9",
            "R3: OTHERWISE result == 14",
        ],
    ),
    "match": (
        """
        def f(kind: str, member: bool, age: int) -> str:
            match kind:
                case "a" | "b":
                    if member and age > 64: return "free"
                    return "half"
                case _: raise KeyError("kind")
        """,
        [
            'R1: IF kind in ("a", "b") and member and age > 64 THEN result == "free"',
            'R2: IF kind in ("a", "b") UNLESS R1 THEN result == "half"',
            'R3: OTHERWISE RAISES KeyError "kind"',
        ],
    ),
    "a loop": (
        """
        def f(prices: List[int]) -> int:
            result = 0
            for price in prices:
                if price < 0: raise ValueError
                if price > 100: continue
                result += price
            return result
        """,
        [
            "R1: IF any(price < 0 for price in prices) THEN RAISES ValueError",
            "R2: OTHERWISE result == sum(price for price in prices if price <= 100)",
        ],
    ),
    "no else": (
        """
        def f(age: int):
            if age < 18: return "child"
            elif age >= 18: return "adult"
        """,
        ['R1: IF age < 18 THEN result == "child"', 'R2: IF age >= 18 THEN result == "adult"'],
    ),
}


@pytest.mark.parametrize(("code", "lines"), READINGS.values(), ids=READINGS)
def test_rules_read_as_a_person_writes_them(code, lines):
    assert body(code) == lines
    assert problems(code) == []


@pytest.mark.parametrize("step", ["return ", "fee = "])
def test_a_branch_that_is_never_taken_is_a_dead_rule(step):
    code = f"def f(a: int) -> int:\n  fee = 0\n  if a > 10: {step}1\n  elif a > 20: {step}2\n  return fee + a"
    ((kind, (label, *_)),) = problems(code)
    assert kind == "dead"
    assert IMPORTS.count("\n") + 4 in lifted(code).lines[label]


def test_paths_that_cannot_combine_leave_no_dead_rule():
    code = """
    def f(a: int) -> int:
        rate = 1
        if a * 2 > 100: rate = 2
        if a > 10: return 0
        return rate
    """
    assert problems(code) == []


def test_a_helpers_branch_that_this_caller_never_takes_is_no_dead_rule():
    assert problems("def g(a): return 1 if a > 5 else 2\ndef f(a: int):\n  if a > 3: return 0\n  return g(a)") == []


def test_an_error_that_nobody_raises_is_undefined():
    assert problems("def f(a: int, b: int) -> int:\n  share = a // b\n  return share + 1") == [("undefined", ("R1",))]


NUMBERS = [-7, -1, 0, 1, 2, 61, 2**53 + 1]
EXACT = {
    "captures": "def f(a: int, b: int):\n  c = a + b\n  return [c + a for a in range(3) if a != b]",
    "a hidden constant": "N = 4\ndef g(x): return x + N\ndef f(a: int, b: int):\n  N = a\n  return g(x=b) + N",
    "a quotient that is a float": "def f(a: int, b: int): return math.ceil(a / 1) + math.floor(b / 60)",
    "a swap": "def f(a: int, b: int):\n  a, b = b, a\n  q, r = divmod(a, 7)\n  return q - r, b",
    "the end of the function": "def f(a: int, b: int):\n  if a: return b",
    "a negative power": "def f(a: int, b: int):\n  if 0 < 2 ** min(a, 3) < 1: return 1\n  return 2",
    "rounding": "def f(a: int, b: int): return (Decimal(a) / 8).quantize(Decimal('0.01'), rounding=ROUND_HALF_UP)",
    "rounding up": "def f(a: int, b: int): return (Decimal(a) / 7).quantize(Decimal('0.1'), ROUND_UP)",
    "a whole Decimal": "def f(a: int, b: int): return (Decimal(a) / 7).to_integral_value(rounding=ROUND_UP)",
    "nested tables": "T = {1: {0: 5}, 2: {0: 6}}\ndef f(a: int, b: int):\n  row = T[a]\n  return row.get(b, 0)",
    "an import inside": "def f(a: int, b: int):\n  from math import floor\n  return floor(a / 2)",
    "text from a loop": "def f(a: int, b: int):\n  s = '>'\n  for c in str(a):\n    if c != '1': s += c\n  return s",
}


@pytest.mark.parametrize("code", EXACT.values(), ids=EXACT)
def test_corners_of_python(code):
    inputs = [{"a": a, "b": b} for a, b in product(NUMBERS, NUMBERS)]
    assert disagreement(IMPORTS + code, lifted(code), inputs) is None


def test_records_aliases_and_defaults():
    rules = lifted("""
    Zone = Literal["home", "abroad"]
    @dataclass(frozen=True)
    class Parcel:
        sent: date
        zone: Zone = "home"
    class Late(Exception): "Too late."
    def f(parcel: Parcel, extra: Optional[Decimal] = None) -> Decimal:
        if parcel.sent > date(2030, 1, 1): raise Late()
        return Decimal("2.5") if extra is None or parcel.zone == "home" else extra
    """)
    evaluator, operation = Evaluator(rules.module), rules.module.operation("f")
    parcel = evaluator.records["Parcel"]
    assert operation.signature == "f(parcel: Parcel, extra: Decimal | None = None) -> Decimal"
    assert evaluator.result(operation, {"parcel": parcel(date(2029, 1, 1), "abroad"), "extra": Decimal(4)}) == 4
    assert evaluator.decide(operation, {"parcel": parcel(date(2031, 1, 1)), "extra": None}).raises.error == "Late"


BRACKETS = """
BANDS = [(Decimal(10), Decimal(0)), (Decimal(50), Decimal("0.2")), ({top}, Decimal("0.4"))]
def f(income: Decimal) -> Decimal:
    due = lower = Decimal(0)
    for upper, rate in BANDS:
        {step}
        lower = upper
    return due
"""
STOPS = "if {}: return due + (income - lower) * rate\n        due += (upper - lower) * rate"


@pytest.mark.parametrize(
    ("top", "step"),
    [
        ("None", STOPS.format("upper is None or income <= upper")),
        ("Decimal('Infinity')", STOPS.format("upper > income")),
        ("Decimal('inf')", "if income > lower: due += (min(income, upper) - lower) * rate"),
    ],
    ids=range(3),
)
def test_the_last_band_may_have_no_end(top, step):
    source = IMPORTS + BRACKETS.format(top=top, step=step)
    inputs = [{"income": Decimal(each)} for each in ("-1", "10", "10.5", "50", "51", "1e9")]
    assert disagreement(source, lift(source, ["f"]), inputs) is None


REFUSALS = [
    ("import math\ndef f(a: float): return max(a, math.inf)", 2, "no infinity"),
    ("def f(a: float):\n  b = float('inf') if a else a\n  return b < float('inf')", 3, "Rules have no infinity"),
    ("import logging\nlog = logging.getLogger()\ndef f(a: int):\n  log.info(a)\n  return a", 4, "`log.info(a)`"),
    ("def f(a: int, b: int):\n  c = a // b\n  return a", 2, "`a // b` can fail"),
    ("def f(a: int):\n  c = a + 'x'\n  return a", 2, "does not work on int and str"),
    ("def f(a: int | None):\n  c = a + 1\n  return 0", 2, "may be None"),
    ("def f(a: int):\n  if a: c = 1\n  return c", 3, "`c` may have no value"),
    ("def f(a: int):\n  b = len([a])\n  len = 3\n  return b", 2, "`len` is not a function"),
    ("def f(a: int) -> int:\n  if a > 0: return 1", 2, "without a `return`"),
    ("def f(a: int) -> int:\n  return a * 0.5", 2, "returns float"),
    ("def f(a): return a", 1, "`a` has no type"),
    ("def f(a: list[int] = []): return a", 1, "not a plain constant"),
    ("def f(a: int): return f(a - 1)", 1, "calls itself"),
    ("@staticmethod\ndef f(a: int): return a", 2, "decorator"),
    ("def f(a: int):\n  while a: a -= 1\n  return a", 2, "`while a:`"),
    ("def f(xs: list[int]):\n  g = (x for x in xs)\n  return sum(g) + sum(g)", 2, "is not a list"),
    ("def f(xs: set[int]): return [x for x in xs]", 1, "order of the set"),
    ("def f(xs: list[int]):\n  t = 0\n  for x in xs: t += t * x\n  return t", 3, "is read while the loop"),
    ("def f(xs: list[int]):\n  for x in xs: pass\n  return x", 3, "`x` may have no value"),
    ("from decimal import Decimal\ndef f(d: Decimal): return max(d, 1) / 3", 2, "may be an int or a Decimal"),
    ("T = [[1]]\ndef f(a: int): return T[0]", 2, "`T` may be changed"),
    ("T = [1]\ndef g(x):\n  if x: T.clear()\n  return T[0]\ndef f(a: int): return g(False)", 3, "`T` may be changed"),
    ("def f(a: int): return Decimal(a)", 1, "`Decimal` is not defined"),
    ("def f(a: int:", 1, "not Python"),
    ("def g(a: int): return a", 0, "no `def f`"),
    ("def f(a: int): return " + "-" * 900 + "a", 0, "nested too deeply"),
    ("def f(a: int):\n" + "".join(f"  if a == {n}: return {n}\n" for n in range(101)), 1, "more than 100 cases"),
    (
        "".join(f"def f{n or ''}(a: int): return f{n + 1}(a) + f{n + 1}(a)\n" for n in range(30))
        + "def f30(a): return a",
        None,
        "more than 2,000",
    ),
]


@pytest.mark.parametrize(("code", "line", "words"), REFUSALS, ids=[words for _, _, words in REFUSALS])
def test_a_refusal_names_its_cause_and_its_line(code, line, words):
    with pytest.raises(Refused) as refusal:
        lift(code, ["f"])
    assert words in refusal.value.reason
    assert line in (None, refusal.value.line)


def test_branches_in_a_row_do_not_multiply():
    steps = "".join(f"  if a % {n + 2}: fee = fee * 2 + {n}\n" for n in range(15))
    source = f"def f(a: int):\n  fee = 1\n{steps}  return fee"
    rules = lift(source, ["f"])
    assert len(rules.text) < 2000
    assert disagreement(source, rules, [{"a": each} for each in range(40)]) is None
