"""Whole rules files: the package, its tests and their drift."""

import ast
from functools import cache
from pathlib import Path

import pytest

from forge.rules import emit
from forge.rules.load import load
from support.emitted import imported, lowered_package, run_tests

FOLDER = Path(__file__).parent / "rules"
FEE = """MODULE fees
LET free = 5000
OPERATION fee(total: int, extras: list[int]) -> int
  R1: IF total < 0 THEN RAISES RuntimeError "negative"
  R2: IF total >= free THEN result == sum(extras)
  R3: OTHERWISE result == 500 + sum(extras)
  R4: EXAMPLE fee(1, [2, 1]) == 503
"""


@cache
def sample(name):
    module = load(FEE if name == "fees" else (FOLDER / f"{name}.rules").read_text(encoding="utf-8"))
    return module, emit.tests(module)


def failing(folder, module, tests, functions):
    with imported(folder, module, emit.package(module, functions)):
        return {test.partition("::")[2] for test, error in run_tests(tests).items() if error}


@pytest.mark.parametrize("name", [path.stem for path in sorted(FOLDER.glob("*.rules"))])
def test_each_rule_has_a_test_that_fails_on_a_stub_and_passes_on_lowered_code(name, tmp_path):
    module, tests = sample(name)
    wanted = [emit.test_id(module, operation, rule) for operation in module.operations for rule in operation.rules]
    with imported(tmp_path / "stub", module, emit.package(module, {})):
        red = run_tests(tests)
    assert list(red) == wanted
    assert all(isinstance(error, NotImplementedError | AssertionError) for error in red.values()), red
    with imported(tmp_path / "built", module, lowered_package(module)):
        assert run_tests(tests) == dict.fromkeys(wanted)
    assert emit.test_drift(module, tests) == []


@pytest.mark.parametrize(
    ("old", "new", "caught"),
    [
        ("total < 0:", "total <= 0:", {"test_r3"}),
        ("total >= _FREE", "total > _FREE", {"test_r2"}),
        ("RuntimeError(", "RecursionError(", {"test_r1"}),
        ("'negative'", "'bad'", {"test_r1"}),
        ("    return 500", "    extras.sort()\n    return 500", {"test_r3", "test_r4"}),
        ("    return sum(extras)", "    return sum(extras[:5])", {"test_r2"}),
    ],
)
def test_a_mistake_fails_the_tests_of_the_rules_that_it_breaks(old, new, caught, tmp_path):
    module, tests = sample("fees")
    code = emit.lower(module, module.operations[0])
    assert failing(tmp_path, module, tests, {"fee": code.replace(old, new)}) == caught


def test_an_extra_input_joins_its_rules_test(tmp_path):
    module, tests = sample("fees")
    needle = {"fee": emit.lower(module, module.operations[0]).replace("return 500", "return 500 * (total != 7 * 613)")}
    stronger = emit.tests(module, {"R3": [{"total": 7 * 613, "extras": []}]})
    assert failing(tmp_path / "a", module, tests, needle) == set()
    assert failing(tmp_path / "b", module, stronger, needle) == {"test_r3"}
    assert emit.test_drift(module, stronger) == []


def test_the_users_words_stay_text(tmp_path):
    module, _ = sample("tangled")
    with imported(tmp_path, module, lowered_package(module)) as package:
        assert " ".join(package.__doc__.split()) == module.doc
        assert '"""; import os # type: ignore' in package.given.__doc__
        assert "post:" not in package.given.__doc__
        with pytest.raises(Exception, match="odd") as caught:
            package.given(0, False, '"""\\', [])
    assert caught.value.args == ('it\'s "odd" {given}\n',)


def test_rules_that_only_describe_the_result_are_not_lowered():
    module = load("MODULE roots\nOPERATION root(n: int) -> int\nASSUME n >= 0\nR1: ALWAYS result * result <= n")
    assert emit.lower(module, module.operations[0]) is None


def test_functions_written_apart_share_a_file_and_get_their_imports(tmp_path):
    module = load(
        "MODULE both\nRECORD Span(days: int)\nOPERATION first(d: date) -> Span\nR1: ALWAYS result.days > 0\n"
        "OPERATION second() -> Decimal\nR2: ALWAYS result > 0"
    )
    functions = {
        "first": "def _n():\n    return 1\ndef first(d: date) -> Span:\n    return Span(timedelta(_n()).days)",
        "second": "def _n():\n    return 2\ndef second() -> Decimal:\n    return Decimal(_n())",
    }
    with imported(tmp_path, module, emit.package(module, functions)) as package:
        assert (package.first(None), package.second()) == (package.Span(1), 2)


@pytest.mark.parametrize(
    ("old", "new", "blamed"),
    [
        ("assert result == 503", "assert result", ["R4"]),
        ("st.integers(min_value=5000)", "st.just(5000)", ["R2"]),
        ("max_examples=50", "phases=[]", ["R1", "R2", "R3"]),
        ("def test_r2", "def check_r2", ["R2"]),
        ("def test_r4", "@pytest.mark.skip\ndef test_r4", ["R4"]),
        ("return fee(*_copies)", "return 503", ["R1", "R2", "R3", "R4"]),
        ("def test_r4", "def test_r4(:", ["R1", "R2", "R3", "R4"]),
        ("def test_r3", "@example(total=7, extras=[])\n# Seen in production.\ndef test_r3", []),
    ],
)
def test_drift_is_a_change_in_what_a_test_checks(old, new, blamed):
    module, tests = sample("fees")
    text = tests["tests/test_fee.py"]
    assert old in text
    findings = emit.test_drift(module, {"tests/test_elsewhere.py": text.replace(old, new)})
    assert [each.identity.removeprefix("fees.") for each in findings if each.blocking] == blamed


@pytest.mark.parametrize(("old", "new"), [("500 +", "600 +"), ("free = 5000", "free = 6000"), ("< 0", "< 1")])
def test_tests_of_earlier_rules_have_drifted(old, new):
    _, tests = sample("fees")
    assert any(each.blocking for each in emit.test_drift(load(FEE.replace(old, new)), tests))


def test_layout_is_no_drift_and_tests_written_by_hand_are_only_noted():
    module, tests = sample("fees")
    assert emit.test_drift(module, {path: ast.unparse(ast.parse(text)) for path, text in tests.items()}) == []
    (note,) = emit.test_drift(module, {"tests/test_fee.py": "def test_it(): ..."})
    assert (note.code, note.blocking) == ("rule-tests-missing", False)
