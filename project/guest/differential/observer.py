"""What all the observed calls of a process share, and how a call is written for people."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Mapping, NamedTuple

from .callee import Call, Callee
from .description import Description, World
from .determinism import Determinism
from .records import THROWN, TWICE, Input, Outcome
from .spelling import spell

_BRIEF = 100
_MANNERS = {TWICE: ", twice", THROWN: ", with an error in its block"}


class Attempt(NamedTuple):
    outcome: Outcome
    route: frozenset[tuple[str, int]] = frozenset()
    """Every line that ran, in the files that changed."""
    used_chance: bool = False


@dataclass
class Observer:
    world: World
    determinism: Determinism
    private: Path
    files: Mapping[str, str]
    """For each file whose lines are followed, its path in the project."""
    seconds: float
    commands: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)
    """By class and method: the arguments, as expressions, of a call that may change the receiver."""
    is_busy: bool = False
    """A call is being observed, so the hooks within it do nothing."""

    def show(self, callee: Callee, given: Input, call: Call, texts: Mapping[str, str]) -> tuple[str, int]:
        """The call, and the length of its plain arguments. `texts` has those that are written already."""
        written = {each.slot: each.source for each in given.edits if re.match(r"lambda|iter\(\[", each.source)}
        known = {**texts, **written}
        shown = {slot: known.get(slot) or Description(self.world).text(each) for slot, each in call.items()}
        size = sum(len(text) for text in shown.values() if text[:1] != "<")
        return self.world.steady(f"{callee.name}({callee.join(shown)}){_MANNERS.get(given.manner, '')}"), size

    def fail(self, callee: Callee, given: Input, live: Call, reason: str) -> Attempt:
        """It runs none of the project's code."""
        texts = {each.slot: each.source for each in given.edits if not each.attribute}
        dropped = {source or slot for slot, source in texts.items() if source[:1] in ("", "*")}
        call = {slot: each for slot, each in {**live, **texts}.items() if slot not in dropped}
        return Attempt(Outcome(given, self.show(callee, given, call, texts)[0], reason))

    def spell(self, callee: Callee, given: Input, live: Call) -> str:
        """With the arguments' own `repr`s where they make them again, so it is for a fork."""
        call, whole = callee.apply(given.edits, live), self.world.hiding_nothing()
        texts = {
            slot: spell(each, callee, whole) or _briefly(Description(whole).text(each)) for slot, each in call.items()
        }
        return self.show(callee, given, call, texts)[0]


def _briefly(text: str) -> str:
    """It cuts only between words, since a secret that is cut in two would no longer be masked."""
    end = text.find(" ", _BRIEF)
    return text if end < 0 else f"{text[:end]} …{text[-1]}"
