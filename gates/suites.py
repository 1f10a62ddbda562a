"""The one run of a tree's tests that all of a check shares, and whose fault each failure is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from ..core.hashing import day_stamp
from ..project.flakiness import Revision, find_causes
from ..project.guest.records import SuiteRecord, Test
from ..project.model import Project
from ..project.preparation import prepare
from ..project.results import SuiteRun, holds
from ..project.runner import SuiteRunner, time_limits
from ..sandbox.launch import Launcher, decode
from ..sandbox.stamps import environment_stamp
from .protocol import Context

Kind = Literal["regression", "new", "old", "flaky"]


class Failure(NamedTuple):
    test: Test
    kind: Kind
    earlier: tuple[Test, ...] = ()
    """What it was, or held, in the base, where that passed."""

    @property
    def is_new(self) -> bool:
        return self.kind in ("regression", "new")


@dataclass(frozen=True)
class Suites:
    """The tests that `arguments` choose, in the checked tree and in its base."""

    context: Context
    arguments: Sequence[str]

    @property
    def key(self) -> object:
        """All that a run depends on beside the tree and its packages."""
        return [self.arguments, self.context.settings.suite_key()]

    def head(self) -> Revision:
        base = self.base()
        runner = replace(self.runner(self.context.project), limits=time_limits(base.run) if base else {})
        return Revision(runner, self._run(self.context.project, runner))

    def base(self) -> Revision | None:
        if not self.context.base:
            return None
        runner = self.runner(self.context.base)
        return Revision(runner, self._run(self.context.base, runner))

    def failures(self) -> list[Failure]:
        return self._once("failures", self.context.project, self._classify)

    def runner(self, project: Project) -> SuiteRunner:
        context = self.context
        environment, timeout = context.environment_of(project), context.settings.gate_timeout
        launcher = Launcher(context.sandbox, environment, context.scratch, timeout)
        launcher = prepare(launcher, project, context.settings, shared=context.shared.folder)
        return SuiteRunner(launcher, project, self.arguments)

    def _run(self, project: Project, runner: SuiteRunner) -> SuiteRun:
        def run() -> SuiteRun:
            # On the whole tree, since a test can read any file of it.
            environment = environment_stamp(self.context.environment_of(project))
            key = ["run", project.digest, environment, self.key, day_stamp()]
            if record := self.context.shared.cache.get(key):
                return SuiteRun(decode(SuiteRecord, record))
            found = runner.run() if project.files else SuiteRun()
            # A failure may be the machine's doing.
            if not (found.failures or found.aborted):
                self.context.shared.cache.put(key, found.record)
            return found

        return self._once("run", project, run)

    def _once(self, what: str, project: Project, make: Callable[[], Any]) -> Any:
        return self.context.shared.once((what, project.root, *self.arguments), make)

    def _classify(self) -> list[Failure]:
        head, base = self.head(), self.base()
        before = base.run if base else SuiteRun()
        failures = [self._compare_with_base(test, head.run, before) for test in head.run.failures]
        suspects = {
            each.test.id: each.earlier[0].id if each.earlier else None
            for each in failures
            if each.is_new and each.test not in head.run.uncollected
        }
        # What a model wrote has to pass every time.
        causes = {} if self.context.model_written else find_causes(suspects, head, base)
        kinds: dict[str | None, Kind] = {"old": "old", "chance": "flaky"}
        return [each._replace(kind=kinds.get(causes.get(each.test.id), each.kind)) for each in failures]

    def _compare_with_base(self, test: Test, now: SuiteRun, before: SuiteRun) -> Failure:
        earlier = self._held(test, before) if test in now.uncollected else _predecessors(test, now, before)
        if passed := tuple(each for each in earlier if each.passed):
            return Failure(test, "regression", passed)
        return Failure(test, "old" if any(each.failed for each in earlier) else "new")

    def _held(self, file: Test, before: SuiteRun) -> list[Test]:
        """What a file that cannot be collected was, or held, in the base."""
        held = [each for each in before.by_id.values() if each.id == file.id or holds(file, each)]
        return [*held, *(each for each in before.uncollected if self._is_moved(each, file))]

    def _is_moved(self, old: Test, new: Test) -> bool:
        base, head = self.context.base, self.context.project
        if not base or old.path in head.digests:
            return False
        return new.path in head.digests and base.digests.get(old.path) == head.digests[new.path]


def _predecessors(test: Test, now: SuiteRun, before: SuiteRun) -> list[Test]:
    """One at most. A second copy of a test has none."""
    earlier = before.find(test)
    if earlier and (earlier.id == test.id or earlier.id not in now.by_id):
        return [earlier]
    return list(filter(None, [before.collection_of(test)]))
