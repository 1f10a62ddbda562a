"""Sets of inputs, as reduced ordered interval decision diagrams. Equal sets are the same object."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass
from fractions import Fraction

from . import refusal

Cut = tuple[Fraction | int, bool]
"""A place on the number line: just below the number, or with True just above it."""
_LEAF = 1 << 30


@dataclass(frozen=True, eq=False)
class Region:
    space: Space
    axis: int = _LEAF
    cuts: tuple[Cut, ...] = ()
    children: tuple[Region, ...] = ()
    """One for each interval that the cuts leave."""

    def __and__(self, other: Region) -> Region:
        return self.space.choose(self, other, self.space.nowhere)

    def __or__(self, other: Region) -> Region:
        return self.space.choose(self, self.space.everywhere, other)

    def __invert__(self) -> Region:
        return self.space.choose(self, self.space.nowhere, self.space.everywhere)

    def __sub__(self, other: Region) -> Region:
        return self.space.choose(other, self.space.nowhere, self)

    def __xor__(self, other: Region) -> Region:
        return self.space.choose(self, ~other, other)

    def __bool__(self) -> bool:
        return self is not self.space.nowhere

    def after(self, axis: int, cut: Cut | None) -> Region:
        """What is left of it on the interval that starts at `cut`."""
        if axis != self.axis:
            return self
        return self.children[bisect_right(self.cuts, cut) if cut else 0]


class Space:
    def __init__(self) -> None:
        self.everywhere = Region(self)
        self.nowhere = Region(self)
        self._axes: dict[str, int] = {}
        self._nodes: dict[tuple[int, tuple[Cut, ...], tuple[Region, ...]], Region] = {}
        self._chosen: dict[tuple[Region, Region, Region], Region] = {}

    def below(self, axis: str, cut: Cut) -> Region:
        index = self._axes.setdefault(axis, len(self._axes))
        return self._node(index, [cut], [self.everywhere, self.nowhere])

    def choose(self, test: Region, inside: Region, outside: Region) -> Region:
        if test is self.everywhere or inside is outside:
            return inside
        if test is self.nowhere:
            return outside
        if (test, inside, outside) not in self._chosen:
            self._chosen[test, inside, outside] = self._expand(test, inside, outside)
        return self._chosen[test, inside, outside]

    def _expand(self, *three: Region) -> Region:
        if len(self._chosen) > refusal.LOGIC_STEPS:
            raise refusal.Refused("The function's conditions combine in too many ways; split it into smaller ones.")
        axis = min(each.axis for each in three)
        cuts = sorted({cut for each in three if each.axis == axis for cut in each.cuts})
        children = [self.choose(*[each.after(axis, cut) for each in three]) for cut in (None, *cuts)]
        return self._node(axis, cuts, children)

    def _node(self, axis: int, cuts: list[Cut], children: list[Region]) -> Region:
        kept = [index for index in range(len(cuts)) if children[index] is not children[index + 1]]
        if not kept:
            return children[0]
        key = axis, tuple(cuts[index] for index in kept), (children[0], *(children[index + 1] for index in kept))
        return self._nodes.setdefault(key, Region(self, *key))
