"""An intent that is a `def` line with a docstring."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge.compiler.interview import interview
from forge.compiler.interview.stubs import read_stubs
from forge.core.errors import BlockedError
from forge.rules import emit, solver
from forge.rules.diagnostics import RulesError
from forge.rules.load import load
from support.interview import Scripted, Waits, capable, small

STUB = '''\
from typing import List

def peaks(heights: List[int], strict=True):
    """Keep the heights that rise above both neighbours.

    >>> peaks([1, 3, 2], True)
    [3]
    >>> peaks([], False)
    Traceback (most recent call last):
    ValueError: no heights

    Example:
    peaks([2, 2], strict=False) ➞ []
    """
'''
RULES = """\
MODULE peaks

OPERATION peaks(heights: list[int], strict: bool = True) -> list[int] "Keep the heights that rise above both neighbours."
  DESCRIBED
  R1: EXAMPLE peaks([1, 3, 2], True) == [3]
  R2: EXAMPLE peaks([], False) RAISES ValueError
  R3: EXAMPLE peaks([2, 2], strict=False) == []
"""  # noqa: E501


@pytest.mark.parametrize("typed", [STUB, "\ufeff" + STUB.replace("\n", "\r\n"), f"```python\n{STUB}    ...\n```\n"])
def test_what_no_rule_can_be_made_of_is_held_to_its_examples_and_says_so(typed):
    dialogue = Scripted(small())
    assert interview(typed, dialogue) == RULES
    assert "Nothing will be proved" in dialogue.questions[0].text
    module = load(RULES)
    analysis = solver.analyse(module)
    assert ([each.kind for each in analysis.problems], analysis.grades) == (["open"], {"peaks": "described"})
    assert emit.lower(module, module.operations[0]) is None


def test_a_docstring_in_plain_words_becomes_rules():
    stub = 'def fee(total: int) -> int:\n    """Free from a total of 50, otherwise 5.\n    >>> fee(50)\n    0"""'
    rules = interview(stub, Scripted(small("return 0 if total >= 50 else 5")))
    assert "IF total >= 50 THEN result == 0" in rules and "EXAMPLE fee(50) == 0" in rules and "DESCRIBED" not in rules


def test_without_an_example_the_user_is_asked_for_one():
    stub = 'def shuffle(word):\n    """Swap each pair of letters."""'
    with pytest.raises(Waits, match="no example"):
        interview(stub, Scripted(small(signatures=["shuffle(word: str) -> str"])))
    model = small(signatures=["shuffle(word: str) -> str"])
    assert "shuffle(word: str) -> str" in interview(stub, Scripted(model, ["yes", 'shuffle("ab") is "ba"']))


def test_a_function_with_code_is_not_compiled_over():
    with pytest.raises(BlockedError, match="already has code"):
        interview(STUB + "    return []\n", Scripted(small()))


def test_a_model_cannot_get_out_of_writing_rules_unasked():
    intent = "peaks(heights: list[int]) keeps the heights that rise above both neighbours. peaks([1, 3, 2]) == [3]"
    rules = f'MODULE peaks\nOPERATION peaks(heights: list[int]) -> list[int] "{intent}"\nDESCRIBED\n'
    with pytest.raises(Waits, match="examples as the only checks"):
        interview(intent, Scripted(capable(f'{rules}R1: EXAMPLE peaks([1, 3, 2]) == [3] BECAUSE "peaks([1, 3, 2])"')))


@pytest.mark.parametrize(
    "change", [("R1: EXAMPLE peaks([1, 3, 2], True) == [3]", "R1: ALWAYS result == []"), (' "Keep', ' # "')]
)
def test_described_goes_with_a_description_and_examples_alone(change):
    with pytest.raises(RulesError, match="DESCRIBED operation has a description"):
        load(RULES.replace(*change))


SCALARS = st.sampled_from([st.integers(), st.booleans(), st.text("ab\n'\"", max_size=3), st.none() | st.integers()])
SHAPES = st.recursive(
    SCALARS,
    lambda inner: inner.map(lambda each: st.lists(each, max_size=2)) | st.builds(st.tuples, inner, inner),
    max_leaves=3,
)


@given(SHAPES.flatmap(lambda shape: st.lists(shape, min_size=1, max_size=3)))
def test_a_type_read_off_examples_fits_them(values):
    doc = "Same.\n" + "".join(f">>> same({each!r}) == {each!r}\n" for each in values)
    (stub,) = read_stubs(f"def same(value):\n    {doc!r}")
    assert len(stub.examples) == len(set(map(repr, values)))
    if stub.signature.returns:
        examples = (f"R{at}: EXAMPLE {each.call} {each.outcome}" for at, each in enumerate(stub.examples))
        assert load("\n".join(["MODULE m", f'OPERATION {stub.signature} "Same."', "DESCRIBED", *examples]))
