"""A scripted dialogue for the interview, and scripted models."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from textwrap import dedent, indent

from forge.compiler.dialogue import Answer, Question
from forge.models.protocol import Reply, Request
from forge.rules.evaluate import Evaluator
from forge.rules.load import load


class Waits(Exception):
    """A question had no answer. The argument is the question."""


@dataclass
class Scripted:
    """Takes `answers` in order, then suggestions, as `--auto-approve` does. An answer may be a function of the call."""

    model: Callable[[Request], Reply]
    answers: list = field(default_factory=list)
    side_by_side: int = 1
    requests: list[Request] = field(default_factory=list)
    batches: list[int] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    _replies: dict[str, Reply] = field(default_factory=dict)

    def ask_model(self, request):
        key = request.model_dump_json()
        if key not in self._replies:
            self.requests.append(request)
            self._replies[key] = self.model(request)
        return self._replies[key]

    def ask_models(self, requests):
        self.batches.append(len(requests))
        return list(map(self.ask_model, requests))

    def slots(self, _request):
        return self.side_by_side

    def ask_user(self, question):
        self.questions.append(question)
        if self.answers:
            answer = self.answers.pop(0)
            return Answer(text=answer if isinstance(answer, str) else _result_of(answer, question.call))
        if question.suggested is None:
            raise Waits(question)
        return Answer(text=question.suggested, assumed=True)

    def remember(self, _name, _inputs, compute):
        return json.loads(json.dumps(compute()))

    def notify(self, text):
        self.notices.append(text)


def _result_of(meant, call: str) -> str:
    result = eval(f"meant({call.partition('(')[2]}", {"meant": meant})
    return result if result == "error" else repr(result)


def capable(*replies: str, name: str = "large"):
    """Gives `replies` in order, and the last one from then on."""
    left = list(replies)
    return lambda _request: Reply(text=left.pop(0) if len(left) > 1 else left[0], model=name)


def small(*bodies: str, signatures: Collection[str] = (), remarks: Collection[str] = (), name: str = "small-3b"):
    """Drafts `bodies` in order, and the last one from then on. Like most servers, it does not go on from a prefill."""
    left, heads = list(bodies or ["return open('x').read()"]), list(signatures)

    def reply(request: Request) -> str:
        if request.grammar:
            return "remark" if request.prompt in remarks else "rule"
        if not request.prefill.startswith("```"):
            return f"def {heads.pop(0)}:" if heads else "Sure! \x1b[2J"
        if request.prompt.startswith("def "):
            return "A step is asked for."
        body = dedent(left.pop(0) if len(left) > 1 else left[0]).strip()
        return f"Here:\n```python\n{request.prefill.splitlines()[1]}\n{indent(body, '    ')}\n```"

    return lambda request: Reply(
        text="" if request.needs_large_model else reply(request), model=name, declined=request.needs_large_model
    )


def results(rules: str, *calls: tuple, name: str = "") -> list:
    module = load(rules)
    evaluator, operation = Evaluator(module), module.operation(name) if name else module.operations[0]
    inputs = [dict(zip((each.name for each in operation.parameters), call, strict=True)) for call in calls]
    return [
        "error" if evaluator.decide(operation, each).raises else evaluator.result(operation, each) for each in inputs
    ]
