"""A base's test fails against the change. Do the change's tests ask as much as it did?

All three versions are traced: the old test on the old code, the old test on the new code, and the new tests. What
counts is what they were seen to assert, so it does not matter how an assertion came to be passed over.
"""

import doctest
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ...project.flakiness import Revision
from ...project.guest.records import Assertion, Call, Test, Trace
from ...project.results import SuiteRun
from .assertion_strength import Breakage, Replacement, is_as_strong, is_same, replaces, restates

_INTERFACE_ERRORS = re.compile(r"\b(Name|Attribute|Type|Import|ModuleNotFound)Error\b")
_NOT_RUN = Trace([], [], [], "ImportError", False, [])
_FAILED_ASSERTION = ("AssertionError", "Failed")


Traces = Mapping[str, list[Trace]]


class _Candidate(NamedTuple):
    """One of the change's tests, with the assertions of it that stand for none of the base's yet."""

    test: Test
    trace: Trace
    free: list[Assertion]


class SuccessorSearch:
    def __init__(self, head: Revision, base: Revision, crossed: Revision, altered: set[str]) -> None:
        self._head, self._base, self._crossed, self._altered = head, base, crossed, altered
        self._old_functions = {(test.file, test.function) for test in base.run.tests}
        self._candidates: list[_Candidate] = []

    def judge(self, tests: Sequence[Test], results: Mapping[str, Test]) -> dict[str, Replacement]:
        """Leaves out the tests that failed only with their file, for another test's import."""
        verdicts = {
            test.id: _judge_doctest(test, results[test.id], self._head.run, self._base.run)
            for test in tests
            if test.doctest
        }
        return verdicts | self._judge_all([test for test in tests if not test.doctest])

    def _judge_all(self, tests: Sequence[Test]) -> dict[str, Replacement]:
        successors = self._changed({test.id for test in tests})
        uncollected = [test for test in tests if test.id not in self._crossed.run.by_id]
        against = _trace_files(self._crossed, tests if successors else uncollected, 2, lenient=True)
        innocent = {test.id for test in uncollected if _passes(against.get(test.id, ()))}
        return self._compare([test for test in tests if test.id not in innocent], successors, against)

    def _compare(self, tests: Sequence[Test], successors: Sequence[Test], against: Traces) -> dict[str, Replacement]:
        verdicts = {test.id: Replacement(False, "Forge could not compare it with its new version") for test in tests}
        if tests and successors:
            before, now = _trace_files(self._base, tests), _trace_files(self._head, successors)
            self._gather(successors, now, before, against)
            for test in tests:
                if test.id in before and not before[test.id][0].error:
                    verdicts[test.id] = self._judge(test, before[test.id][0], against.get(test.id, [_NOT_RUN]))
        return verdicts

    def _gather(self, successors: Sequence[Test], now: Traces, before: Traces, against: Traces) -> None:
        traced = [(test, now[test.id][0]) for test in successors if test.id in now]
        self._candidates = [_Candidate(test, trace, _held(trace)) for test, trace in traced]
        for test in self._base.run.passed:
            if test.id in before:
                self._strike_carried_over(test, before[test.id][0], against.get(test.id, [_NOT_RUN])[0])

    def _changed(self, failing: set[str]) -> list[Test]:
        return [each for each in self._head.run.passed if self._is_changed(each, failing)]

    def _is_changed(self, test: Test, failing: set[str]) -> bool:
        earlier = self._base.run.by_id.get(test.id)
        same = earlier and earlier.passed and earlier.signature == test.signature
        return not test.doctest and (not same or test.id in failing)

    def _successors_of(self, test: Test) -> list[_Candidate]:
        """The test itself, then its other cases, then tests with new names."""
        own = [each for each in self._candidates if each.test.function == test.function]
        own.sort(key=lambda each: (each.test.id != test.id, each.test.file != test.file))
        new = [each for each in self._candidates if (each.test.file, each.test.function) not in self._old_functions]
        return [*own, *(each for each in new if each.test.function != test.function)]

    def _strike_carried_over(self, test: Test, before: Trace, against: Trace) -> None:
        """An assertion that the change does not break, and that is still made, stands for itself and no other."""
        successors = self._successors_of(test)
        for _, now in _aligned(before, against):
            if now and now.held:
                _claim(successors, lambda new, _, now=now: is_same(new, now) and new.calls[-1:] == now.calls[-1:])

    def _judge(self, test: Test, before: Trace, against: Sequence[Trace]) -> Replacement:
        if _passes(against):
            return Replacement(False, "Forge could not see where")
        successors, trace, stable = self._successors_of(test), against[0], _stable_calls(against)
        broken = list(_broken(before, against, stable))
        verdicts = [self._replace(each, successors) for each in broken]
        if trace.error or not broken:
            verdicts.append(self._survive_error(test, before, trace, stable, successors))
        return next((each for each in verdicts if not each.kept), verdicts[0])

    def _replace(self, broken: Breakage, successors: Sequence[_Candidate]) -> Replacement:
        # With no call to know it by, an assertion in an unrelated test could be taken for it.
        pool = [*successors, *self._candidates] if broken.calls else successors
        if not (found := _claim(pool, lambda new, trace: replaces(new, trace, broken))):
            return Replacement(
                False, f"`{broken.old.source}` fails{_after_call(broken.calls)}, and nothing as strict replaces it"
            )
        test, new = found
        if new.source == broken.old.source:
            return Replacement(True, f"`{new.source}`{_after_call(broken.calls)} {_values(broken.old, new)}", test)
        return Replacement(True, f"`{broken.old.source}` is now `{new.source}`", test)

    def _survive_error(
        self, test: Test, before: Trace, against: Trace, stable: set[Call], successors: Sequence[_Candidate]
    ) -> Replacement:
        """The old test ends in an exception, so the assertions after that are known only from the base."""
        last = list(stable.intersection(against.last_calls[-1:]))
        successors, ending = self._meeting_error(test, before, against, last, successors), against.error or "a failure"
        unreached = [old for old, now in _aligned(before, against) if not now]
        for old in unreached:
            if not _claim_counterpart(old, successors, test, last):
                return Replacement(False, f"it ends in {ending} before `{old.source}`, and nothing replaces that")
        for each in successors:
            if unreached or _continues(each, test, before):
                return Replacement(True, f"the base's version ends in {ending}", each.test)
        return Replacement(False, f"it ends in {ending}{_after_call(last)}, which the new one avoids")

    def _meeting_error(
        self, test: Test, before: Trace, against: Trace, last: list[Call], successors: Sequence[_Candidate]
    ) -> list[_Candidate]:
        """The successors that neither swallow the exception nor go round it."""
        left = [each for each in successors if not _swallows(each.trace, before, against.error)]
        if against.error_in_code:
            return [each for each in left if not last or _repeats(each.trace, last[0])]
        if against.error in _FAILED_ASSERTION and test.path in self._altered:
            # It has failed by some means of its own, such as `pytest.fail` after a `try`.
            return left if _claim(left, partial(_is_exact_about, last)) else []
        return left


