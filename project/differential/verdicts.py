"""From what was observed of the targets to their entries. `same` needs every changed line to have run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...core.text import count
from ..behaviour import Behaviour, Example, worst_first
from ..guest.differential.planting import CLOSURE
from ..guest.differential.records import CALL, CAPTURED, RESULT, UNDEFINED, VALUE, Input, Outcome, Span
from .pairs import Pair, call_of
from .targets import HELPER, Target

_SHOWN = 3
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

    @property
    def is_undefined(self) -> bool:
        return any(each.new.aspects[RESULT] == UNDEFINED for each in self.agreed)

    def note_replay(self, pair: Pair, steady: set[str]) -> None:
        """`steady` has the aspects that differed alike each time."""
        example = pair.example(steady) if steady and pair.is_observed else None
        if example and example.before != example.after:
            self._add_example(pair, example)
        elif example:  # One version raises by itself just what Python raises for the other.
            self.pairs[pair.input] = pair.as_agreed()
        elif not (pair.is_suspect or pair.is_erratic):
            self.pairs[pair.input] = pair
        elif pair.may_be_address and not pair.is_erratic:
            self._pass_over_addresses()

    def _pass_over_addresses(self) -> None:
        self.pairs.update({each.input: each.as_agreed() for each in self.suspects if each.may_be_address})

    def _add_example(self, pair: Pair, example: Example) -> None:
        shown = sum(each.asked == example.asked for each in self.examples)
        if not shown or (shown < _SHOWN and not (pair.sort in self.sorts or pair.input.manner or pair.is_long)):
            self.examples.append(example)
        self.sorts.add(pair.sort)


def judge(targets: Sequence[Target], evidence: Mapping[str, Evidence]) -> list[Behaviour]:
    """One entry for each symbol."""
    ran = _lines_that_ran(evidence.values())
    entries = {each: _judge(each, evidence.get(each.key, Evidence()), ran) for each in targets}
    by_symbol: dict[str, list[Behaviour]] = {}
    for target in (each for each in targets if _is_told(each, entries)):
        by_symbol.setdefault(str(target.part), []).append(entries[target])
    return [worst_first(each)[0] for each in by_symbol.values()]


def _lines_that_ran(evidence: Iterable[Evidence]) -> list[set[Span]]:
    """For each version."""
    pairs = [pair for each in evidence for pair in each.agreed if pair.counts_for_lines]
    return [{span for pair in pairs for span in pair[at].lines} for at in (0, 1)]


def _is_told(target: Target, entries: Mapping[Target, Behaviour]) -> bool:
    status = entries[target].status
    if not target.is_edited and all(each and entries[each].status == "same" for each in target.causes):
        return status == "changed"
    if status == "same":
        return not (target.is_silent or target.kind == HELPER)
    return not any(_speaks_for(each, target) for each, entry in entries.items() if entry.status == "changed")


def _speaks_for(function: Target, other: Target) -> bool:
    """A function's difference tells more than that of a constant which it reads, or than a helper's doubt."""
    return other in function.causes or (other.kind == HELPER and _calls(function, other))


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
    if target.caveat:
        yield target.caveat
    if evidence.is_proved:
        return
    missed = list(_missed_lines(target, evidence, ran))
    if not (evidence.agreed or target.kind == HELPER or (_has_only_callers(target) and not missed)):
        yield _why_not_called(evidence)
    if target.kind == VALUE and evidence.is_undefined:
        yield "its value cannot be read after the import"
    yield from _doubts(evidence.agreed)
    yield from missed


def _has_only_callers(target: Target) -> bool:
    """A private function does nothing but what its callers show."""
    return target.part.is_private and any(side.spans for side in target.sides)


def _missed_lines(target: Target, evidence: Evidence, ran: Sequence[set[Span]]) -> Iterator[str]:
    cause = "".join(f"; {call_of(each)} {each.failure}" for each in evidence.failures[:1])
    for at in (1, 0):
        for span in (each for each in target.sides[at].spans if each not in ran[at]):
            what = f"line {span.first}" if span.first > 0 else f"the lambda on line {-span.first}"
            yield f"no compared call ran {what} of the {_VERSIONS[at]} version{cause}"


def _unsettled(pair: Pair) -> str:
    for version, outcome in zip(_VERSIONS, pair, strict=True):
        if outcome.failure:
            return f"{call_of(outcome)} {outcome.failure} in the {version} version"
    return f"{call_of(pair.new)} does not do the same each time it is run, so a difference there may be chance"


def _why_not_called(evidence: Evidence) -> str:
    if evidence.failures:
        return f"{call_of(evidence.failures[0])} {evidence.failures[0].failure}"
    if evidence.is_searched and not evidence.pairs:
        return "the tests give it other arguments in the two versions, or in each run"
    return "no test calls it, and no arguments for it could be made"


def _doubts(agreed: Sequence[Pair]) -> Iterator[str]:
    settled = {CAPTURED} if any(each.input.site.startswith(CLOSURE) for each in agreed) else set()
    for pair in agreed:
        if blind := pair.old.blind or pair.new.blind:
            yield f"{call_of(pair.new)} {blind}"
        for what in sorted(pair.doubts - settled):
            named = "its private state, which has other names now," if what.endswith("hidden") else what
            yield f"in {call_of(pair.new)}, {named} differs, which may or may not matter"
