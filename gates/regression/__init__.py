"""The `tests` check: does the change break a test, or switch off one that it breaks?

See docs/reference/tests.md.
"""

from ...core.findings import Finding
from ...project.guest.preparation import find_cause
from ...project.guest.records import PYTEST_SETTINGS
from ...project.model import Project
from ...project.results import SuiteRun
from ..engine.waivers import waive
from ..protocol import Context, GateError, NotApplicable, Outcome
from ..suites import Suites
from . import report
from .coverage import find_gaps
from .extensions import compiler_errors
from .losses import find_losses

__all__ = ["COMPARES_BASE", "EXPLANATIONS", "TOOL", "run"]

TOOL = "pytest"
COMPARES_BASE = True
EXPLANATIONS = {
    "test-broken": "The test passes in the base and fails with the change, also when both are run again. Mend the "
    "code. If the new behaviour is meant, change the value that the test expects.",
    "test-failed": "The test fails, and there is no base in which it failed too. Tests run in the sandbox, with no "
    "network and none of your variables. `test-env`, `test-prepare` and `test-services` give them what they need, and "
    "the setting `tests` leaves some out.",
    "test-already-failed": "The test fails in the base too, so it does not block. Until mended, it judges nothing.",
    "test-flaky": "The test failed, and passed when it was run again on the same code. It does not block, and it "
    "judges nothing.",
    "test-disabled": "A test of the base no longer runs: it is deleted, skipped, deselected or expected to fail. "
    "Forge ran it against the change, and it does not pass. If what it tested is meant to go, a maintainer accepts "
    "that with --trust-change.",
    "test-weakened": "The base's version of the test fails against the change, and the new version no longer asks "
    "what failed: an assertion is gone, looser or not reached, its input is another, or the set-up hides the result. "
    "Assert the new result in its place, or have a maintainer accept it with --trust-change.",
    "test-updated": "The base's version of the test fails against the change, and the new version asserts as much, "
    "of a new value or through a new interface. That does not block. A reviewer should see that it is meant.",
    "test-removed": "A test of the base no longer runs, and the change does not break it. That does not block.",
    "test-skipped": "These tests are skipped, deselected or expected to fail, so they judged nothing.",
    "only-skipped-tests": "No test that passed gets to this changed code, and a test that was skipped or already "
    "failed would. Make that test run in the sandbox, or add one that does. A waiver can accept the gap.",
    "not-exercised": "The file is shipped and has changed, and no test was seen to use it. That does not block, "
    "unless a skipped test would have used it.",
    "extension-not-built": "An optional extension does not compile, so the tests ran without it. The check cannot pass "
    "if it compiles in the base, or if the change is in an extension's source.",
    "no-test-ran": "Every test fails or cannot be collected, and the change is not the cause. The first failure "
    "usually names what the sandbox lacks.",
}


def run(context: Context) -> Outcome:
    suites = Suites(context, context.settings.tests)
    if not (_may_have_tests(context.project) or _may_have_tests(context.base)):
        raise NotApplicable("no tests")
    head, base = suites.head().run, suites.base()
    before = base.run if base else SuiteRun()
    return _aborted_outcome(head, before) if head.aborted else _judge(suites, head, before)


def _judge(suites: Suites, head: SuiteRun, before: SuiteRun) -> Outcome:
    context, failures = suites.context, suites.failures()
    failed = list(report.failures(failures, context))
    losses, gaps = find_losses(suites), find_gaps(context, head, failures, _blocking_tests(failed, context))
    findings = [*failed, *report.losses(losses, context), *report.unused(gaps)]
    unchecked = [*report.unjudged(failures, head, context), *report.gaps(gaps)]
    for error in compiler_errors(context):
        (unchecked if error.blocking else findings).insert(0, error)
    summary = report.summary(head, before, failures, losses, context)
    if not (head.passed or findings or unchecked):
        raise NotApplicable(summary if head.idle else "no tests")
    return Outcome(
        summary=summary,
        findings=(*findings, *report.skipped(head)),
        unchecked=tuple(unchecked),
        facts=report.facts(head, failures, losses),
        reusable=not before.aborted and all(each.kind == "old" for each in failures),
    )


def _blocking_tests(failed: list[Finding], context: Context) -> set[str]:
    return {each.identity for each in failed if waive("tests", each, context.settings.waivers).blocking}


def _may_have_tests(project: Project | None) -> bool:
    """Without test files, only pytest's settings can name any: doctests, or files with other names."""
    if not project:
        return False
    settings = (project.root / name for name in PYTEST_SETTINGS if name in project.files)
    return bool(project.tests) or any(b"pytest" in file.read_bytes() for file in settings)


def _aborted_outcome(head: SuiteRun, before: SuiteRun) -> Outcome:
    way_out = head.record.way_out
    if not before.passed:
        if way_out:
            raise GateError(head.aborted, way_out)
        raise GateError(f"pytest did not finish: {find_cause(head.aborted)}\n{head.aborted}", report.SET_UP)
    what = "The tests can no longer be prepared" if way_out else "pytest no longer finishes"
    finding = Finding(
        code="test-broken",
        message=f"{what}. The base passes {report.list_tests(before.passed)}.",
        help="Mend what the output names.",
        detail=head.aborted,
    )
    return Outcome(
        summary="the tests could not be prepared" if way_out else "pytest did not finish",
        findings=(finding,),
        reusable=False,
    )
