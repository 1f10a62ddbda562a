"""What two versions did on one input, whether that is a difference, and how to say it."""

import operator
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple

from ..behaviour import Example
from ..guest.differential.records import CAPTURED, ERRATIC, LIVE, REQUESTS, RESULT, Input, Outcome

_MISFITS = ("TypeError", "AttributeError")
_READABLE, _WIDTH = 80, 160
_MOST_EFFECTS = 3
_LASTING = ("sets ", "leaves in ", "writes")
_ADDRESS = re.compile(r"-?\d{12,}|(0x)?[0-9a-f]{11,}")


class Pair(NamedTuple):
    old: Outcome
    new: Outcome

    @property
    def input(self) -> Input:
        return self.new.input

    @property
    def is_observed(self) -> bool:
        return not (self.old.failure or self.new.failure)

    @property
    def is_misfit(self) -> bool:
        """The input was made up, and Python's own errors say that the function is not meant for it."""
        misfits = [each.accident in _MISFITS for each in self]
        if self.input.is_stray:
            return any(misfits) or all(each.accident for each in self)
        return bool(self.input.edits) and all(misfits)

    @property
    def differing(self) -> set[str]:
        """The aspects that differ. Python's own message for an error is none."""
        found = {kind for kind, _ in self.old.aspects.items() ^ self.new.aspects.items()}
        return found - {RESULT} if self.old.accident and self.old.accident == self.new.accident else found

    @property
    def doubts(self) -> set[str]:
        """Private state under other names is compared only if both versions have as much of it."""
        old, new = self.old.doubts, self.new.doubts
        return {each for each in (old.keys() & new.keys()) | {CAPTURED} if old.get(each) != new.get(each)}

    @property
    def is_suspect(self) -> bool:
        if not self.is_observed:
            return self.old.failure != self.new.failure
        return bool(self.differing) and not self.is_misfit

    @property
    def is_agreed(self) -> bool:
        return self.is_observed and not (self.differing or self.is_misfit)

    @property
    def counts_for_lines(self) -> bool:
        """A made-up call that fails by accident may have left most of a line undone."""
        is_own = self.input.test and not self.input.edits
        return bool(is_own or not self.new.accident)

    @property
    def is_asked(self) -> bool:
        return self.old.is_asked or self.new.is_asked

    @property
    def may_be_order(self) -> bool:
        """Whether the two have the same letters in another order, or the call has a set."""
        old, new = (
            re.findall(r"\w+", " ".join(each.aspects.get(kind, "") for kind in sorted(self.differing))) for each in self
        )
        is_shuffled = old != new and sorted("".join(old)) == sorted("".join(new))
        return is_shuffled or bool(re.search(r"[(\[ =]\{'[^']*', '", self.new.call))

    @property
    def is_long(self) -> bool:
        return self.new.size > _READABLE

    @property
    def rank(self) -> tuple[object, ...]:
        """The clearest comes first: a short call that fits, in which neither version fails by accident."""
        given, accidents = self.input, sum(bool(each.accident) for each in self)
        fit = not self.is_observed, given.is_stray, accidents
        return self.is_asked, fit, self.is_long and self.new.size, given.manner, len(given.edits), len(self.new.call)

    @property
    def sort(self) -> tuple[object, ...]:
        """Equal for differences that tell the same story."""
        errors = (re.match(r"raises \w+|", each.aspects.get(RESULT, "")) for each in self)
        kinds = sorted({re.sub(r"\[.*", "", each) for each in self.differing})
        return (
            self.is_asked,
            *(each and each[0] for each in errors),
            *kinds,
            tuple(self.new.lines),
            tuple(self.old.lines),
        )

    def steady_with(self, other: "Pair") -> set[str]:
        """The aspects that differ here, and that each version has just so in `other`."""
        kept = (kind for kind in self.differing if all(_repeats(kind, *each) for each in zip(self, other, strict=True)))
        return set(kept)

    @property
    def is_erratic(self) -> bool:
        return any(ERRATIC in each.aspects.values() for each in self)

    @property
    def may_be_address(self) -> bool:
        """Whether the two differ only in numbers as long as an `id` or a `hash`."""
        old, new = ({kind: _ADDRESS.sub("", text) for kind, text in each.aspects.items()} for each in self)
        return self.is_observed and old == new

    @property
    def leaves_other_state(self) -> bool:
        """Whether a test's own call leaves other globals, files or rows behind, which its later calls may read."""
        is_own = self.input.test and not self.input.edits and self.input.manner in ("", LIVE)
        return bool(is_own) and (REQUESTS in self.doubts or any(each.startswith(_LASTING) for each in self.differing))

    def as_diverged(self) -> "Pair":
        return Pair(self.old, self.new._replace(failure="came after a call that left other state behind"))

    def as_agreed(self) -> "Pair":
        return Pair(self.old._replace(aspects=self.new.aspects), self.new)

    def example(self, aspects: set[str]) -> Example:
        """Where the results differ, that is all that it tells."""
        effects = [] if RESULT in aspects else sorted(aspects)[:_MOST_EFFECTS]
        phrases = [_around_difference(*self._results()), *map(self._effect, effects)]
        before, after = map(", and ".join, zip(*phrases, strict=True))
        return Example(call_of(self.new), before, after, self.input.test, self.is_asked)

    def _results(self) -> list[str]:
        """By their own `repr`s, unless those hide the difference."""
        old, new = self.old.shown, self.new.shown
        if RESULT not in self.differing and len(self.new.aspects[RESULT]) > _READABLE:
            return ["the same result"] * 2
        if old and new and (old != new or old.startswith("raises ") or RESULT not in self.differing):
            return [old, new]
        return [each.shown if each.accident else each.aspects[RESULT] for each in self]

    def _effect(self, kind: str) -> list[str]:
        texts = _around_difference(*(each.aspects.get(kind, "") for each in self))
        return [self._name_slots(f"{kind} {text}" if text else _without(kind)) for text in texts]

    def _name_slots(self, phrase: str) -> str:
        labels = {**self.old.labels, **self.new.labels}
        return re.sub(r"(?<!\S)\*\d+", lambda slot: labels.get(slot[0], slot[0]), phrase, count=1)


