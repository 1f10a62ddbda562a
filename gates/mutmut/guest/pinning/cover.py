"""Which calls tell which mutants from the code, and the fewest that tell them all."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable, Mapping, NamedTuple, Sequence

from .....sandbox.guest.fork import Child, run_fork
from ..records import Mutant
from .guard import Refused
from .observation import OUTCOME, Observation, find_failing

_CPU_SECONDS = 20
PLAIN, DETAIL, ENDLESS = range(3)


class Telling(NamedTuple):
    """How one call tells a mutant from the code."""

    grade: int
    """The lower, the more a test of it is worth."""
    check: int


Tellings = Mapping[int, Telling]
"""By the position of the call."""


def find_tellings(
    mutant: Mutant, place: Callable[[], None], calls: Mapping[int, Observation], enough: int
) -> dict[int, Telling]:
    """`place` puts the mutant in place. The calls all get to it, and are tried in order until `enough` are plain."""
    if mutant.error_text:  # Wording is not pinned. A test only has to get there.
        return dict.fromkeys(list(calls)[:enough], Telling(PLAIN, OUTCOME))
    if not calls:
        return {}
    return run_fork(partial(_try_calls, place, calls, enough), wall=60).result or {}


def _try_calls(place: Callable[[], None], calls: Mapping[int, Observation], enough: int, child: Child[Any]) -> Any:
    child.step(cpu=_CPU_SECONDS, wall=10 * _CPU_SECONDS)
    place()
    found: dict[int, Telling] = {}
    for at, seen in calls.items():
        try:
            failing = find_failing(seen)
        except Refused:
            return {**found, at: Telling(ENDLESS, OUTCOME)}
        if failing:
            found[at] = min(Telling(_grade(seen, each), each) for each in failing)
            enough -= found[at].grade == PLAIN
        if not enough:
            break
    return found


def _grade(seen: Observation, check: int) -> int:
    return DETAIL if check != OUTCOME and seen.checks[check].is_detail else PLAIN


def keep_best(tellings: Tellings, penalty: Callable[[int], object], most: int) -> dict[int, Telling]:
    """Those of the best grade, and then of the lowest penalty."""
    merits: dict[int, Any] = {at: (each.grade, penalty(at)) for at, each in tellings.items()}
    best = min(merits.values(), default=None)
    return dict([(at, tellings[at]) for at, merit in merits.items() if merit == best][:most])


def choose(tellings: Mapping[str, Tellings], order: Sequence[int]) -> dict[int, list[str]]:
    """A small set cover: the mutants that each chosen call answers for. Ties go by `order`."""
    told = {at: {name for name, each in tellings.items() if at in each} for at in order}
    chosen, seen = {}, set()
    for at in sorted(_without_spare(_greedy(told), told)):
        chosen[at] = sorted(told[at] - seen)
        seen |= told[at]
    return chosen


def _greedy(told: Mapping[int, set[str]]) -> list[int]:
    chosen, left = [], {name for names in told.values() for name in names}
    while left:
        chosen.append(max(told, key=lambda at: len(told[at] & left)))
        left -= told[chosen[-1]]
    return chosen


def _without_spare(chosen: list[int], told: Mapping[int, set[str]]) -> list[int]:
    for at in list(chosen):
        if told[at] <= {name for other in chosen if other != at for name in told[other]}:
            chosen.remove(at)
    return chosen
