"""The base's tests that the change took away or altered, run against the change."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from ...project.flakiness import Revision, find_causes
from ...project.guest.records import PYTEST_SETTINGS, Test
from ...project.layout import copy_files
from ...project.model import Project
from ...project.results import SuiteRun
from ...project.runner import time_limits
from ...sandbox.guest.pytest_plugin import FAILED
from ..suites import Suites
from .assertion_strength import Replacement
from .successors import SuccessorSearch
from .support_files import files_for_tests, same_settings

_PLUGINS = "pytest11"
_ABSENT = "absent"


class LostTest(NamedTuple):
    test: Test
    """As the base has it."""
    kind: Literal["disabled", "weakened", "updated", "removed"]
    how: str
    detail: str = ""
    now: Test | None = None


def find_losses(suites: Suites) -> list[LostTest]:
    base, head, tree = suites.base(), suites.head(), suites.context.base
    if not (base and tree):
        return []
    broken = {test.id for failure in suites.failures() for test in failure.earlier}
    return _Comparison(suites, head, base, tree).losses([test for test in base.run.passed if test.id not in broken])


class _Comparison:
    def __init__(self, suites: Suites, head: Revision, base: Revision, base_tree: Project) -> None:
        self._suites, self._head, self._base = suites, head, base
        self._head_tree, self._base_tree = suites.context.project, base_tree
        alike = same_settings(base_tree, self._head_tree)
        self._old = files_for_tests(base_tree, base.run) - alike
        self._new = files_for_tests(self._head_tree, head.run) - alike
        self._differing = self._head_tree.differing_files(base_tree)
        self._altered = self._differing & (self._old | self._new)

    def losses(self, tests: Sequence[Test]) -> list[LostTest]:
        doubtful = list(filter(self._may_differ, tests))
        losses = self._run_against_change(doubtful) if doubtful and self._changes_code() else {}
        gone = [test for test in doubtful if test.id not in losses and not self._still_passes(test)]
        return [*losses.values(), *(LostTest(test, "removed", self._fate(test)) for test in gone)]

    def _still_passes(self, test: Test) -> bool:
        now = self._head.run.find(test)
        return bool(now and now.passed)

    def _may_differ(self, test: Test) -> bool:
        """A signature leaves out imports and settings, so any other altered file that holds no test counts too."""
        now = self._head.run.by_id.get(test.id)
        if not (now and now.passed and now.signature == test.signature):
            return True
        return test.path in self._altered or self._alters_support

    @cached_property
    def _alters_support(self) -> bool:
        return not self._altered <= self._base.run.files | self._head.run.files

    def _changes_code(self) -> bool:
        """If not, the base's tests would meet what they have already passed with."""
        declares = any(PurePosixPath(path).name in PYTEST_SETTINGS for path in self._altered)
        keys = {self._suites.context.environment_of(tree).key for tree in (self._head_tree, self._base_tree)}
        return bool(self._differing - self._altered) or declares or len(keys) > 1

    def _run_against_change(self, tests: Sequence[Test]) -> dict[str, LostTest]:
        crossed, results = self._run_transplanted(tests)
        functions = {(test.file, test.function) for test in crossed.run.passed}
        suspects = [test for test in tests if _is_suspect(results[test.id], functions)]
        verdicts = SuccessorSearch(self._head, self._base, crossed, self._altered).judge(suspects, results)
        blamed = {name: results[name] for name, verdict in verdicts.items() if not verdict.kept}
        judged = verdicts.keys() - self._failing_anyway(blamed, crossed)
        return {test.id: self._loss(test, verdicts[test.id], results[test.id]) for test in tests if test.id in judged}

    def _run_transplanted(self, tests: Sequence[Test]) -> tuple[Revision, dict[str, Test]]:
        """The run of the base's tests on the change's code, and what became of each of `tests` in it."""
        place = self._suites.context.scratch / "transplant"
        tree = _transplant(self._head_tree, self._base_tree, self._old, self._new, place)
        endings = _add_doctests(tree, tests)
        enabled, files = [test.id for test in tests], {test.file for test in tests}
        runner = replace(self._suites.runner(tree), enabled=enabled, limits=time_limits(self._base.run))
        run = runner.run(files)
        if run.failures and self._needs_others(files):
            run = runner.run()
        return Revision(runner, run), {test.id: _result(test, run, endings) for test in tests}

    def _needs_others(self, files: set[str]) -> bool:
        """Whether a test in these files relies on what one in another leaves behind."""
        passed = {test.id for test in self._base.run.passed}
        is_part = any(test.file not in files for test in self._base.run.tests)
        return is_part and any(test.id in passed for test in self._base.runner.run(files).failures)

    def _failing_anyway(self, results: Mapping[str, Test], crossed: Revision) -> set[str]:
        failed = {result.id: old for old, result in results.items() if result.failed and result in crossed.run.tests}
        return {failed[name] for name, cause in find_causes(failed, crossed, self._base).items() if cause != "change"}

    def _loss(self, test: Test, verdict: Replacement, result: Test) -> LostTest:
        now = self._head.run.find(test)
        detail = result.reason if result.failed else f"It cannot be run against the change: {result.reason}"
        if verdict.kept:
            return LostTest(test, "updated", verdict.why, now=verdict.successor or now)
        if now and now.passed:
            return LostTest(test, "weakened", verdict.why, detail, now)
        return LostTest(test, "disabled", self._fate(test), detail, now)

    def _fate(self, test: Test) -> str:
        now = self._head.run.by_id.get(test.id) or self._head.run.collection_of(test)
        if now and not now.failed:
            return f"is now {now.outcome}"
        return "is no longer collected"


