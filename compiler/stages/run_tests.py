"""The tests of a project that exists: before a change, with only its new tests, and after it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import NoReturn

from ...core.errors import BlockedError
from ...core.findings import Finding
from ...core.text import count
from ...project.differential import Function, Suite
from ...sandbox.launch import decode
from ..change import Change
from ..results import Findings, Note, PassedTests
from ..runs.session import Progress
from ..shell import run_line
from ..workspace import Changes, Workspace

_BEFORE = "tests before"
_UNTOUCHED = "Nothing was changed."


def run_suite(
    work: Workspace, name: str, changes: Changes, watch: Sequence[Function] = (), tests: Sequence[str] = ()
) -> Suite:
    def compute(progress: Progress) -> object:
        earlier = None if watch or name != _BEFORE else work.recall_tests()
        suite = earlier or work.run_tests(changes, watch, tests)
        when = ", in an earlier run today on the same files" if earlier else ""
        progress.summary = f"{len(suite.passed):,} passed, {len(suite.failed):,} failed{when}"
        return asdict(suite)

    return decode(Suite, work.session.stage(name, [work.key(changes), list(map(str, watch)), tests], compute))


def run_before(work: Workspace, watch: Sequence[Function] = ()) -> Suite:
    """The base's tests, which must pass, with their calls of the functions in `watch`."""
    session, suite = work.session, run_suite(work, _BEFORE, {}, watch)
    session.publish(PassedTests(len(suite.passed)))
    if suite.failed:
        failed = f"{count(len(suite.failed), 'test')} already failed"
        if not session.overrides.accept_failing:
            way_on = f"Mend them, or go on: forge continue {session.run} --accept-failing"
            refuse(work, failures(suite.failed), f"{failed} before the edit, such as {min(suite.failed)}.", way_on)
        session.publish(Note(f"{failed}, and can show nothing about this edit."))
    return suite


def check_tests(work: Workspace, change: Change) -> None:
    """Raise unless the new tests fail first, and all tests and commands pass afterwards."""
    before = change.before or run_before(work)
    if change.new_tests is None and change.author != "tool":
        _require_red(work, change.files, before)
    _require_passing(work, change, before, run_suite(work, "tests after", change.files))
    for command in change.commands:
        _require_success(work, change.files, command)


def newly_failed(before: Suite, after: Suite) -> dict[str, str]:
    return {test: cause for test, cause in after.failed.items() if test not in before.failed}


def failures(failed: Mapping[str, str]) -> list[Finding]:
    return [
        Finding(code="test-failed", message=f"{test} fails", path=test.partition("::")[0], detail=cause[-400:])
        for test, cause in sorted(failed.items())[:10]
    ]


def refuse(work: Workspace, findings: Sequence[Finding], message: str, way_on: str = "") -> NoReturn:
    work.session.publish(Findings(findings))
    raise BlockedError(message, f"{_UNTOUCHED} {way_on}".strip())


def _require_red(work: Workspace, changes: Changes, before: Suite) -> None:
    """Tests that pass without the change show nothing about it."""
    with work.changed(changes) as project:
        tests = {path: content for path, content in changes.items() if path in project.tests}
    if not tests:
        work.session.publish(Note("The change brings no test."))
    elif len(tests) < len(changes):
        if not (failed := newly_failed(before, run_suite(work, "new tests on the old code", tests))):
            raise BlockedError("The change's tests pass without its code.", f"{_UNTOUCHED} Add one that needs it.")
        counted = count(len(failed), "test or test file", "tests or test files")
        work.session.publish(Note(f"As they must, the new tests need the change: without it, {counted} failed."))


def _require_passing(work: Workspace, change: Change, before: Suite, after: Suite) -> None:
    """The old tests are counted, since their ids may hold a name that changes."""
    work.session.publish(PassedTests(len(before.passed), len(after.passed)))
    if failed := newly_failed(before, after):
        message = f"{count(len(failed), 'test')} would fail after the edit, such as {min(failed)}."
        refuse(work, failures(failed), message)
    staying = {test for test in before.passed if test.partition("::")[0] not in change.regenerated}
    if len(after.passed) < len(staying):
        raise BlockedError(f"{min(staying.difference(after.passed))} would no longer run after the edit.", _UNTOUCHED)
    if unproven := set(change.new_tests or ()).difference(after.passed):
        raise BlockedError(f"The new test {min(unproven)} was not seen to pass after the edit.", _UNTOUCHED)


def _require_success(work: Workspace, changes: Changes, command: str) -> None:
    session = work.session

    def compute(progress: Progress) -> tuple[bool, str]:
        with work.changed(changes) as project:
            ran = run_line(command, project, work.toolchain.environment(), session.sandbox, session.settings)
        progress.status = "passed" if ran[0] else "failed"
        return ran

    passed, output = session.stage(f"$ {command}", work.key(changes), compute)
    if not passed:
        finding = Finding(code="command-failed", message=command, detail=output[-2000:])
        refuse(work, [finding], f"The command `{command}` fails after the change.")
