"""Split work into shards that take about as long as each other."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")

_RUN = 24
"""Neighbours stay together in runs of at most this many: a test that killed one is likely to kill the next."""
_WORK_PER_START = 10
"""A worker gets a further shard only for this many times the cost of starting one."""
_MOST_PER_WORKER = 8


def shards(items: Sequence[T], cost: Callable[[T], float], *, start: float, workers: int) -> list[list[T]]:
    """The shards, longest first. `start` is what a shard costs before its first item."""
    size = min(_RUN, math.ceil(len(items) / workers) or 1)
    runs = [items[at : at + size] for at in range(0, len(items), size)]
    costs = [sum(map(cost, run)) for run in runs]
    rounds = min(_MOST_PER_WORKER, math.ceil(sum(costs) / (workers * start * _WORK_PER_START)))
    loads = [0.0] * min(len(runs), workers * rounds, math.ceil(sum(costs) / start))
    filled: list[list[T]] = [[] for _ in loads]
    for index in sorted(range(len(runs)), key=costs.__getitem__, reverse=True):
        lightest = loads.index(min(loads))
        loads[lightest] += costs[index]
        filled[lightest] += runs[index]
    return [filled[index] for index in sorted(range(len(loads)), key=loads.__getitem__, reverse=True)]
