"""The parts that decide without running a project: what may be set aside, the score, and shards."""

import ast
import dataclasses
import enum
import heapq
import math
import os
import typing
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge.gates.mutmut.guest.messages import error_texts, only_text_differs
from forge.gates.mutmut.guest.records import Mutant
from forge.gates.mutmut.shards import shards
from forge.gates.mutmut.tally import Tally
from forge.project.guest.purity import is_data, is_pure


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("raise E('too big')", "raise E(None)", True),
        ("raise E('too big')", "raise E()", True),
        ("raise E(f'{x + 1} is big')", "raise E(f'{x - 1} is big')", True),
        ("raise E('%d is big' % x)", "raise E('%d is big' / x)", True),
        ("raise E('{} is big'.format(x))", "raise E('{} is big'.format(None))", True),
        ("raise E(404, detail='gone')", "raise E(404, detail=None)", True),
        ("text = 'too big'; raise E(text)", "text = None; raise E(text)", True),
        ("assert x, 'needs x'", "assert x, 'XXneeds xXX'", True),
        ("assert x, 'needs x'", "assert not x, 'needs x'", False),
        ("raise E(404, detail='gone')", "raise E(405, detail='gone')", False),
        ("raise E('not_found', 'it is gone')", "raise E('NOT_FOUND', 'it is gone')", False),
        ("raise E('it is gone', 404)", "raise E(404)", False),
        ("text = 'too big'; log(text); raise E(text)", "text = None; log(text); raise E(text)", False),
        ("raise E(x)", "raise E(None)", False),
        ("return 'too big'", "return None", False),
    ],
)
def test_only_the_wording_of_an_error_is_excused(before, after, expected):
    function, mutant = (ast.parse(f"def f(x): {body}").body[0] for body in (before, after))
    assert only_text_differs(function, mutant, set(error_texts(function))) is expected


@dataclasses.dataclass
class Point:
    x: int


class Colour(enum.Enum):
    RED = 1


class Account:
    pass


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return math.floor(x) + Decimal(1)", True),
        ("return Point(x), Colour.RED, RATES[x]", True),
        ("out = []; out.append(x); return out", True),
        ("return quiet(x)", True),
        ("return loud(x)", False),
        ("return [loud(each) for each in x]", False),
        ("RATES[x] = 1", False),
        ("RATES.clear()", False),
        ("global last; last = x", False),
        ("x.seen = True", False),
        ("os.remove(x)", False),
        ("import os; return os.getpid()", False),
        ("return Account()", False),
        ("say(x)", False),
        ("heapq.heapreplace(QUEUE, x)", False),
        ("import operator; operator.setitem(RATES, x, 1)", False),
        ("return x.astimezone()", False),
        ("return heapq.nsmallest(x, QUEUE)", True),
    ],
)
def test_a_function_is_pure_only_if_all_that_it_names_is(body, expected):
    scope = {"math": math, "os": os, "Decimal": Decimal, "Point": Point, "Colour": Colour, "Account": Account}
    scope |= {"say": print, "heapq": heapq, "QUEUE": [1, 2]}
    exec(f"RATES = {{1: 2}}\ndef quiet(x): return x\ndef loud(x): print(x)\ndef f(x): {body}", scope)
    assert bool(is_pure(scope["f"])) is expected


def test_only_plain_data_is_handed_to_crosshair():
    assert all(map(is_data, [int, Decimal, Point, Colour, tuple[int, ...], dict[str, Point | None]]))
    assert not any(map(is_data, [object, list, Account, list[Account], typing.Any, typing.Callable[[], int]]))


@given(st.integers(0, 60), st.integers(0, 60), st.sampled_from([0, 33.3, 66.7, 70, 100]))
def test_the_score_shown_the_verdict_and_the_excess_agree(caught, survivors, threshold):
    def tally(aside):
        verdicts = {str(number): "survived" if number < survivors else "killed" for number in range(caught + survivors)}
        mutants = [Mutant(name, "f", 1, "", "", 1, "", "", False, False) for name in verdicts]
        return Tally(mutants, verdicts, threshold, {str(number): "equivalent" for number in range(aside)})

    excess = tally(0).groups[0].excess
    assert tally(0).blocks == (tally(0).score < threshold) == (excess > 0)
    assert not tally(excess).blocks
    assert not excess or tally(excess - 1).blocks


@given(st.lists(st.floats(0.001, 30), max_size=200), st.integers(1, 16))
def test_every_item_is_in_one_shard_and_the_longest_shard_is_first(costs, workers):
    parts = shards(range(len(costs)), costs.__getitem__, start=0.7, workers=workers)
    assert sorted(item for part in parts for item in part) == list(range(len(costs)))
    loads = [sum(costs[item] for item in part) for part in parts]
    assert all(parts)
    assert loads == pytest.approx(sorted(loads, reverse=True))
