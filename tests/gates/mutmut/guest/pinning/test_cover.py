from hypothesis import given, settings
from hypothesis import strategies as st

from forge.gates.mutmut.guest.pinning.cover import PLAIN, Telling, choose


@settings(derandomize=True, max_examples=40, database=None)
@given(st.dictionaries(st.sampled_from("abcdefgh"), st.sets(st.integers(0, 7))))
def test_each_mutant_that_can_be_told_gets_one_call_and_no_call_is_spare(calls):
    chosen = choose({name: dict.fromkeys(some, Telling(PLAIN, 0)) for name, some in calls.items()}, range(8))
    assert sorted(name for names in chosen.values() for name in names) == sorted(filter(calls.get, calls))
    for at, names in chosen.items():
        assert all(at in calls[name] for name in names)
        assert any(calls[name] & {*chosen} == {at} for name in names)
