"""Putting declarations after those that they use."""

from collections.abc import Callable, Collection, Mapping
from graphlib import CycleError, TopologicalSorter

from .. import limits
from ..diagnostics import Mistake, Span


def dependency_order(
    uses: Mapping[str, Collection[str]], place: Callable[[str], Span], cycle_help: str, longest: int = limits.CHAIN
) -> list[str]:
    """The keys of `uses`, in the order written except where one has to move ahead of its user."""
    graph = {name: sorted(other for other in used if other in uses) for name, used in uses.items()}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle: list[str] = error.args[1][::-1]
        path = " -> ".join(cycle if len(cycle) < 10 else [*cycle[:8], "...", cycle[0]])
        raise Mistake(place(cycle[0]), f"`{cycle[0]}` depends on itself: {path}.", cycle_help) from None
    depths: dict[str, int] = {}
    for name in order:
        depths[name] = 1 + max((depths[used] for used in graph[name]), default=0)
        if depths[name] > longest:
            raise Mistake(place(name), f"`{name}` ends a chain of more than {longest} that depend on each other.")
    placed: dict[str, None] = {}
    for name in graph:
        _place(name, graph, placed)
    return list(placed)


def _place(name: str, graph: Mapping[str, list[str]], placed: dict[str, None]) -> None:
    if name not in placed:
        for used in graph[name]:
            _place(used, graph, placed)
        placed[name] = None
