"""A place where a function is about to be called. Each input is tried there in a fork, so none leaves a trace."""

from __future__ import annotations

import mmap
from typing import Any, Callable, Sequence, TypeVar

from ....sandbox.guest.fork import Child, Ending, run_forks
from .callee import Call, Callee
from .observer import Attempt, Observer
from .records import ERRATIC, Input, Subject
from .surroundings import Surroundings
from .worker import Scene, Worker

T = TypeVar("T")

FORK_COST = 12
"""A fork takes about as long as so many calls."""
_MOST_DEATHS = 2
_SEEDS = 8


class Site:
    def __init__(self, observer: Observer, subject: Subject, callee: Callee, call: Call) -> None:
        self.observer, self.subject, self.callee, self.call = observer, subject, callee, call
        surroundings, progress = Surroundings(observer.world, observer.private), memoryview(mmap.mmap(-1, 4)).cast("I")
        self._scene = Scene(observer, subject, callee, call, surroundings, observer.determinism.save(), progress)
        self.stored = surroundings.stored
        self.cost = 0
        self._deaths = 0

    def run(self, inputs: Sequence[Input], most: float = float("inf")) -> list[Attempt]:
        """As many as cost no more than `most`. A fork is used again for as long as its calls can be undone."""
        waiting, done, limit = list(inputs), [], self.cost + most
        while waiting and self.cost < limit and self._deaths < _MOST_DEATHS:
            ending = self._work(waiting[: max(int(min(len(waiting), limit - self.cost)), 1)], None)
            at = self._scene.progress[0]
            if ending.result is None:
                done.append(self.observer.fail(self.callee, waiting.pop(at), self.call, ending.cause))
                self._deaths += 1
            else:
                done += filter(None, ending.result)
                del waiting[: len(ending.result)]
            self.cost += at + 1
        return done

    def replay(self, given: Input) -> list[Attempt]:
        """In a fork of its own, and where chance had a part, under other seeds too."""
        ending = self._work([given], "")
        (first,) = ending.result or [self.observer.fail(self.callee, given, self.call, ending.cause)]
        if first is None:
            return []
        aspects = dict(first.outcome.aspects)
        for seed in range(_SEEDS * first.used_chance):
            (again,) = self._work([given], f"seed {seed}").result or [None]
            others = again.outcome.aspects if again else {}
            aspects.update({kind: ERRATIC for kind, _ in others.items() ^ first.outcome.aspects.items()})
        call = self.ask(lambda: self.observer.spell(self.callee, given, self.call)) or first.outcome.call
        return [first._replace(outcome=first.outcome._replace(aspects=aspects, call=call))]

    def ask(self, question: Callable[[], T]) -> T | None:
        """The answer of a fork, for what may run the project's code. None if there is none."""

        def answer(child: Child[T | None]) -> T | None:
            self._scene.settle(lambda _reason: child.finish(None))
            self._scene.allow(child, self.observer.seconds)
            return question()

        return self._fork(answer).result

    def _work(self, inputs: Sequence[Input], seed: str | None) -> Ending[Any]:
        return self._fork(lambda child: Worker(self._scene, child, inputs, seed).run())

    def _fork(self, work: Callable[[Child[Any]], Any]) -> Ending[Any]:
        self.cost += FORK_COST
        self._scene.progress[0] = 0
        try:
            return run_forks([work], wall=60, monitored=True)[0]
        finally:
            self._scene.surroundings.restore()
            self.observer.determinism.load(self._scene.chance)
