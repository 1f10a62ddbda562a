"""Small questions to a small model. All start alike, so that the server reads only the few tokens at the end."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ....core.text import printable
from ....models.protocol import Request
from ....skills.loader import load_skill
from ...coder.retry import Unusable, retry
from ...dialogue import Dialogue, Question
from ..asking import RETRY_TEMPERATURE, TRIES, no_usable_reply

T = TypeVar("T")


def alternatives(options: Sequence[str]) -> str:
    """As GBNF."""
    return f"({' | '.join(json.dumps(each, ensure_ascii=False) for each in options)})"


@dataclass
class Prompter:
    text: str
    dialogue: Dialogue
    from_user: dict[str, str] = field(default_factory=dict)
    """The user's answers, by question. A design that is made anew asks none again."""
    _answered: str = ""
    _is_continuing: bool = True
    """The model goes on from a begun reply, which keeps it closest to the examples. Only the embedded one can."""

    def ask(self, question: str, grammar: str, pattern: str, form: str, *, keep: bool = False) -> str:
        """An answer that starts with `pattern`. With `keep`, later questions see this one and its answer."""

        def attempt(failures: Sequence[Unusable]) -> str:
            reply = self._reply(question, grammar, form, len(failures)).removeprefix(question).strip()
            if not (found := re.match(pattern, reply.partition("\n")[0], re.IGNORECASE)):
                raise Unusable(f"Asked `{question}`, it said: {printable(reply[:100])}")
            return found[0].lower()

        answer = retry(TRIES, attempt, lambda failures: no_usable_reply(failures[-1].args[0]))
        self._answered += f"{question} {answer}\n" if keep else ""
        return answer

    def _reply(self, question: str, grammar: str, form: str, seed: int) -> str:
        """Another server may ignore the grammar too, so it is told the `form`."""
        skill, begun = load_skill("designer"), self._answered + question
        examples = (each.partition("\n---\n") for each in skill.render("examples").split("\n===\n"))
        request = Request(
            role="interviewer",
            system=skill.render("system"),
            shots=tuple((prompt, reply) for prompt, _, reply in examples),
            prompt=self.text,
            prefill=begun,
            grammar=f'root ::= " " {grammar} "\\n"?',
            max_tokens=64,
            temperature=RETRY_TEMPERATURE if seed else 0,
            seed=seed,
        )
        if self._is_continuing and (text := self.dialogue.ask_model(request).text).startswith(begun):
            return text.removeprefix(begun)
        self._is_continuing = False
        asked = {"prompt": f"{self.text}\n{begun}\nAnswer only this last question, with {form}.", "prefill": ""}
        return self.dialogue.ask_model(request.model_copy(update=asked)).text.strip()

    def settle(self, question: str, answer: str) -> str:
        """Later questions see this as the model's own answer."""
        self._answered += f"{question} {answer}\n"
        return answer

    def ask_user(self, question: Question) -> str:
        if question.text not in self.from_user:
            self.from_user[question.text] = self.dialogue.ask_user(question).text
        return self.from_user[question.text]

    def confirms(self, question: str) -> bool:
        return self.choose(question, {"yes": True, "no": False})

    def choose(self, question: str, options: Mapping[str, T], *, keep: bool = False) -> T:
        """The options' names are in lower case. The model is not asked where there is only one."""
        if len(options) == 1:
            return next(iter(options.values()))
        pattern = "|".join(map(re.escape, sorted(options, key=len, reverse=True)))
        form = f"one of: {'; '.join(options)}"
        return options[self.ask(question, alternatives(list(options)), rf"(?:{pattern})(?!\w)", form, keep=keep)]
