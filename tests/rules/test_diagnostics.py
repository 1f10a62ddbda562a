"""Each mistake is reported once, with its kind, carets under its cause, and a way out."""

import pytest

from forge.rules.load import load
from support.rules import marked, problems

HEAD = """MODULE shop
TYPE Zone = Literal["home", "abroad"]
RECORD Parcel(grams: int, zone: Zone)
OPERATION fee(total: int, name: str, cap: int | None, price: Decimal, box: Parcel, items: list[int]) -> int
"""

SYNTAX = [
    ("R1: IF total < 0 RAISES ValueError", "RAISES", "Expected `THEN`"),
    ("R1: IF total = 0 THEN result == 1", "=", "Write `==`"),
    ("R1: IF total > 0 && total < 5 THEN result == 1", "&&", "Write `and`"),
    ("R1: IF total ≥ 0 THEN result == 1", "≥", "Write `>=`"),
    ("R1: IF THEN result == 1", "THEN", "a condition"),
    ("R1: IF total > 0 THEN result == 1 UNLESS R2", "UNLESS", "before THEN"),
    ("R1: IF total > 0 THEN raise ValueError", "raise", "RAISES"),
    ('R1: OTHERWISE RAISES ValueError("no")', "(", "no brackets"),
    ("R1: ELSE result == 1", "ELSE", "OTHERWISE"),
    ("R1: ALWAYS result == (total + 1", "(", "never closed"),
    ("R1: ALWAYS result == items[0)", ")", "does not match"),
    ('R1: ALWAYS result == len("abc)', '"abc)', "never closed"),
    ("R1: ALWAYS result == 1,000", ",", "without commas"),
    ("R1: ALWAYS result == 1 BECAUSE it is so", "it", "quoted text"),
    ("R1: EXAMPLE 3 == 3", "3", "starts with a call"),
    ("IF total > 0 THEN result == 1", "IF", "no label"),
    ("R1 IF total > 0 THEN result == 1", "R1", "colon"),
    ("OPERATON other() -> int", "OPERATON", "`OPERATION`"),
    ("OPERATION other(x) -> int", "x", "no type"),
    ("MODULE again", "MODULE", "one MODULE"),
    ("FORMAT 1", "FORMAT", "first statement"),
]
TYPES = [
    ("R1: ALWAYS result == totl", "totl", "Did you mean `total`"),
    ("R1: ALWAYS result == math.ceil(price)", "math", "`ceil(x)`"),
    ("R1: ALWAYS result == price.floor()", "floor", "Write `floor(...)`"),
    ("R1: ALWAYS result == ceil(name)", "name", "is str"),
    ("R1: ALWAYS result == items[price]", "price", "Say how it is rounded"),
    ("R1: ALWAYS result == len(price)", "price", "Only text and collections"),
    ("R1: ALWAYS result == box.gram", "gram", "Did you mean `grams`"),
    ("R1: ALWAYS result == name", "name", "never equal"),
    ("R1: ALWAYS result == cap + 1", "cap", "may be None"),
    ('R1: IF box.zone == "hom" THEN result == 1', '"hom"', "'home'"),
    ("R1: IF price * 0.1 > 1 THEN result == 1", "price * 0.1", "do not mix"),
    ("R1: IF total == 1 or 2 THEN result == 1", "2", "always True"),
    ("R1: IF result > 0 THEN result == 1", "result", "not in a condition"),
    ("R1: ALWAYS total > 0", "total > 0", "nothing about `result`"),
    ("R1: ALWAYS 500", "500", "result == 500"),
    ("R1: OTHERWISE RAISES ValeuError", "ValeuError", "`ValueError`"),
    ("R1: OTHERWISE RAISES SystemExit", "SystemExit", "cannot raise"),
    ("R1: IF total > 0 UNLESS R9 THEN result == 1", "R9", "no rule `R9`"),
    ("R1: IF total > 0 UNLESS R1 THEN result == 1", "R1", "depends on itself"),
    ("R1: ALWAYS result == 1\nr1: ALWAYS result > 0", "r1", "only in case"),
    ("R1: OTHERWISE result == 1\nR2: OTHERWISE result == 2", "R2", "already has an OTHERWISE"),
    ("LET again(n: int) = again(n)\nR1: ALWAYS result == 1", "again", "cannot recurse"),
    ("R1: ALWAYS result == len(open(name))", "open", "is data"),
    ("R1: ALWAYS result == len(name.__class__)", "__class__", "is data"),
    ("R1: ALWAYS result == len(name.format(box))", "format", "f-string"),
    ("R1: ALWAYS result == items.pop()", "pop", "change nothing"),
    ("R1: ALWAYS result == max(items, key=lambda x: x)", "lambda", "LET"),
    ("R1: ALWAYS result == (n := 3)", "n := 3", "LET"),
    ("R1: IF now > now THEN result == 1", "now", "A service has `now`"),
    ("import os", "import", "cannot use `import`"),
    ("RECORD Tree(left: Tree)", "Tree", "cannot contain itself"),
    ("RECORD Trip(from: str)", "from", "keyword in Python"),
    ("OPERATION other(x: integer) -> int", "integer", "`int`"),
    ("OPERATION other(x: int | str) -> int", "int | str", "Choose one"),
    ("OPERATION sum(x: int) -> int", "sum", "already has a meaning"),
]


