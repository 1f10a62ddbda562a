"""A place where a function is about to be called. Each input is tried there in a fork, so none leaves a trace."""

from __future__ import annotations

import gc
import mmap
import os
import re
import resource
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Callable, Mapping, NamedTuple, NoReturn, Sequence, TypeVar

from ....sandbox.guest.fork import Child, limit_cpu, run_fork
from ..preparation import current
from .callee import Call, Callee
from .description import Description, World
from .determinism import Determinism
from .observation import Recording, State, Tracer, state_of
from .records import ERRATIC, RESULT, THROWN, TWICE, Input, Outcome, Subject
from .snapshot import Snapshot
from .spelling import spell
from .surroundings import SERVER, Surroundings, listeners

T = TypeVar("T")

FORK_COST = 12
"""A fork takes about as long as so many calls."""
FULL = "filled the memory"
_MEMORY = 512 << 20
"""Bytes that a call may add."""
_MADE_UP_SHARE = 0.1
"""Of the CPU time for a test's own call, what a varied one gets."""
_SILENCE = 3
"""Seconds that a call may wait, beyond twice its CPU time."""
_HEARTBEAT = 0.2
"""Seconds between signs of life. One for each call would take longer than most calls."""
_MOST_DEATHS = 2
_SEEDS = 8
_BRIEF = 100
_MANNERS = {TWICE: ", twice", THROWN: ", with an error in its block"}


class Trial(NamedTuple):
    outcome: Outcome
    route: frozenset[tuple[str, int]] = frozenset()
    """Every line that ran, in the files that changed."""
    used_chance: bool = False


@dataclass
class Observer:
    """What all the sites of a process share."""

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


