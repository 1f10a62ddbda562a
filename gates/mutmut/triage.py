"""From first verdicts to the gate's: the closer looks that a score under the threshold earns before it blocks."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from ...core.text import count
from .coverage import UNKNOWN
from .diff import Diff
from .guest.records import CAUGHT, SURVIVED, UNSTABLE, Mutant
from .selection import run_base_tests
from .tally import Tally
from .tree import MutatedTree

_NOT_TRIED = "It also runs on import, in a shared fixture or for a cache, and was not tried there."


def set_aside_error_texts(tally: Tally, head: MutatedTree, change: Diff | None) -> None:
    """Set aside changes to an error's text, but not in a new `raise` that no test reaches."""
    for mutant in tally.survivors:
        is_new = change and mutant.name in (tally.written or ()) and change.adds_raise(head.functions[mutant.function])
        if _is_excused(head, mutant) and not (is_new and tally.verdicts[mutant.name] != SURVIVED):
            tally.aside[mutant.name] = "error-text"


def retry_doubtful(tally: Tally, head: MutatedTree) -> None:
    doubtful = _doubtful(head, tally.survivors, tally.verdicts)
    blamed = _doubtful(head, tally.blamed, tally.verdicts)
    again = head.retry_in_full(blamed[: head.retry_limit()]) if blamed else {}
    tally.verdicts |= again
    untried = [each for each in doubtful if each.name not in again and tally.verdicts[each.name] == SURVIVED]
    tally.remarks |= {each.name: _NOT_TRIED for each in untried}


def find_old(tally: Tally, change: Diff) -> None:
    """Mark the survivors that the base has too."""
    base, survivors = change.base, _beside_blamed(tally)
    candidates = change.may_match(survivors, base.mutants(change.sources(survivors)))
    if not candidates:
        return
    if base.coverage is UNKNOWN:
        run_base_tests(change)
    mended = {test.id for test in base.coverage.run.failures} - {test.id for test in change.head.coverage.run.failures}
    if base.coverage is UNKNOWN or any(test.id in mended for test in base.coverage.run.uncollected):
        tally.caveat = "every survivor counts as new, because the base's tests do not run"
        return
    earlier, untried = _find_base_survivors(change, _with_known_verdict(base, candidates, mended))
    tally.old = change.matched(survivors, earlier, loosely=True)
    if untried:
        tally.caveat = f"no time was left to try {count(len(untried), 'mutant')} in the base, so they count as new"


def _beside_blamed(tally: Tally) -> list[Mutant]:
    functions = {each.function for each in tally.blamed}
    return [each for each in tally.survivors if each.function in functions]


def _with_known_verdict(base: MutatedTree, mutants: Sequence[Mutant], mended: set[str]) -> list[Mutant]:
    """What a test that no longer fails would have caught is unknown, and a pragma kept its mutants out of the count."""
    tests = sum(1 << at for at, test in enumerate(base.coverage.tests) if test.id in mended)
    return [
        each for each in mutants if not (each.pragma or base.coverage.calling(base.functions[each.function]) & tests)
    ]


def _find_base_survivors(change: Diff, mutants: Sequence[Mutant]) -> tuple[list[Mutant], set[str]]:
    """Those that are known to survive, and the names of those that needed a retry past the limit."""
    tree = change.base
    verdicts = tree.verdicts(mutants)
    mutants = [each for each in mutants if not _is_excused(tree, each)]
    retries = _plan_base_retries(change, _doubtful(tree, mutants, verdicts), verdicts)
    limit = tree.retry_limit(reduce(or_, (tests for _, tests in retries), 0))
    verdicts |= _retry_each(tree, retries[:limit])
    untried = {each.name for each, _ in retries[limit:]}
    return [each for each in mutants if verdicts[each.name] not in CAUGHT and each.name not in untried], untried


def _retry_each(tree: MutatedTree, plan: Sequence[tuple[Mutant, int]]) -> dict[str, str]:
    verdicts: dict[str, str] = {}
    for tests in {tests for _, tests in plan}:
        verdicts |= tree.retry_in_full([each for each, own in plan if own == tests], among=tests)
    return verdicts


def _plan_base_retries(change: Diff, doubtful: Sequence[Mutant], verdicts: dict[str, str]) -> list[tuple[Mutant, int]]:
    """Each mutant with the tests that may have caught it, if any may.

    In code that the change leaves alone, only a test that it takes away can have caught more than is caught now.
    """
    kept, green = change.kept_shared(), change.base.coverage.green
    lost = change.lost_tests() & green
    plan = [(each, lost if each.function in kept and verdicts[each.name] != UNSTABLE else green) for each in doubtful]
    return [(each, tests) for each, tests in plan if tests]


def _is_excused(tree: MutatedTree, mutant: Mutant) -> bool:
    """Whether a mutant only changes an error's text, in a function that some test runs."""
    return mutant.error_text and tree.coverage.runs(tree.functions[mutant.function])


def _doubtful(tree: MutatedTree, mutants: Sequence[Mutant], verdicts: dict[str, str]) -> list[Mutant]:
    return [
        each
        for each in mutants
        if verdicts[each.name] not in CAUGHT
        and (verdicts[each.name] == UNSTABLE or tree.coverage.hides(tree.functions[each.function], each))
    ]
