"""Sharing work out."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge.gates.mutmut.shards import shards


@given(st.lists(st.floats(0.001, 30), max_size=200), st.integers(1, 16))
def test_every_item_is_in_one_shard_and_the_longest_shard_is_first(costs, workers):
    parts = shards(range(len(costs)), costs.__getitem__, start=0.7, workers=workers)
    assert sorted(item for part in parts for item in part) == list(range(len(costs)))
    loads = [sum(costs[item] for item in part) for part in parts]
    assert all(parts)
    assert loads == pytest.approx(sorted(loads, reverse=True))
