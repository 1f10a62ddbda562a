"""What one run of a project's tests showed."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from .guest.records import SuiteRecord, Test

Place = tuple[str, int]
"""A file and the first line of a statement in a function. A function's own line is its start; 0 is the import."""


class SuiteRun:
    """A set of tests is a bit mask over `tests`."""

    def __init__(self, record: SuiteRecord | None = None) -> None:
        self.record = record = record or SuiteRecord()
        self.aborted = record.aborted
        """Why pytest did not get to the end. Then nothing else is known."""
        self.startup = record.startup
        self.tests = list(record.tests)
        """The tests that pytest started, in order."""
        self.unrun = list(record.unrun)
        """Deselected tests, and files that failed or were skipped while they were collected."""
        self.reach: defaultdict[Place, int] = defaultdict(int)
        for path, line, mask in record.reach:
            self.reach[path, line] |= int(mask, 16)
        self.on_import: set[Place] = set(record.on_import)
        self.lasting = self.on_import.union(record.lasting)
        """What ran on import or in a shared fixture."""
        self.in_session_fixtures: set[Place] = set(record.in_session_fixtures)
        self.opened = record.opened
        """The data files that each test read, and each file while it was collected, and under no name the session."""
        self.opened_by_code = set(record.opened_by_code)
        """The data files that the project's code read, and not only its tests."""

    @cached_property
    def by_id(self) -> dict[str, Test]:
        return {test.id: test for test in (*self.unrun, *self.tests)}

    @cached_property
    def files(self) -> set[str]:
        """The files from which a test was started."""
        return {test.path for test in self.tests}

    @cached_property
    def passed(self) -> list[Test]:
        return [test for test in self.tests if test.passed]

    @cached_property
    def failures(self) -> list[Test]:
        return [test for test in self.by_id.values() if test.failed]

    @cached_property
    def uncollected(self) -> list[Test]:
        return [test for test in self.unrun if test.failed]

    @cached_property
    def idle(self) -> list[Test]:
        """The tests that neither passed nor failed."""
        return [test for test in self.by_id.values() if not (test.passed or test.failed)]

    def find_exercised(self, tests: Iterable[Test]) -> set[Place]:
        """What ran on import, or for one of `tests`."""
        ids = {test.id for test in tests}
        chosen = sum(1 << index for index, test in enumerate(self.tests) if test.id in ids)
        return self.on_import | {place for place, mask in self.reach.items() if mask & chosen}

    def find(self, test: Test) -> Test | None:
        """What `test` of another revision is here: one with its id, or else the same test under another name."""
        alike = (self._by_content.get((each, test.case)) for each in (test.signature, test.body) if each)
        return self.by_id.get(test.id) or next(filter(None, alike), None)

    def collection_of(self, test: Test) -> Test | None:
        """The file, class or folder that holds `test`, if that failed or was skipped while it was collected."""
        return next((each for each in self.unrun if holds(each, test)), None)

    @cached_property
    def _by_content(self) -> dict[tuple[str, str], Test]:
        return {(each, test.case): test for test in self.tests for each in (test.signature, test.body)}


def holds(collection: Test, test: Test) -> bool:
    return collection.id in ("", ".") or test.id.startswith(tuple(collection.id + each for each in ("::", "/", "[")))
