"""Drafting with a capable model, which writes the whole file in one call and may use all of the language."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.errors import BlockedError
from ...core.text import printable
from ...models.protocol import Reply, Request
from ...rules.diagnostics import RulesError
from ...rules.format import rule_text
from ...rules.rewrite import Draft
from ...skills.loader import load_skill
from ..coder.retry import Unusable, retry
from ..dialogue import Dialogue, Exchange, Question
from .answers import reason
from .asking import BEYOND_RULES, RETRY_TEMPERATURE, TOO_VAGUE, TRIES, strip_fence
from .grounding import UserWords, departures, doubts, is_quote_of
from .pages import Page
from .prose import Example, plain, snippets

_GRAMMAR = r'root ::= ("MODULE " | "QUESTION: " | "REFUSE: " | "# ") [^\x00]+'
_MOST_QUESTIONS = 12
_MOST_PROBLEMS_SHOWN = 8


class Declined(Exception):
    """The model is too small for this."""


class MalformedReply(Exception):
    """No reply was a valid rules file. The message is the last fault."""


@dataclass(frozen=True)
class DraftRequest:
    intent: str
    earlier: Draft | None = None
    feedback: str = ""
    question: str = ""
    """What the feedback answers."""
    said: tuple[str, ...] = ()
    """Earlier feedback and answers."""
    answered: tuple[Exchange, ...] = ()
    """The model's own questions, with the user's answers."""
    outline: str = ""
    """Declarations and signatures that the draft must keep."""
    page: Page | None = None
    """The intent's sections, if it is a page."""

    @property
    def evidence(self) -> UserWords:
        background = [*self.said, self.question, *map(str, self.answered)]
        answers = "\n".join(each.answer.text for each in self.answered)
        if self.earlier is None:
            return UserWords(self.intent, "\n".join(background), answers=answers, page=self.page)
        return UserWords(self.feedback, "\n".join([self.intent, *background]), self.earlier, answers)


@dataclass(frozen=True)
class Drafted:
    draft: Draft
    doubts: list[str]
    """The doubts that the model did not remove when it was shown them."""
    task: DraftRequest
    """As the user's answers have left it."""
    model: str


def write(task: DraftRequest, dialogue: Dialogue) -> Drafted:
    """A draft with doubts is sent back once, and stands if nothing better comes."""
    doubted: list[Drafted] = []
    rejected = ""

    def attempt(failures: Sequence[Unusable]) -> Drafted:
        nonlocal task, rejected
        task, reply = _reply(task, dialogue, len(failures), rejected, list(failures[-1].args) if failures else [])
        rejected = reply.text
        draft = _read_draft(rejected, task)
        found = Drafted(_attribute_answers(draft, task), doubts(draft, task.evidence), task, reply.model)
        if found.doubts and not doubted:
            doubted.append(found)
            raise Unusable(*found.doubts)
        return found

    try:
        return retry(TRIES, attempt, lambda failures: MalformedReply(printable(failures[-1].args[0][:200])))
    except MalformedReply:
        if not doubted:
            raise
        return doubted[0]


def write_again(task: DraftRequest, first: Draft, dialogue: Dialogue) -> Draft | None:
    """A draft that has seen the signatures of `first` and none of its rules. None if it is ungrounded or invalid."""
    request = _request(replace(task, outline=first.outline()), "", [])
    reply = dialogue.ask_model(request.model_copy(update={"temperature": RETRY_TEMPERATURE, "seed": TRIES}))
    try:
        draft = _read_draft(_text(reply), task)
    except Unusable:
        return None
    return draft if _interface(draft) == _interface(first) and not doubts(draft, task.evidence) else None


def _interface(draft: Draft) -> set[object]:
    operations = draft.module.operations
    return {(each.name, each.returns, *((field.name, field.type) for field in each.parameters)) for each in operations}


