"""Compiled tests are known by their title, which long names wrap."""

import pytest

from forge.rules.emit import drift
from forge.rules.emit.checks import suite
from forge.rules.load import load


@pytest.mark.parametrize("length", [5, 30, 60])
def test_compiled_tests_are_recognised_whatever_the_length_of_the_names(length):
    module = load(f"MODULE {'m' * length}\nOPERATION {'f' * length}(n: int) -> int\n  R1: ALWAYS result == n + 2\n")
    text = suite.test_file(module, module.operations[0], {})
    codes = [[each.code for each in drift.test_drift(module, {"tests/test_f.py": file})] for file in (text, "")]
    assert ["rule-tests-missing" in each for each in codes] == [False, True]
