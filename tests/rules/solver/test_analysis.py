import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from forge.rules.load import load
from forge.rules.solver import analyse, distinguish, query, some_result, telling_bounds, witnesses

SHIPPING = """f(total: int, express: bool) -> int
R1: IF total < 0 THEN RAISES ValueError
R2: IF express THEN result == 1500
R3: IF total >= 5000 UNLESS R2 THEN result == 0
R4: OTHERWISE result == 500"""


def module_of(text):
    return load(f"MODULE m\nRECORD Quote(net: int, tax: int)\nOPERATION {text}")


PROBLEMS = {
    "total=5000: no rule of f applies": """f(total: int) -> int
        R1: IF total > 5000 THEN result == 0
        R2: IF total < 5000 THEN result == 500""",
    "total=5000, express=True: R2 says 1500, R3 says 0": SHIPPING.replace("UNLESS R2", ""),
    "R3 can never apply: wherever its condition holds, R1 wins": SHIPPING.replace(">= 5000", "< -5"),
    "R1 can never apply: the ASSUMEs exclude every input where its condition holds": SHIPPING + "\nASSUME total > 0",
    "total=0, express=False: R4 says 500, R5 says 5": SHIPPING + "\nR5: EXAMPLE f(0, False) == 5",
    "x=1: no IF rule applies, and under R2 alone the result could be": """f(x: int) -> int
        R1: IF x != 1 THEN result == 0
        R2: ALWAYS 0 <= result <= 1""",
    "x=0: no rule says what result.tax is": """f(x: int) -> Quote
        R1: IF x > 0 THEN result == Quote(x, 1)
        R2: OTHERWISE result.net == 0""",
    "x=9007199254740992.0: no rule of f applies": """f(x: float) -> int
        ASSUME x >= 0
        R1: IF x + 1.0 > x THEN result == 1""",
    "x=6.0: R1 needs `result > 10`, R2 needs `result < 3`": """f(x: float) -> float
        R1: IF x > 0 THEN result > 10
        R2: IF x > 5 THEN result < 3
        R3: OTHERWISE result == 0""",
    "s='²': R2 cannot be evaluated: ValueError": """f(s: str) -> int
        R1: IF not s.isdigit() THEN RAISES ValueError
        R2: OTHERWISE result == int(s)""",
    "born=date(2024, 2, 29): R1 cannot be evaluated: ValueError": """f(born: date) -> date
        R1: ALWAYS result == born.replace(year=2025)""",
    "R1 can never apply: its condition is never true": """f(s: str) -> bool
        R1: IF s.lower() == "Yes" THEN result
        R2: OTHERWISE not result""",
    "x=Decimal('0.5'): R1 says 1, R2 says 0": """f(x: Decimal) -> int
        ASSUME x in (0, Decimal("0.5"), 1)
        R1: ALWAYS result == ceil(x)
        R2: ALWAYS result == floor(x)""",
    "xs=[]: R1 needs `result in xs`, which no int satisfies": """f(xs: list[int]) -> int
        R1: ALWAYS result in xs""",
    f"xs={[0] * 50}: no rule of f applies": """f(xs: list[int]) -> int
        R1: IF len(xs) < 50 THEN result == 0
        R2: IF len(xs) > 50 THEN result == 1""",
}


@pytest.mark.parametrize("message", PROBLEMS)
def test_a_problem_is_shown_on_its_smallest_input(message):
    (problem,) = (problem for problem in analyse(module_of(PROBLEMS[message])).problems if problem.blocking)
    assert problem.message.startswith(message)


@pytest.mark.parametrize(
    ("text", "grade", "limits"),
    [
        (SHIPPING, "proved", ()),
        ("f(xs: list[int]) -> int\nR1: ALWAYS result == sum(xs)", "proved", ()),
        ("f(n: int) -> int\nR1: IF n < 0 THEN RAISES ValueError\nR2: ALWAYS result == 2 ** n", "proved", ()),
        ("f(x: float) -> float\nR1: ALWAYS result == x * 2", "proved_bounded", ("no number or date overflows",)),
        (
            "f(xs: list[int]) -> list[int]\nR1: ALWAYS result == sorted(xs)\nR2: ALWAYS sum(result) == sum(xs)",
            "proved_bounded",
            ("collections of up to 3 items",),
        ),
        (
            "f(s: str) -> str\nR1: ALWAYS result == '-'.join(s.split())\nR2: ALWAYS ' ' not in result",
            "searched",
            ("only searched for conflicts",),
        ),
    ],
)
def test_a_grade_says_what_it_leaves_out(text, grade, limits):
    analysis = analyse(module_of(text))
    assert (analysis.problems, analysis.grades["f"], analysis.limits["f"]) == ((), grade, limits)


def test_where_z3_gives_up_nothing_is_proved(monkeypatch):
    monkeypatch.setattr(query.Query, "satisfiable", lambda *_: None)
    sound, broken = module_of(SHIPPING), module_of(SHIPPING.replace("UNLESS R2", ""))
    assert analyse(sound).grades == {"f": "searched"}
    assert distinguish(sound, module_of(SHIPPING), "f") == "unknown"
    assert [problem.witness for problem in analyse(broken).problems] == [{"total": 5000, "express": True}]


