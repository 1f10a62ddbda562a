"""What is done at each site: inputs are searched for, or those that another version tried are tried here."""

from __future__ import annotations

import dataclasses
import sys
from collections import defaultdict
from enum import Enum
from functools import reduce
from importlib import import_module
from typing import Any, Callable, Sequence

from ..records import digest
from .callee import Call, Callee
from .description import OPAQUE, Description
from .hooks import LENT
from .observation import Recording, Tracer
from .planning import Planner
from .records import LIVE, NAME, RESULT, SHAPE, UNDEFINED, Input, ObserveJob, Outcome, Subject
from .search import Search
from .site import FULL, Observer, Site, Trial
from .surroundings import OUTSIDE, changed_paths, listeners

_WAITED = "waited without end"
_SEARCH_SHARE = 3
"""A search may compute for so many times the time of one call."""
_MOST_LIVE = 100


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
        self._live: dict[str, int] = defaultdict(int)
        self._waiting: set[str] = set()
        """The subjects that wait for a thread, which no fork has."""

    def at_call(self, subject: Subject, site: str, callee: Callable[[], Callee], call: Call) -> Any:
        inputs, search = self._wanted.pop((subject.key, self.test, site), []), self._searches.get(subject.key)
        own = Input(subject.key, self.test, site)
        is_live = any(each.manner == LIVE for each in inputs)
        if search and search.wants(site) and subject.key in self._waiting:
            search.sites.add(site)
            is_live = True
        elif search and search.wants(site):
            is_live = self._explore(search, Site(self._observer, subject, callee(), call), own)
        elif inputs and not is_live:
            self._repeat(Site(self._observer, subject, callee(), call), inputs)
        self._live[subject.key] += is_live
        if is_live and self._live[subject.key] <= _MOST_LIVE:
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
            self._emit(_look_up(subject, given, self._observer))

    def _explore(self, search: Search, site: Site, own: Input) -> bool:
        """Returns whether the call can be observed only as the test makes it."""
        planner = self._planner(site)
        if own.site.startswith(LENT):
            search.sites.add(own.site)
            search.explore(site, (site.ask(lambda: planner.rows(own, guesses=True)) or [])[:40], planner)
            return False
        failure = "".join(each.outcome.failure for each in search.explore(site, [own], planner))
        if failure == _WAITED:
            self._waiting.add(own.subject)
        _abandon_on(failure)
        return failure == _WAITED or failure in OUTSIDE.values()

    def _repeat(self, site: Site, inputs: Sequence[Input]) -> None:
        if self._job.shrinks:
            planner = self._planner(site)
            inputs = [new for old in inputs for new in site.ask(lambda old=old: planner.shorter(old)) or ()]
        trials = [trial for each in inputs for trial in site.replay(each)] if self._job.replays else site.run(inputs)
        self._tell(trials)
        for outcome in (each.outcome for each in trials if self.test):
            _abandon_on("" if outcome.input.edits or outcome.input.manner else outcome.failure)

    def _planner(self, site: Site) -> Planner:
        return Planner(site, self._job.secrets)

    def _tell(self, trials: Sequence[Trial]) -> None:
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
        doubts = {**outcome.doubts, "what it sends to a server or a process": digest(requests)}
        self._emit(
            outcome._replace(call=self._shown, doubts=doubts, blind=outcome.blind or blind, is_asked=self._is_asked)
        )

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("subprocess.Popen", "os.system"):
            self._seen.tracer.requests.append(repr(arguments[:3]))
        self._writes |= any("__pycache__" not in each.parts for each in changed_paths(event, arguments))


def load(subject: Subject, given: Input) -> Outcome | None:
    """Imports the subject's module. Returns an outcome if that fails."""
    module = subject.function.module
    try:
        import_module(module)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            return Outcome(given, str(subject.function), aspects={RESULT: UNDEFINED})
        return Outcome(given, f"import {module}", f"raised {error!r}"[:300])
    return None


def _look_up(subject: Subject, given: Input, observer: Observer) -> Outcome:
    if failed := load(subject, given):
        return failed
    description, shown = Description(observer.world, libraries="all"), str(subject.function)
    try:
        value = reduce(getattr, subject.function.name.split("."), sys.modules[subject.function.module])
    except AttributeError:
        return Outcome(given, shown, aspects={RESULT: UNDEFINED})
    value = value.value if isinstance(value, Enum) else value
    text = "is defined" if subject.kind == NAME else _shape(value) if subject.kind == SHAPE else description.text(value)
    is_whole = description.is_complete and not (description.hidden or description.is_cut)
    is_clear = is_whole and not any(each in text for each in (OPAQUE, "<iterator>", "<function>"))
    return Outcome(given, shown, aspects={RESULT: text}, blind="" if is_clear else "holds what cannot be compared")


def _shape(kind: Any) -> str:
    bases = sorted(each.__name__ for each in getattr(kind, "__mro__", ())[1:-1] if each.__name__[0] != "_")
    fields = [each.name for each in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    fields = fields or list(vars(kind).get("_fields") or vars(kind).get("_member_names_") or ())
    options = vars(kind).get("__dataclass_params__")
    chosen = [name for name in ("eq", "order", "frozen") if getattr(options, name, False)]
    parts = {
        "bases": [each for each in bases if each not in ("Generic", "Protocol")],
        "fields": fields,
        "options": chosen,
    }
    return "a class" + "".join(f", with the {name} {', '.join(map(str, each))}" for name, each in parts.items() if each)
