"""What the rules say about one input."""

import json
from datetime import date, datetime, timedelta
from decimal import Decimal, localcontext
from random import Random

import pytest

from forge.rules.evaluate import Evaluator, NotFixed, Undefined
from forge.rules.load import load
from forge.rules.values import conforms, from_json, to_json
from support.grammar import expand

TABLE = load("""MODULE m
OPERATION f(n: int) -> int
  ASSUME n < 100
  LET share = 60 // n
  A: ALWAYS result >= 0
  R1: IF n > 50 THEN result == 3
  E1: IF n == 0 THEN RAISES ZeroDivisionError
  E2: IF share < 0 THEN RAISES ValueError
  E3: IF n < -5 THEN RAISES KeyError
  R2: IF 20 < n < 40 UNLESS R1 THEN result == 2
  R3: IF n > 10 UNLESS R2 THEN result == 1
  R4: OTHERWISE result < share
""")


@pytest.mark.parametrize(
    ("n", "labels"),
    [(0, "E1"), (-9, "E2"), (60, "A R1"), (30, "A R2"), (45, "A R3"), (5, "A R4"), (100, "")],
)
def test_which_rules_apply(n, labels):
    decision = Evaluator(TABLE).decide(TABLE.operation("f"), {"n": n})
    assert [rule.label for rule in decision.rules] == labels.split()
    assert decision.assumed == (n < 100)


def test_a_result_breaks_the_rules_that_refuse_it():
    evaluator, f = Evaluator(TABLE), TABLE.operation("f")
    broken = {result: [rule.label for rule in evaluator.broken(f, {"n": 30}, result)] for result in (2, 1, -1)}
    assert broken == {2: [], 1: ["R2"], -1: ["A", "R2"]}
    with pytest.raises(NotFixed):
        evaluator.result(f, {"n": 5})


def value(returns, expression, head=""):
    module = load(f"MODULE m\n{head}\nOPERATION f(n: int) -> {returns}\nR1: ALWAYS result == ({expression})")
    return Evaluator(module).result(module.operation("f"), {"n": 7})


@pytest.mark.parametrize(
    ("returns", "expression", "expected"),
    [
        ("int", "n % -3", -2),
        ("list[int]", "[x for x in {100, n, -3}]", [-3, 7, 100]),
        ("float", "sum([0.1] * 10)", 0.9999999999999999),
        ("float", "round_half_up(2.675, 2)", 2.68),
        ("Decimal", 'round_half_up(Decimal("-0.125"), 2)', Decimal("-0.13")),
        ("Decimal", "n", Decimal(7)),
        (
            "list[int]",
            '[ceil(Decimal("1.5")), ceil(Decimal("-1.5")), floor(Decimal("-1.5")), floor(2.9)]',
            [2, -1, -2, 2],
        ),
        ("list[int]", "[ceil(n / 2), ceil(n / -2), floor(-n / 2), ceil(n)]", [4, -3, -4, 7]),
        ("int", "ceil((10**30 + n) / 10)", 10**29 + 1),
        ("Decimal", "floor(n / 2)", Decimal(3)),
        ("bool", 'matches("ab\\n", "ab")', False),
        ("date", "date(2028, 2, 22) + timedelta(days=n)", date(2028, 2, 29)),
        ("list[int]", '[p.a for p in sorted([P(1, "z"), P(2)], by="b")]', [2, 1]),
        ("list[int]", "sum([[1, n], [], [3]], [0])", [0, 1, 7, 3]),
        ("list[int]", "list(dict.fromkeys([n, 1, n]))", [7, 1]),
        ("int", "next(14 // x for x in [n, 0])", 2),
        ("int | None", "next((x for x in {9, 8} if x > n), None)", 8),
        ("int", "double(n) + half(n=8)", 18),
    ],
)
def test_meanings_that_the_language_fixes(returns, expression, expected):
    head = """RECORD P(a: int, b: str = "m")
    LET double(x: int) = 2 * x
    OPERATION half(n: int) -> int
    H1: ALWAYS result == n // 2"""
    found = value(returns, expression, head)
    assert (found, type(found)) == (expected, type(expected))


def test_decimals_ignore_the_context_of_the_process():
    with localcontext(prec=3):
        assert value("Decimal", "Decimal(1) / n") == Decimal("0.1428571428571428571428571429")


def test_an_expression_that_raises_names_its_rule():
    with pytest.raises(Undefined, match="ZeroDivisionError") as undefined:
        value("int", "1 // (n - 7)")
    assert undefined.value.rule.label == "R1"


GRAMMAR = {
    "int": (
        "n; n + 1; len(xs)",
        "<int> - <int>; <int> * <int>; <int> // <int>; <int> % <int>; abs(<int>); <list>[<int>]; sum(<list>);"
        "<int> if <bool> else <int>; min(<list>); <str>.find(<str>); round(<int> / <int>); <int> or <int>",
    ),
    "bool": (
        "n > 0; s == 'a'",
        "<int> < <int> <= <int>; <bool> and not <bool>; <int> in <list>; any(x > <int> for x in <list>)",
    ),
    "str": (
        "s; s.upper()",
        "<str> + <str>; <str>[<int>:]; str(<int>); <str>.replace(<str>, 'b'); '-'.join(<str>.split())",
    ),
    "list": (
        "xs; [n]",
        "<list> + <list>; sorted(<list>); [x * <int> for x in <list> if <bool>]; list(reversed(<list>))",
    ),
}


@pytest.mark.parametrize("kind", GRAMMAR)
def test_expressions_mean_what_they_do_in_python(kind):
    random = Random(kind)
    for _ in range(40):
        text = expand(GRAMMAR, kind, random, 3)
        returns = "list[int]" if kind == "list" else kind
        module = load(
            f"MODULE m\nOPERATION f(n: int, s: str, xs: list[int]) -> {returns}\nR1: ALWAYS result == ({text})"
        )
        evaluator, f = Evaluator(module), module.operation("f")
        for given in ({"n": -3, "s": "a b", "xs": [4, -1, 0]}, {"n": 0, "s": "", "xs": []}):
            try:
                expected = eval(text, dict(given))
            except (ArithmeticError, LookupError, ValueError) as error:
                with pytest.raises(Undefined, match=type(error).__name__):
                    evaluator.result(f, given)
            else:
                assert evaluator.result(f, given) == expected, text
                assert conforms(f.returns, expected), text


def test_values_survive_json():
    module = load("""MODULE m
    RECORD P(when: datetime, cost: Decimal, wait: timedelta | None)
    OPERATION f(x: dict[tuple[int, date], set[P]]) -> int""")
    evaluator, type = Evaluator(module), module.operation("f").parameters[0].type
    row = evaluator.records["P"](datetime(2030, 1, 2, 3, 4), Decimal("1.50"), timedelta(seconds=1.5))
    original = {(1, date(2030, 1, 1)): {row}}
    assert from_json(evaluator, type, json.loads(json.dumps(to_json(original)))) == original
    with pytest.raises(ValueError, match="not a value"):
        from_json(evaluator, type, {"1": []})


@pytest.mark.parametrize(
    ("head", "expression"),
    [
        ("LET floor = 5\nLET ceil(x: int) = x + 1", "ceil(floor) + 1"),
        ("OPERATION ceil(x: float) -> int\nC1: ALWAYS result == floor(x) + 4", "ceil(n / 2)"),
    ],
)
def test_a_file_may_have_its_own_floor_and_ceil(head, expression):
    assert value("int", expression, head) == 7
