"""What a change touches, and which survivors it adds."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from ...project.changed_lines import changed_lines
from ...project.guest.records import Test
from ...project.model import Project
from ...project.results import SuiteRun
from .coverage import Coverage
from .guest.records import CAUGHT, SURVIVED, UNREACHED, Function, Mutant
from .tree import MutatedTree

T = TypeVar("T")


def may_change_tests(head: Project, base: Project) -> bool:
    """False where only shipped code without doctests differs, which spares running the base's tests."""
    differing = head.differing_files(base)
    return any(
        path not in tree.modules or b">>>" in (tree.root / path).read_bytes()
        for tree in (head, base)
        for path in differing.intersection(tree.files)
    )


class Diff:
    def __init__(self, head: MutatedTree, base: MutatedTree) -> None:
        self.head, self.base = head, base
        self._earlier = _pair(
            head.functions.values(),
            base.functions.values(),
            lambda each: (each.module, each.symbol, each.fingerprint),
            lambda each: (each.symbol, each.fingerprint),
            lambda each: each.key,
            lambda each: each.fingerprint,
            lambda each: each.symbol,
            name=lambda each: each.key,
        )

    def earlier(self, functions: Iterable[str]) -> list[Function]:
        """What the functions with these keys were in the base, under whatever name and wherever."""
        return [self._earlier[key] for key in dict.fromkeys(functions) if key in self._earlier]

    def edits(self, function: Function) -> bool:
        return [each.fingerprint for each in self.earlier([function.key])] != [function.fingerprint]

    def written(self, mutants: Iterable[Mutant]) -> set[str]:
        """The names of those `mutants` that are in a statement which the change adds or alters."""
        return {each.name for each in mutants if each.statement in self._written.get(each.function, ())}

    def adds_raise(self, function: Function) -> bool:
        """Whether the change gives it a new `raise`. Rewording one, or moving one from elsewhere, does not."""
        return not self._new_raises.isdisjoint(function.raises)

    @cached_property
    def _written(self) -> dict[str, set[int]]:
        edited = filter(self.edits, self.head.functions.values())
        earlier = {key: function.statements for key, function in self._earlier.items()}
        return {each.key: changed_lines(earlier.get(each.key, ()), each.statements) for each in edited}

    @cached_property
    def _new_raises(self) -> set[str]:
        now, then = (
            Counter(name for function in tree.functions.values() for name in function.raises)
            for tree in (self.head, self.base)
        )
        return set(now - then)

    def newly_tested(self, *, by_altered_tests: bool) -> set[str]:
        """The keys of the functions that a new test reaches. Both trees' tests must have run, here and below."""
        now, then = self.head.coverage, self.base.coverage
        gained = _changed_tests(now, then, set() if by_altered_tests else set(map(_name, then.run.passed)))
        return {key for key in self._earlier if now.calling(self.head.functions[key]) & gained}

    def retested(self) -> set[str]:
        """The keys of the functions that a changed or deleted test reached. One that only grew is neither."""
        then, lost = self.base.coverage, self._altered_tests
        return {
            key
            for key, before in self._earlier.items()
            if then.calling(before) & lost or (lost and then.outlives_its_call(before))
        }

    def as_well_tested(self, functions: Iterable[Function]) -> set[str]:
        """The keys of those unedited `functions` in which the changed tests catch all that their old versions did.

        A mutant that the tests catch now is no loss, and nor is one that the old versions missed.
        """
        functions = list(functions)
        missed = self._missed(functions)
        lost = self._once_caught(missed)
        suspects = [each for each, twin in zip(missed, self._rehome(missed), strict=True) if _site(twin) in lost]
        return {each.key for each in functions} - {each.function for each in self._not_caught_anew(suspects)}

    def _missed(self, functions: Sequence[Function]) -> list[Mutant]:
        """The mutants that a quick look does not catch. Any test may be quickest for code that outlives its call."""
        now, then = self.head.coverage, self.base.coverage
        lasting = {each.key for each in functions if then.outlives_its_call(self._earlier[each.key])}
        mutants = self.head.mutants(functions)
        plain = [each for each in mutants if each.function not in lasting]
        verdicts = self.head.verdicts_among(plain, _changed_tests(now, then, set()))
        caught = self.head.screen([each for each in mutants if each.function in lasting])
        return [each for each in mutants if each.name not in caught and verdicts.get(each.name) not in CAUGHT]

    def _once_caught(self, missed: Sequence[Mutant]) -> set[tuple[str, str]]:
        """The sites of those that the changed tests' old versions caught in the base, or that there was no time for."""
        base, tests, sites = self.base, self._altered_tests, set(map(_site, self._rehome(missed)))
        earlier = base.mutants(self.earlier(each.function for each in missed))
        earlier = [each for each in earlier if _site(each) in sites]
        hidden = base.hidden(earlier)
        before = base.verdicts_among([each for each in earlier if each not in hidden], tests)
        before |= base.retry_in_full(hidden[: base.retry_limit(tests)], among=tests)
        return {_site(each) for each in earlier if before.get(each.name) not in (SURVIVED, UNREACHED)}

    def _not_caught_anew(self, mutants: Sequence[Mutant]) -> list[Mutant]:
        """What runs on import, in a shared fixture or for a cache meets the changed tests in a session of its own."""
        head, tests = self.head, _changed_tests(self.head.coverage, self.base.coverage, set())
        verdicts = head.retry_in_full(head.hidden(mutants)[: head.retry_limit(tests)], among=tests)
        return [each for each in mutants if verdicts.get(each.name) not in CAUGHT]

    @property
    def _altered_tests(self) -> int:
        return _changed_tests(self.base.coverage, self.head.coverage, self.grown_tests)

    @cached_property
    def grown_tests(self) -> set[str]:
        """The names of the tests that have only gained cases, or statements at their end."""
        now, then = self.head.coverage.run, self.base.coverage.run
        later = _cases_by_name(now)
        return {name for name, cases in _cases_by_name(then).items() if _has_grown(cases, then, later[name], now)}

    def lost_tests(self) -> int:
        """The base's tests that the change alters, deletes or keeps from passing."""
        now, then = self.head.coverage, self.base.coverage
        passing = {test.id for test in now.tests if test.passed}
        stopped = sum(1 << at for at, test in enumerate(then.tests) if test.id not in passing)
        return self._altered_tests | stopped

    def kept_shared(self) -> set[str]:
        """The keys of the base's functions that are unedited, and still run on import, in a fixture or for a cache."""
        functions = ((self.head.functions[key], before) for key, before in self._earlier.items())
        return {
            then.key for now, then in functions if not self.edits(now) and self.head.coverage.outlives_its_call(now)
        }

    def abandoned(self) -> set[str]:
        """The keys of the functions that no test runs, and that the change took a mention of away."""
        later = {before.key: self.head.functions[key].uses for key, before in self._earlier.items()}
        dropped = {name for each in self.base.functions.values() for name in {*each.uses} - {*later.get(each.key, ())}}
        functions = self.head.functions.values()
        return {each.key for each in functions if each.name in dropped and not self.head.coverage.runs(each)}

    def sources(self, survivors: Sequence[Mutant]) -> list[Function]:
        """The base's functions that `survivors` may come from: their own, and any that code was moved out of."""
        kept = {before.key for key, before in self._earlier.items() if not self.edits(self.head.functions[key])}
        own = {each.key for each in self.earlier(mutant.function for mutant in survivors)}
        return [each for each in self.base.functions.values() if each.key in own or each.key not in kept]

    def may_match(self, mutants: Sequence[Mutant], candidates: Sequence[Mutant]) -> list[Mutant]:
        """The base's `candidates` that `matched` could pair with one of `mutants`."""
        sites, kinds = {each.site for each in mutants}, {(each.function, each.kind) for each in self._rehome(mutants)}
        return [each for each in candidates if each.site in sites or (each.function, each.kind) in kinds]

    def matched(self, mutants: Sequence[Mutant], earlier: Sequence[Mutant], *, loosely: bool) -> set[str]:
        """The names of those `mutants` that are among the base's `earlier`, one for one.

        `loosely` also pairs mutants of one kind in one function, so that renaming a variable adds no survivor. Those
        in a reworded statement have the first pick, since any other has its own site in the base.
        """
        written = self.written(mutants)
        mutants = sorted(mutants, key=lambda each: each.name not in written)
        keys: list[Callable[[Mutant], Hashable]] = [lambda each: (each.function, each.site), lambda each: each.site]
        if loosely:
            keys.append(lambda each: (each.function, each.kind))
        return set(_pair(self._rehome(mutants), earlier, *keys, name=lambda each: each.name))

    def _rehome(self, mutants: Sequence[Mutant]) -> list[Mutant]:
        homes = {key: function.key for key, function in self._earlier.items()}
        return [each._replace(function=homes.get(each.function, "")) for each in mutants]


