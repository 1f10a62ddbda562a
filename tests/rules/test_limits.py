"""Input past a limit is refused by name, before it costs time, memory or stack."""

import pytest

from forge.rules import limits
from forge.rules.diagnostics import RulesError
from forge.rules.evaluate import Evaluator, TooCostly
from forge.rules.load import load, read
from support.rules import problems

HEAD = "MODULE m\nOPERATION f(n: int, s: str) -> int\n"


def rule(expression):
    return f"{HEAD}R1: ALWAYS result == {expression}\n"


def doubling(levels):
    records = (f"RECORD T{level + 1}(a: T{level}, b: T{level})\n" for level in range(levels))
    return rule("1") + "RECORD T0(a: int)\n" + "".join(records)


def priorities(count):
    rules = (f"R{n + 1}: IF n > {n} UNLESS R{n} THEN result == 1\n" for n in range(count - 1))
    return f"{HEAD}R0: IF n < 0 THEN result == 0\n{''.join(rules)}"


def helpers(count):
    return rule("1") + "LET a0 = n\n" + "".join(f"LET a{n + 1} = a{n} + 1\n" for n in range(count - 1))


TOO_MUCH = {
    "file": (rule("1") + "#" * limits.FILE_SIZE, "longer than 250,000"),
    "tokens": (rule("sum([" + "1," * 6_000 + "])"), "10,000 tokens"),
    "brackets": (rule("(" * 3_000 + "n" + ")" * 3_000), "nested"),
    "lists": (rule("[" * 60 + "]" * 60), "nested"),
    "signs": (rule("-" * 5_000 + "n"), "nested"),
    "sum": (rule("+".join(["n"] * 3_000)), "nested"),
    "type": (rule("1") + "TYPE T = " + "list[" * 60 + "int" + "]" * 60, "nested"),
    "doubling": (doubling(15), "1,000 parts"),
    "helpers": (helpers(limits.CHAIN + 1), "chain of more than 20"),
    "priorities": (priorities(limits.PRIORITIES + 1), "chain of more than 100"),
    "digits": (rule("9" * 4_100), "4,000 digits"),
    "more digits": (rule("9" * 9_000), "digits"),
    "power": (rule("9 ** 9 ** 9"), "too long"),
    "shift": (rule("n << 10 ** 9"), "too long"),
    "repeat": (rule("len(s * 10 ** 10)"), "too long"),
    "range": (rule("sum(range(10 ** 12))"), "too large to work out"),
    "width": (rule('len(f"{n:999999999}")'), "too wide"),
    "backtracking": (rule('int(matches(s, "(a+)+b"))'), "exponential"),
    "pattern": (rule('int(matches(s, "((a{60}){60}){60}"))'), "too large"),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_too_much_is_refused(name):
    text, words = TOO_MUCH[name]
    assert words in problems(text)[0].message


@pytest.mark.parametrize(
    "text", [rule("+".join(["n"] * 45)), helpers(limits.CHAIN), priorities(limits.PRIORITIES), doubling(7)], ids=len
)
def test_what_is_just_within_a_limit_evaluates(text):
    module = load(text)
    assert Evaluator(module).decide(module.operation("f"), {"n": 5, "s": ""}).rules


def test_another_kind_of_file_gives_a_bounded_report():
    assert len(problems("not rules at all\n" * 2_000)) == limits.PROBLEMS


def test_a_huge_file_is_not_read_whole(tmp_path):
    with (tmp_path / "huge.rules").open("wb") as file:
        file.truncate(2**36)
    with pytest.raises(RulesError, match="longer than"):
        read(tmp_path / "huge.rules")


@pytest.mark.parametrize("expression", ["2 ** n", "len(s * n)", "sum(range(n))", "len(s.zfill(n))", "len([0] * n)"])
def test_an_input_cannot_make_an_evaluation_endless(expression):
    module = load(rule(expression))
    with pytest.raises(TooCostly):
        Evaluator(module).result(module.operation("f"), {"n": 10**12, "s": "ab"})
