"""A sample of derived code passes only where all its mutants would, and the report says that it is one."""

import random
from collections import Counter

import pytest

from forge.gates.mutmut.guest.records import Mutant
from forge.gates.mutmut.sampling import draw
from support.gates import run_gate
from support.mutation import project, verdicts

LINES = 70
RULES = "MODULE shop\nOPERATION fee(a: int) -> int\n  R1: ALWAYS result == a + a * 2 + 3\n"


def population(chance: random.Random) -> list[Mutant]:
    places = [(line, at) for line in range(300) for at in range(chance.choice([1, 2, 3, 5, 14]))]
    return [Mutant(f"{place}", "f", place[0], "", "", 1, "", str(chance.random()), False, False) for place in places]


@pytest.mark.parametrize(("share", "passes"), [(0.69, False), (0.97, True)])
def test_every_line_is_tried_and_only_a_clear_score_suffices(share, passes):
    for chance in map(random.Random, range(20)):
        mutants = population(chance)
        caught = {each.name for each in chance.sample(mutants, int(share * len(mutants)))}
        sample = draw(mutants)
        drawn = [each for each in mutants if each.name not in sample.left_out]
        assert {each.line for each in drawn} == set(range(300))
        assert sum(sample.weights.values()) == len(mutants) > 3 * len(drawn)
        found = {each.name: "killed" if each.name in caught else "survived" for each in drawn}
        assert sample.suffices(found, 70) == passes


def check(root, assertion):
    support = "".join(f"def part{n}(a):\n    return a + a * {n + 2}\n" for n in range(LINES))
    tests = f"""\
        from shop import fee, support
        def test_fee():
            assert fee(5) == 18
        def test_parts():
            for n in range({LINES}):
                assert getattr(support, f"part{{n}}")(5) {assertion}
        """
    files = {"shop/__init__.py": "def fee(a):\n    return a + a * 2 + 3\n", "shop/support.py": support}
    project(root, files | {"test_shop.py": tests, "rules/shop.rules": RULES})
    return run_gate("mutmut", root, derived_package="shop", cache=False, settings={"min_mutation_score": 50})


def test_only_the_code_without_rules_is_sampled_and_the_summary_says_so(tmp_path):
    result = check(tmp_path, "== 5 * (n + 3)")
    tried = Counter(name.partition("__")[0] for name in result.facts["mutants"])
    assert (result.status, result.facts["left_out"], verdicts(result, "fee")) == ("passed", 2 * LINES, {"killed"})
    assert Counter(tried.values()) == {1: LINES, 5: 1}
    assert f"was sampled, with a mutant on each line: {2 * LINES} more were not tried" in result.reason


def test_a_sample_that_leaves_a_doubt_gives_way_to_all_the_mutants(tmp_path):
    result = check(tmp_path, "> 0")
    assert (result.status, result.facts["total"]) == ("failed", 3 * LINES + 5)
    assert "sampled" not in result.reason