def _site(mutant: Mutant) -> tuple[str, str]:
    return mutant.function, mutant.site


def _pair(new: Iterable[T], old: Iterable[T], *keys: Callable[[T], Hashable], name: Callable[[T], str]) -> dict[str, T]:
    """For the name of each of `new`, one of `old` that agrees on a key. Earlier keys have the first pick."""
    new, left = list(new), list(old)
    pairs: dict[str, T] = {}
    for key in keys:
        waiting: dict[Hashable, list[T]] = defaultdict(list)
        for each in left:
            waiting[key(each)].append(each)
        for each in new:
            if name(each) not in pairs and waiting[key(each)]:
                pairs[name(each)] = waiting[key(each)].pop(0)
        left = [each for group in waiting.values() for each in group]
    return pairs


def _changed_tests(coverage: Coverage, other: Coverage, left_out: set[str]) -> int:
    """The passing tests that `other` does not have as they are, or has fewer of. The others catch no mutant."""
    extra = Counter(test.signature for test in coverage.tests) - Counter(test.signature for test in other.tests)
    changed = (at for at, test in enumerate(coverage.tests) if test.signature in extra and _name(test) not in left_out)
    return coverage.green & sum(1 << at for at in changed)


def _name(test: Test) -> str:
    return test.id.partition("[")[0]


def _cases_by_name(run: SuiteRun) -> dict[str, list[Test]]:
    cases = defaultdict(list)
    for test in run.by_id.values():
        cases[_name(test)].append(test)
    return cases


def _has_grown(old: list[Test], then: SuiteRun, new: list[Test], now: SuiteRun) -> bool:
    """An id may hold a case's position, so cases are counted: none may be gone, and no more may fail to pass."""
    if len(new) < len(old) or sum(not test.passed for test in new) > sum(not test.passed for test in old):
        return False
    before, after = ({test.signature for test in cases if test.passed} for cases in (old, new))
    return _is_extended(before, then, after, now)


def _is_extended(before: set[str], then: SuiteRun, after: set[str], now: SuiteRun) -> bool:
    """Whether each signature that is gone has a successor that only adds to it."""
    outlines = [now.record.outlines[each] for each in after if each in now.record.outlines]
    earlier = [then.record.outlines.get(each) for each in before - after]
    return bool(earlier) and all(each and any(later.extends(each) for later in outlines) for each in earlier)
