"""Which test a mutant meets first."""

from types import SimpleNamespace

from forge.gates.mutmut.guest.ranking import Ranking
from forge.project.guest import records


def trial(statement=1, name="fee"):
    mutant = SimpleNamespace(function=name, statement=statement)
    return SimpleNamespace(mutant=mutant, function=SimpleNamespace(name=name))


def ranking(footprints, **seconds):
    """`footprints` is by the tests' names."""
    tests = [records.Test(f"t.py::{name}", "t.py", cpu=seconds.get(name, 0)) for name in footprints]
    return Ranking(tests, list(footprints.values()))


def test_the_narrowest_test_is_first_unless_it_is_much_slower():
    assert ranking({"a": 9, "b": 3, "c": 5}).order(trial(), range(3)) == [1, 2, 0]
    assert ranking({"a": 9, "b": 3, "c": 5}, b=1).order(trial(), range(3)) == [2, 0, 1]


def test_the_cases_of_one_test_let_the_others_have_a_turn():
    assert ranking({"a[1]": 1, "a[2]": 1, "b": 5}).order(trial(), range(3)) == [0, 2, 1]


def test_a_killer_is_first_for_its_statement_and_its_function_only():
    learned = ranking({"a": 1, "b": 2, "c": 3})
    learned.learn(trial(1).mutant, [0, 1], 2)
    learned.learn(trial(2).mutant, [], 1)
    assert [learned.order(each, range(3))[0] for each in (trial(1), trial(2), trial(name="tax"))] == [2, 1, 0]
