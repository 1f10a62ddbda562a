"""What `diff_modules` says, against brute force with the evaluator."""

import ast
from contextlib import suppress
from decimal import Decimal
from itertools import product
from random import Random

import pytest

from forge.rules.diagnostics import RulesError
from forge.rules.diff import diff_modules
from forge.rules.load import load
from forge.rules.simulation.verdicts import Decider
from support.grammar import fill
from support.rules import EXAMPLES

GRAMMAR = {
    "n": ("0; 1; 2; 3", "<n> + 1"),
    "bool": (
        "a < 1; a >= 3; d > Decimal('0.5'); d <= 1; kind == 'x'; kind != 'y'; m is None; m == 1",
        "a <= <n>; <bool> and <bool>; <bool> or <bool>; not <bool>; a + a > <n>; m is not None and m > <n>",
    ),
    "outcome": ("result == 0; result == 1; RAISES ValueError", "result == <n>; result == a; result == 6 // a"),
}
HEADER = 'MODULE m\nOPERATION f(a: int, d: Decimal, kind: Literal["x", "y", "z"], m: int | None) -> int\n'
FORMS = ["ASSUME <bool> or a < 4", "R1: IF <bool> THEN <outcome>", "R2: IF <bool> UNLESS R1 THEN <outcome>"]
DOMAINS = {
    "a": range(-1, 6),
    "d": [Decimal(each) for each in ("0", "0.5", "0.7", "1", "1.1")],
    "kind": "xyz",
    "m": (None, 0, 1, 2, 5),
}
INPUTS = [dict(zip(DOMAINS, values, strict=True)) for values in product(*DOMAINS.values())]
FEE = "MODULE m\nOPERATION fee(total: int) -> int\nR1: IF total >= 50 THEN result == 0\nR2: OTHERWISE result == 5\n"


def are_different(before, after):
    return not before.agrees_with(after) and (before.is_decided or after.is_decided)


def versions(random):
    while True:
        old, other = ([fill(GRAMMAR, form, random, 1) for form in [*FORMS, "R3: OTHERWISE <outcome>"]] for _ in "12")
        at = random.randrange(len(old))
        with suppress(RulesError):
            return [load(HEADER + "\n".join(lines)) for lines in (old, [*old[:at], other[at], *old[at + 1 :]])]


@pytest.mark.parametrize("seed", range(20))
def test_the_ranges_hold_every_difference_and_exact_ones_nothing_else(seed):
    modules = versions(Random(seed))
    (found,) = diff_modules(*modules).operations
    sides = [Decider(module, module.operations[0]) for module in modules]
    ranges = [(compile(ast.parse(each.box.text or "True", mode="eval"), "", "eval"), each) for each in found.ranges]
    assert found.is_complete
    for arguments in INPUTS:
        differs = are_different(*(side.decide(arguments) for side in sides))
        within = [each for where, each in ranges if eval(where, {"Decimal": Decimal, **arguments})]
        assert within if differs else not any(each.is_exact for each in within), arguments


def diff_of(old, new):
    return diff_modules(load(old), load(new))


def test_a_moved_bound_is_one_exact_range():
    (found,) = diff_of(FEE, FEE.replace("50", "60")).operations
    assert list(found.lines()) == [
        "Wherever 50 <= total <= 59:",
        "  fee(total=50) was 0 by R1, and is now 5 by R2.",
        "Every other input is proved the same.",
    ]


def test_rules_that_are_only_put_differently_are_proved_the_same():
    table = "MODULE m\nOPERATION fee(total: int) -> int\nTABLE UNIQUE\n|rule|total|result|\n|A|<=49|5|\n|B|>49|0|"
    assert diff_of(FEE, table).status == "same"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("total: int", "total: int = 0"),
        ("total: int", "total: int, member: bool = False"),
        ("fee", "cost"),
        ("R1:", "ASSUME total != 7\nR1:"),
        ("result == 5", "result >= 5"),
        ("R2: OTHERWISE", "R2: IF total < 49 THEN"),
    ],
)
def test_no_change_of_meaning_passes_as_the_same(old, new):
    assert diff_of(FEE, FEE.replace(old, new)).status == "different"


def test_a_change_is_followed_through_lets_and_calls():
    text = "MODULE m\nLET rate = 2\nOPERATION a(n: int) -> int\nR1: ALWAYS result == n * rate\n"
    text += "OPERATION b(n: int) -> int\nR2: ALWAYS result == a(n)\nOPERATION c(n: int) -> int\nR3: ALWAYS result == n"
    found = diff_of(text, text.replace("= 2", "= 3"))
    assert [each.status for each in found.operations] == ["different", "different", "same"]


def test_a_new_value_of_a_literal_leaves_the_old_ones_compared():
    text = 'MODULE m\nOPERATION f(zone: Literal["a", "b"]) -> int\nR1: IF zone == "a" THEN result == 1\n'
    text += "R2: OTHERWISE result == 2"
    (found,) = diff_of(text, text.replace('"b"', '"b", "c"').replace("== 2", "== 3")).operations
    assert [each.box.text for each in found.ranges] == ['zone == "b"']
    assert "signature" in found.notes[0]


def test_what_was_only_searched_is_not_the_same():
    text = "MODULE m\nOPERATION f(text: str) -> str\nR1: ALWAYS result == text.title()"
    assert diff_of(text, text + ".title()").status != "same"


def test_a_service_is_compared_by_what_its_calls_change():
    old = "MODULE m\nENTITY counts: Count(name: str, n: int)\nOPERATION put(name: str) -> None\nROUTE POST /counts\n"
    old += "R1: ALWAYS DO counts[name] = Count(name, 1)"
    assert diff_of(old, old.replace("name, 1", "name, 2")).status == "different"
    assert diff_of(EXAMPLES["blog"], f"# A remark.\n{EXAMPLES['blog']}").status == "same"


def test_a_changed_row_of_a_table_that_collects_is_found_beside_each_other_row():
    text = "MODULE m\nOPERATION f(n: int) -> int\nTABLE COLLECT SUM\n|rule|n|result|\n|A|>10|1|\n|B|>20|2|"
    (found,) = diff_of(text, text.replace("|1|", "|5|")).operations
    assert {each.box.text for each in found.ranges if each.is_exact} == {"11 <= n <= 20", "n >= 21"}
    assert found.is_complete
