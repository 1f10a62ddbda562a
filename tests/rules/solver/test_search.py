"""The seeded search: its values end up in built projects, so each stream is pinned as well as checked."""

import re
from datetime import date, datetime
from decimal import Decimal
from itertools import islice

import pytest

from forge.rules.evaluate import Evaluator
from forge.rules.load import load
from forge.rules.solver.distance import Goal
from forge.rules.solver.finder import Finder
from forge.rules.solver.hill_climbing import Climber, _Neighbours
from forge.rules.solver.samples import Sampler
from forge.rules.solver.session import Session
from forge.rules.solver.shrink import shrink
from forge.rules.solver.states import is_valid
from forge.rules.values import conforms, describe, source
from support.cases import each_case


def finder_for(text):
    module = load(text)
    return Finder.of_inputs(Session(module), module.operation("f"))


def brief(inputs):
    """On lines of 110 characters. A long input is cut short, and its length stands for the rest."""
    texts = (", ".join(map(source, each.values())) for each in inputs)
    joined = " | ".join(text if len(text) < 50 else f"{text[:40]}..{len(text)}" for text in texts)
    return re.findall(r".{1,110}(?: \| |$)", joined)


@each_case(__file__, "samples")
def test_values_are_drawn_near_the_constants_of_the_rules(case):
    finder = finder_for(case.text)
    drawn = list(islice(finder.candidates(70), 70))
    neighbours, climbed = _Neighbours(finder.sampler, finder.types), [drawn[0]]
    for _ in range(40):
        climbed.append(neighbours.some(climbed[-1], [next(iter(finder.types)), "ab"]))
    halves = list(islice(finder.sampler.with_halves(drawn), 8))
    case.check([*brief(drawn), "step by step:", *brief(climbed), *(["with halves:", *brief(halves)] if halves else [])])
    for each in (*drawn, *climbed, *halves):
        assert all(conforms(finder.types[name], value) for name, value in each.items()), each


def test_text_is_drawn_that_matches_a_pattern():
    pattern = r"(ab|[^a])\d{2,3}.[x-z]*[^\w]"
    module = load(f"MODULE m\nOPERATION f(s: str) -> bool\nR1: ALWAYS result == matches(s, {pattern!r})")
    operation = module.operation("f")
    drawn = islice(Sampler(Session(module), operation, ()).candidates({"s": operation.parameters[0].type}, ()), 400)
    assert len({each["s"] for each in drawn if re.fullmatch(pattern, each["s"])}) >= 3


@each_case(__file__, "states")
def test_states_are_small_changes_to_valid_ones(case):
    def shown(arguments):
        rows = {
            name: [tuple(vars(row).values()) for row in each.values()]
            for name, each in arguments.items()
            if isinstance(each, dict)
        }
        text = describe({**arguments, **rows})
        mark = "valid  " if is_valid(finder.session.evaluator, finder.operation, arguments) else "invalid"
        return f"{mark} {text if len(text) < 110 else f'{text[:100]}..{len(text)}'}"

    finder = finder_for(case.text)
    case.check(map(shown, finder.candidates(45)))


@pytest.mark.parametrize(
    ("type", "start", "keeps", "smallest"),
    [
        ("int", 1000, lambda n: n >= 137, 137),
        ("int", -1000, lambda n: abs(n) >= 9, 9),
        ("int", -1000, lambda n: n <= -9, -9),
        ("int", 77, lambda n: n % 5 == 2, 2),
        ("float", 2.71828, lambda x: 2.7 < x < 2.72, 2.718),
        ("float", 2.71828, lambda x: 2.69 < x < 2.73, 2.7),
        ("float", -7.25, lambda x: x < -7, -8.0),
        ("float", 1e16, lambda x: x > 5, 1e16),
        ("Decimal", Decimal("7.25"), lambda d: d > 7, Decimal(8)),
        ("Decimal", Decimal("7.25"), lambda d: d, Decimal(1)),
        ("Decimal", Decimal("7.254"), lambda d: 7.2 < d < 7.26, Decimal("7.25")),
        ("bool", True, lambda _: True, False),
        ("str", "Hello, World 42", lambda s: len(s) >= 2, "aa"),
        ("str", "Hello, World 42", lambda s: any(map(str.isdigit, s)) and s != s.lower(), "A0"),
        ("date", date(2030, 6, 15), lambda day: day.year > 2024, date(2025, 1, 1)),
        ("date", date(1999, 6, 15), lambda day: day.year < 2024, date(2023, 12, 31)),
        ("datetime", datetime(2030, 6, 15, 7, 8, 9, 10), lambda _: True, datetime(2024, 1, 1)),
        ("datetime", datetime(2030, 6, 15, 7, 8, 9, 10), lambda at: at.minute, datetime(2024, 1, 1, 7, 8)),
        ("datetime", datetime(2030, 6, 15, 7, 8, 9, 10), lambda at: at.second, datetime(2024, 1, 1, 7, 8, 9)),
        ('Literal["a", "b", "c"]', "c", lambda kind: kind != "a", "b"),
        ("int | None", 5, lambda _: True, None),
        ("int | None", 5, bool, 1),
        ("list[int]", [5, 9, 7, 3, 8], lambda xs: 7 in xs and len(xs) > 1, [7, 0]),
        ("list[int]", [4] * 99, lambda xs: len(xs) > 29, [0] * 30),
        ("set[str]", {"xy", "b"}, lambda words: len(words) == 2, {"", "a"}),
        ("dict[str, int]", {"k": 5, "j": 9}, lambda table: 9 in table.values(), {"": 9}),
        ("tuple[int, str]", (5, "xy"), lambda pair: pair[1], (0, "a")),
    ],
)
def test_a_witness_shrinks_as_far_as_it_stays_one(type, start, keeps, smallest):
    types = finder_for(f"MODULE m\nOPERATION f(it: {type}) -> int").types
    assert source(shrink(types, {"it": start}, lambda each: keeps(each["it"]), 5000)["it"]) == source(smallest)


