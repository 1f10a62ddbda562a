"""The fixed inputs of compiled tests tell each bound from its neighbours, even under a cap."""

import re

import pytest

from forge.rules import emit
from forge.rules.emit.checks.inputs import all_inputs, boundary_inputs
from forge.rules.emit.checks.suite import test_file as compiled
from forge.rules.evaluate import Evaluator
from forge.rules.load import load

CAPPED = """\
MODULE club
OPERATION points(level: int, days: int, spent: int) -> int
  LET rate = 2 if days <= 365 else 3
  ASSUME 0 <= level <= 20 and spent >= 0
  P1: IF days < 30 THEN result == min(20, level + 1)
  P2: IF 30 <= days < 90 THEN result == min(20, level + 2)
  P3: IF 90 <= days < 180 THEN result == max(0, level - 4) * spent
  P4: OTHERWISE result == min(100, level * rate * spent)
"""
TABLE = """\
MODULE post
OPERATION postage(grams: int, zone: int) -> int
  P1: IF grams <= 500 THEN result == 5
  P2: IF grams > 500 and zone != 77 THEN result == 5
  P3: OTHERWISE result == 9
"""


@pytest.fixture(scope="module")
def module():
    return load(CAPPED)


@pytest.mark.parametrize("step", [-1, 1])
@pytest.mark.parametrize("bound", [30, 90, 180, 365, 500])
def test_code_with_a_shifted_bound_differs_on_some_fixed_input(module, bound, step):
    text, module = (TABLE, load(TABLE)) if bound == 500 else (CAPPED, module)
    shifted = load(re.sub(rf"\b{bound}\b", str(bound + step), text))
    inputs = [each for some in all_inputs(module, module.operations[0], {}).values() for each in some]
    ours, theirs = ([Evaluator(m).result(m.operations[0], each) for each in inputs] for m in (module, shifted))
    assert ours != theirs


def test_random_inputs_aim_at_what_a_let_asks():
    module = load(
        "MODULE shop\nRECORD Item(name: str, quality: int)\nOPERATION worth(item: Item) -> int\n"
        'LET rare = item.name == "Opal"\nLET valid = rare or 0 <= item.quality <= 50\nASSUME valid\n'
        "R1: IF rare THEN result == 80\nR2: OTHERWISE result == item.quality\n"
    )
    rare, common = compiled(module, module.operations[0], {}).split("@given")[1:]
    assert "name=st.just('Opal')" in rare
    assert "quality=st.integers(min_value=0, max_value=50)" in common
    blind = compiled(module, module.operations[0], boundary_inputs(module, module.operations[0]), sees_lets=False)
    assert ("max_value=50" in blind, emit.test_drift(module, {"tests/test_worth.py": blind})) == (False, [])


def test_tests_without_those_inputs_have_not_drifted(module):
    operation = module.operations[0]
    earlier = compiled(module, operation, boundary_inputs(module, operation))
    assert earlier != emit.tests(module)["tests/test_points.py"]
    assert emit.test_drift(module, {"tests/test_points.py": earlier}) == []