class Site:
    def __init__(self, observer: Observer, subject: Subject, callee: Callee, call: Call) -> None:
        self.observer, self.subject, self.callee, self.call = observer, subject, callee, call
        self._surroundings = Surroundings(observer.world, observer.private)
        self._chance = observer.determinism.save()
        self._progress = memoryview(mmap.mmap(-1, 4)).cast("I")
        """Shared with the fork: which of its inputs it is at."""
        self._known: dict[str, State] = {}
        self._texts: dict[str, str] = {}
        self.cost = 0
        self.deaths = 0

    def run(self, inputs: Sequence[Input], most: float = float("inf")) -> list[Trial]:
        """As many as cost no more than `most`. A fork is used again for as long as its calls can be undone."""
        waiting, done, limit = list(inputs), [], self.cost + most
        while waiting and self.cost < limit and self.deaths < _MOST_DEATHS:
            batch = waiting[: int(min(len(waiting), limit - self.cost))]
            ending = self._fork(partial(self._work, batch, None))
            at = self._progress[0]
            if ending.result is None:
                fatal = waiting.pop(at)
                done.append(Trial(Outcome(fatal, self._sketch(fatal), ending.cause)))
                self.deaths += 1
            else:
                done += filter(None, ending.result)
                del waiting[: len(ending.result)]
            self.cost += at + 1
        return done

    def replay(self, given: Input) -> list[Trial]:
        """In a fork of its own, and where chance had a part, under other seeds too."""
        ending = self._fork(partial(self._work, [given], ""))
        first = ending.result[0] if ending.result else Trial(Outcome(given, self._sketch(given), ending.cause))
        if first is None:
            return []
        aspects = dict(first.outcome.aspects)
        for seed in range(_SEEDS * first.used_chance):
            (again,) = self._fork(partial(self._work, [given], f"seed {seed}")).result or [None]
            others = again.outcome.aspects if again else {}
            aspects.update({kind: ERRATIC for kind, _ in others.items() ^ first.outcome.aspects.items()})
        call = self.ask(lambda: self._spell(given)) or first.outcome.call
        return [first._replace(outcome=first.outcome._replace(aspects=aspects, call=call))]

    def ask(self, question: Callable[[], T]) -> T | None:
        """The answer of a fork, for what may run the project's code. None if there is none."""

        def work(child: Child[T | None]) -> T | None:
            self._settle(lambda _reason: child.finish(None))
            child.step(cpu=self.observer.seconds, wall=2 * self.observer.seconds + _SILENCE)
            return question()

        return self._fork(work).result

    def _fork(self, work: Callable[[Child[Any]], Any]) -> Any:
        self.cost += FORK_COST
        self._progress[0] = 0
        try:
            return run_fork(work, wall=60)
        finally:
            self._surroundings.restore()

    def _settle(self, stop: Callable[[str], NoReturn]) -> None:
        self.observer.is_busy = self.observer.determinism.skips_sleep = sys.dont_write_bytecode = True
        gc.freeze()
        self.observer.determinism.load(self._chance)
        self._surroundings.confine(stop)
        with suppress(OSError, ValueError):  # Elsewhere the sandbox's own limit holds.
            used = int(Path("/proc/self/statm").read_bytes().split()[0]) * os.sysconf("SC_PAGE_SIZE")
            resource.setrlimit(resource.RLIMIT_AS, (used + _MEMORY, resource.getrlimit(resource.RLIMIT_AS)[1]))
        listeners.append(self._surroundings.hear)

    def _work(self, inputs: Sequence[Input], seed: str | None, child: Child[Any]) -> list[Trial | None]:
        """A `seed` is given for a replay, and is empty for the test's own chance. None is an input that is none."""
        done: list[Trial | None] = []

        def stop(reason: str) -> NoReturn:
            sys.settrace(None)
            child.finish([*done, Trial(Outcome(inputs[len(done)], self._sketch(inputs[len(done)]), reason))])

        self._settle(stop)
        snapshot, world = (
            Snapshot(self.observer.world, [*self.call.values(), self.callee.function]),
            self.observer.world,
        )
        self._known = {slot: state_of(world, slot, each) for slot, each in self.call.items()}
        self._texts = {slot: Description(world).text(each) for slot, each in self.call.items()}
        unwatched = {slot: each.parts for slot, each in self._known.items() if not each.description.is_watched}
        heard, limit = 0.0, 0.0
        for self._progress[0], given in enumerate(inputs):
            is_made_up = bool(given.edits or given.manner) and seed is None
            cpu = self.observer.seconds * (_MADE_UP_SHARE if is_made_up else 1)
            if cpu != limit or time.monotonic() > heard + _HEARTBEAT:
                child.step(cpu=cpu, wall=2 * cpu + _SILENCE)
                heard, limit = time.monotonic(), cpu
            limit_cpu(cpu)
            trial, is_spent = self._try(given, seed, snapshot, stop)
            done.append(trial)
            if is_spent or any(state_of(world, slot, self.call[slot]).parts != was for slot, was in unwatched.items()):
                break
        return done

    def _observe(self, call: Call, known: Mapping[str, State], stop: Callable[[str], NoReturn]) -> Recording:
        observer = self.observer
        # A driver may connect in native code, which no audit hook hears.
        tracer = Tracer(observer.files, observer.world, lambda: current().servers and stop(SERVER))
        return Recording(observer.world, self.callee, call, tracer, known)

    def _try(
        self, given: Input, seed: str | None, snapshot: Snapshot, stop: Callable[[str], NoReturn]
    ) -> tuple[Trial | None, bool]:
        """Returns also whether the fork is used up."""
        determinism = self.observer.determinism
        determinism.load(self._chance)
        try:
            call = self.callee.apply(given.edits, self.call)
        except Exception:
            return None, self._effects(snapshot, 0)[1]
        kept = [slot for slot in call if slot in self._known and all(each.slot != slot for each in given.edits)]
        shown, size = self._show(given, call, {slot: self._texts[slot] for slot in kept})
        is_asked = bool(self.subject.asked) and self.callee.is_asked(self.subject.asked, call)
        if seed:
            determinism.seed(seed)
        chance = determinism.save() if seed else self._chance
        seen = self._observe(call, {slot: self._known[slot] for slot in kept}, stop)
        with suppress(BaseException), seen:
            seen.make(given.manner)
        if isinstance(seen.error, (MemoryError, RecursionError)):
            seen.error = None
            stop(FULL if seen.aspects[RESULT].startswith("raises Memory") else "recursed without end")
        untouched = {slot: self._known[slot] for slot in kept if self._known[slot].description.is_watched}
        outcome = seen.outcome(given, self.subject.spans, {} if snapshot.has_changed_arguments() else untouched)
        outcome = outcome._replace(call=shown, size=size, is_asked=is_asked)
        if seed == "":
            outcome = outcome._replace(shown=self._represent(seen))
        effects, is_spent = self._effects(snapshot, determinism.elapsed - chance[2])
        outcome = outcome._replace(aspects={**outcome.aspects, **effects})
        used_chance = seed == "" and determinism.save()[:2] != chance[:2]
        return Trial(outcome, seen.tracer.lines, used_chance), is_spent or seen.has_streams

    def _effects(self, snapshot: Snapshot, slept: float) -> tuple[dict[str, str], bool]:
        effects, is_spent = self._surroundings.effects()
        effects.update(snapshot.restore())
        return {**effects, "sleeps for": f"{slept:g} s"} if slept else effects, is_spent

    def _represent(self, seen: Recording) -> str:
        """Only for people: the descriptions decide."""
        world, error = self.observer.world, seen.error
        if error is None:
            return world.steady(spell(seen.result, self.callee, world))
        return f"raises {Description(world).text(error)}"

    def _spell(self, given: Input) -> str:
        call = self.callee.apply(given.edits, self.call)
        whole = World([each.rstrip(os.sep) for each in self.observer.world.roots], (), self.observer.world.tests)
        sources = {
            slot: spell(each, self.callee, whole) or _briefly(Description(whole).text(each))
            for slot, each in call.items()
        }
        return self._show(given, call, sources)[0]

    def _sketch(self, given: Input) -> str:
        """The call, with none of the project's code run for it."""
        call = {**self.call, **{edit.slot: None for edit in given.edits if not edit.attribute}}
        dropped = {edit.source or edit.slot for edit in given.edits if edit.source[:1] in ("", "*")}
        sources = {edit.slot: edit.source for edit in given.edits if not edit.attribute}
        return self._show(given, {slot: each for slot, each in call.items() if slot not in dropped}, sources)[0]

    def _show(self, given: Input, call: Call, sources: Mapping[str, str]) -> tuple[str, int]:
        world = self.observer.world
        written = {each.slot: each.source for each in given.edits if re.match(r"lambda|iter\(\[", each.source)}
        texts = {slot: written.get(slot) or sources.get(slot) or Description(world).text(call[slot]) for slot in call}
        size = sum(len(text) for text in texts.values() if text[:1] != "<")
        return world.steady(f"{self.callee.name}({self.callee.join(texts)}){_MANNERS.get(given.manner, '')}"), size


def _briefly(text: str) -> str:
    """It cuts only between words, since a secret that is cut in two would no longer be masked."""
    end = text.find(" ", _BRIEF)
    return text if end < 0 else f"{text[:end]} …{text[-1]}"
