"""A decision table is a short way to write rules."""

from decimal import Decimal
from itertools import product
from random import Random

import pytest
from radon.complexity import cc_visit

from forge.rules import emit
from forge.rules.emit.checks.inputs import all_inputs
from forge.rules.emit.checks.suite import test_file as compiled_tests
from forge.rules.evaluate import Evaluator, NotFixed
from forge.rules.format import format_rules, rule_text
from forge.rules.load import load
from forge.rules.rewrite import Draft, NewRule
from forge.rules.solver import analyse
from forge.rules.syntax.tables import POLICIES
from support.emitted import imported, lowered_package, run_tests
from support.rules import marked, problems
from support.tables import DELIVERY, EVERY_POLICY, result

CELLS = {
    "-": lambda x: True,
    "2": lambda x: x == 2,
    "1, 3": lambda x: x in (1, 3),
    "!= 2": lambda x: x != 2,
    "None": lambda x: x is None,
    "not(0, None)": lambda x: x not in (0, None),
    "< 2": lambda x: x is not None and x < 2,
    ">= 1.5": lambda x: x is not None and x >= 1.5,
    "[1..3)": lambda x: x in (1, 2),
    "]0..3[, 4": lambda x: x in (1, 2, 4),
    "not((0..2], > 3)": lambda x: x in (0, 3),
}
RANKS = [30, 10, 20]
OUTCOMES = {
    "FIRST": lambda hits: hits[:1],
    "PRIORITY": lambda hits: sorted(hits, key=RANKS.index)[:1],
    "RULE ORDER": lambda hits: [hits],
    "COLLECT": lambda hits: [hits],
    "OUTPUT ORDER": lambda hits: [sorted(hits, key=RANKS.index)],
    "COLLECT SUM": lambda hits: [sum(hits)],
    "COLLECT COUNT": lambda hits: [len(hits)],
    "COLLECT MIN": lambda hits: sorted(hits)[:1],
    "COLLECT MAX": lambda hits: sorted(hits)[-1:],
}
"""What each policy makes of the rows that match, as DMN defines it. Nothing is a gap."""
INPUTS = list(product([None, 0, 1, 2, 3, 4], repeat=2))


def table(*rows, policy="UNIQUE", signature="f(x: int) -> int", header="x | result"):
    lines = "".join(f"  | R{number} | {row} |\n" for number, row in enumerate(rows, 1))
    return f"MODULE m\nOPERATION {signature}\n  TABLE {policy}\n  | rule | {header} |\n{lines}"


def generated(policy, seed):
    random = Random(seed)
    rows = [(*random.choices([*CELLS], k=2), random.choice(RANKS)) for _ in range(4)]
    item = "Literal[30, 10, 20]" if policy in ("PRIORITY", "OUTPUT ORDER") else "int"
    returns = f"list[{item}]" if policy in ("RULE ORDER", "OUTPUT ORDER", "COLLECT") else item
    signature, written = f"f(x: int | None, y: int | None) -> {returns}", (" | ".join(map(str, row)) for row in rows)
    return rows, load(table(*written, policy=policy, signature=signature, header="x | y | result"))


def hits(rows, x, y):
    return [value for first, second, value in rows if CELLS[first](x) and CELLS[second](y)]


@pytest.mark.parametrize("policy", OUTCOMES)
def test_a_table_gives_what_its_hit_policy_makes_of_the_rows_that_match(policy):
    for seed in range(6):
        rows, module = generated(policy, seed)
        evaluator = Evaluator(module)
        for x, y in INPUTS:
            try:
                found = [evaluator.result(module.operations[0], {"x": x, "y": y})]
            except NotFixed:
                found = []
            assert found == OUTCOMES[policy](hits(rows, x, y)), (rows, x, y)


@pytest.mark.parametrize("policy", ["UNIQUE", "ANY"])
def test_rows_conflict_exactly_where_their_policy_forbids_it(policy):
    assert {*OUTCOMES, "UNIQUE", "ANY"} == set(POLICIES)
    for seed in range(6):
        rows, module = generated(policy, seed)
        kept = list if policy == "UNIQUE" else set
        expected = any(len(kept(hits(rows, x, y))) > 1 for x, y in INPUTS)
        assert any(each.kind == "conflict" for each in analyse(module).problems) == expected, rows


