"""How long Python's backtracking matcher can take on a regular expression.

The pattern becomes a graph with one state for each character that it tests, and one edge for each way to get from a
state to the next. The matcher tries at most every path through it, so counting paths bounds its work.
"""

import operator
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, permutations, product, starmap
from typing import Any

from . import limits
from .regex_syntax import Branch, Character, Group, LookAround, Node, Nodes, Repeat, parse

_UNROLLED = 64
"""A counted repeat above this is treated as endless, which can only add paths."""
_MOST_WORK = 200 * limits.PATTERN_SIZE
_START = 0


class BadPattern(ValueError):
    """The text is not a regular expression that rules can use."""


@dataclass
class _Piece:
    """A part of the pattern: the ways into it, the ways out of it, and the ways to pass it without reading."""

    first: Counter[int] = field(default_factory=Counter)
    last: Counter[int] = field(default_factory=Counter)
    skips: int = 1


class _Graph:
    def __init__(self, pattern: str) -> None:
        self.tests: list[re.Pattern[str]] = [re.compile("")]
        self.edges: list[Counter[int]] = [Counter()]
        self.alphabet = {*map(chr, range(128)), *pattern, "\u00e9", "\u0660", "\u00a0", "\u20ac"}
        self.loops: list[range] = []
        """The states of each endless repeat, inner ones first."""
        self._work = 0
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
            tree, self._flags = parse(pattern)
        self.edges[_START] = self._to_the_end(tree).first

    def spend(self, work: int) -> None:
        self._work += work
        if len(self.tests) > limits.PATTERN_SIZE or self._work > _MOST_WORK:
            raise BadPattern("it is too large")

    def _to_the_end(self, items: Nodes) -> _Piece:
        """Ends in a state that reads nothing, so that the ways to arrive at the end are counted too."""
        return self._then(self._sequence(items), self._state(re.compile("(?!)")))

    def _state(self, test: re.Pattern[str]) -> _Piece:
        self.tests.append(test)
        self.edges.append(Counter())
        state = len(self.tests) - 1
        return _Piece(Counter([state]), Counter([state]), 0)

    def _sequence(self, items: Nodes) -> _Piece:
        whole = _Piece()
        for node in items:
            whole = self._then(whole, self._piece(node))
        return whole

    def _piece(self, node: Node) -> _Piece:
        match node:
            case Character():
                self.alphabet.update(chr(low) for low, high in node.ranges if low < high)
                return self._state(node.compile(self._flags))
            case "back-reference":
                raise BadPattern("it refers back to a group")
            case str():
                return _Piece()
        return _PIECES[type(node)](self, node)

    def _then(self, one: _Piece, other: _Piece) -> _Piece:
        self._link(one, other)
        first, last = one.first + _times(other.first, one.skips), other.last + _times(one.last, other.skips)
        return _Piece(first, last, one.skips * other.skips)

    def _link(self, one: _Piece, other: _Piece) -> None:
        self.spend(1 + max(one.last.total(), 1) * other.first.total() + one.skips * other.skips)
        for state, ways in one.last.items():
            self.edges[state].update(_times(other.first, ways))

    def group(self, node: Group) -> _Piece:
        outer = self._flags
        self._flags = (outer & ~re.UNICODE if node.flags_on & re.ASCII else outer) & ~node.flags_off | node.flags_on
        piece = self._sequence(node.body)
        self._flags = outer
        return piece

    def branch(self, node: Branch) -> _Piece:
        either = _Piece(skips=0)
        for piece in map(self._sequence, node.options):
            either.first.update(piece.first)
            either.last.update(piece.last)
            either.skips += piece.skips
        return either

    def repeat(self, node: Repeat) -> _Piece:
        least, most, items = node.least, node.most, node.body
        rest = _Piece()
        if most is None or most > _UNROLLED:
            start, body = len(self.tests), self._sequence(items)
            self.loops.append(range(start, len(self.tests)))
            self._link(body, body)
            rest = _Piece(body.first, body.last, body.skips if least else body.skips + 1)
            least = min(max(least - 1, 0), _UNROLLED)
        else:
            for _ in range(most - least):
                rest = self._then(self._sequence(items), rest)
                rest.skips += 1
        for _ in range(least):
            rest = self._then(self._sequence(items), rest)
        return rest

    def look_around(self, node: LookAround) -> _Piece:
        """A side road: its paths cost time, and lead nowhere."""
        if node.ahead:
            return _Piece(self._to_the_end(node.body).first)
        if not all(isinstance(each, Character) or each == "back-reference" for each in node.body):
            raise BadPattern("a look-behind may hold only plain characters and classes")
        return _Piece()


_PIECES: dict[type, Callable[[_Graph, Any], _Piece]] = {
    Group: _Graph.group,
    Branch: _Graph.branch,
    Repeat: _Graph.repeat,
    LookAround: _Graph.look_around,
}


def _times(ways: Counter[int], factor: int) -> Counter[int]:
    return Counter({state: count * factor for state, count in ways.items() if factor})


@lru_cache(maxsize=256)
def _graph(pattern: str) -> _Graph:
    try:
        return _Graph(pattern)
    except (re.error, OverflowError) as error:
        raise BadPattern(str(error)) from None
    except RecursionError:
        raise BadPattern("it is nested too deeply") from None


def matching_steps(pattern: str, text: str) -> Iterator[int]:
    """For each character of `text`, at most how many times the matcher tests it."""
    graph = _graph(pattern)
    paths = {_START: 1}
    for character in chain(text, " "):
        tried: Counter[int] = Counter()
        for state, count in paths.items():
            for following, ways in graph.edges[state].items():
                tried[following] += count * ways
        yield tried.total()
        if not (paths := {state: count for state, count in tried.items() if graph.tests[state].match(character)}):
            return


@lru_cache(maxsize=256)
def check_pattern(pattern: str) -> None:
    """Raises BadPattern, also if a loop can read some text in two ways, which doubles the time with every round."""
    graph = copy(_graph(pattern))  # so that the work of this search is not charged to the shared graph
    reads = [frozenset(filter(test.match, graph.alphabet)) for test in graph.tests]
    for loop in graph.loops:
        if _is_ambiguous(graph, loop, reads):
            raise BadPattern("a repeated part can match the same text in several ways, which takes exponential time")


def _is_ambiguous(graph: _Graph, loop: range, reads: list[frozenset[str]]) -> bool:
    """Whether two walks that read the same text can part and meet again."""
    within = {state: [other for other in graph.edges[state].elements() if other in loop] for state in loop}
    pending = [(state, state) for state in loop]
    seen = set(pending)
    while pending:
        one, other = pending.pop()
        ways = permutations(within[one], 2) if one == other else product(within[one], within[other])
        graph.spend(len(within[one]) * len(within[other]))
        pairs = {(a, b) for a, b in ways if reads[a] & reads[b]}
        if any(starmap(operator.eq, pairs)):
            return True
        pending += pairs - seen
        seen |= pairs
    return False
