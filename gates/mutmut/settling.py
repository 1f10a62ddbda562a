"""From first verdicts to the gate's: the closer looks that a score under the threshold earns before it blocks."""

from collections.abc import Sequence

from .changes import Change
from .inside.records import CAUGHT, SURVIVED, UNSTABLE, Mutant
from .selection import survey_base
from .subject import Subject
from .suite import UNKNOWN
from .tally import Tally

_SECOND_LOOKS, _SECOND_LOOK_SECONDS = 20, 600
"""A second look can run the whole suite. At least so many are taken, and as many as fit in so many seconds."""
_NOT_TRIED = "It also runs on import, in a shared fixture or for a cache, and was not tried there."


def set_aside_error_texts(tally: Tally, head: Subject) -> None:
    for mutant in tally.survivors:
        if _is_excused(head, mutant):
            tally.aside[mutant.name] = "error-text"


def look_again(tally: Tally, head: Subject) -> None:
    doubtful = _doubtful(head, tally.survivors, tally.verdicts)
    again = head.second_look(doubtful[: _affordable(head)]) if tally.blocks else {}
    tally.verdicts |= again
    untried = [each for each in doubtful if each.name not in again and tally.verdicts[each.name] == SURVIVED]
    tally.remarks |= {each.name: _NOT_TRIED for each in untried}


def find_old(tally: Tally, change: Change) -> None:
    """Mark the survivors that the base has too."""
    base = change.base
    candidates = change.may_match(tally.survivors, base.mutants(change.sources(tally.survivors)))
    if not candidates:
        return
    if base.suite is UNKNOWN:
        survey_base(change)
    if base.suite is UNKNOWN or base.suite.uncollected:
        tally.caveat = "every survivor counts as new, because the base's tests do not run"
        return
    # What a failing test would have caught is unknown, and a pragma kept its mutants out of the base's count.
    judged = [
        each
        for each in candidates
        if not each.pragma and not base.suite.calling(base.functions[each.function]) & ~base.suite.green
    ]
    tally.old = change.matched(tally.survivors, _surviving(base, judged), loosely=True)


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
