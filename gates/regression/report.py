"""The check's findings, summary and measurements."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ...core.findings import Finding
from ...core.text import count, tail
from ...project.guest.preparation import find_cause
from ...project.guest.records import Test
from ...project.results import SuiteRun
from ..protocol import Context
from ..suites import Failure
from .coverage import Gap
from .losses import LostTest

_NAMED = 3
_MEND = "Mend the code or, if the new behaviour is meant, the value that the test expects."
_SANDBOX = "Make it pass. Tests run with no network; the setting `tests` can leave out those that need one."
SET_UP = (
    "`test-dependencies`, `test-env`, `test-prepare` and `test-services` in [tool.forge] give the tests what they "
    "need, and `forge init` proposes them. Tests run with no network; the setting `tests` can leave some out."
)
_TRUST = "If that is meant, a maintainer accepts it with --trust-change."
_FAILURES = {
    "regression": ("test-broken", "{} passed in the base, and fails now.", _MEND),
    "new": ("test-failed", "{} fails.", _SANDBOX),
    "old": ("test-already-failed", "{} fails, as it does in the base.", ""),
    "flaky": ("test-flaky", "{} fails only at times, so it judged nothing.", "Make it pass on every run."),
}
_LOSSES = {
    "disabled": ("test-disabled", "{test} {how}, and does not pass against the change.", f"Put it back. {_TRUST}"),
    "weakened": (
        "test-weakened",
        "{test} asks less than in the base, and that version fails against the change: {how}.",
        f"Mend the code, or assert the new result as strictly. {_TRUST}",
    ),
    "updated": ("test-updated", "{test} was changed to fit the code: {how}.", ""),
    "removed": ("test-removed", "{test} {how}.", ""),
}


def list_tests(tests: Sequence[Test]) -> str:
    """Several cases of one test go by its name alone."""
    groups = defaultdict(list)
    for test in tests:
        groups[test.id.partition("[")[0]].append(test.id)
    names = [f"`{ids[0]}`" if len(ids) == 1 else f"`{name}` ({len(ids):,} cases)" for name, ids in groups.items()]
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED:,} more" if names[_NAMED:] else "")


def failures(found: Sequence[Failure], context: Context) -> Iterator[Finding]:
    """Without a base, a file that cannot be collected is more likely the sandbox's fault, and is `unjudged`."""
    for failure in found:
        if context.base or failure.test.function:
            code, message, help = _FAILURES[failure.kind]
            finding = _finding(
                failure.test,
                code=code,
                message=message.format(list_tests(failure.earlier or [failure.test])),
                help=help,
                detail=tail(failure.test.reason),
                blocking=failure.is_new,
            )
            yield finding.excused("base") if failure.kind == "old" else finding


def unjudged(found: Sequence[Failure], run: SuiteRun, context: Context) -> Iterator[Finding]:
    if not context.base:
        for test in run.uncollected:
            message = f"`{test.id}` cannot be collected, so its tests did not run: {find_cause(test.reason)}"
            yield _finding(test, code="no-test-ran", message=message, help=SET_UP, detail=tail(test.reason))
    elif found and not run.passed and all(each.kind == "old" for each in found):
        test = found[0].test
        message = f"No test passes, here or in the base, so none judged the change: {find_cause(test.reason)}"
        yield _finding(test, code="no-test-ran", message=message, help=SET_UP, detail=tail(test.reason))


def losses(found: Sequence[LostTest], context: Context) -> Iterator[Finding]:
    trusted = context.policy is context.project and not context.model_written
    for loss in found:
        code, message, help = _LOSSES[loss.kind]
        is_fault = loss.kind in ("disabled", "weakened")
        finding = _finding(
            loss.now or loss.test._replace(line=0),
            code=code,
            message=message.format(test=f"`{loss.test.id}`", how=loss.how),
            help=help,
            detail=tail(loss.detail),
            blocking=is_fault,
        )
        yield finding.excused("waiver", " by --trust-change") if is_fault and trusted else finding


def gaps(found: Sequence[Gap]) -> Iterator[Finding]:
    for gap in found:
        if gap.tests:
            what = f"`{gap.symbol or gap.path}`"
            yield Finding(
                code="only-skipped-tests",
                message=f"No test that passed gets to the change in {what}. These may, and judged nothing: "
                f"{list_tests(gap.tests)}.",
                help="Make one of them run in the sandbox, or add a test that does.",
                path=gap.path,
                line=gap.line,
                symbol=gap.symbol,
                detail=tail(_why(gap.tests[0]), 3),
            )


def unused(found: Sequence[Gap]) -> Iterator[Finding]:
    for gap in found:
        if not gap.tests:
            message = f"`{gap.path}` has changed, and no test was seen to use it."
            yield Finding(code="not-exercised", message=message, path=gap.path, blocking=False)


def skipped(run: SuiteRun) -> Iterator[Finding]:
    """One finding for each reason that tests were skipped."""
    groups = defaultdict(list)
    for test in run.idle:
        groups[_why(test)].append(test)
    for why, tests in groups.items():
        yield _finding(tests[0], code="test-skipped", message=f"{_sentence(why)}: {list_tests(tests)}.", blocking=False)


def summary(
    run: SuiteRun, before: SuiteRun, failed: Sequence[Failure], lost: Sequence[LostTest], context: Context
) -> str:
    kinds = Counter(each.kind for each in (*failed, *lost))
    idle = Counter(test.outcome if test.function else "skipped with all its tests" for test in run.idle)
    numbers = {
        "failed": kinds["regression"] + kinds["new"],
        "already failed in the base": kinds["old"],
        "flaky": kinds["flaky"],
        **idle,
        "of the base no longer run": kinds["disabled"] + kinds["removed"],
        "weakened": kinds["weakened"],
        "changed to fit the code": kinds["updated"],
    }
    counts = "".join(f", {number:,} {what}" for what, number in numbers.items() if number)
    parts = [f"{count(len(run.passed), 'test')} passed{counts}"]
    if before.aborted:
        parts.append("the base's tests do not run, so none was compared")
    if context.settings.tests:
        parts.append(f"only {' '.join(context.settings.tests)}, by the setting `tests`")
    return "; ".join(parts)


def facts(run: SuiteRun, failed: Sequence[Failure], lost: Sequence[LostTest]) -> dict[str, Any]:
    return {
        "passed": len(run.passed),
        "failed": [{"test": each.test.id, "kind": each.kind} for each in failed],
        "skipped": [{"test": test.id, "outcome": test.outcome, "reason": test.reason} for test in run.idle],
        "changed": [{"test": each.test.id, "kind": each.kind} for each in lost],
    }


def _why(test: Test) -> str:
    return f"{test.outcome} ({test.reason})" if test.reason else test.outcome


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _finding(test: Test, **fields: Any) -> Finding:
    return Finding(path=test.path, line=test.line, symbol=test.function.replace("::", "."), identity=test.id, **fields)
