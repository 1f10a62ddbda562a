"""Carrying out a plan. Its code is checked again, approved, and then held to the tests, its commands and the gates."""

from collections.abc import Sequence
from functools import partial

from ....core.errors import BlockedError
from ....core.findings import Finding
from ....core.text import count
from ....project.differential import Question, Suite
from ...runs.session import Progress
from ...shell import run_line
from ...stages import compare, scope
from ...workspace import Changes, Workspace
from ..edit import gating
from .document import read_plan
from .plan import Phase
from .proposed import laid_over
from .validate import in_code

_COMPARED = 8


def carried_out(work: Workspace, text: str) -> Changes:
    session, (planned, phases) = work.session, read_plan(text)
    work.report.kind, work.report.summary = "plan", "Make exactly the plan's changes."
    with session.showing("plan check"):
        if faults := in_code(work, planned, phases):
            session.report.findings = [Finding(code="invention", message=each) for each in faults]
            raise BlockedError(f"The plan does not fit the project: {faults[0]}", "Correct the file, or plan again.")
    if not (changes := laid_over(work, planned)[0]):
        raise BlockedError("The project already is as the plan says.", "Nothing was changed.")
    _approve(work, changes, phases)
    changed = compare.changed_functions(work, changes)[:_COMPARED]
    before = compare.tests_before(work, changed)
    _require_red(work, changes, before)
    compare.require_passing(work, before, compare.tested(work, "tests after", changes))
    for command in dict.fromkeys(each for phase in phases for each in phase.verify):
        _verify(work, changes, command)
    probes = compare.probed(
        work, "old beside new", {"new": changes}, [Question(function=each) for each in changed], before
    )
    work.report.differences, work.report.evidence = compare.differences(probes), list(map(compare.evidence, probes))
    work.report.notes.append("The evidence for what the plan adds is tests, not proof.")
    if gating.blocking(gates := gating.run_gates(work, changes, [])):
        raise gating.refusal(gates)
    return changes


def _approve(work: Workspace, changes: Changes, phases: Sequence[Phase]) -> None:
    for path in changes:
        scope.declare(work, path, *work.changed_parts(path, changes) if work.read(path) else ())
    compare.show_diff(work, changes)
    work.report.delta_checks = [f"To be run in the sandbox: {each}" for phase in phases for each in phase.verify]
    if not work.session.ask_approval("rules", work.key(changes), "The plan waits for approval.").approved:
        raise BlockedError("The plan was rejected.", "Nothing was changed. Edit the file, and carry it out again.")


def _require_red(work: Workspace, changes: Changes, before: Suite) -> None:
    """Tests that pass without the change show nothing about it."""
    with work.changed(changes) as project:
        tests = {path: content for path, content in changes.items() if path in project.tests}
    if not tests or len(tests) == len(changes):
        work.report.notes += ["The plan brings no test."] * (not tests)
        return
    if not (failed := compare.newly_failed(before, compare.tested(work, "new tests on the old code", tests))):
        raise BlockedError("The plan's tests pass without its code.", "Nothing was changed. Add one that needs it.")
    work.report.notes.append(
        f"Without the plan's code, {count(len(failed), 'test or test file', 'tests or test files')} failed."
    )


def _verify(work: Workspace, changes: Changes, command: str) -> None:
    passed, output = work.session.stage(f"$ {command}", work.key(changes), partial(_run, work, changes, command))
    if not passed:
        work.session.report.findings = [Finding(code="command-failed", message=command, detail=output[-2000:])]
        raise BlockedError(f"The plan's command `{command}` fails after the change.", "Nothing was changed.")


def _run(work: Workspace, changes: Changes, command: str, progress: Progress) -> tuple[bool, str]:
    session = work.session
    with work.changed(changes) as project:
        found = run_line(command, project, work.toolchain.environment(), session.sandbox, session.settings.gate_timeout)
    progress.status = "passed" if found[0] else "failed"
    return found
