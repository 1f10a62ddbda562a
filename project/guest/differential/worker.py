"""In a fork: make calls one after another, and undo each, until one leaves something that cannot be undone."""

from __future__ import annotations

import gc
import os
import resource
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, NamedTuple, NoReturn, Sequence

from ....sandbox.guest.fork import Child, limit_cpu
from ..preparation import current
from .callee import Call, Callee
from .description import Description
from .observation import Recording, State, Tracer, state_of
from .observer import Attempt, Observer
from .records import CAUSE, Input, Outcome, Subject
from .snapshot import Snapshot
from .spelling import spell
from .surroundings import SERVER, Surroundings, listeners

FULL = "filled the memory"
_MEMORY = 512 << 20
"""Bytes that a call may add."""
_MADE_UP_SHARE = 0.1
"""Of the CPU time for a test's own call, what a varied one gets."""
_SILENCE = 2
"""Seconds that a call may wait, even if it may not compute for so long."""
_HOLDS = 7
"""The exit code for a condition that holds."""


class Scene(NamedTuple):
    """A site, as its forks find it."""

    observer: Observer
    subject: Subject
    callee: Callee
    call: Call
    surroundings: Surroundings
    chance: Any
    progress: Any
    """Shared with the paused process: which of its inputs the fork is at."""

    def settle(self, stop: Callable[[str], NoReturn]) -> None:
        self.observer.is_busy = self.observer.determinism.skips_sleep = sys.dont_write_bytecode = True
        gc.freeze()
        self.observer.determinism.load(self.chance)
        self.surroundings.confine(stop)
        with suppress(OSError, ValueError):  # Elsewhere the sandbox's own limit holds.
            used = int(Path("/proc/self/statm").read_bytes().split()[0]) * os.sysconf("SC_PAGE_SIZE")
            resource.setrlimit(resource.RLIMIT_AS, (used + _MEMORY, resource.getrlimit(resource.RLIMIT_AS)[1]))
        listeners.append(self.surroundings.hear)

    def allow(self, child: Child[Any], seconds: float) -> None:
        child.step(cpu=seconds, wall=max(seconds, _SILENCE))