def _trace_files(revision: Revision, tests: Sequence[Test], rounds: int = 1, *, lenient: bool = False) -> Traces:
    return revision.runner.trace({test.file for test in tests}, rounds, lenient=lenient) if tests else {}


def _is_exact_about(calls: list[Call], assertion: Assertion, trace: Trace) -> bool:
    return assertion.kind in ("==", "raises") and {*calls} <= {*trace.calls}


def _passes(traces: Sequence[Trace]) -> bool:
    return any(not trace.error and all(each.held for each in trace.assertions) for trace in traces)


def _held(trace: Trace) -> list[Assertion]:
    return [each for each in trace.assertions if each.held]


def _numbered(trace: Trace) -> dict[tuple[str, int], Assertion]:
    seen: Counter[str] = Counter()
    numbered = {}
    for each in trace.assertions:
        seen[each.site] += 1
        numbered[each.site, seen[each.site]] = each
    return numbered


def _aligned(before: Trace, against: Trace) -> Iterator[tuple[Assertion, Assertion | None]]:
    """Each assertion that held in the base, and the same one on the change's code, if the test got there."""
    later = _numbered(against)
    return ((old, later.get(key)) for key, old in _numbered(before).items() if old.held)


def _broken(before: Trace, against: Sequence[Trace], stable: set[Call]) -> Iterator[Breakage]:
    earlier, again = _numbered(before), _numbered(against[-1])
    for key, now in _numbered(against[0]).items():
        old = earlier.get(key, now._replace(operands=[], held=True))
        if old.held and not now.held:
            # A result that holds the time, say, is another in every run.
            results = {*now.operands} & {*again.get(key, now).operands} - {*old.operands}
            yield Breakage(old, results, [call for call in now.calls if call in stable])


