"""What is done at each site: inputs are searched for, or those that another version tried are tried here."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from itertools import chain
from typing import Any, Callable, Sequence

from ..records import digest
from .callee import Call, Callee
from .description import Description
from .hooks import LENT
from .lookups import look_up
from .observation import Recording, Tracer
from .observer import Attempt, Observer
from .planning import Planner
from .records import LIVE, REQUESTS, Input, ObserveJob, Outcome, Subject
from .search import Search
from .site import Site
from .surroundings import OUTSIDE, changed_paths, listeners
from .worker import FULL

_WAITED = "waited without end"
_SEARCH_SHARE = 3
"""A search may compute for so many times the time of one call."""


class Abandoned(BaseException):
    """Ends a test whose next call would hang or end the process."""


class Visits:
    def __init__(self, job: ObserveJob, observer: Observer, emit: Callable[[Outcome], None]) -> None:
        self._job, self._observer, self._emit = job, observer, emit
        self.test = ""
        self._wanted: dict[tuple[str, str, str], list[Input]] = defaultdict(list)
        for each in job.inputs:
            self._wanted[each.subject, each.test, each.site].append(each)
        searched = job.subjects if job.effort else ()
        self._searches = {
            each.key: Search(each, job.effort, job.seconds * _SEARCH_SHARE, self._tell) for each in searched
        }
        self._waiting: set[str] = set()
        """The subjects that wait for a thread, which no fork has."""

    def at_call(self, subject: Subject, site: str, callee: Callable[[], Callee], call: Call) -> Any:
        own, search = Input(subject.key, self.test, site), self._searches.get(subject.key)
        inputs = self._wanted.pop(own[:3], [])
        is_live = any(each.manner == LIVE for each in inputs)
        if search and search.take(site, self.test, is_altered=self.test in self._job.altered_tests):
            is_live = subject.key in self._waiting or self._explore(
                search, Site(self._observer, subject, callee(), call), own
            )
        elif inputs and not is_live:
            self._repeat(Site(self._observer, subject, callee(), call), inputs)
        if is_live:
            return _Live(self._observer, subject, callee(), call, own._replace(manner=LIVE), self._emit)
        return None

    def needs(self, subject: Subject) -> bool:
        """Whether there is anything to do for it after the tests."""
        if search := self._searches.get(subject.key):
            return bool(subject.rows or search.unreached) or len(search.sites) < 4
        return any(key == subject.key and site.startswith("after") for key, _, site in self._wanted)

    def after_tests(self, subject: Subject, callees: dict[str, Callee]) -> None:
        for accessor, callee in callees.items():
            base = Input(subject.key, "", f"after {accessor}")
            site, search = Site(self._observer, subject, callee, {}), self._searches.get(subject.key)
            if search:
                planner, guesses = self._planner(site), not search.sites
                search.explore(site, site.ask(lambda: planner.rows(base, guesses=guesses)) or [], planner)  # noqa: B023
            else:
                self._repeat(site, self._wanted.pop(base[:3], []))

    def look_up(self, subject: Subject) -> None:
        """A subject that is no function. It is looked at before the tests can change it."""
        given = Input(subject.key, "", "after")
        if self._searches or self._wanted.pop(given[:3], None):
            self._emit(look_up(subject, given, self._observer.world))

    def _explore(self, search: Search, site: Site, own: Input) -> bool:
        """Returns whether the call can be observed only as the test makes it."""
        planner = self._planner(site)
        if own.site.startswith(LENT):
            search.explore(site, (site.ask(lambda: planner.rows(own, guesses=True)) or [])[:40], planner)
            return False
        failure = "".join(each.outcome.failure for each in search.explore(site, [own], planner))
        if failure == _WAITED:
            self._waiting.add(own.subject)
        _abandon_on(failure)
        return failure == _WAITED or failure in OUTSIDE.values()

    def _repeat(self, site: Site, inputs: Sequence[Input]) -> None:
        inputs = self._shorter(site, inputs) if self._job.shrinks else inputs
        trials = list(chain(*map(site.replay, inputs))) if self._job.replays else site.run(inputs)
        self._tell(trials)
        for outcome in (each.outcome for each in trials if self.test):
            _abandon_on("" if outcome.input.edits or outcome.input.manner else outcome.failure)

    def _shorter(self, site: Site, inputs: Sequence[Input]) -> list[Input]:
        planner = self._planner(site)
        return [new for old in inputs for new in site.ask(partial(planner.shorter, old)) or ()]

    def _planner(self, site: Site) -> Planner:
        return Planner(site, self._job.secrets)

    def _tell(self, trials: Sequence[Attempt]) -> None:
        for trial in trials:
            self._emit(trial.outcome)


def _abandon_on(failure: str) -> None:
    if failure.startswith(("ran without", "ended the", "crashed", FULL)):
        raise Abandoned(failure)


class _Live:
    """Around a test's own call, which is not forked since it talks to a server or the like."""

    def __init__(
        self, observer: Observer, subject: Subject, callee: Callee, call: Call, given: Input, emit: Callable[..., None]
    ) -> None:
        self._observer, self._subject, self._given, self._emit = observer, subject, given, emit
        self._seen = Recording(observer.world, callee, call, Tracer(observer.files, observer.world))
        texts = {slot: Description(observer.world).text(each) for slot, each in call.items()}
        self._shown = f"{callee.name}({callee.join(texts)})"
        self._is_asked = bool(subject.asked) and callee.is_asked(subject.asked, call)
        self._writes = False

    def __enter__(self) -> Recording:
        self._observer.is_busy = True
        listeners.append(self._hear)
        return self._seen.__enter__()

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        self._seen.__exit__(kind, error, traceback)
        listeners.remove(self._hear)
        outcome = self._seen.outcome(self._given, self._subject.spans, {})
        self._observer.is_busy = False
        requests = self._observer.world.steady("\n".join(self._seen.tracer.requests))
        blind = "" if requests and not self._writes else "has effects outside its process that cannot be compared"
        doubts = {**outcome.doubts, REQUESTS: digest(requests)}
        self._emit(
            outcome._replace(call=self._shown, doubts=doubts, blind=outcome.blind or blind, is_asked=self._is_asked)
        )

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("subprocess.Popen", "os.system"):
            self._seen.tracer.requests.append(repr(arguments[:3]))
        self._writes |= any("__pycache__" not in each.parts for each in changed_paths(event, arguments))