class Worker:
    def __init__(self, scene: Scene, child: Child[Any], inputs: Sequence[Input], seed: str | None) -> None:
        """A `seed` is given for a replay, and is empty for the test's own chance."""
        self._scene, self._child, self._inputs, self._seed = scene, child, inputs, seed
        self._world, self._determinism = scene.observer.world, scene.observer.determinism
        self._done: list[Attempt | None] = []
        self._limit = 0.0
        self._is_spent = False
        scene.settle(self._stop)
        self._snapshot = Snapshot(self._world, [*scene.call.values(), scene.callee.function])
        self._states = {slot: state_of(self._world, slot, each) for slot, each in scene.call.items()}
        self._texts = {slot: Description(self._world).text(each) for slot, each in scene.call.items()}

    def run(self) -> list[Attempt | None]:
        """None stands for an input whose arguments cannot be made."""
        for at, given in enumerate(self._inputs):
            self._scene.progress[0] = at
            self._begin(given)
            self._done.append(self._try(given))
            if self._is_spent or self._has_traces():
                break
        return self._done

    def _begin(self, given: Input) -> None:
        is_made_up = bool(given.edits or given.manner) and self._seed is None
        seconds = self._scene.observer.seconds * (_MADE_UP_SHARE if is_made_up else 1)
        if seconds != self._limit:  # A message for each call would take longer than most calls.
            self._scene.allow(self._child, seconds)
            self._limit = seconds
        limit_cpu(seconds)
        self._determinism.load(self._scene.chance)

    def _stop(self, reason: str) -> NoReturn:
        sys.settrace(None)
        scene, given = self._scene, self._inputs[len(self._done)]
        self._child.finish([*self._done, scene.observer.fail(scene.callee, given, scene.call, reason)])

    def _has_traces(self) -> bool:
        unwatched = ((slot, each.parts) for slot, each in self._states.items() if not each.description.is_watched)
        return any(state_of(self._world, slot, self._scene.call[slot]).parts != was for slot, was in unwatched)

    def _try(self, given: Input) -> Attempt | None:
        scene, is_asked = self._scene, self._is_asked_apart(given)
        try:
            call = scene.callee.apply(given.edits, scene.call)
        except Exception:
            self._undo(self._determinism.elapsed)
            return None
        edited = {each.slot for each in given.edits}
        kept = {slot: each for slot, each in self._states.items() if slot in call and slot not in edited}
        shown, size = scene.observer.show(scene.callee, given, call, {slot: self._texts[slot] for slot in kept})
        if is_asked is None:
            is_asked = bool(scene.subject.asked) and scene.callee.is_asked(scene.subject.asked, call)
        attempt = self._observe(given, call, kept)
        return attempt._replace(outcome=attempt.outcome._replace(call=shown, size=size, is_asked=is_asked))

    def _is_asked_apart(self, given: Input) -> bool | None:
        """A condition that calls or iterates may change the arguments, so it gets a fork. None is for any other."""
        scene, condition = self._scene, self._scene.subject.asked
        if "(" not in condition and " in " not in condition:
            return None
        listeners.append(lambda *_: None)
        child = os.fork()
        listeners.pop()
        if not child:
            limit_cpu(self._limit)
            with suppress(BaseException):
                os._exit(_HOLDS * scene.callee.is_asked(condition, scene.callee.apply(given.edits, scene.call)))
            os._exit(0)
        status = os.waitpid(child, 0)[1]
        scene.surroundings.restore()
        return os.WIFEXITED(status) and os.WEXITSTATUS(status) == _HOLDS

    def _observe(self, given: Input, call: Call, kept: dict[str, State]) -> Attempt:
        if self._seed:
            self._determinism.seed(self._seed)
        is_replay, began = self._seed == "", self._determinism.elapsed
        chance = self._determinism.save()[:2] if is_replay else None
        # A driver may connect in native code, which no audit hook hears.
        tracer = Tracer(self._scene.observer.files, self._world, lambda: current().servers and self._stop(SERVER))
        seen = Recording(self._world, self._scene.callee, call, tracer, kept)
        with suppress(BaseException), seen:
            seen.make(given.manner)
        outcome = self._outcome(given, seen, kept)
        cause = seen.cause() if CAUSE in self._scene.subject.types else {}
        outcome = outcome._replace(shown=self._represent(seen)) if is_replay else outcome
        outcome = outcome._replace(aspects={**outcome.aspects, **cause, **self._undo(began)})
        self._is_spent |= seen.has_streams
        return Attempt(outcome, tracer.lines, is_replay and self._determinism.save()[:2] != chance)

    def _outcome(self, given: Input, seen: Recording, kept: dict[str, State]) -> Outcome:
        if isinstance(seen.error, (MemoryError, RecursionError)):
            reason, seen.error = FULL if isinstance(seen.error, MemoryError) else "recursed without end", None
            self._stop(reason)
        watched = {slot: each for slot, each in kept.items() if each.description.is_watched}
        return seen.outcome(given, self._scene.subject.spans, {} if self._snapshot.has_changed_arguments() else watched)

    def _undo(self, began: float) -> dict[str, str]:
        """Returns the call's effects."""
        effects, self._is_spent = self._scene.surroundings.effects()
        effects.update(self._snapshot.restore())
        slept = self._determinism.elapsed - began
        return {**effects, "sleeps for": f"{slept:g} s"} if slept else effects

    def _represent(self, seen: Recording) -> str:
        """Only for people: the descriptions decide."""
        if seen.error is None:
            return self._world.steady(spell(seen.result, self._scene.callee, self._world))
        return f"raises {Description(self._world).text(seen.error)}"
