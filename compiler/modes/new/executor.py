"""The executor: code that makes the locked tests pass. After a failure, only the files at fault are redone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ....core.findings import Finding
from ....core.text import tail
from ....models.protocol import Reply
from ...coder.attempt import Attempt
from ...coder.retry import Unusable
from ...stages.approve import approve
from ...testing import Verdict
from .node import ModelNode
from .replies import files_in, show_files
from .spec import Dependency
from .state import ProjectState
from .story_tests import cases_of


@dataclass
class Executor:
    work: ProjectState
    name: str
    paths: Sequence[str]
    """What the first round may write."""
    task: str
    tests: Sequence[str] = ()
    """The test files that the model is shown."""

    def run(self) -> None:
        attempt = ModelNode(self.work, self.name, "code", self._values, self._check).run()
        self.work.take(_dependencies(attempt))
        self.work.code |= attempt.files

    def _values(self, best: Attempt | None) -> dict[str, object]:
        locked = self.work.locked
        given = {path: text for path, text in locked.items() if path.startswith("src/") and text}
        return {
            "task": self.task,
            "paths": self._open(best),
            "code": show_files(given | self.work.code | _code(best)),
            "tests": show_files({path: locked[path] for path in self.tests}),
        }

    def _open(self, best: Attempt | None) -> list[str]:
        return list(dict.fromkeys(best.blamed if best else ()) or self.paths)

    def _check(self, reply: Reply, best: Attempt | None) -> Attempt:
        work, current = self.work, self.work.code | _code(best)

        def is_allowed(path: str) -> bool:
            return path in self._open(best) or (work.spec.may_hold(path) and path not in {*current, *work.spec.files})

        written = files_in(reply, lambda path: is_allowed(path) or path in current, work.locked)
        if stray := [path for path, text in written.files.items() if not is_allowed(path) and text != current[path]]:
            raise Unusable(f"{stray[0]} is not at fault, and must stay as it is")
        work.take(_dependencies(best))
        if objection := approve(work.session, work.depend_on(written.dependencies)):
            work.take(())
            raise Unusable(f"the user refuses the dependency: {objection}")
        attempt = try_files(work, _code(best) | written.files, self.paths)
        return replace(attempt, dependencies=tuple(each.model_dump() for each in work.dependencies))


def try_files(
    work: ProjectState, changes: dict[str, str], suspects: Sequence[str], more: Sequence[str] = ()
) -> Attempt:
    """Run the locked tests, and those in `more`, on the project with `changes`."""
    verdicts, missing = work.run(changes)
    own, faults, blamed = [*work.code, *changes, *suspects], [], []
    for name in (*work.tests, *more):
        if bad := next((each for each in cases_of(name, verdicts, missing) if each.status != "passed"), None):
            verb = "fails" if bad.status == "failed" else "did not run"
            blamed += (paths := _blamed(bad, own, suspects))
            faults.append(
                Finding(
                    code="test-failed", message=f"{name} {verb}", path=next(iter(paths), ""), detail=tail(bad.text, 14)
                )
            )
    passed = len(work.tests) + len(more) - len(faults)
    return Attempt(show_files(changes), tuple(faults), passed, changes, tuple(blamed))


def _blamed(verdict: Verdict, own: Iterable[str], suspects: Sequence[str]) -> list[str]:
    """The files in the traceback. A wrong result leaves none there, and then any of the suspects may have caused it."""
    sources = dict.fromkeys(path for path in own if path.startswith("src/"))
    traced = [path for path in sources if path in verdict.result.files]
    is_missing = "ModuleNotFoundError" in verdict.result.errors
    return traced if traced and not is_missing else list(dict.fromkeys([*traced, *suspects]))


def _code(attempt: Attempt | None) -> dict[str, str]:
    return attempt.files if attempt else {}


def _dependencies(attempt: Attempt | None) -> list[Dependency]:
    return [Dependency.model_validate(each) for each in (attempt.dependencies if attempt else ())]
