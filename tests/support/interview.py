"""A scripted dialogue for the interview, and a judge of the rules that come out of it."""

import json
import math
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from forge.compiler.bench.suites import inputs_of
from forge.compiler.dialogue import Answer, Question
from forge.compiler.interview import interview
from forge.core.errors import BlockedError
from forge.models.protocol import Reply, Request
from forge.rules.evaluate import Evaluator
from forge.rules.load import load

INTENTS = tomllib.loads((Path(__file__).parents[1] / "interview" / "intents.toml").read_text(encoding="utf-8"))
_GBNF = re.compile(r'"(?:\\.|[^"\\])*"|\[[^\]]*\]|\{[\d,]+\}|\w+|[()|?]')


class Waits(Exception):
    """A question had no answer. The argument is the question."""


@dataclass
class Scripted:
    """Takes `answers` in order, then suggestions, as `--auto-approve` does."""

    model: Callable[[Request], Reply]
    answers: list[str] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def ask_model(self, request):
        self.requests.append(request)
        return self.model(request)

    def ask_user(self, question):
        self.questions.append(question)
        if self.answers:
            return Answer(text=self.answers.pop(0))
        if question.suggested is None:
            raise Waits(question)
        return Answer(text=question.suggested, assumed=True)

    def remember(self, _name, _inputs, compute):
        return json.loads(json.dumps(compute()))

    def notify(self, text):
        self.notices.append(text)


def capable(*replies: str, name: str = "large"):
    """Gives `replies` in order, and the last one from then on."""
    left = list(replies)
    return lambda _request: Reply(text=left.pop(0) if len(left) > 1 else left[0], model=name)


def small(replies: dict[str, str] | None = None, seed: int | None = None):
    """Has a reply for some clauses. Otherwise it takes the grammar's first choices, or with `seed` random ones."""

    def model(request: Request) -> Reply:
        if request.demanding:
            return Reply(text="", model="small", declined=True)
        rules = dict(line.split(" ::= ") for line in str(request.grammar).splitlines())
        choose = (lambda options: options[0]) if seed is None else Random(f"{seed}{request}").choice
        scripted = (replies or {}).get(request.prompt.splitlines()[-1])
        return Reply(text=scripted or _expand(_GBNF.findall(rules["root"]), rules, choose), model="small")

    return model


def _expand(tokens: list[str], rules: dict[str, str], choose) -> str:
    options = [""]
    while tokens and (token := tokens.pop(0)) != ")":
        if token == "|":
            options.append("")
            continue
        text = _atom(token, tokens, rules, choose)
        if tokens and tokens[0][0] in "{?":
            least = int((re.findall(r"\d+", tokens.pop(0)) or ["0"])[0])
            text *= choose([least, least, least + 1])
        options[-1] += text
    return choose(options)


def _atom(token: str, tokens: list[str], rules: dict[str, str], choose) -> str:
    if token[0] == '"':
        return json.loads(token)
    if token[0] == "[":
        return {"[a-z]": "f", r"[^\n]": "1"}.get(token) or choose(token[1:-1])
    return _expand(tokens if token == "(" else _GBNF.findall(rules[token]), rules, choose)


def outcome(intent: dict[str, str], dialogue: Scripted) -> tuple[str, str]:
    """`right`, `stopped` or `wrong`, and why."""
    try:
        rules = interview(intent["text"], dialogue)
    except (Waits, BlockedError) as stop:
        return "stopped", str(stop)
    mistake = first_mistake(rules, intent) if "means" in intent else "the intent does not say enough for any rules"
    return ("wrong", f"{mistake}\n{rules}") if mistake else ("right", "")


def first_mistake(rules: str, intent: dict[str, str]) -> str | None:
    """Compares the rules with the intent's meaning around every number that it mentions."""
    name, names, cases = inputs_of(intent)
    module = load(rules)
    operation = next((each for each in module.operations if each.name == name), None)
    if operation is None or len(operation.parameters) != len(names):
        return "the signature differs"
    evaluator = Evaluator(module)
    for values in cases:
        wanted = eval(intent["means"], {"error": ValueError, **dict(zip(names, values, strict=True))})
        arguments = {each.name: value for each, value in zip(operation.parameters, values, strict=True)}
        got = ValueError if evaluator.decide(operation, arguments).raises else evaluator.result(operation, arguments)
        if got != wanted and not (isinstance(got, float) and math.isclose(got, wanted)):
            return f"{arguments}: {got!r}, not {wanted!r}"
    return None
