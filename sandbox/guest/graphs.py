"""Walking a graph that is given by a function."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def closure(starts: Iterable[T], successors: Callable[[T], Iterable[T]]) -> set[T]:
    """`starts`, and all that they lead to. `successors` is asked once about each."""
    found: set[T] = set()
    pending = list(starts)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += successors(node)
    return found
