from hypothesis import given, settings
from hypothesis import strategies as st

from forge.gates.mutmut.guest.pinning.expressions import Writer, evaluate

KEYS = st.integers() | st.text("a'\"\\\n{é", max_size=5) | st.dates() | st.decimals(allow_nan=False) | st.timedeltas()
LEAVES = KEYS | st.none() | st.floats(allow_nan=False) | st.datetimes() | st.fractions() | st.uuids()
PARTS = LEAVES | st.sets(KEYS, max_size=2) | st.tuples(LEAVES)
VALUES = PARTS | st.lists(PARTS, max_size=2) | st.dictionaries(KEYS, PARTS, max_size=2)


@settings(derandomize=True, max_examples=40, database=None)
@given(VALUES)
def test_what_is_written_gives_the_value_again(value):
    if source := Writer((), ()).write(value):
        assert evaluate(source) == value and type(evaluate(source)) is type(value)
    else:
        assert len(repr(value)) > 200


def test_what_has_no_expression_is_not_written():
    assert [Writer((), ()).write(each) for each in (object(), lambda: 1, float("nan"), iter([]))] == [""] * 4
