"""Decides between a function's drafts. Only the user's answers rule one out; drafts never outvote each other."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from typing import NamedTuple

from ....core.errors import BlockedError, ForgeError
from ....core.text import printable
from ....rules.diagnostics import RulesError
from ....rules.rewrite import Draft
from ...dialogue import Answer, Dialogue, Exchange, Question
from .. import answers
from ..asking import TOO_VAGUE, no_usable_reply
from .attribution import attribute_rules, sentences_of
from .brief import short_sentences
from .candidates import Candidate
from .facts import Fact, carried_over
from .grounding import Grounding
from .lift import NoFunction
from .pool import Pool
from .probes import Probe

_MOST_QUESTIONS = 20
_MOST_RESULTS_SHOWN = 4


class NoDraft(BlockedError):
    """None of the model's drafts could be lifted."""


class Chosen(NamedTuple):
    draft: Draft
    doubts: list[str]
    """Where it departs from the words. There are some only if every draft did."""


def open_pool(grounding: Grounding, dialogue: Dialogue, earlier: Sequence[Exchange] = ()) -> Pool:
    """The first drafts. Nothing is asked of the user yet."""
    try:
        facts = [Fact.of(grounding.signature, each) for each in grounding.brief.examples]
    except RulesError as error:
        raise BlockedError(
            f"An example does not suit the signature: {error.problems[0].message}", error.help
        ) from error
    kept = list(carried_over(grounding.signature, earlier))
    grounding = _with_words(grounding, [each for each in kept if isinstance(each, str)])
    pool = Pool(grounding, dialogue, [*facts, *(each for each in kept if isinstance(each, Fact))])
    pool.fill()
    return pool


def _with_words(grounding: Grounding, sentences: Sequence[str]) -> Grounding:
    return replace(grounding, brief=replace(grounding.brief, sentences=(*grounding.brief.sentences, *sentences)))


