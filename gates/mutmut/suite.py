"""What one unmutated run of the tests showed."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from .inside.records import UNREACHED, UNTESTED, UNTRIED, Function, Mutant, Test, Trial, members


class Suite:
    """A set of tests is a bit mask over `tests`."""

    def __init__(self, survey: Mapping[str, Any]) -> None:
        self.startup: float = survey["startup"]
        self.tests = [Test(*each) for each in survey["tests"]]
        self.uncollected = [Test(*each) for each in survey["uncollected"]]
        self.green = sum(1 << index for index, test in enumerate(self.tests) if not test.failure)
        self._reach: dict[tuple[str, int], int] = defaultdict(int)
        for path, line, mask in survey["reach"]:
            self._reach[path, line] |= int(mask, 16)
        self._on_import = {(path, line) for path, line in survey["on_import"]}
        self._lasting = self._on_import | {(path, line) for path, line in survey["lasting"]}

    @property
    def failures(self) -> list[Test]:
        return [*self.uncollected, *(test for test in self.tests if test.failure)]

    def seconds(self, tests: int) -> float:
        return sum(self.tests[index].seconds for index in members(tests))

    def calling(self, function: Function) -> int:
        return self._reach[function.path, function.line]

    def runs(self, function: Function) -> bool:
        return bool(self.calling(function)) or self.outlives_its_call(function)

    def outlives_its_call(self, function: Function) -> bool:
        """Whether tests that never call it may use what it made: on import, in a shared fixture or for a cache."""
        return (function.path, function.line) in self._lasting or (function.memoised and bool(self.calling(function)))

    def hides(self, function: Function, mutant: Mutant) -> bool:
        """Whether the mutant may matter to more than the tests that call its function."""
        place = function.path, mutant.statement
        return self.outlives_its_call(function) and (bool(self._reach[place]) or place in self._on_import)

    def foregone(self, function: Function, mutant: Mutant) -> str:
        """The verdict on a mutant that no test could notice, or else nothing."""
        if self.calling(function) & self.green & self._reach[function.path, mutant.statement]:
            return ""
        if self.hides(function, mutant):
            return UNTRIED
        return UNREACHED if self.calling(function) else UNTESTED

    def trial(self, function: Function, mutant: Mutant, *, whole: bool) -> Trial:
        tests = self.green if whole else self.green & self.calling(function)
        return Trial(mutant.name, f"{self._reach[function.path, mutant.statement]:x}", f"{tests:x}")


UNKNOWN = Suite({"startup": 0, "tests": [], "uncollected": [], "reach": [], "on_import": [], "lasting": []})
"""Before the tests have run, or where they cannot."""
