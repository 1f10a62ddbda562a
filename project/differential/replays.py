"""No difference is shown until new processes have it too, with other addresses, folders and orders of sets."""

import ast
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest

from ...sandbox.guest.source import last_name
from ..guest.differential.records import Input
from .meaning import expressions
from .pairs import Pair
from .sessions import Sessions
from .targets import Side, Target
from .verdicts import Evidence

_REPLAYED, _ASKED = 4, 2
_ORDERS = 4
"""Under how many further orders of sets a difference must hold, where sets may be its cause."""
_UNORDERED = {"set", "frozenset", "union", "intersection", "difference", "symmetric_difference", "hash", "id"}


def replay(sessions: Sessions, targets: Sequence[Target], evidence: Mapping[str, Evidence]) -> None:
    """Replays some of each target's suspects, and notes what becomes of them."""
    first = {pair.input: pair for each in targets for pair in _choose(evidence[each.key].suspects)}
    tests, again = _replay_first(sessions, list(first))
    steady = {given: pair.steady_with(first[given]) for given, pair in again.items()}
    with_sets = {each.key for each in targets if any(map(_uses_sets, each.sides))}
    ordered = [pair for pair in again.values() if pair.may_be_order or pair.input.subject in with_sets]
    _try_other_orders(sessions, ordered, tests, steady)
    for given, pair in again.items():
        evidence[given.subject].note_replay(pair, steady[given])


def _replay_first(sessions: Sessions, inputs: Sequence[Input]) -> tuple[Sequence[str], dict[Input, Pair]]:
    """With only their own tests, unless a call depends on what earlier tests left behind."""
    keys, tests = {each.subject for each in inputs}, sessions.tests_for(inputs)
    again, everything = sessions.replay(inputs, tests, 1), sessions.tests_of(keys)
    if set(everything) - set(tests) and keys - {each.subject for each in again}:
        return everything, sessions.replay(inputs, everything, 1)
    return tests, again


def _try_other_orders(
    sessions: Sessions, pairs: Sequence[Pair], tests: Sequence[str], steady: dict[Input, set[str]]
) -> None:
    for seed in range(2, _ORDERS + 1):
        if pairs := [each for each in pairs if steady[each.input]]:
            later = sessions.replay([each.input for each in pairs], tests, seed)
            for pair in pairs:
                steady[pair.input] &= pair.steady_with(later[pair.input]) if pair.input in later else set()


def _uses_sets(side: Side) -> bool:
    nodes = [each for statement in side.changed for each in expressions(statement)]
    return any(isinstance(each, ast.Set | ast.SetComp) or last_name(each) in _UNORDERED for each in nodes)


def _choose(pairs: Sequence[Pair]) -> list[Pair]:
    """The clearest of each sort first, so that the examples do not all tell the same."""
    sorts: dict[object, list[Pair]] = defaultdict(list)
    for pair in pairs:
        sorts[pair.sort].append(pair)
    ordered = [each for row in zip_longest(*sorts.values()) for each in row if each]
    unasked, asked = ([each for each in ordered if each.is_asked == wanted] for wanted in (False, True))
    return [*unasked[:_REPLAYED], *asked[:_ASKED]]