@dataclass
class Selection:
    pool: Pool
    _predictions: list[tuple[Probe, set[str]]] = field(default_factory=list)
    """Each input that was answered, with the drafts that had the answer beforehand."""
    _has_asked_about_signs: bool = False

    def choose(self) -> Chosen:
        for _ in range(_MOST_QUESTIONS):
            if not self.pool.drafts:
                raise _no_draft(self.pool)
            asked = self._next_question()
            if asked is None:
                return self._conclude()
            self._take(*asked)
        raise BlockedError(f"After {_MOST_QUESTIONS} answers the drafts still differ.", TOO_VAGUE)

    def _next_question(self) -> tuple[Probe, Question] | None:
        sound, probes = self.pool.sound(), self.pool.probes()
        if not sound:
            return self._about_a_bound(probes)
        if doubtful := _contested(sound, probes) or self._unsupported(sound[0], probes):
            others = self.pool.fitting()
            probe = max(doubtful, key=lambda each: [_ruled_out(g, each) for g in (sound, others, self.pool.drafts)])
            return probe, self._question(probe, [*sound, *others])
        if not self._has_asked_about_signs and (unspoken := _contested(sound, self.pool.every_probe())):
            self._has_asked_about_signs = True
            question = self._question(unspoken[0], sound)
            text = f"{question.text.splitlines()[0]}\nThe request says nothing of negative inputs."
            return unspoken[0], question.model_copy(update={"text": text, "suggested": sound[0].result(unspoken[0])})
        return None

    def _about_a_bound(self, probes: Sequence[Probe]) -> tuple[Probe, Question] | None:
        """The words may put a number on both sides of a bound, or on neither, as "under 12" and "over 12" do."""
        for draft in self.pool.fitting():
            faults = self.pool.faults(draft)
            if all(each.cut is not None for each in faults):
                sides = [draft, *self.pool.with_bound_moved(draft, faults[0])]
                if found := _contested(sides, probes):
                    return found[0], self._question(found[0], sides)
        return None

    def _unsupported(self, lead: Candidate, probes: Sequence[Probe]) -> list[Probe]:
        """The inputs on which too little bears the lead out.

        An answer that the lead foretold vouches for the inputs that take the same path through it. Elsewhere drafts
        that account for the words must second it, and none may differ, unless an example on that path has ruled it out.
        """
        pool = self.pool
        peers = [each for each in pool.drafts if not pool.faults(each)]
        near_misses = [] if lead.parent else pool.near_misses(lead)
        predicted = self._predicted_paths(lead)
        shown = {lead.path(each.probe) for each in pool.facts}

        def is_borne_out(probe: Probe) -> bool:
            agreeing = [each for each in peers if each.result(probe) == lead.result(probe)]
            is_corroborated = self._is_corroborated([*agreeing, *near_misses], probe)
            return (is_corroborated and agreeing == peers) or lead.path(probe) in (
                shown if is_corroborated else predicted
            )

        return list(probes if lead.parent and not predicted else filterfalse(is_borne_out, probes))

    def _is_corroborated(self, agreeing: Sequence[Candidate], probe: Probe) -> bool:
        """A draft's word counts for nothing on a path where it has been wrong."""
        pool = self.pool
        trusted = [
            each
            for each in agreeing
            if all(fact.holds(each) or each.path(fact.probe) != each.path(probe) for fact in pool.facts)
        ]
        return not pool.is_tiny and pool.corroborate(trusted)

    def _predicted_paths(self, lead: Candidate) -> set[tuple[object, ...]]:
        return {lead.path(probe) for probe, sources in self._predictions if lead.source in sources}

    def _question(self, probe: Probe, drafts: Sequence[Candidate]) -> Question:
        results = list(dict.fromkeys(each.result(probe) for each in drafts))[:_MOST_RESULTS_SHOWN]
        said = f"The drafts say {' or '.join(results)}" if results[1:] else f"The draft says {results[0]}"
        quoted = "".join(f'\nYou wrote: "{each}"' for each in self._at_stake(probe, drafts[:2]))
        text = f"What should {probe.shown} give? {said}.{quoted}"
        return Question(text=text, choices=tuple(results), call=probe.call)

    def _at_stake(self, probe: Probe, drafts: Sequence[Candidate]) -> list[str]:
        sentences = [each for each in self.pool.grounding.brief.sentences if each not in self.pool.remarks]
        labelled = [(each, label) for each in drafts if (label := each.label(probe))]
        found = {sentence for each, label in labelled for sentence in sentences_of(each, label, sentences)}
        return [each for each in sentences if each in found]

    def _take(self, probe: Probe, question: Question) -> None:
        """A value becomes an example. Other words join the request, and the model drafts anew."""
        pool = self.pool
        answer = pool.dialogue.ask_user(question)
        if answers.is_yes(answer.text) and len(question.choices) == 1 and pool.signature.returns != "bool":
            answer = Answer(text=question.choices[0])
        if fact := Fact.answered(pool.signature, probe.shown, answer):
            pool.facts.append(fact)
            self._predictions.append((probe, {each.source for each in pool.fitting()}))
        elif len(answer.text.split()) > 1:
            self.pool = Pool(_with_words(pool.grounding, short_sentences(answer.text)), pool.dialogue, pool.facts)
        else:
            pool.dialogue.notify(f"Give a value of type {pool.signature.returns}, `error`, or a sentence.")
        self.pool.fill()

    def _conclude(self) -> Chosen:
        pool = self.pool
        lead = (pool.sound() or pool.closest())[0]
        draft = attribute_rules(lead, pool.grounding.brief, pool.remarks)
        for fact in pool.facts:
            draft = fact.add_to(draft, lead)
        doubts = [each.text for each in pool.faults(lead)]
        if not (pool.probes() or pool.facts):
            doubts.append("No input was found on which to compare the drafts.")
        return Chosen(draft, doubts + [f"It is not so that {each}" for each in pool.facts if not each.holds(lead)])


def _no_draft(pool: Pool) -> ForgeError:
    reasons = [printable(str(each)[:200]) for each in pool.refusals if not isinstance(each, NoFunction)]
    if not reasons:
        return no_usable_reply(str(pool.refusals[0]), pool.written)
    return NoDraft(
        f"None of the model's {pool.written} drafts of {pool.signature.name} could be made into rules. {reasons[0]}",
        f"{TOO_VAGUE} A larger model can use more of the rule language: see --provider.",
    )


def _contested(drafts: Sequence[Candidate], probes: Sequence[Probe]) -> list[Probe]:
    return [probe for probe in probes if len({each.result(probe) for each in drafts}) > 1]


def _ruled_out(drafts: Sequence[Candidate], probe: Probe) -> int:
    """How many of the drafts any answer rules out."""
    return len(drafts) - max(Counter(each.result(probe) for each in drafts).values())
