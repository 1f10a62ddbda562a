"""Variations, their expressions and descriptions, on generated values."""

import datetime
import re
from decimal import Decimal
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forge.project.guest.differential.description import Description, World
from forge.project.guest.differential.patterns import matches_of
from forge.project.guest.differential.variation import Pool, simplify, source_of, vary

KEYS = st.integers() | st.text("ab '\n", max_size=4) | st.booleans() | st.dates()
VALUES = st.recursive(
    KEYS | st.none() | st.floats(-1e9, 1e9) | st.binary(max_size=3) | st.decimals(-100, 100, places=2),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner)
        | st.dictionaries(KEYS, inner, max_size=3)
        | st.sets(KEYS, max_size=3)
    ),
    max_leaves=6,
)
QUICK = settings(max_examples=40, derandomize=True, deadline=None, database=None)
WORLD = World([])


def described(value):
    return Description(WORLD).text(value)


@QUICK
@given(VALUES)
def test_a_variation_keeps_its_type_and_its_expression_makes_it_again(value):
    for each in (*islice(vary(value, Pool([7, 2.5, "a|b"])), 15), *islice(simplify(value), 5)):
        assert type(each) is type(value)
        assert eval(source_of(each), {"datetime": datetime, "Decimal": Decimal}) == each


@QUICK
@given(VALUES, VALUES)
def test_values_that_differ_are_described_differently(one, other):
    assert one == other or described(one) != described(other)


def test_a_description_has_no_address_and_no_order_of_a_set_and_ends_on_a_circle():
    circle = []
    circle.append(circle)
    assert described([{8, 0}, repr(object()), circle]) == described([{0, 8}, repr(object()), circle])
    assert len({described(each) for each in (1, 1.0, True, "1", [1], (1,))}) == 6


@pytest.mark.parametrize("pattern", [r"(?i)(ox|ax)(es)?$", r"^\d{2,3}-[a-f]+\.[^x]$", r"a*|\s\W"])
def test_the_texts_for_a_pattern_match_it(pattern):
    assert len(matches_of(pattern)) > 2
    assert all(re.search(pattern, each) for each in matches_of(pattern))


def test_no_text_is_made_from_a_secret():
    pool = Pool(["hunter2-pass", "a"], ["hunter2-pass"])
    assert not [each for each in vary("hunter2-pass", pool) if "unter" in each.lower()]