def test_a_rule_that_is_hard_to_reach_is_doubted_and_not_called_dead():
    analysis = analyse(
        module_of("f(n: int) -> bool\nR1: IF pow(n, 257, 10**9 + 7) == 1234 THEN result\nR2: OTHERWISE not result")
    )
    assert (analysis.problems, analysis.grades["f"]) == ((), "searched")
    assert [doubt.rules for doubt in analysis.doubts] == [("R1",)]


def test_an_open_result_does_not_block():
    module = module_of("f(n: int) -> int\nR1: ALWAYS result > n")
    assert [(problem.kind, problem.blocking) for problem in analyse(module).problems] == [("open", False)]
    assert some_result(module, module.operations[0], {"n": 41}) > 41


def test_witnesses_stand_on_both_sides_of_a_boundary():
    module = module_of(SHIPPING)
    found = {
        label: [tuple(each.values()) for each in cases]
        for label, cases in witnesses(module, *module.operations).items()
    }
    assert (-1, False) in found["R1"]
    assert (5000, True) in found["R2"]
    assert (5000, False) in found["R3"]
    assert {(0, False), (4999, False)} <= set(found["R4"])


def test_a_shifted_boundary_is_told_apart_and_a_reworded_one_is_not():
    module = module_of(SHIPPING)
    assert distinguish(module, module_of(SHIPPING.replace(">=", ">")), "f") == {"total": 5000, "express": False}
    assert distinguish(module, module_of(SHIPPING.replace(">= 5000", "> 4999")), "f") == "equivalent"


def test_sameness_on_short_lists_is_not_called_equivalence():
    one, other = (module_of(f"f(xs: list[int]) -> int\nR1: ALWAYS result == sum({xs})") for xs in ("xs", "sorted(xs)"))
    assert distinguish(one, other, "f") == "equivalent_bounded"


def test_threads_get_the_same_answers():
    modules = [module_of(text) for text in list(PROBLEMS.values())[:6]]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(analyse, modules)) == list(map(analyse, modules))


def test_every_process_gets_the_same_answers():
    script = """
import sys
from forge.rules import load, solver, values
module = load.load(sys.argv[1])
print([problem.message for problem in solver.analyse(module).problems])
print([values.describe(each) for cases in solver.witnesses(module, *module.operations).values() for each in cases])
"""
    rules = """MODULE m
        OPERATION f(tags: set[str], tag: str) -> int
        R1: IF tag in tags and tag.upper() != tag THEN result == len(tags)
        R2: IF tags & {"a", "b", "c"} THEN result == 0"""
    command = [sys.executable, "-c", script, rules]
    first, second = (subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12")
    assert b"no rule of f applies" in first
    assert first == second


def test_the_search_tries_half_a_cent():
    module = load("""MODULE m
    RECORD Line(sku: str, price: Decimal, quantity: int)
    OPERATION f(line: Line, coupons: list[int]) -> Decimal
      ASSUME line.price > 0 and line.quantity == 1 and len(coupons) <= 2 and all(0 <= c <= 100 for c in coupons)
      R1: ALWAYS result == round_half_up(line.price * Decimal("0.9") ** len(coupons), 2)
      R2: ALWAYS result <= line.price""")
    assert [(each.kind, each.rules) for each in analyse(module).problems] == [("conflict", ("R1", "R2"))]


def test_a_quotient_that_is_rounded_up_is_proved():
    analysis = analyse(
        module_of("f(n: int) -> int\nR1: ALWAYS result == ceil(n / 60)\nR2: ALWAYS 0 <= 60 * result - n < 60")
    )
    assert (analysis.problems, analysis.grades) == ((), {"f": "proved"})


def test_a_conflict_and_a_difference_are_found_in_a_long_table():
    rows = "".join(f"  R{n}: IF weight == {n} THEN result == {7 * n}\n" for n in range(52))
    text = f"MODULE m\nOPERATION price(weight: int) -> int\n{rows}  REST: OTHERWISE result == 0\n"
    (problem,) = analyse(load(text + "  CAP: ALWAYS result != 70\n")).problems
    assert (problem.kind, problem.rules) == ("conflict", ("R10", "CAP"))
    assert distinguish(load(text), load(text.replace("== 70\n", "== 71\n")), "price") == {"weight": 10}


@pytest.mark.parametrize("order", [range(24), [*range(0, 24, 2), *range(1, 24, 2)]], ids=["in order", "scattered"])
def test_a_long_table_gets_an_input_at_each_bound_that_it_lacks(order):
    rows = "".join(f"  R{n}: IF {10 * n} <= weight < {10 * n + 10} THEN result == {n}\n" for n in order)
    module = load(f"MODULE m\nOPERATION price(weight: int) -> int\n  ASSUME 0 <= weight < 240\n{rows}")
    calls = telling_bounds(module, module.operations[0], {f"R{n}": [{"weight": 10 * n}] for n in order})
    assert sorted(each.arguments["weight"] for each in calls) == list(range(9, 230, 10))