def _request(task: DraftRequest, rejected: str, faults: list[str]) -> Request:
    skill = load_skill("interviewer")
    prompt = skill.render("task", task=task, rejected=rejected[:8000], faults=faults)
    return Request(
        role="interviewer",
        system=skill.render("system"),
        prompt=f"{skill.render('language')}\n\n{prompt}",
        grammar=_GRAMMAR,
        max_tokens=4096,
        needs_large_model=True,
    )


def _text(reply: Reply) -> str:
    return "" if reply.cut_off else strip_fence(reply.text)


def _reply(
    task: DraftRequest, dialogue: Dialogue, attempt: int, rejected: str, faults: list[str]
) -> tuple[DraftRequest, Reply]:
    """The first reply that is not a question, with the task as the user's answers have left it."""
    sampling = {"temperature": RETRY_TEMPERATURE if attempt > 1 else 0.0, "seed": attempt}
    while True:
        reply = dialogue.ask_model(_request(task, rejected, faults).model_copy(update=sampling))
        if reply.declined:
            raise Declined
        text = _text(reply)
        if text.startswith("REFUSE:"):
            raise BlockedError(f"No rules can be written for this. The model says: {text[7:400].strip()}", BEYOND_RULES)
        questions = re.findall(r"^QUESTION: *(\S.{0,800})", text, re.MULTILINE)
        if not questions:
            return task, reply.model_copy(update={"text": text})
        task = _ask(task, questions, dialogue)


def _ask(task: DraftRequest, questions: list[str], dialogue: Dialogue) -> DraftRequest:
    room = _MOST_QUESTIONS - len(task.answered)
    if room <= 0:
        raise BlockedError(f"After {_MOST_QUESTIONS} answers the model still cannot write the rules.", TOO_VAGUE)
    return replace(task, answered=(*task.answered, *(_exchange(line, dialogue) for line in questions[:room])))


def _exchange(line: str, dialogue: Dialogue) -> Exchange:
    text, _, suggested = (part.strip() for part in line.partition("SUGGESTED:"))
    answer = dialogue.ask_user(Question(text=text, suggested=suggested or None))
    return Exchange(question=text, answer=answer)


def _attribute_answers(draft: Draft, task: DraftRequest) -> Draft:
    """Marks the rules that quote an answer, so that the model's own suggestion never passes for the user's word."""
    own_words = f"{task.intent}\n{task.feedback}"
    for label, because in [(rule.label, rule.because) for _, rule in draft.rules()]:
        sources = [each.answer for each in task.answered if is_quote_of(because, str(each))]
        if sources and not is_quote_of(because, own_words):
            draft = draft.explain(label, reason(min(sources, key=lambda each: not each.assumed), because))
    return draft


def _read_draft(text: str, task: DraftRequest) -> Draft:
    if not text:
        raise Unusable("The reply was empty or cut off.")
    try:
        draft = Draft(text)
        if task.earlier:
            return draft
        if faults := list(departures(draft, task.intent)):
            raise Unusable(*faults)
        return _with_examples(draft, task.intent)
    except RulesError as error:
        shown = error.problems[:_MOST_PROBLEMS_SHOWN]
        raise Unusable(*(f"Line {each.line}: {each.message} {each.help}" for each in shown)) from error


def _with_examples(draft: Draft, intent: str) -> Draft:
    """The user's examples go in as written, whether or not the model kept them."""
    names = {operation.name for operation in draft.module.operations}
    for found in snippets(plain(intent)):
        if isinstance(example := found.code, Example) and example.function in names:
            extended = draft.add(example.function, example.as_rule(found.text))
            texts = [_without_error_name(rule_text(rule)) for _, rule in extended.rules() if rule.call]
            draft = extended if len(set(texts)) == len(texts) else draft
    return draft


def _without_error_name(example: str) -> str:
    """The user's "is an error" leaves the kind of error to the draft."""
    return re.sub(r"\) RAISES .*", ") RAISES", example)
