"""Which edits to compiled tests count as drift from the rules."""

from functools import cache

import pytest

from forge.rules import emit
from forge.rules.load import load

PURE = """MODULE shop
OPERATION f(n: int, k: int, size: Literal["s", "l"]) -> int
  R1: IF n > 2 * k THEN result == k BECAUSE "It is capped."
  R2: OTHERWISE result == n"""
STATEFUL = """MODULE shop
ENTITY rows: Row(id: int)
OPERATION f(id: int) -> int
  R1: ALWAYS result == id BECAUSE "It is the same." DO rows[id] = Row(id)"""
PATH = "tests/test_f.py"
HELP = "Run `forge rules tests`. Tests of your own belong in another file."


@cache
def compiled(rules):
    module = load(rules)
    return module, next(text for path, text in emit.tests(module, guarded=True).items() if path.endswith("test_f.py"))


def drift(rules, old, new):
    module, text = compiled(rules)
    assert old in text
    return emit.test_drift(module, {PATH: text.replace(old, new), "tests/test_mine.py": "def test_r1(): pass"})


@pytest.mark.parametrize(
    ("rules", "old", "new", "drifted"),
    [
        (PURE, "It is capped.", "Other prose.", ""),
        (PURE, "result == k", "(result  ==  k)  # layout", ""),
        (PURE, "@example(n=", "@example(n=0 + ", ""),
        (PURE, "n=st.sampled_from([", "n=st.just(5) | st.sampled_from([99, ", ""),
        (PURE, "def test_literals", "unused: int = 1\ndef test_literals", ""),
        (PURE, "result == k", "result >= k", "R1"),
        (PURE, "assume(n <= 2 * k)", "assume(n < 2 * k)", "R2"),
        (PURE, "@example(", "# @example(", "R1 R2"),
        (PURE, "st.integers()", "st.integers(0, 1)", "R1 R2"),
        (PURE, "size=st.sampled_from([", "size=st.just('s') | st.sampled_from([", "R1 R2"),
        (PURE, "max_examples=50", "max_examples=1", "R1 R2"),
        (PURE, "def test_r1", "@pytest.mark.skip\ndef test_r1", "R1"),
        (PURE, "def test_literals", "test_r2: None = None\ndef test_literals", "R2"),
        (PURE, "raises(ValueError", "raises(Exception", "f Literals"),
        (PURE, "a value that is not listed raises ValueError.", "mine.", ""),
        (PURE, "import pytest", "import (", "R1 R2 f Literals"),
        (STATEFUL, "It is the same.", "Other prose.", ""),
        (STATEFUL, "ALWAYS result == id", "ALWAYS result >= id", "R1"),
        (STATEFUL, "    assert ", "    _ = ", "R1"),
        (STATEFUL, "def test_r1", "@pytest.mark.skip\ndef test_r1", "R1"),
        (STATEFUL, "def test_r1", "def test_other", "R1"),
    ],
    ids=lambda value: value.rpartition("\n")[2].strip()[:20],
)
def test_an_edit_drifts_if_it_changes_what_is_checked(rules, old, new, drifted):
    assert " ".join(each.identity.removeprefix("shop.") for each in drift(rules, old, new)) == drifted


@pytest.mark.parametrize(
    ("old", "new", "message", "line"),
    [
        ("result == k", "result >= k", "The test of rule R1 no longer checks what the rule says.", "def test_r1"),
        ("def test_r2", "def test_other", "The test of rule R2 is missing.", None),
        ("be one of", "be", "The test of the Literals of `f` no longer checks what the rules declare.", None),
    ],
)
def test_drift_blocks_and_says_where_it_is(old, new, message, line):
    (found,), text = drift(PURE, old, new), compiled(PURE)[1]
    assert (found.code, found.message, found.help, found.path) == ("rule-test-drift", message, HELP, PATH)
    assert (found.blocking, found.line) == (True, text[: text.index(line)].count("\n") + 1 if line else 0)


def test_an_operation_without_compiled_tests_is_a_warning():
    (found,) = drift(PURE, "One test for each rule", "My tests")
    assert (found.code, found.help, found.blocking) == ("rule-tests-missing", HELP, False)
    assert found.message == "`shop.f` has rules, but no tests compiled from them."


def test_a_project_keeps_its_checks_of_literals_or_its_lack_of_them():
    module, text = compiled(PURE)
    assert emit.is_guarded(module, ["", text], is_built=False)
    assert not emit.is_guarded(module, [text.replace("not listed", "mine")], is_built=True)
    assert not emit.is_guarded(module, [text.replace("shop.f", "shop.g")], is_built=True)
    assert [emit.is_guarded(compiled(STATEFUL)[0], [], is_built=each) for each in (True, False)] == [True, False]
