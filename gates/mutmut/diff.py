"""What a change touches, and which survivors it adds."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from ...project.changed_lines import changed_lines
from ...project.model import Project
from .coverage import Coverage
from .guest.records import Function, Mutant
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

    def retested(self, *, by_new_tests: bool) -> set[str]:
        """The keys of the functions that a changed or deleted test reaches. Both trees' tests must have run.

        A new test adds no survivor, so what it reaches is only there `by_new_tests`.
        """
        now, then = self.head.coverage, self.base.coverage
        gained, lost = _changed_tests(now, then) if by_new_tests else 0, _changed_tests(then, now)
        return {
            key
            for key, before in self._earlier.items()
            if now.calling(self.head.functions[key]) & gained
            or then.calling(before) & lost
            or (lost and then.outlives_its_call(before))
        }

    def lost_tests(self) -> int:
        """The base's tests that the change alters, deletes or keeps from passing."""
        now, then = self.head.coverage, self.base.coverage
        passing = {test.id for test in now.tests if test.passed}
        return _changed_tests(then, now) | sum(1 << at for at, test in enumerate(then.tests) if test.id not in passing)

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

        `loosely` also pairs mutants of one kind in one function, so that renaming a variable adds no survivor.
        """
        keys: list[Callable[[Mutant], Hashable]] = [lambda each: (each.function, each.site), lambda each: each.site]
        if loosely:
            keys.append(lambda each: (each.function, each.kind))
        return set(_pair(self._rehome(mutants), earlier, *keys, name=lambda each: each.name))

    def _rehome(self, mutants: Sequence[Mutant]) -> list[Mutant]:
        homes = {key: function.key for key, function in self._earlier.items()}
        return [each._replace(function=homes.get(each.function, "")) for each in mutants]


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


def _changed_tests(coverage: Coverage, other: Coverage) -> int:
    """The passing tests that `other` does not have as they are, or has fewer of. The others catch no mutant."""
    extra = Counter(test.signature for test in coverage.tests) - Counter(test.signature for test in other.tests)
    return coverage.green & sum(1 << index for index, test in enumerate(coverage.tests) if test.signature in extra)