def test_rows_that_agree_still_overlap_in_a_unique_table():
    (problem,) = analyse(load(table("< 5 | 1", "[5..10] | 2", ">= 10 | 2"))).problems
    assert (problem.message, problem.rules, problem.line) == (
        "x=10: rows R2 and R3 overlap in a UNIQUE table",
        ("R2", "R3"),
        7,
    )
    assert not analyse(load(table("< 5 | 1", "[5..10] | 2", ">= 10 | 2", policy="ANY"))).problems


def test_a_gap_names_the_rows_on_either_side_of_it():
    (problem,) = analyse(load(table("< 0 | 0", "[0..10) | 1", "(10..20) | 2", ">= 20 | 3"))).problems
    assert (problem.message, problem.rules) == (
        "x=10: no row of f applies; the nearest rows are R2 and R3",
        ("R2", "R3"),
    )


def test_a_row_that_earlier_ones_hide_is_dead():
    (problem,) = analyse(load(table("> 0 | 1", "> 5 | 2", "- | 3", policy="FIRST"))).problems
    assert (problem.kind, problem.rules) == ("dead", ("R2", "R1"))


def test_a_number_with_a_point_is_a_decimal_as_typed_unless_its_column_is_a_float():
    rows = ["< 0.1 | 0.10", ">= 0.1 | 0.12345678901234567890"]
    text = table(*rows, signature="f(x: Decimal) -> Decimal")
    assert [str(result(text, "f", x=Decimal(x))) for x in ("0.09", "0.1")] == ["0.10", "0.12345678901234567890"]
    assert result(table(*rows, signature="f(x: float) -> float"), "f", x=0.0) == 0.1


def test_a_column_may_be_a_let_that_calls_another_table():
    text = DELIVERY + (
        "OPERATION insured(grams: int) -> bool\n  LET by = carrier(grams, False)\n  TABLE\n"
        '  | rule | by | result |\n  | I1 | "freight" | True |\n  | I2 | OTHERWISE | False |\n'
    )
    assert [result(text, "insured", grams=grams) for grams in (10000, 10001)] == [False, True]


def test_every_policy_is_proved_and_built_with_a_passing_test_for_each_row(tmp_path):
    module = load(EVERY_POLICY)
    analysis = analyse(module)
    assert (analysis.problems, analysis.doubts) == ((), ())
    assert "searched" not in analysis.grades.values()
    tests = {each.name: compiled_tests(module, each, all_inputs(module, each, {})) for each in module.operations}
    with imported(tmp_path, module, lowered_package(module)) as shop:
        assert shop.statuses(19) == ["referred", "approved"]
        outcomes = run_tests({name: text.replace("max_examples=50", "max_examples=5") for name, text in tests.items()})
    assert {"score::test_s1", "score::test_score_table", "cheapest::test_m3"} <= outcomes.keys()
    assert {name: error for name, error in outcomes.items() if error} == {}


@pytest.mark.parametrize("policy", ["UNIQUE", "FIRST", "COLLECT SUM"])
def test_the_code_of_a_long_table_stays_simple(policy):
    rows = ["< 0 | 0", *(f"[{n}..{n + 1}) | {n + 1}" for n in range(24)), ">= 24 | 99"]
    module = load(table(*rows, policy=policy))
    code, names = emit.lower(module, module.operations[0]), {}
    exec(code, names)
    assert [names["f"](x) for x in (-1, 7, 23, 24)] == [0, 8, 24, 99]
    assert max(each.complexity for each in cc_visit(code)) <= 10


def test_a_ranked_rows_test_leaves_out_the_rows_that_its_own_cells_rule_out():
    rows = ["1 | > 0 | 1", "2 | > 0 | 2", "3 | > 0 | 3", "3 | - | 4", "- | - | 5"]
    module = load(table(*rows, policy="FIRST", signature="f(x: int, y: int) -> int", header="x | y | result"))
    disjoint, _, hidden = compiled_tests(module, module.operations[0], {}).partition("def test_r4")
    assert ("assume(" in disjoint, "assume(" in hidden) == (False, True)