def _is_suspect(result: Test, passing: set[tuple[str, str]]) -> bool:
    """Cases can be drawn from the code itself, and then go with what they were drawn from."""
    is_withdrawn = result.outcome == _ABSENT and result.case and (result.file, result.function) in passing
    return not (result.passed or is_withdrawn)


def _result(test: Test, run: SuiteRun, endings: Mapping[str, str]) -> Test:
    if run.aborted:
        return test._replace(outcome=FAILED, reason=run.aborted)
    if test.id in endings:
        found = next((each for each in run.tests if each.id.endswith(endings[test.id])), None)
    else:
        found = run.by_id.get(test.id)
    return found or run.collection_of(test) or test._replace(outcome=_ABSENT, reason="pytest does not find it.")


def _transplant(head: Project, base: Project, old: set[str], new: set[str], destination: Path) -> Project:
    """The change's code with the base's tests, data and settings. `old` and `new` are the two test sides."""
    own = {*head.files} - (new - {*base.files}) - old
    for tree, paths in ((head, own), (base, old)):
        copy_files(tree.root, destination, {path: path for path in paths})
    entry_points = {**head.manifest.entry_points, _PLUGINS: base.manifest.entry_points.get(_PLUGINS, {})}
    return replace(
        head,
        root=destination,
        files=tuple(sorted(own | old)),
        modules={path: head.modules[path] for path in own & head.modules.keys()},
        scripts=tuple(sorted(own.intersection(head.scripts))),
        tests=tuple(sorted(path for path in old if path.endswith(".py"))),
        manifest=replace(head.manifest, entry_points=entry_points),
    )


def _add_doctests(tree: Project, tests: Iterable[Test]) -> dict[str, str]:
    """Put the base's doctests beside those that their modules have now. Returns the id of each there."""
    ids = {}
    for test in tests:
        if test.doctest and test.path in tree.sources:
            name = f"base_{len(ids)}"
            with (tree.root / test.path).open("a", encoding="ascii") as file:
                file.write(f"\n__test__ = {{**globals().get('__test__', {{}}), {name!a}: {test.doctest!a}}}\n")
            ids[test.id] = f".__test__.{name}"
    return ids
