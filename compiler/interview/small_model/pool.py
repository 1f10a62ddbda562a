"""The drafts of one function, and what is known against each of them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import combinations

from ....models.catalogue import is_tiny
from ....rules import solver
from ....rules.model import Arguments
from ....rules.values import to_json
from ...dialogue import Dialogue
from ..differences import arguments_from_json
from ..prose import Signature
from .candidates import Candidate
from .facts import Fact
from .grounding import Fault, Grounding
from .lift import Unliftable, function_source
from .probes import Probe, grid
from .prompts import is_remark
from .repairs import moved_bounds, repairs
from .sensitivity import Sensitivity
from .write import Completion, Writer

MOST_DRAFTS = 8
_DRAFTS_AFTER_AN_ANSWER = 3
_DRAFTS_THAT_MAY_NOT_LIFT = 4
_DRAFTS_OF_ONE_KIND = 3
_MOST_REPAIRS = 24
_MOST_REPAIRS_TRIED = 500


@dataclass
class Pool:
    grounding: Grounding
    dialogue: Dialogue
    facts: list[Fact]
    drafts: list[Candidate] = field(default_factory=list)
    stepwise: set[Candidate] = field(default_factory=set)
    can_step: bool = False
    """Whether the model has written one sentence at a time, which not every server lets it."""
    repairs: list[Candidate] = field(default_factory=list)
    remarks: frozenset[str] = frozenset()
    """The sentences that a draft passed over, and that the model takes for background."""
    is_tiny: bool = False
    written: int = 0
    refusals: list[Unliftable] = field(default_factory=list)
    _found: dict[Probe, None] = field(default_factory=dict)
    _faults: dict[tuple[Candidate, frozenset[str], int], list[Fault]] = field(default_factory=dict)

    @property
    def signature(self) -> Signature:
        return self.grounding.signature

    @cached_property
    def _texts(self) -> set[str]:
        return {text for _, text in self.grounding.brief.texts}.union(getattr(self.grounding.before, "texts", ()))

    def fitting(self) -> list[Candidate]:
        """The drafts on which every example and answer holds, the model's own first."""
        return [each for each in (*self.drafts, *self.repairs) if all(fact.holds(each) for fact in self.facts)]

    def sound(self) -> list[Candidate]:
        """The fitting drafts that also account for the words. Repairs count only where no draft of the model does."""
        found = [each for each in self.fitting() if not self.faults(each)]
        return [each for each in found if not each.parent] or found

    def faults(self, candidate: Candidate) -> list[Fault]:
        key = candidate, self.remarks, len(self.facts)
        if key not in self._faults:
            found = self.grounding.faults(candidate, self.remarks)
            found = [each for each in found if each.cut is None or self._matters(each, candidate)]
            self._faults[key] = found or self._insensitivities(candidate)
        return self._faults[key]

    def _insensitivities(self, candidate: Candidate) -> list[Fault]:
        probes = [] if self.grounding.before else self._grid([candidate])
        lift, is_equivalent = partial(self._lift, parent=candidate), partial(self._are_equivalent, candidate)
        return list(Sensitivity(self.grounding, candidate, probes, lift, is_equivalent).faults()) if probes else []

    def _are_equivalent(self, one: Candidate, other: Candidate) -> bool:
        def solve() -> bool:
            return solver.distinguish(one.draft.module, other.draft.module, self.signature.name) == "equivalent"

        return self.dialogue.remember("equivalent", [one.draft.text, other.draft.text], solve)

    def _matters(self, fault: Fault, candidate: Candidate) -> bool:
        """A bound's side is no fault where both sides give the same, as at a cap, or where the user has chosen it."""
        for moved in self.with_bound_moved(candidate, fault):
            is_overruled = any(fact.holds(candidate) and not fact.holds(moved) for fact in self.facts)
            if is_overruled or all(moved.result(each) == candidate.result(each) for each in self._grid([candidate])):
                return False
        return True

    def with_bound_moved(self, candidate: Candidate, fault: Fault) -> list[Candidate]:
        moved = self._lift(moved_bounds(candidate.source), candidate)
        return [each for each in moved if fault.cut in each.contents.cuts]

    def near_misses(self, lead: Candidate) -> list[Candidate]:
        """The drafts that behave as the lead does, but for one bound that the words put on the lead's side."""
        probes, found = self.probes(), []
        for draft in self.drafts:
            faults = self.faults(draft)
            moved = self.with_bound_moved(draft, faults[0]) if len(faults) == 1 and faults[0].cut is not None else []
            if any(list(map(each.result, probes)) == list(map(lead.result, probes)) for each in moved):
                found.append(draft)
        return found

    def corroborate(self, drafts: Collection[Candidate]) -> bool:
        """Whether their agreement counts. Drafts of the whole text often share a mistake that a stepwise one lacks."""
        if self.can_step:
            return {each in self.stepwise for each in drafts} == {True, False}
        return len(drafts) >= (2 if self.grounding.before else _DRAFTS_OF_ONE_KIND)

    def fill(self) -> None:
        """Drafts are written until the sound ones differ, or second each other."""
        most = self.written + _DRAFTS_AFTER_AN_ANSWER if self.written else MOST_DRAFTS
        writer, examples = Writer(self.grounding.brief, self.dialogue), list(map(str, self.facts))
        if not self.written:
            writer.write_ahead(range(most), examples)
        while not self._has_enough() and self.written < (most if self.drafts else _DRAFTS_THAT_MAY_NOT_LIFT):
            if self._lacks(is_stepwise=writer.is_stepwise(self.written)):
                self._add(writer.write(self.written, examples, self.remarks))
            self.written += 1
        if self.drafts and not self.sound():
            self._repair()
        self._separate(self.sound())

    def _has_enough(self) -> bool:
        sound = [each for each in self.sound() if not each.parent]
        probes = self.probes() if sound[1:] else []
        witnesses = [*sound, *self.near_misses(sound[0])] if sound else []
        return self.corroborate(witnesses) or len({tuple(map(each.result, probes)) for each in sound}) > 1

    def _lacks(self, *, is_stepwise: bool) -> bool:
        sound = (each for each in self.sound() if not each.parent)
        return not self.can_step or all((each in self.stepwise) != is_stepwise for each in sound)

    def _add(self, written: Completion) -> None:
        self.is_tiny |= is_tiny(written.model)
        self.can_step |= written.is_stepwise
        try:
            source = function_source(written.text, self.signature, keep_guards=self.grounding.refusals.may_refuse_signs)
            draft = Candidate.lift(source, self.signature, self._texts).without_dead_rules(self.dialogue)
        except Unliftable as refusal:
            self.refusals.append(refusal)
            return
        self.drafts.append(draft)
        if written.is_stepwise:
            self.stepwise.add(draft)
        passed_over = (each for each in self.grounding.brief.sentences if self.grounding.passes_over(each, draft))
        self.remarks |= {each for each in passed_over if not self.grounding.before and is_remark(each, self.dialogue)}

    def _lift(self, sources: Iterable[str], parent: Candidate) -> Iterator[Candidate]:
        for source in sources:
            with suppress(Unliftable):
                yield Candidate.lift(source, self.signature, self._texts, parent)

    def _repair(self) -> None:
        known = [[each.source for each in self.drafts], list(map(str, self.facts))]
        found = self.dialogue.remember("repairs", known, self._find_repairs)
        lifted = (each for at, source in found for each in self._lift([source], self.drafts[at]))
        self.repairs = [each.without_dead_rules(self.dialogue) for each in lifted]

    def _find_repairs(self) -> list[tuple[int, str]]:
        """One repair for each behaviour, from the drafts that come closest first."""
        found: dict[tuple[str, ...], tuple[int, str]] = {}
        probes, tried = self.probes(), set()
        for draft in self.closest():
            sources = repairs(draft.source, [each.source for each in self.drafts], self.grounding.unused_numbers(draft))
            new = list(dict.fromkeys(each for each in sources if each not in tried))[: _MOST_REPAIRS_TRIED - len(tried)]
            tried.update(new)
            for each in self._lift(new, draft):
                if all(fact.holds(each) for fact in self.facts) and not self._plainly_faulty(each):
                    found.setdefault(tuple(map(each.result, probes)), (self.drafts.index(draft), each.source))
        return list(found.values())[:_MOST_REPAIRS]

    def _plainly_faulty(self, repair: Candidate) -> bool:
        is_clean = not self.grounding.faults(repair, self.remarks) or not self.faults(repair)
        return not is_clean or bool(self.faults(repair.without_dead_rules(self.dialogue)))

    def closest(self) -> list[Candidate]:
        return sorted(self.drafts, key=lambda each: len(self.faults(each)) + sum(not f.holds(each) for f in self.facts))

    def probes(self) -> list[Probe]:
        """The inputs that the words speak of and that no answer has settled, easiest first."""
        return [each for each in self.every_probe() if self.is_spoken_of(each)]

    def every_probe(self) -> list[Probe]:
        found = {*self._grid(self.drafts), *self._found} - {fact.probe for fact in self.facts}
        return sorted(found, key=lambda each: (each.difficulty, each.call))

    def is_spoken_of(self, probe: Probe) -> bool:
        """Most requests say nothing of negative inputs, and mean nothing by that."""
        return probe.negatives <= self.grounding.refusals.signed_inputs

    def _grid(self, drafts: Sequence[Candidate]) -> list[Probe]:
        numbers = {each.value for _, each in self.grounding.brief.quantities}.union(*(e.contents.cuts for e in drafts))
        return grid(drafts[0].operation, numbers, self._texts.union(*(each.contents.texts for each in drafts)))

    def _separate(self, sound: Sequence[Candidate]) -> None:
        """The solver adds an input for each rule, and one for drafts that differ only where the grid has none."""
        if not sound:
            return
        lead, probes = sound[0], self.probes()
        if {rule.label for rule in lead.operation.rules} - set(map(lead.label, probes)):
            self._keep(lead, [lead.draft.text], partial(_witnesses, lead))
        for one, other in combinations([each for each in sound if not each.parent], 2):
            if one.draft.text != other.draft.text and list(map(one.result, probes)) == list(map(other.result, probes)):
                self._keep(one, [one.draft.text, other.draft.text], partial(self._differences, one, other))

    def _differences(self, one: Candidate, other: Candidate) -> list[Arguments]:
        name, signed = self.signature.name, self.grounding.refusals.signed_inputs
        whole = [each.name for each in self.signature.parameters if each.annotation == "int"]
        narrowed = one.draft.assuming(name, [f"{each} >= 0" for each in whole if each not in signed])
        found = [solver.distinguish(each.module, other.draft.module, name) for each in (narrowed, one.draft)]
        return [each for each in found if not isinstance(each, str)]

    def _keep(self, draft: Candidate, texts: list[str], find: Callable[[], list[Arguments]]) -> None:
        for found in self.dialogue.remember("inputs", texts, lambda: list(map(to_json, find()))):
            arguments = arguments_from_json(draft.draft, self.signature.name, found)
            self._found[Probe.of(self.signature.name, arguments)] = None


def _witnesses(draft: Candidate) -> list[Arguments]:
    return [each for found in solver.witnesses(draft.draft.module, draft.operation).values() for each in found[:3]]
