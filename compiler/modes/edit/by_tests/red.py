"""A specification's tests on the code as it is: the new ones fail for want of the change, and all others pass."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from .....project.differential import Suite
from .....sandbox.guest.source import word_pattern
from ....results import Mark, MarkedDelta, MarkedRule
from ....stages.compare import without_addresses
from ....stages.diff import diff_text
from ....stages.run_tests import newly_failed, run_suite
from ....stages.scope import touched
from ....workspace import Changes, Workspace
from .specification import Rule, Specification, Subject, public_names

_ASSERTION = re.compile(r"assert |AssertionError|Failed: DID NOT ")
_OLD_INTERFACE = re.compile(r"TypeError|AttributeError|ImportError|ModuleNotFoundError")
_SET_UP = re.compile(r"autouse|\bpytestmark\b|\bdef (?:pytest_|set_?up|tear_?down)", re.IGNORECASE)


@dataclass(frozen=True)
class RedRun:
    work: Workspace
    specification: Specification
    tests: Changes
    before: Suite

    @cached_property
    def suite(self) -> Suite:
        return run_suite(self.work, "new tests on the old code", self.tests)

    def cases(self, rule: Rule) -> list[str]:
        """Those that ran. A parametrised test has several."""
        ran = (*self.suite.passed, *self.suite.failed)
        return [test for test in ran if rule.test in (test, function_of(test))]

    @property
    def new_tests(self) -> list[str]:
        return [test for rule in self.specification.new for test in self._failed_cases(rule)]

    @property
    def lost(self) -> list[str]:
        """The project's tests that no longer run."""
        return sorted({*self.before.passed}.difference(self.suite.passed, self.suite.failed))

    def faults(self) -> list[str]:
        stray = newly_failed(self.before, self.suite).keys() - {*self.new_tests}
        if uncollected := sorted(test for test in stray if "::" not in test):
            hint = "Import a name that does not exist yet inside the test that needs it."
            return [f"{path} cannot be collected: {self.suite.failed[path][-400:]} {hint}" for path in uncollected]
        broken = [f"{test} fails today, and is not in `new`: {self._cause(test)}" for test in sorted(stray)]
        return [*self._rule_faults(), *broken]

    def _rule_faults(self) -> Iterator[str]:
        for rule in (*self.specification.new, *self.specification.preserved):
            failed = self._failed_cases(rule)
            if not self.cases(rule):
                yield f"{rule.test} did not run. Give its whole pytest id, and do not skip it."
            elif rule not in self.specification.new:
                yield from (f"{test} is to be preserved, but fails today." for test in failed[:1])
            elif not failed:
                yield f"{rule.test} passes with no code for the change, so it does not test the change."
            elif wrong := next((test for test in failed if not self._is_right_failure(test)), None):
                yield f"{wrong} fails for another reason than the missing change: {self._cause(wrong)}"

    def _failed_cases(self, rule: Rule) -> list[str]:
        return [test for test in self.cases(rule) if test in self.suite.failed]

    def _is_right_failure(self, test: str) -> bool:
        """An assertion fails, a subject lacks the interface that it is to get, or the project's own code raises."""
        cause = self.suite.failed[test]
        names = (name for subject in self.specification.subjects for name in public_names(subject))
        if _ASSERTION.match(cause) or (
            _OLD_INTERFACE.match(cause) and any(word_pattern(n).search(cause) for n in names)
        ):
            return True
        return test in self._raising_in_code

    @cached_property
    def _raising_in_code(self) -> list[str]:
        def compute(_progress: object) -> list[str]:
            traces = self.work.trace_tests(self.tests, self.new_tests)
            return sorted(test for test, each in traces.items() if each[-1].error_in_code)

        return self.work.session.stage("why the new tests fail", [self.work.key(self.tests), self.new_tests], compute)

    def _cause(self, test: str) -> str:
        return without_addresses(self.suite.failed[test].strip().partition("\n")[0])[:200]

    def altered(self, since: Changes) -> list[tuple[str, str]]:
        """By file and name, all that the tests do beyond adding tests and helpers to the files in `since`."""
        work, files = self.work, {path: self.work.read(path, self.tests) for path in since | self.tests}
        found = [(path, name) for path in sorted(files) for name in _altered(work, path, files, since)]
        lost = (function_of(test).partition("::") for test in self.lost if not since)
        return list(dict.fromkeys([*found, *((path, name.replace("::", ".")) for path, _, name in lost)]))

    def changes_from(self, earlier: "RedRun") -> list[str]:
        """All that this specification does beyond adding tests and rules to an earlier one."""
        old, new = earlier.specification, self.specification
        subjects = [_account(each).rstrip(".") for each in new.subjects if each not in old.subjects]
        subjects += [f"{each} is no longer a subject in that way" for each in old.subjects if each not in new.subjects]
        tests = [f"{name} in {path} is altered" for path, name in self.altered(earlier.tests)]
        dropped = {*earlier.new_tests}.difference(self.new_tests)
        return [*subjects, *tests, *(f"{test} is no longer asked for" for test in sorted(dropped))]

    def delta(self) -> MarkedDelta:
        specification, old = self.specification, {function_of(test) for test in self.before.passed}
        staying = {function_of(test) for test in (*self.suite.passed, *self.suite.failed)}
        removed = [Rule(says=test, test=test) for test in sorted(old - staying)]
        new = [("CHANGE" if function_of(rule.test) in old else "NEW", rule) for rule in specification.new]
        marks = [*new, *(("PRESERVE", rule) for rule in specification.preserved), *(("REMOVE", r) for r in removed)]
        rules = list(self._marked(marks))
        failures = [
            f"{marked.id} fails today: {self._cause(min(self._failed_cases(rule)))}"
            for marked, rule in zip(rules, specification.new, strict=False)
        ]
        return MarkedDelta(rules, [*map(_account, specification.subjects), *failures], diff_text(self.work, self.tests))

    def _marked(self, marks: Iterable[tuple[Mark | str, Rule]]) -> Iterator[MarkedRule]:
        first = self.specification.subjects[0]
        for number, (mark, rule) in enumerate(marks, 1):
            fields = {"id": f"R{number}", "function": first.name or first.path, "mark": mark, "text": rule.says}
            yield MarkedRule.model_validate(fields | {"test": "" if mark == "REMOVE" else rule.test})


def function_of(test: str) -> str:
    """A test's id without its parameters."""
    return test.partition("[")[0]


def _altered(work: Workspace, path: str, files: Changes, since: Changes) -> list[str]:
    if work.read(path, since) == files[path]:
        return []
    if files[path] is None or path.endswith("conftest.py"):
        return ["the file"]
    if work.read(path, since) is None:
        return []
    old, new = work.outline(path, since), work.outline(path, files)
    names = [name for name in touched(old, new) if name in old.parts or ".test" not in name]
    has_set_up = len(_SET_UP.findall(new.source.text)) > len(_SET_UP.findall(old.source.text))
    return [*names, "its set-up"] if has_set_up else names


def _account(subject: Subject) -> str:
    name = f"`{subject.name}`" if subject.name else subject.path
    interface = " Its interface changes, which may break its callers." if subject.breaks_callers else ""
    if subject.action != "change":
        return f"{name} is {'added' if subject.action == 'add' else 'deleted'}."
    if subject.differs_when == "True":
        return f"{name} may behave differently on any call.{interface}"
    if subject.differs_when:
        return f"{name} may behave differently only when `{subject.differs_when}`.{interface}"
    return f"{name} is changed, and every call that is possible today must behave as before.{interface}"