def test_the_formatter_aligns_a_table_and_keeps_its_comments():
    typed = table(
        "]1 .. 5[,7|'a'", "not( <=1 )|\"é\"|'why'  # last", signature="f(x: int) -> str", header="x|result|because"
    )
    typed = typed.replace("  | R1", "|---|:-:|---|\n\n# first\n|R1").replace("TABLE UNIQUE", "table first")
    formatted = format_rules(typed.replace("# last |", "# last"))
    assert formatted.split("\n")[3:] == [
        "  TABLE FIRST",
        "  | rule | x         | result | BECAUSE |",
        "  # first",
        '  | R1   | (1..5), 7 | "a"    |         |',
        '  | R2   | not(<= 1) | "é"    | "why"   |  # last',
        "",
    ]
    assert format_rules(formatted) == formatted
    assert format_rules(DELIVERY) == DELIVERY


@pytest.mark.parametrize(
    ("text", "at", "words"),
    [
        (table("1 | 2", policy="FRIST"), "FRIST", "Did you mean `FIRST`?"),
        (table("1..5 | 2"), "..", "in brackets"),
        (table("x > 5 | 2"), "x > 5", "no condition of its own"),
        (table(" | 2"), "R1", "empty cell"),
        (table("1 | 2 | 3"), "|", "4 cells"),
        (table('"a" | 2'), '"a"', "never equal"),
        (table("1 | 2", header="y | result"), "y", "Unknown name"),
        (table("1 | 2", header="x | price"), "|", "`result` column"),
        (table("1 | 2", header="x | result.price"), "result.price", "has no fields"),
        (table("1 | 2", policy="COLLECT"), "TABLE", "list[int]"),
        (table("1 | 2", policy="PRIORITY"), "TABLE", "Literal"),
        (table('1 | "b"', policy="COLLECT", signature='f(x: int) -> list[Literal["a"]]'), '"b"', "not a value"),
        (table(), "TABLE", "no row"),
        (table("1 | 2", "OTHERWISE | 3") + "  R9: OTHERWISE result == 1", "R9", "already has an OTHERWISE"),
        (table("1 | 2") + "  R9: IF x > 0 UNLESS R1 THEN result == 1", "R1", "row of a table"),
        (table("1 | 2") + "  r1: ALWAYS result > 0", "r1", "differs only in case"),
        (table("1 | f(1)"), "f", "recurse"),
        (table("1 | 2").replace("  TABLE UNIQUE\n", ""), "|", "TABLE UNIQUE"),
        (table(*["1 | 2"] * 201, policy="FIRST"), "R201", "at most 200 rows"),
        ("FORMAT 1\n" + table("1 | 2"), "TABLE", "`FORMAT 2`"),
    ],
    ids=range(20),
)
def test_a_mistake_in_a_table_is_reported_once_where_it_stands(text, at, words):
    (problem,) = problems(text)
    assert marked(text, problem) == at
    assert words in f"{problem.message} {problem.help}"


def test_format_1_keeps_its_bars_and_its_names():
    text = "FORMAT 1\nMODULE m\nOPERATION f(table: int) -> int\n  TABLE: ALWAYS result == (table\n  | 4)\n"
    assert result(text, "f", table=1) == 5


def test_editing_a_row_as_a_rule_keeps_the_rest_of_its_table():
    draft = Draft(DELIVERY)
    added = draft.add("postage", NewRule("IF grams > 30000 THEN RAISES ValueError", ""))
    assert added.module.operation("postage").table
    edited = added.rewrite(added.find("C2"), NewRule('IF fragile and grams > 9 UNLESS C3 THEN result == "courier"', ""))
    changed = {rule.label for _, rule in edited.rules() if rule_text(rule) != rule_text(added.find(rule.label))}
    assert changed == {"C2"}
    assert result(edited.drop("S1").text, "surcharge", grams=20000, zone="abroad", fragile=False) == 14
