"""What one unmutated run of the tests says of functions and mutants."""

from collections import Counter
from fnmatch import fnmatchcase
from functools import cached_property

from ...project.guest.records import members
from ...project.results import SuiteRun
from .guest.records import UNREACHED, UNTESTED, UNTRIED, Function, Mutant, MutantTrial


class Coverage:
    """A set of tests is a bit mask over `tests`."""

    def __init__(self, run: SuiteRun) -> None:
        self.run, self.startup, self.tests = run, run.startup, run.tests
        self.green = sum(1 << index for index, test in enumerate(self.tests) if test.passed)
        self._reach, self._lasting = run.reach.copy(), run.lasting

    def seconds(self, tests: int) -> float:
        return sum(self.tests[index].seconds for index in members(tests))

    @cached_property
    def footprints(self) -> list[int]:
        """How many statements each test gets to."""
        sizes = [0] * len(self.tests)
        for tests, statements in Counter(self._reach.values()).items():
            for index in members(tests):
                sizes[index] += statements
        return sizes

    def matching(self, pattern: str) -> int:
        """The tests whose ids fit a glob."""
        return sum(1 << index for index, test in enumerate(self.tests) if fnmatchcase(test.id, pattern))

    def calling(self, function: Function) -> int:
        return self._reach[function.path, function.line]

    def reaching(self, function: Function, mutant: Mutant) -> int:
        return self.calling(function) & self.green & self._reach[function.path, mutant.statement]

    def runs(self, function: Function) -> bool:
        return bool(self.calling(function)) or self.outlives_its_call(function)

    def outlives_its_call(self, function: Function) -> bool:
        """Whether tests that never call it may use what it made: on import, in a shared fixture or for a cache."""
        return (function.path, function.line) in self._lasting or (function.memoised and bool(self.calling(function)))

    def hides(self, function: Function, mutant: Mutant) -> bool:
        """Whether the mutant may matter to more than the tests that call its function.

        It does not if its statement runs only within those calls, even where the rest runs on import too.
        """
        place = function.path, mutant.statement
        later = self._reach[place] & (-1 if function.defers or function.memoised else ~self.calling(function))
        return self.outlives_its_call(function) and (bool(later) or place in self._lasting)

    def foregone_verdict(self, function: Function, mutant: Mutant) -> str:
        """The verdict on a mutant that no test could notice, or else nothing."""
        if self.reaching(function, mutant):
            return ""
        if self.hides(function, mutant):
            return UNTRIED
        return UNREACHED if self.calling(function) & self.green else UNTESTED

    def trial(self, function: Function, mutant: Mutant, tests: int) -> MutantTrial:
        place = function.path, mutant.statement
        return MutantTrial(mutant, function, self._reach[place], tests, place in self.run.in_session_fixtures)


UNKNOWN = Coverage(SuiteRun())
"""Before the tests have run, or where they cannot."""
