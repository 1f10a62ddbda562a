"""From first verdicts to the gate's: the closer looks that a score under the threshold earns before it blocks."""

from collections.abc import Sequence

from .changes import Change
from .guest.records import CAUGHT, SURVIVED, UNSTABLE, Mutant
from .selection import survey_base
from .subject import Subject
from .suite import UNKNOWN
from .tally import Tally

_SECOND_LOOKS, _SECOND_LOOK_SECONDS = 20, 600
"""A second look can run the whole suite. At least so many are taken, and as many as fit in so many seconds."""
_NOT_TRIED = "It also runs on import, in a shared fixture or for a cache, and was not tried there."


def set_aside_error_texts(tally: Tally, head: Subject, change: Change | None) -> None:
    """Not in a new `raise` that no test reaches: more than its text is untested."""
    for mutant in tally.survivors:
        is_new = change and mutant.name in (tally.written or ()) and change.adds_raise(head.functions[mutant.function])
        if _is_excused(head, mutant) and not (is_new and tally.verdicts[mutant.name] != SURVIVED):
            tally.aside[mutant.name] = "error-text"


def look_again(tally: Tally, head: Subject) -> None:
    doubtful = _doubtful(head, tally.survivors, tally.verdicts)
    blamed = _doubtful(head, tally.blamed, tally.verdicts)
    again = head.second_look(blamed[: _affordable(head)]) if blamed else {}
    tally.verdicts |= again
    untried = [each for each in doubtful if each.name not in again and tally.verdicts[each.name] == SURVIVED]
    tally.remarks |= {each.name: _NOT_TRIED for each in untried}


def find_old(tally: Tally, change: Change) -> None:
    """Mark the survivors that the base has too."""
    base, survivors = change.base, _beside_blamed(tally)
    candidates = change.may_match(survivors, base.mutants(change.sources(survivors)))
    if not candidates:
        return
    if base.suite is UNKNOWN:
        survey_base(change)
    mended = {test.id for test in base.suite.run.failures} - {test.id for test in change.head.suite.run.failures}
    if base.suite is UNKNOWN or any(test.id in mended for test in base.suite.run.uncollected):
        tally.caveat = "every survivor counts as new, because the base's tests do not run"
        return
    tally.old = change.matched(survivors, _surviving(base, _judged(base, candidates, mended)), loosely=True)


def _beside_blamed(tally: Tally) -> list[Mutant]:
    functions = {each.function for each in tally.blamed}
    return [each for each in tally.survivors if each.function in functions]


def _judged(base: Subject, mutants: Sequence[Mutant], mended: set[str]) -> list[Mutant]:
    """What a test that no longer fails would have caught is unknown, and a pragma kept its mutants out of the count."""
    tests = sum(1 << at for at, test in enumerate(base.suite.tests) if test.id in mended)
    return [each for each in mutants if not (each.pragma or base.suite.calling(base.functions[each.function]) & tests)]


def _surviving(subject: Subject, mutants: Sequence[Mutant]) -> list[Mutant]:
    verdicts = subject.verdicts(mutants)
    verdicts |= subject.second_look(_doubtful(subject, mutants, verdicts)[: _affordable(subject)])
    return [each for each in mutants if verdicts[each.name] not in CAUGHT and not _is_excused(subject, each)]


def _is_excused(subject: Subject, mutant: Mutant) -> bool:
    """Not in a function that no test runs: untested counts as survived."""
    return mutant.error_text and subject.suite.runs(subject.functions[mutant.function])


def _doubtful(subject: Subject, mutants: Sequence[Mutant], verdicts: dict[str, str]) -> list[Mutant]:
    return [
        each
        for each in mutants
        if verdicts[each.name] not in CAUGHT
        and (verdicts[each.name] == UNSTABLE or subject.suite.hides(subject.functions[each.function], each))
    ]


def _affordable(subject: Subject) -> int:
    suite = subject.suite
    return max(_SECOND_LOOKS, int(_SECOND_LOOK_SECONDS / (0.1 + suite.startup + suite.seconds(suite.green))))