def test_shrinking_stops_when_its_tries_are_spent():
    asked = []
    types = finder_for("MODULE m\nOPERATION f(n: int) -> int").types
    assert shrink(types, {"n": 100}, lambda each: asked.append(each["n"]) or each["n"] > 40, 5) == {"n": 50}
    assert asked == [0, 1, 2, 50, 0]


@pytest.mark.parametrize(
    ("condition", "gap"),
    [
        ("n == 3", None),
        ("n == 10", 7),
        ("not n < 10", 7),
        ("n != 3", 0),
        ("5 < n < 1", 4),
        ("not 0 < n < 5", 2),
        ("n > 4 and n > 6", 0.75 + 0.875),
        ("n > 4 or n > 6", 0.75),
        ("not (n < 4 or n < 6)", 0.75 + 0.875),
        ("far", 9),
        ("n in (9, 5)", 2),
        ("n in xs[:0]", float("inf")),
        ("s in 'xyz'", 1),
        ("s == 'a1cde'", 3),
        ("xs == [1, 5, 5]", 2),
        ("day > date(2024, 1, 5)", 4),
        ("s.isdigit()", 2),
        ("s.isupper()", 1),
        ("s[:0].isalpha()", 1),
        ("s.startswith(('xyzw', 'axy'))", 2),
        ("s.endswith('xb')", 1),
        ("s.endswith('xyb')", 2),
        ("not s.isalnum()", 1),
        ("matches(s, 'z')", float("inf")),
        ("all(x > 2 for x in xs)", 0.75 + 0.5),
        ("any(x > 4 for x in xs)", 1 - 0.5 / 3),
        ("any(x for x in xs[:0])", 2),
        ("xs[n] > 0", float("inf")),
    ],
)
def test_the_distance_to_a_condition(condition, gap):
    module = load(f"""MODULE m
        OPERATION f(n: int, s: str, xs: list[int], day: date) -> int
          LET far = n >= 12
          R1: IF {condition} THEN result == 1""")
    operation = module.operation("f")
    goal = Goal(Evaluator(module), operation, operation.rule("R1"))
    arguments = {"n": 3, "s": "a1b", "xs": [1, 2], "day": date(2024, 1, 1)}
    assert goal.gaps(arguments) == [0 if gap is None else pytest.approx(1 - 0.5 / (1 + gap))]


GUARDED = """MODULE m
LET least = "ab"
OPERATION f(n: int, s: str) -> int
  ASSUME n > 0
  LET coded = s.startswith(least)
  E1: IF n < 700 THEN RAISES ValueError
  E2: IF not coded THEN RAISES ValueError
  R1: IF n > 710 THEN result == 1
  R2: IF len(s) == 4 UNLESS R1 THEN result == 2
  R3: OTHERWISE result == 3"""


@pytest.mark.parametrize(
    ("label", "unmet"), [("E1", "-x"), ("E2", "--x"), ("R1", "----"), ("R2", "---xx"), ("R3", "---x-")]
)
def test_a_goal_has_each_condition_that_has_a_say(label, unmet):
    module = load(GUARDED)
    operation = module.operation("f")
    goal = Goal(Evaluator(module), operation, operation.rule(label))
    assert "".join("x" if each else "-" for each in goal.gaps({"n": 800, "s": "abc"})) == unmet
    assert goal.words[2:3] in ([], [["ab", "coded", "least", "s", "startswith"]])


def test_a_climb_passes_one_guard_after_another():
    finder = finder_for(GUARDED)
    rule, evaluator = finder.operation.rule("R2"), finder.session.evaluator
    climber = Climber(
        finder.sampler, finder.types, Goal(evaluator, finder.operation, rule), lambda each: each["n"] != 700
    )
    found = list(islice(climber.climb([{"n": 0, "s": ""}, {"n": 5, "s": "z"}]), 3))
    assert [evaluator.decide(finder.operation, each).rules for each in found] == [(rule,)] * 3
    assert found[0] == {"n": 709, "s": "ab4A"}
