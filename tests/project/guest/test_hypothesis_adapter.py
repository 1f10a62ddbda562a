"""The adapter reaches a private attribute of Hypothesis, and this fails if that goes."""

from types import SimpleNamespace

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from forge.project.guest.hypothesis_adapter import is_property_test, make_deterministic


def test_a_property_test_keeps_its_own_settings_but_runs_alike_each_time():
    seen = []

    @settings(max_examples=7, derandomize=False, deadline=1000)
    @given(st.integers())
    def check(number):
        assert (settings().max_examples, settings().deadline) == (7, None)
        assert Phase.shrink not in settings().phases
        seen.append(number)

    assert is_property_test(SimpleNamespace(function=check))
    make_deterministic(check)
    check()
    check()
    assert (len(seen), seen[:7]) == (14, seen[7:])
