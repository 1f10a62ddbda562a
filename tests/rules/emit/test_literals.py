"""Built code refuses a value that its Literal does not list, and its tests hold it to that."""

from enum import StrEnum
from functools import cache

import pytest
from radon.complexity import cc_visit

from forge.rules import emit
from forge.rules.load import load
from forge.rules.solver import analyse
from support.emitted import imported, lowered_package, run_tests

POST = """MODULE post
TYPE Zone = Literal["home", "abroad"]
RECORD Parcel(zone: Zone, class_: Literal[1, 2] | None = None)
RECORD Order(first: Parcel | None, pair: tuple[int, Zone])
OPERATION rate(zone: Zone) -> int
  R1: IF zone == "home" THEN result == 5
  R2: IF zone == "abroad" THEN result == 15
OPERATION size(item: list[Parcel], order: Order | None, via: Zone | None, notes: dict[Zone, set[Zone]]) -> int
  literals: ALWAYS result == len(item)
"""
CALL = "size(**{{'item': [], 'order': None, 'via': None, 'notes': {{}}, **dict({})}})"


@cache
def sample():
    module = load(POST)
    return module, emit.tests(module, guarded=True)


@pytest.fixture
def package(tmp_path):
    module = load(POST)
    with imported(tmp_path, module, lowered_package(module)) as built:
        yield built


@pytest.mark.parametrize(
    ("call", "blamed"),
    [
        ("rate('Home')", "zone must be one of .'home', 'abroad'., not 'Home'"),
        ("rate(None)", "zone must"),
        ("rate([])", "zone must"),
        (CALL.format("via=''"), "via must"),
        (CALL.format("item=[Parcel('home'), Parcel('moon')]"), "zone of an item of item must"),
        (CALL.format("item=[Parcel('home', True)]"), "class_ of an item of item must"),
        (CALL.format("order=Order(Parcel('home', 3), (1, 'home'))"), "order.first.class_ must"),
        (CALL.format("order=Order(None, (1, 'Abroad'))"), r"order.pair\[1\] must"),
        (CALL.format("notes={'moon': set()}"), "a key of notes must"),
        (CALL.format("notes={'home': {'moon'}}"), "an item of a value of notes must"),
    ],
)
def test_a_value_that_is_not_listed_raises_wherever_it_lies(package, call, blamed):
    with pytest.raises(ValueError, match=f"^{blamed}"):
        eval(call, vars(package))


def test_listed_values_pass(package):
    assert package.rate(StrEnum("Zone", ["home"]).home) == 5
    parcels = (package.Parcel("home"), package.Parcel("abroad", 2))
    assert package.size(parcels, package.Order(None, (1, "home")), "abroad", {"home": frozenset({"abroad"})}) == 2


def test_an_iterator_is_refused_and_not_used_up(package):
    with pytest.raises(TypeError, match="not subscriptable"):
        package.size(iter([package.Parcel("home")]), None, None, {})


def test_a_models_code_is_guarded_too(tmp_path):
    module = load(POST)
    code = 'def rate(zone):\n    """Doc."""\n    # Two zones.\n    return 5 if zone == "home" else 15'
    with imported(tmp_path, module, emit.package(module, {"rate": code})) as built:
        assert (built.rate("abroad"), built.rate.__doc__) == (15, "Doc.")
        with pytest.raises(ValueError, match="zone must"):
            built.rate("moon")


def test_no_check_is_too_complex():
    checks = cc_visit(lowered_package(load(POST))["src/post/_literals.py"])
    assert len(checks) > 2 and max(each.complexity for each in checks) <= 10


def test_the_compiled_tests_notice_the_loss_of_any_check(tmp_path):
    module, tests = sample()
    files, path = lowered_package(module), "src/post/_literals.py"
    with imported(tmp_path / "whole", module, files):
        assert not any(run_tests(tests).values())
    only = {
        name: text.replace("def test_", "def check_").replace("def check_literals_(", "def test_(")
        for name, text in tests.items()
    }
    pieces = files[path].split("raise ")
    assert len(pieces) == 10
    for number in range(2, len(pieces)):
        weaker = "raise ".join(pieces[:number]) + "raise ".join(pieces[number:])
        with imported(tmp_path / str(number), module, files | {path: weaker}):
            assert run_tests(only)["tests/test_size.py::test_"]


def test_the_test_may_be_absent_but_not_hollow():
    module, tests = sample()
    assert emit.test_drift(module, tests) == emit.test_drift(module, emit.tests(module)) == []
    hollow = {
        path: text.replace("rate(zone='Home')", "raise ValueError('zone must be one of')")
        for path, text in tests.items()
    }
    assert [each.identity for each in emit.test_drift(module, hollow) if each.blocking] == ["post.rate Literals"]


def test_a_project_keeps_the_checks_that_it_has():
    module, tests = sample()
    assert emit.is_guarded(module, tests.values(), is_built=False)
    assert not emit.is_guarded(module, emit.tests(module).values(), is_built=True)
    plain = load("MODULE post\nOPERATION one() -> int\nR1: ALWAYS result == 1")
    assert [emit.is_guarded(plain, [], is_built=each) for each in (True, False)] == [True, False]


@pytest.mark.parametrize(("condition", "kinds"), [("name != ''", ["undefined"]), ("name in ('home', 'abroad')", [])])
def test_a_rule_may_hand_another_operation_only_what_it_lists(condition, kinds):
    text = f"""MODULE post
    OPERATION rate(zone: Literal["home", "abroad"]) -> int
      R1: ALWAYS result == (5 if zone == "home" else 15)
    OPERATION named(name: str) -> int
      N1: IF {condition} THEN result == rate(name)
      N2: OTHERWISE result == 0"""
    assert [problem.kind for problem in analyse(load(text)).problems] == kinds