@pytest.mark.parametrize(
    ("kind", "line", "cause", "words"), [*(("syntax", *row) for row in SYNTAX), *(("type", *row) for row in TYPES)]
)
def test_a_mistake_is_pointed_at(kind, line, cause, words):
    text = HEAD + line
    first = problems(text)[0]
    assert (first.kind, marked(text, first)) == (kind, cause)
    assert words in f"{first.message} {first.help}"


def test_every_broken_line_is_reported_even_after_a_bracket_left_open():
    found = problems(HEAD + "R1: ALWAYS result == (1\nR2: ALWAYS result == 1\nR3: IF total THEN\n")
    assert [(problem.line, problem.operation, problem.rules) for problem in found] == [
        (5, "fee", ("R1",)),
        (7, "fee", ("R3",)),
    ]


def test_columns_count_characters_on_a_continued_line():
    text = HEAD + 'R1: ALWAYS result == (\n  len("größe €") + totl)'
    (problem,) = problems(text)
    assert (problem.line, marked(text, problem)) == (6, "totl")


@pytest.mark.parametrize("name", ["json", "Random", "tests", "cgi"])
def test_a_module_may_not_hide_another(name):
    (problem,) = problems(HEAD.replace("shop", name))
    assert (problem.kind, problem.line) == ("type", 1)


@pytest.mark.parametrize(
    "rules",
    [
        "R1: IF cap is None THEN RAISES ValueError\nR2: OTHERWISE result == cap + 1",
        "ASSUME cap is not None\nR1: ALWAYS result == cap + 1",
        "R1: IF cap is None THEN result == 0\nR2: IF cap > 3 UNLESS R1 THEN result == cap",
        "LET more = cap + 1\nR1: IF cap is not None THEN result == more",
        "R1: ALWAYS result == (cap + 1 if cap else 0)",
    ],
)
def test_a_guard_rules_none_out(rules):
    assert load(HEAD + rules).operation("fee").rules


def test_no_keyword_of_the_language_is_reserved():
    module = load(
        "MODULE m\nOPERATION f(then: int, do: int, key: int, new: int, now: int, route: int) -> int\n"
        "LET unless = new\nroute: IF then > key THEN do == result\nR2: OTHERWISE result == unless + now + route"
    )
    assert [rule.label for rule in module.operation("f").rules] == ["route", "R2"]
    assert not module.is_service


def test_a_newer_format_asks_for_an_upgrade_and_for_nothing_else():
    assert load("FORMAT 1\n" + HEAD).name == "shop"
    (problem,) = problems("FORMAT 3\n" + HEAD + "SOMETHING new")
    assert problem.help == "Upgrade Forge."
