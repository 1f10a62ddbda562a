"""Which functions have nothing to them but their results and errors."""

import dataclasses
import enum
import heapq
import math
import os
import typing
from decimal import Decimal

import pytest

from forge.project.guest.purity import is_data, is_pure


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
