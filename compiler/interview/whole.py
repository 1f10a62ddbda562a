"""Drafting with a capable model, which writes the whole file in one call and may use all of the language."""

import re
from dataclasses import dataclass, replace

from ...core.errors import BlockedError
from ...core.text import printable
from ...models.protocol import Request
from ...rules.format import rule_text
from ...rules.problems import RulesError
from ...skills.loader import load_skill
from ..dialogue import Dialogue, Question
from .asking import RETRY_TEMPERATURE, TRIES, unfenced
from .draft import Draft, Statement
from .grounding import Evidence, departures, doubts
from .wording.prose import Example, plain, written

TOO_VAGUE = "Name each function and its inputs, and say what it returns in each case; or pass --rules FILE."

_GRAMMAR = r'root ::= ("MODULE " | "QUESTION: " | "REFUSE: " | "# ") [^\x00]+'
_MOST_QUESTIONS = 8
_MOST_PROBLEMS_SHOWN = 8


class Declined(Exception):
    """The model is too small for this."""


class Malformed(Exception):
    """No reply was a valid rules file. The message is the last fault."""


@dataclass(frozen=True)
class Task:
    intent: str
    earlier: Draft | None = None
    feedback: str = ""
    question: str = ""
    """What the feedback answers."""
    said: tuple[str, ...] = ()
    """Earlier feedback and answers."""
    answered: tuple[tuple[str, str], ...] = ()
    """The model's own questions, with the user's answers."""

    @property
    def evidence(self) -> Evidence:
        background = [*self.said, self.question, *(text for pair in self.answered for text in pair)]
        if self.earlier is None:
            return Evidence(self.intent, "\n".join(background))
        return Evidence(self.feedback, "\n".join([self.intent, *background]), self.earlier)


def write(task: Task, dialogue: Dialogue) -> tuple[Draft, list[str]]:
    """A draft, and the doubts about it that the model did not remove when it was shown them."""
    doubted: tuple[Draft, list[str]] | None = None
    rejected, faults = "", []
    for attempt in range(TRIES):
        task, rejected = _reply(task, dialogue, attempt, rejected, faults)
        draft, faults = _checked(rejected, task)
        if draft:
            faults = doubts(draft, task.evidence)
            if not faults or doubted:
                return draft, faults
            doubted = draft, faults
    if doubted:
        return doubted
    raise Malformed(printable(faults[0][:200]))


def _reply(task: Task, dialogue: Dialogue, attempt: int, rejected: str, faults: list[str]) -> tuple[Task, str]:
    """The first reply that is not a question, with the task as the user's answers have left it."""
    skill = load_skill("interviewer")
    while True:
        prompt = skill.render("task", task=task, rejected=rejected[:8000], faults=faults)
        request = Request(
            role="interviewer",
            system=skill.render("system"),
            prompt=f"{skill.render('language')}\n\n{prompt}",
            grammar=_GRAMMAR,
            max_tokens=4096,
            temperature=RETRY_TEMPERATURE if attempt > 1 else 0,
            seed=attempt,
            demanding=True,
        )
        reply = dialogue.ask_model(request)
        if reply.declined:
            raise Declined
        text = "" if reply.cut_off else unfenced(reply.text)
        if text.startswith("REFUSE:"):
            raise BlockedError(f"No rules can be written for this. The model says: {text[7:400].strip()}", TOO_VAGUE)
        questions = re.findall(r"^QUESTION: *(\S.{0,400})", text, re.MULTILINE)
        if not questions:
            return task, text
        task = _ask(task, questions, dialogue)


def _ask(task: Task, questions: list[str], dialogue: Dialogue) -> Task:
    room = _MOST_QUESTIONS - len(task.answered)
    if room <= 0:
        raise BlockedError(f"After {_MOST_QUESTIONS} answers the model still cannot write the rules.", TOO_VAGUE)
    answers = [(question, dialogue.ask_user(Question(text=question)).text) for question in questions[:room]]
    return replace(task, answered=(*task.answered, *answers))


def _checked(text: str, task: Task) -> tuple[Draft | None, list[str]]:
    if not text:
        return None, ["The reply was empty or cut off."]
    try:
        draft = Draft(text)
        if task.earlier:
            return draft, []
        faults = list(departures(draft, task.intent))
        return (None, faults) if faults else (_with_examples(draft, task.intent), [])
    except RulesError as error:
        return None, [f"Line {each.line}: {each.message} {each.help}" for each in error.problems[:_MOST_PROBLEMS_SHOWN]]


def _with_examples(draft: Draft, intent: str) -> Draft:
    """The user's examples go in as written, whether or not the model kept them."""
    for found in written(plain(intent)):
        if isinstance(example := found.code, Example):
            name = example.call.partition("(")[0]
            if name in {operation.name for operation in draft.module.operations}:
                extended = draft.add(name, Statement(f"EXAMPLE {example.call} {example.outcome}", found.text))
                texts = [_without_error_name(rule_text(rule)) for _, rule in extended.rules() if rule.call]
                draft = extended if len(set(texts)) == len(texts) else draft
    return draft


def _without_error_name(example: str) -> str:
    """The user's "is an error" leaves the kind of error to the draft."""
    return re.sub(r"\) RAISES .*", ") RAISES", example)