def _stable_calls(traces: Sequence[Trace]) -> set[Call]:
    return set(traces[0].calls) & set(traces[-1].calls)


def _claim(pool: Sequence[_Candidate], fits: Callable[[Assertion, Trace], bool]) -> tuple[Test, Assertion] | None:
    for candidate in pool:
        for each in candidate.free:
            if fits(each, candidate.trace):
                candidate.free.remove(each)
                return candidate.test, each
    return None


def _claim_counterpart(old: Assertion, successors: Sequence[_Candidate], test: Test, raising: list[Call]) -> bool:
    """The same assertion; or else one as strict, in the same test or about the call that now raises."""
    related = [each for each in successors if each.test.function == test.function]
    if _claim(related, lambda new, _: restates(new, old, is_related=True)):
        return True
    if _claim(successors, lambda new, _: restates(new, old, is_related=False)):
        return True
    own = [each for each in successors if each.test.id == test.id or (raising and raising[0] in each.trace.calls)]
    return bool(_claim(own, lambda new, _: is_as_strong(new, old)))


def _swallows(now: Trace, before: Trace, error: str) -> bool:
    return now.caught.count(error) > before.caught.count(error)


def _repeats(trace: Trace, call: Call) -> bool:
    """Objects may need a new set-up, and plain values may have become objects. Other plain values are another case."""
    alike = [each for each in trace.calls if each.function == call.function]
    return call in alike or any(not (each.plain and call.plain) for each in alike)


def _continues(candidate: _Candidate, test: Test, before: Trace) -> bool:
    """For a test that asserts nothing more: whether this one runs as much of the code."""
    functions, earlier = ({call.function for call in each.calls} for each in (candidate.trace, before))
    return len(functions) >= len(earlier) if candidate.test.id == test.id else bool(earlier) and earlier <= functions


def _after_call(calls: Sequence[Call]) -> str:
    return f" after `{calls[-1].function}({calls[-1].arguments})`" if calls else ""


def _values(old: Assertion, new: Assertion) -> str:
    if old.operands and new.operands and old.operands != new.operands:
        return f"expected `{old.operands[-1]}`, and now expects `{new.operands[-1]}`"
    return "expects another value"


def _judge_doctest(test: Test, result: Test, head: SuiteRun, base: SuiteRun) -> Replacement:
    """Whether the examples of a base's doctest are still there."""
    successors = [each for each in head.passed if each.doctest and (each.id == test.id or each.id not in base.by_id)]
    new = {source: want for each in successors for source, want in _examples(each.doctest).items()}
    if lost := _lost_examples(_examples(test.doctest), new, renamed=bool(_INTERFACE_ERRORS.search(result.reason))):
        return Replacement(False, f"the example `{lost[0]}` is no longer checked as strictly")
    return Replacement(bool(successors), "its examples show other results")


def _lost_examples(old: dict[str, str], new: dict[str, str], *, renamed: bool) -> list[str]:
    """If the old examples can no longer be run, an example is known by its result."""
    kept = {source for source in old.keys() & new.keys() if new[source].count("...") <= old[source].count("...")}
    return [source for source, want in old.items() if source not in kept and not (renamed and want in new.values())]


def _examples(text: str) -> dict[str, str]:
    """The examples that show a result, and are not skipped."""
    examples = doctest.DocTestParser().get_examples(text)
    return {each.source.strip(): each.want for each in examples if each.want and not each.options.get(doctest.SKIP)}
