"""Old code beside new, as `forge check --base` compares them, and consent to differences that nobody asked for."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

from ...core.errors import BlockedError
from ...core.hashing import digest
from ...core.text import count
from ...project.behaviour import Behaviour, Example, worst_first
from ...project.guest.differential.records import CALL, NAME, UNDEFINED
from ...sandbox.launch import decode
from ..change import Change, Expectation
from ..results import BehaviouralDiff, Comparison, Difference, Evidence
from ..runs.session import Progress
from ..workspace import Changes, Workspace
from .approve import ApprovalRequest, approve

_NO_RESULT = re.compile(r"(?:raises|yields|exits) ")


def compare_behaviour(work: Workspace, change: Change) -> str:
    """A refactoring that changes any call is blocked. Returns what the user wants instead of an unasked difference."""
    session, expected = work.session, change.expected
    entries = session.publish(BehaviouralDiff(run_comparison(work, change.files, expected))).behaviour
    if change.author == "tool":  # Its names are meant to come and go.
        entries = [each for each in entries if each.kind != NAME]
        _require_same(work, entries)
    uncovered = _uncovered(work, entries, expected, change.excuse) if expected else []
    session.publish(Comparison(differences(entries), evidence(entries), uncovered))
    if not uncovered:
        return ""
    shown = digest([work.key(change.files), uncovered])
    return approve(session, [ApprovalRequest("scope", shown, "Behaviour that the specification does not cover")])


def _require_same(work: Workspace, entries: Sequence[Behaviour]) -> None:
    if found := differences(entries):
        work.session.publish(Comparison(found))
        raise BlockedError(f"The refactoring would change what {count(len(found), 'call')} do.", "Nothing was changed.")


def _uncovered(work: Workspace, entries: Sequence[Behaviour], expected: Expectation, excuse: str) -> list[str]:
    unasked = [*unasked_differences(entries, expected)]
    said = [f"The coder says: {excuse}"] if unasked and excuse else []
    unverified = _unverified(entries, expected) if work.session.job.auto_approve else ()
    return [*unasked, *said, *unverified]


def run_comparison(work: Workspace, changes: Changes, expected: Expectation | None = None) -> list[Behaviour]:
    conditions, callers = (expected.conditions, expected.callers) if expected else ({}, ())

    def compute(progress: Progress) -> object:
        entries = worst_first(work.compare(changes, conditions, callers))
        progress.summary = count(sum(each.calls for each in entries), "call")
        return list(map(asdict, entries))

    return decode(list[Behaviour], work.session.stage("behaviour", [work.key(changes), conditions, callers], compute))


def unasked_differences(entries: Iterable[Behaviour], expected: Expectation) -> Iterator[str]:
    """A name that is added is a matter of scope."""
    for entry in (each for each in entries if not expected.is_free(each.symbol)):
        for example in entry.examples:
            if not (example.asked or (entry.kind == NAME and example.before == UNDEFINED)):
                yield _describe(entry, example)
        if entry.doubt:
            yield entry.doubt


def _describe(entry: Behaviour, example: Example) -> str:
    old, new = _outcomes(entry, example)
    origin = f", varied from {example.test}," if example.test and "<" in example.call else ""
    return f"{example.call}{origin} {new}. Today it {old}"


def _unverified(entries: Iterable[Behaviour], expected: Expectation) -> Iterator[str]:
    """A person sees this among the evidence, and `--auto-approve` does not stand in for them."""
    for entry in (
        each for each in entries if not expected.is_free(each.symbol) and each.symbol not in expected.callers
    ):
        if entry.status == "unchecked":
            yield f"{entry.symbol} could not be compared: {entry.reason}"
        elif entry.status == "changed" and entry.kind == CALL and not entry.preserved:
            yield f"{entry.symbol} may differ on every call that was made, so only its tests say what it does"


def differences(entries: Iterable[Behaviour]) -> list[Difference]:
    found = ((example.call, *_outcomes(entry, example)) for entry in entries for example in entry.examples)
    return [Difference(call=call, old=old, new=new) for call, old, new in found]


def _outcomes(entry: Behaviour, example: Example) -> list[str]:
    is_call = entry.kind == CALL
    sides = (example.before, example.after)
    return [
        f"returns {each}" if is_call and each != UNDEFINED and not _NO_RESULT.match(each) else each for each in sides
    ]


def evidence(entries: Sequence[Behaviour]) -> list[Evidence]:
    """A name that comes or goes has no behaviour to keep."""
    return [
        Evidence(subject=each.symbol, grade=each.grade or "unchecked", detail=_detail(each))
        for each in entries
        if each.kind != NAME
    ]


def _detail(entry: Behaviour) -> str:
    is_kept = entry.examples and entry.preserved and all(each.asked for each in entry.examples) and not entry.doubt
    if is_kept:
        return f"the same as before on all {count(entry.preserved, 'call')} that must not change"
    return entry.reason


def without_addresses(text: str) -> str:
    """An object's address differs from run to run, and tells a reader nothing."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)
