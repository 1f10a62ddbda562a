"""The checks on one candidate: its subjects, the approved tests and all others, and then old beside new."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from .....core.findings import Finding
from .....project.discovery.packages import installed_path
from .....sandbox.guest.source import module_name
from ....change import Expectation
from ....stages.compare import run_comparison, unasked_differences
from ....stages.impact import functions, nearest_callers, recorded_impact
from ....stages.run_tests import failures, run_suite
from ....workspace import Changes, Workspace
from .red import RedRun
from .specification import Subject, is_present, symbol_of

UNASKED = "behaviour"
_FAULTS = 4


@dataclass(frozen=True)
class Verifier:
    red: RedRun

    @cached_property
    def expected(self) -> Expectation:
        """A function that changes is held to its condition. Of any other subject only the tests speak."""
        work, conditions, callers, free = self.red.work, {}, [], []
        for subject in self.red.specification.subjects:
            symbol = symbol_of(work, subject)
            if symbol and subject.action == "change" and functions(work, [symbol]):
                conditions[str(symbol)] = subject.differs_when or "False"
                callers += nearest_callers(work, recorded_impact(work, symbol))
            else:
                free += _patterns(work, subject)
        return Expectation(conditions, sorted({*callers} - {*conditions}), free)

    def faults(self, code: Changes) -> list[Finding]:
        return ([*self._subjects(code)] or self.failed_tests(code) or [*self._differences(code)])[:_FAULTS]

    def _subjects(self, code: Changes) -> Iterator[Finding]:
        for subject in self.red.specification.subjects:
            if is_present(self.red.work, subject, code) == (subject.action == "delete"):
                state = "is still there" if subject.action == "delete" else "is missing"
                yield Finding(code="subject", message=f"`{subject}` {state}")

    def failed_tests(self, code: Changes) -> list[Finding]:
        after, excused = run_suite(self.red.work, "tests after", code | self.red.tests), self.red.before.failed
        wanted = {*self.red.suite.passed, *self.red.new_tests}
        failed = {test: cause for test, cause in after.failed.items() if test in wanted or test not in excused}
        return failures(failed or dict.fromkeys(wanted.difference(after.passed), "It no longer runs."))

    def _differences(self, code: Changes) -> Iterator[Finding]:
        expected = self.expected
        for line in unasked_differences(run_comparison(self.red.work, code | self.red.tests, expected), expected):
            yield Finding(code=UNASKED, message=f"the code alters behaviour that must be preserved: {line}")


def _patterns(work: Workspace, subject: Subject) -> list[str]:
    """The members of a class that stays are not free with it."""
    if not subject.path.endswith(".py"):
        return [subject.path]
    module = module_name(installed_path(subject.path, work.project.installs) or subject.path)
    symbol = f"{module}.{subject.name}" if subject.name else module
    return [symbol] if subject.action == "change" else [symbol, f"{symbol}.*"]
