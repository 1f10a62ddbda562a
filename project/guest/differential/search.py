"""The search for inputs. Effort goes to the calls that take a new route through the changed code."""

from __future__ import annotations

import os
from collections import Counter
from functools import partial
from typing import Callable, Sequence

from .observer import Attempt
from .planning import Planner
from .records import Input, Span, Subject
from .site import FORK_COST, Site

_SITES, _SITES_IF_UNREACHED = 16, 120
_OF_EACH_TEST, _OF_ALTERED_TEST = 2, 20
"""The sites that a test gets, however many the tests before it took."""
_SHARES = {(True, True): 250, (True, False): 120, (False, True): 60, (False, False): 0}
"""The effort for one call: by whether its route is new, and whether it runs a changed line."""
_GENERATIONS = 3


class Search:
    """Of one subject, over all its sites."""

    def __init__(
        self, subject: Subject, effort: int, seconds: float, emit: Callable[[Sequence[Attempt]], None]
    ) -> None:
        """It also ends once the forks have computed for `seconds`."""
        self._effort, self._seconds, self._emit = effort, seconds, emit
        self._has_spans = bool(subject.spans)
        self.unreached: set[Span] = set(subject.spans)
        self._routes: set[object] = set()
        self._spent = 0
        self.sites: set[str] = set()
        self._taken: Counter[str] = Counter()

    def take(self, site: str, test: str, *, is_altered: bool) -> bool:
        """Whether to search at `site`. A test that came with the change is the likeliest to show what it does."""
        most = _SITES_IF_UNREACHED if self.unreached else _SITES
        has_room = self._seconds > 0 and (len(self.sites) < most or self._taken[test] < _OF_EACH_TEST)
        if site in self.sites or not (has_room or (is_altered and self._taken[test] < _OF_ALTERED_TEST)):
            return False
        self.sites.add(site)
        self._taken[test] += 1
        return True

    def explore(self, site: Site, inputs: Sequence[Input], planner: Planner) -> list[Attempt]:
        """Returns the trials of `inputs`, which are then varied."""
        began = _children_seconds()
        self.sites.update(each.site for each in inputs)
        trials = site.run(inputs, max(self._effort / 3, FORK_COST))
        fresh = self._note(trials)
        for trial in fresh[:_GENERATIONS] or trials[:1]:
            if not trial.outcome.failure:
                touches = bool(trial.outcome.lines) or not self._has_spans
                self._vary(site, trial, planner, _SHARES[bool(fresh), touches], began)
        self._seconds -= _children_seconds() - began
        return trials

    def _vary(self, site: Site, first: Attempt, planner: Planner, share: float, began: float) -> None:
        waiting = [first]
        for turn in range(1 + _GENERATIONS):
            room = self._room(first) if waiting and _children_seconds() - began < self._seconds else 0
            if min(room, share) < FORK_COST:
                return
            base, cost = waiting.pop(0).outcome.input, site.cost
            most = int(min(room, share / (3 if turn else 1)))
            waiting += self._note(site.run(site.ask(partial(planner.variations, base, most)) or [], most))
            self._spent += site.cost - cost

    def _room(self, trial: Attempt) -> float:
        """Half is kept for calls that run a changed line, and there is more while one has not run."""
        is_relevant = trial.outcome.lines or not self._has_spans
        return self._effort * (1 if is_relevant else 0.5) * (2 if self.unreached else 1) - self._spent

    def _note(self, trials: Sequence[Attempt]) -> list[Attempt]:
        """Returns those with a new route, first the ones that ran a changed line for the first time."""
        self._emit(trials)
        fresh, best = [], []
        for trial in trials:
            outcome = trial.outcome
            is_misfit = outcome.accident and outcome.input.edits
            if not (outcome.failure or is_misfit or trial.route in self._routes):
                (fresh if self.unreached.isdisjoint(outcome.lines) else best).append(trial)
                self._routes.add(trial.route)
                self.unreached.difference_update(outcome.lines)
        return best + fresh


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system
