"""Lifted rules against Python itself, on generated programs."""

import pytest

from forge.rules import solver
from forge.rules.lift import Refused, lift
from support.programs import Programs, disagreement


def lifting(seeds, **options):
    for seed in seeds:
        programs = Programs(seed)
        source = programs.program()
        try:
            yield source, lift(source, ["f"], **options), programs.inputs(30)
        except Refused:
            continue


@pytest.mark.parametrize(("seeds", "whole_conditions"), [(range(70), False), (range(70, 90), True)])
def test_the_rules_do_what_python_does_and_most_programs_lift(seeds, whole_conditions):
    lifted = list(lifting(seeds, whole_conditions=whole_conditions))
    for source, rules, inputs in lifted:
        assert disagreement(source, rules, inputs) is None, f"{source}\n{rules.text}"
    assert len(lifted) >= 0.7 * len(seeds)


def test_the_judge_notices_a_fault():
    source = "def f(a: int) -> int:\n    return 5 // a if a < 3 else 0\n"
    inputs = [{"a": number} for number in range(5)]
    assert disagreement(source, lift(source.replace("<", "<="), ["f"]), inputs)[0] == {"a": 3}
    assert disagreement(source, lift(source.replace("a < 3", "0 < a < 3"), ["f"]), inputs)[1] == ("undefined",)


def test_the_solver_finds_no_gap_or_conflict():
    small = [rules for _, rules, _ in lifting(range(100, 130)) if len(rules.text) < 650 and len(rules.lines) > 1]
    assert len(small) >= 3
    for rules in small[:3]:
        kinds = {problem.kind for problem in solver.analyse(rules.module).problems}
        assert kinds <= {"dead", "undefined"}, rules.text


FIRST_STATEMENTS = [
    "global LIMIT",
    "print(a)",
    "xs.append(a)",
    "xs += [a]",
    "ys = xs; ys.append(1)",
    "xs.sort()",
    "RATES[s] = a",
    "RATES.pop(s, None)",
    "a += len(open(s).read())",
    "import random; a += random.randint(0, 1)",
    "from datetime import date; a += date.today().day",
    "a += id(xs)",
    "a += f.calls",
    "yield a",
]
LATER_STATEMENTS = [
    "LIMIT = 8",
    "LIMIT += 1",
    "del LIMIT",
    "for LIMIT in range(3): pass",
    "if RATES: LIMIT = 1",
    "[LIMIT := each for each in range(3)]",
    "def reset():\n    global LIMIT\n    LIMIT = 0",
    "def forget():\n    RATES.clear()",
    "def rates():\n    return RATES",
    "ALIAS = RATES",
    "RATES['c'] = 1",
    "def min(*values): return 0",
    "from other import min",
    "from other import *",
    "math.floor = math.ceil",
    "globals()['LIMIT'] = 1",
    "f = staticmethod(f)",
]


@pytest.fixture(scope="module")
def sources():
    """Programs that lift, and that read a constant, a table, a built-in and a module."""
    reading = "    a = min(a, LIMIT) + RATES.get(s, 0) + math.floor(x)\n"
    return [with_first(source, reading) for source, _, _ in lifting(range(4))]


def with_first(source, statement):
    return source.replace(" -> int:\n", f" -> int:\n{statement}")


def test_the_unspoilt_programs_lift(sources):
    assert len([lift(source, ["f"]) for source in sources]) >= 2


@pytest.mark.parametrize("statement", FIRST_STATEMENTS)
def test_hidden_state_and_io_are_refused(sources, statement):
    for source in sources:
        with pytest.raises(Refused):
            lift(with_first(source, f"    {statement}\n"), ["f"])


@pytest.mark.parametrize("statement", LATER_STATEMENTS)
def test_a_name_that_can_change_is_refused(sources, statement):
    for source in sources[:2]:
        with pytest.raises(Refused):
            lift(f"{source}{statement}\n", ["f"])
