"""From what was observed of the targets to their entries. `same` needs every changed line to have run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...core.text import count
from ..behaviour import Behaviour, Example, worst_first
from ..guest.differential.planting import CLOSURE
from ..guest.differential.records import CALL, CAPTURED, RESULT, UNDEFINED, VALUE, Input, Outcome, Span
from .pairs import Pair
from .targets import CODE, HELPER, Target

_VERSIONS = ("old", "new")


@dataclass
class Evidence:
    """All that is known of one target."""

    pairs: dict[Input, Pair] = field(default_factory=dict)
    failures: list[Outcome] = field(default_factory=list)
    """Calls and imports that could not be observed."""
    examples: list[Example] = field(default_factory=list)
    """The differences that were replayed."""
    sorts: set[object] = field(default_factory=set)
    """Of those differences."""
    is_proved: bool = False
    is_searched: bool = False
    """One version was called, whether or not the other was."""

    @property
    def agreed(self) -> list[Pair]:
        return [each for each in self.pairs.values() if each.is_agreed]

    @property
    def suspects(self) -> list[Pair]:
        return sorted((each for each in self.pairs.values() if each.is_suspect), key=lambda each: each.rank)


def judge(targets: Sequence[Target], evidence: Mapping[str, Evidence]) -> list[Behaviour]:
    """One entry for each symbol."""
    pairs = [pair for each in evidence.values() for pair in each.agreed if pair.counts_for_lines]
    ran = [{span for pair in pairs for span in pair[at].lines} for at in (0, 1)]
    entries = {each.key: _judge(each, evidence.get(each.key, Evidence()), ran) for each in targets}
    by_symbol: dict[str, list[Behaviour]] = {}
    for target in (each for each in targets if _is_told(each, targets, entries)):
        by_symbol.setdefault(str(target.part), []).append(entries[target.key])
    return [worst_first(each)[0] for each in by_symbol.values()]


def _is_told(target: Target, targets: Iterable[Target], entries: Mapping[str, Behaviour]) -> bool:
    status = entries[target.key].status
    if not target.is_edited and all(each and entries[each.key].status == "same" for each in target.causes):
        return status == "changed"
    if target.kind == VALUE and any(
        target in each.causes and entries[each.key].status == "changed" for each in targets
    ):
        return False
    if target.kind == HELPER and status != "same":
        return not any(_calls(each, target) and entries[each.key].status == "changed" for each in targets)
    return status != "same" or not (target.is_silent or target.kind == HELPER)


def _calls(caller: Target, helper: Target) -> bool:
    return any(set(one.reached) & set(other.spans) for one, other in zip(caller.sides, helper.sides, strict=True))


def _judge(target: Target, evidence: Evidence, ran: Sequence[set[Span]]) -> Behaviour:
    compared = [each for each in evidence.pairs.values() if each.is_observed and not each.is_misfit]
    counts = {"calls": len(compared), "preserved": sum(not each.is_asked for each in compared)}
    if evidence.examples:
        return replace(_changed(target, evidence, compared), **counts)
    if target.proof:
        return target.entry(status="same", grade="proved", reason=target.proof)
    if obstacle := next(_obstacles(target, evidence, ran), ""):
        return target.entry(status="unchecked", reason=obstacle, **counts)
    return target.entry(
        status="same", grade="proved" if evidence.is_proved else "tested", reason=_ground(target, evidence), **counts
    )


def _changed(target: Target, evidence: Evidence, compared: Sequence[Pair]) -> Behaviour:
    differing = sum(each.is_suspect for each in compared)
    reason = f"it differs on {differing:,} of {count(len(compared), 'call')}" if target.kind == CALL else "it differs"
    is_wanted = all(each.asked for each in evidence.examples)
    doubt = next((_unsettled(each) for each in evidence.suspects if is_wanted and not each.is_asked), "")
    return target.entry(status="changed", grade="tested", reason=reason, doubt=doubt, examples=tuple(evidence.examples))


def _ground(target: Target, evidence: Evidence) -> str:
    if evidence.is_proved:
        return "the solver proves it the same for every input of its types"
    calls = count(len(evidence.agreed), "call")
    if target.kind != CALL:
        return "its value is the same"
    return (
        f"the same on {calls}, which ran every changed line"
        if evidence.agreed
        else "its callers ran every changed line"
    )


def _obstacles(target: Target, evidence: Evidence, ran: Sequence[set[Span]]) -> Iterator[str]:
    yield from map(_unsettled, evidence.suspects)
    if target.caveat or target.kind == CODE:
        yield target.caveat
    if evidence.is_proved:
        return
    missed = [
        (name, span)
        for name, side, seen in zip(_VERSIONS, target.sides, ran, strict=True)
        for span in side.spans
        if span not in seen
    ]
    is_vouched = target.kind == HELPER or (target.part.is_private and any(side.spans for side in target.sides))
    if not evidence.agreed and (missed or not is_vouched) and target.kind != HELPER:
        yield _why_not_called(evidence)
    yield from _doubts(target, evidence)
    for version, span in reversed(missed):
        cause = "".join(f"; {each.call} {each.failure}" for each in evidence.failures[:1])
        what = f"line {span.first}" if span.first > 0 else f"the lambda on line {-span.first}"
        yield f"no compared call ran {what} of the {version} version{cause}"


def _unsettled(pair: Pair) -> str:
    for version, outcome in zip(_VERSIONS, pair, strict=True):
        if outcome.failure:
            return f"{outcome.call} {outcome.failure} in the {version} version"
    return f"{pair.new.call} does not do the same each time it is run, so a difference there may be chance"


def _why_not_called(evidence: Evidence) -> str:
    if evidence.failures:
        return f"{evidence.failures[0].call} {evidence.failures[0].failure}"
    if evidence.is_searched and not evidence.pairs:
        return "the tests give it other arguments in the two versions, or in each run"
    return "no test calls it, and no arguments for it could be made"


def _doubts(target: Target, evidence: Evidence) -> Iterator[str]:
    agreed = evidence.agreed
    if target.kind == VALUE and any(each.new.aspects[RESULT] == UNDEFINED for each in agreed):
        yield "its value cannot be read after the import"
    has_closures = any(each.input.site.startswith(CLOSURE) for each in agreed)
    for pair in agreed:
        if blind := pair.old.blind or pair.new.blind:
            yield f"{pair.new.call} {blind}"
        for what in sorted(
            pair.old.doubts.keys() & pair.new.doubts.keys() | {CAPTURED} & {*pair.old.doubts, *pair.new.doubts}
        ):
            if pair.old.doubts.get(what) != pair.new.doubts.get(what) and not (what == CAPTURED and has_closures):
                named = "its private state, which has other names now," if what.endswith("hidden") else what
                yield f"in {pair.new.call}, {named} differs, which may or may not matter"
