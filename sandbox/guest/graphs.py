"""Walking a graph that is given by a function."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def breadth_first(starts: Iterable[T], successors: Callable[[T], Iterable[T]]) -> list[T]:
    """`starts`, and all that they lead to, nearest first. `successors` is asked once about each."""
    found: dict[T, None] = {}
    pending = list(starts)
    for node in pending:
        if node not in found:
            found[node] = None
            pending += successors(node)
    return list(found)


def closure(starts: Iterable[T], successors: Callable[[T], Iterable[T]]) -> set[T]:
    return set(breadth_first(starts, successors))
