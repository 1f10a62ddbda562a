"""The interview's course: draft, put doubts to the user, then ask about the solver's problems until none is left."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ...core.errors import BlockedError
from ...models.protocol import CLIENT
from ...rules.diagnostics import Problem, RulesError
from ...rules.evaluate import Evaluator, TooCostly, Undefined
from ...rules.rewrite import Draft, NewRule
from .. import solving
from ..dialogue import Answer, Dialogue, Exchange, Question
from . import answers, described, large_model, service
from .asking import MOST_ANSWERS, no_usable_reply
from .differences import arguments_from_json
from .pages import Page
from .questions import TOPICS, Topic, short_outcome
from .second_draft import Disagreement, disagreements
from .small_model import amend, operations, sections
from .stubs import Stub

_MOST_QUESTIONS = 60


@dataclass
class Conversation:
    intent: str
    dialogue: Dialogue
    earlier: tuple[Exchange, ...] = ()
    page: Page | None = None
    _said: list[str] = field(default_factory=list)
    _is_small: bool = False

    def begin(self, stubs: Sequence[Stub] = ()) -> Draft:
        task = large_model.DraftRequest(self.intent, answered=self.earlier, page=self.page)
        try:
            return self._compare_drafts(large_model.write(task, self.dialogue), are_stubs=bool(stubs))
        except large_model.MalformedReply as error:
            if not (self.page or operations.within_reach(self.intent)):
                raise no_usable_reply(str(error)) from error
            self.dialogue.notify("The model could not write a whole rules file. Asking it for less at a time.")
        except large_model.Declined:
            pass
        return self._begin_small(stubs)

    def _begin_small(self, stubs: Sequence[Stub]) -> Draft:
        self._is_small = True
        if self.page:
            return self._confirm(*sections.write(self.page, self.dialogue))
        if not stubs and service.is_wanted(self.intent, self.dialogue):
            return self._confirm(*service.design(self.intent, self.dialogue))
        is_beyond_rules = stubs and not operations.has_sound_drafts(self.intent, self.dialogue)
        if is_beyond_rules and (draft := described.write(stubs, self.dialogue)):
            return draft
        return self._confirm(*operations.choose(operations.open_pools(self.intent, self.dialogue, self.earlier)))

    def correct(self, draft: Draft, feedback: str) -> Draft:
        question = Question(text="What should change? Write the rule anew with its label, or say it in other words.")
        return self._ask(question, lambda answer: self._change(draft, answer.text), Answer(text=feedback))

    def settle(self, draft: Draft) -> Draft:
        assumed: set[str] = set()
        for _ in range(_MOST_QUESTIONS):
            problems = self._problems(draft)
            if not problems:
                return draft
            draft = self._resolve(draft, problems[0], assumed)
        raise BlockedError(f"After {_MOST_QUESTIONS} answers the rules still have problems.", "Split the intent up.")

    def _resolve(self, draft: Draft, problem: Problem, suggested_before: set[str]) -> Draft:
        topic = (Topic if draft.module.is_service else TOPICS[problem.kind])(draft, problem, self._problems)
        question = topic.question()
        if problem.message in suggested_before:
            question = question.model_copy(update={"suggested": None})
        suggested_before.add(problem.message)

        def apply(answer: Answer) -> Draft:
            try:
                edited = None if answers.written_rules(answer.text) else topic.apply(answer)
            except RulesError:
                if answer.assumed or len(answer.text.split()) == 1:
                    raise
                edited = None  # English such as "not allowed" can look like an expression.
            return edited or self._change(draft, answer.text, question.text, problem.operation)

        return self._ask(question, apply)

    def _compare_drafts(self, first: large_model.Drafted, *, are_stubs: bool) -> Draft:
        """A client remembers its first draft, and a draft that the user has corrected needs no second."""
        draft = self._confirm(first.draft, first.doubts)
        if names := [each.name for each in draft.module.operations if each.described]:
            question = described.question(names, may_assume=are_stubs)
            return self._ask(question, lambda answer: self._keep_or_change(draft, answer, question.text))
        if first.model != CLIENT and draft is first.draft and not draft.module.is_service:
            for disagreement in disagreements(first.draft, first.task, self.dialogue):
                draft = self._ask(disagreement.question(), partial(self._decide, draft, disagreement))
        return draft

    def _decide(self, draft: Draft, disagreement: Disagreement, answer: Answer) -> Draft:
        """The answer becomes an example, which the solver then holds the rules to."""
        name, asked = disagreement.operation, disagreement.question().text
        outcome = short_outcome(draft.module.operation(name), answer.text)
        if outcome is None or answers.written_rules(answer.text):
            return self._change(draft, answer.text, asked, name)
        said = f"{disagreement.call} gives {answers.bare(answer.text)}."
        if outcome != short_outcome(draft.module.operation(name), disagreement.found.first):
            draft = self._change(draft, said, asked, name)
        return _with_example(draft, disagreement, outcome, f"Answer: {said}")

    def _confirm(self, draft: Draft, doubts: list[str]) -> Draft:
        if not doubts:
            return draft
        listed = "".join(f"\n- {doubt}" for doubt in doubts)
        text = f"This draft may not say what you meant:{listed}\n\n{draft.text}"
        question = Question(text=f"{text}\nAnswer yes to keep it, or say what to change.", choices=("yes",))
        return self._ask(question, lambda answer: self._keep_or_change(draft, answer, listed))

    def _keep_or_change(self, draft: Draft, answer: Answer, asked: str) -> Draft:
        return draft if answers.is_yes(answer.text) else self._change(draft, answer.text, asked)

    def _ask(self, question: Question, apply: Callable[[Answer], Draft], given: Answer | None = None) -> Draft:
        """Asks again, with the reason, while the answer cannot be used."""
        asking = question
        for _ in range(MOST_ANSWERS):
            try:
                return apply(given or self.dialogue.ask_user(asking))
            except answers.UnclearAnswer as error:
                why = str(error)
            except RulesError as error:
                why = f"{error.problems[0].message} {error.help}".strip()
            given = None
            asking = Question(
                text=f"That could not be made into a rule. {why}\n{question.text}", choices=question.choices
            )
        raise BlockedError(f"{MOST_ANSWERS} answers in a row could not be made into rules.", "Pass --rules FILE.")

    def _change(self, draft: Draft, words: str, question: str = "", operation: str = "") -> Draft:
        if rules := answers.written_rules(words):
            for label, body in rules:
                draft = _with_rule(draft, label, body, operation)
            return draft
        if rule := draft.find(answers.dropped_label(words)):
            return draft.drop(rule.label)
        if answers.is_yes(words) or answers.is_no(words):
            raise answers.UnclearAnswer("A yes or no does not say what should happen.")
        changed = self._redraft(draft, words, question, operation)
        self._said.append(words)
        return changed

    def _redraft(self, draft: Draft, words: str, question: str, operation: str) -> Draft:
        if self.intent and service.is_designed(draft):
            return self._confirm(*service.redesign(draft, words, self.dialogue))
        if not self._is_small:
            task = large_model.DraftRequest(self.intent, draft, words, question, tuple(self._said))
            try:
                result = large_model.write(task, self.dialogue)
                return self._confirm(result.draft, result.doubts)
            except large_model.MalformedReply as error:
                raise no_usable_reply(str(error)) from error
            except large_model.Declined:
                self._is_small = True
        return self._confirm(*amend.amend(draft, words, self.dialogue, operation))

    def _problems(self, draft: Draft) -> list[Problem]:
        """Remembered, since a search may find another witness next time, and a replay must ask the same."""
        found = self.dialogue.remember(
            "problems",
            draft.text,
            lambda: [each.document() for each in solving.analyse(draft.module).problems if each.blocking],
        )
        return sorted((_restore_problem(draft, each) for each in found), key=lambda each: list(TOPICS).index(each.kind))


def _restore_problem(draft: Draft, document: dict[str, Any]) -> Problem:
    """A service's witness includes its state. The message shows that, and the model makes the edit."""
    inputs = None if draft.module.is_service else document["witness"]
    return Problem(
        kind=document["kind"],
        message=document["message"],
        operation=document["operation"],
        rules=tuple(document["rules"]),
        witness=inputs and arguments_from_json(draft, document["operation"], inputs),
    )


def _with_example(draft: Draft, disagreement: Disagreement, outcome: str, because: str) -> Draft:
    """The answer `error` leaves the kind of error to the rules."""
    name = disagreement.operation
    extended = draft.add(name, answers.example(disagreement.call, outcome).as_rule(because))
    example = extended.find(draft.next_label())
    if not (example and example.raises):
        return extended
    evaluator, operation = Evaluator(extended.module), extended.module.operation(name)
    with suppress(Undefined, TooCostly):
        if raised := evaluator.decide(operation, evaluator.example(operation, example)).raises:
            return extended.rewrite(example, NewRule(f"EXAMPLE {disagreement.call} RAISES {raised.error}", because))
    return extended


def _with_rule(draft: Draft, label: str, body: str, operation: str) -> Draft:
    statement = NewRule(body, "Answer: this rule.")
    if rule := draft.find(label):
        return draft.rewrite(rule, statement)
    names = [each.name for each in draft.module.operations]
    if not operation and len(names) > 1:
        raise answers.UnclearAnswer(
            "There are several operations. Give the label of the rule to replace, or use words."
        )
    return draft.add(operation or names[0], statement, label)
