"""The executor: code that makes the locked tests pass. After a failure, only the files at fault are redone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ....core.findings import Finding
from ....core.text import tail
from ....models.protocol import Reply
from ...coder.attempt import Attempt
from ...coder.extract import Unusable
from ...testing import Verdict
from .asking import Asking
from .replies import files_in, shown
from .spec import Dependency
from .story_tests import cases_of
from .work import Work

_WANTED = "dependencies"
"""In an attempt's files, beside the paths."""


@dataclass
class Executor:
    work: Work
    name: str
    paths: Sequence[str]
    """What the first round may write."""
    task: str
    tests: Sequence[str] = ()
    """The test files that the model is shown."""

    def run(self) -> None:
        files = dict(Asking(self.work, self.name, "code", self._values, self._check).until_right().files)
        self.work.take([Dependency.model_validate(each) for each in files.pop(_WANTED)])
        self.work.code |= files

    def _values(self, best: Attempt | None) -> dict[str, object]:
        locked = self.work.locked
        given = {path: text for path, text in locked.items() if path.startswith("src/") and text}
        return {
            "task": self.task,
            "paths": self._open(best),
            "code": shown(given | self.work.code | _code(best)),
            "tests": shown({path: locked[path] for path in self.tests}),
        }

    def _open(self, best: Attempt | None) -> list[str]:
        blamed = dict.fromkeys(path for fault in (best.faults if best else ()) for path in fault.path.split())
        return list(blamed or self.paths)

    def _check(self, reply: Reply, best: Attempt | None) -> Attempt:
        work, current = self.work, self.work.code | _code(best)

        def is_allowed(path: str) -> bool:
            return path in self._open(best) or (work.spec.may_hold(path) and path not in {*current, *work.spec.files})

        written = files_in(reply, lambda path: is_allowed(path) or path in current, work.locked)
        if stray := [path for path, text in written.files.items() if not is_allowed(path) and text != current[path]]:
            raise Unusable(f"{stray[0]} is not at fault, and must stay as it is")
        earlier = [Dependency.model_validate(each) for each in (best.files[_WANTED] if best else ())]
        work.take(earlier)
        if objection := work.depend_on(written.dependencies):
            raise Unusable(f"the user refuses the dependency: {objection}")
        files = _code(best) | written.files
        passed, faults = judged(work, files, self.paths)
        return Attempt(shown(files), faults, passed, files | {_WANTED: [e.model_dump() for e in work.dependencies]})


def judged(
    work: Work, changes: Mapping[str, str], suspects: Sequence[str], more: Sequence[str] = ()
) -> tuple[int, tuple[Finding, ...]]:
    """How many locked tests pass, with those in `more`, and the faults. A fault's path lists the files to blame."""
    verdicts, missing = work.run(changes)
    own, faults = [*work.code, *changes, *suspects], []
    for name in (*work.tests, *more):
        if bad := next((each for each in cases_of(name, verdicts, missing) if each.status != "passed"), None):
            verb = "fails" if bad.status == "failed" else "did not run"
            blamed = " ".join(_blamed(bad, own, suspects))
            faults.append(Finding(code="test-failed", message=f"{name} {verb}", path=blamed, detail=tail(bad.text, 14)))
    return len(work.tests) + len(more) - len(faults), tuple(faults)


def _blamed(verdict: Verdict, own: Iterable[str], suspects: Sequence[str]) -> list[str]:
    """The files in the traceback. A wrong result leaves none there, and then any of the suspects may have caused it."""
    sources = dict.fromkeys(path for path in own if path.startswith("src/"))
    traced = [path for path in sources if path in verdict.result.files]
    is_missing = "ModuleNotFoundError" in verdict.result.errors
    return traced if traced and not is_missing else list(dict.fromkeys([*traced, *suspects]))


def _code(attempt: Attempt | None) -> dict[str, str]:
    return {path: text for path, text in attempt.files.items() if path != _WANTED} if attempt else {}