def pair_up(old: Mapping[Input, Outcome], new: Mapping[Input, Outcome], inputs: Iterable[Input]) -> Iterator[Pair]:
    """`inputs` are in the order of their calls. Once a test has taken two ways, a later difference proves nothing."""
    forks: dict[str, tuple[str, str]] = {}
    for pair in filter(_has_one_input, (Pair(old[each], new[each]) for each in inputs if each in old and each in new)):
        test, place = pair.input.test, (pair.input.subject, pair.input.site)
        if pair.leaves_other_state:
            forks.setdefault(test, place)
        yield pair.as_diverged() if pair.is_suspect and forks.get(test, place) != place else pair


def _has_one_input(pair: Pair) -> bool:
    """A receiver that was made or changed for the call may not be the same in both versions."""
    return not pair.is_observed or pair.old.call.partition("(")[2] == pair.new.call.partition("(")[2]


def call_of(outcome: Outcome) -> str:
    return _clip(outcome.call, 0, 2 * _WIDTH)


def _repeats(kind: str, one: Outcome, other: Outcome) -> bool:
    return not other.failure and one.aspects.get(kind) == other.aspects.get(kind) != ERRATIC


def _without(kind: str) -> str:
    if kind.startswith("returns no copy"):
        return "returns a new object"
    if kind.startswith("leaves in"):
        return f"leaves {kind.removeprefix('leaves in ')} as it was"
    if kind.endswith((" =", " to")):
        return f"leaves {re.sub(r'^(leaves|sets|meanwhile has) | (=|to)$', '', kind)} as it was"
    return {"sleeps for": "does not sleep", "warns": "does not warn"}.get(kind, f"{kind} nothing")


def _around_difference(old: str, new: str) -> list[str]:
    alike = sum(1 for _ in takewhile(bool, map(operator.eq, old, new)))
    start = max(alike - _WIDTH // 2, 0) if max(len(old), len(new)) > _WIDTH else 0
    return [_clip(each, 0 if old == new else start, _WIDTH) for each in (old, new)]


def _clip(text: str, start: int, width: int) -> str:
    """It cuts only between words, since a secret that is cut in two would no longer be masked."""
    begin = text.rfind(" ", 0, start) + 1
    end = text.find(" ", start + width)
    rest = text[begin:] if end < 0 else f"{text[begin:end]}…"
    return f"…{rest}" if begin else rest
