"""Has the model write a function in several ways, so that its drafts are less likely to share a mistake."""

import ast
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from textwrap import dedent, indent

from ....models.protocol import Request
from ....rules.names import free_names
from ....sandbox.guest.source import try_expression
from ...dialogue import Dialogue
from ..prose import QUOTED
from ..quantities import quantities
from .brief import Brief
from .error_checks import ERROR_WORDS
from .prompts import is_remark, make_request

_WAYS = ("guided", "stepwise", "plain")
_END = ("\n```", "\n\n\n", "\nprint(", "\n#", "\nassert ", "\nif __name__")
_STEP_END = ("``", "#", "\n    return result\n")
_STEP_TRIES = 2
_GUARD = re.compile(r"^    #.*\n    (?:if|elif(?!.*['\"])) (.+):\n +(raise .+)$", re.MULTILINE)
_ILLUSTRATION = re.compile(r"(?i)\W*(?:for example|for instance|examples?\b|e\.g\.|so an?\b)")


@dataclass(frozen=True)
class Completion:
    text: str
    """The reply, which nothing has checked yet."""
    model: str
    is_stepwise: bool = False
    """False for a single step too, since that saw the whole text."""


@dataclass(frozen=True)
class Writer:
    brief: Brief
    dialogue: Dialogue

    def write(self, number: int, examples: Sequence[str], remarks: Collection[str]) -> Completion:
        """The draft of that number. The first in each way is the model's likeliest, and later ones are samples."""
        if self.is_stepwise(number):
            return self._stepwise(number // len(_WAYS), remarks)
        reply = self.dialogue.ask_model(self._request(number, examples))
        return Completion("" if reply.cut_off else reply.text, reply.model)

    def write_ahead(self, numbers: Sequence[int], examples: Sequence[str]) -> None:
        """Where the model can write side by side, it does so now, and `write` finds the replies on record."""
        requests = [self._request(each, examples) for each in numbers if not self.is_stepwise(each)]
        if requests and (slots := self.dialogue.slots(requests[0])) > 1:
            self.dialogue.ask_models(requests[:slots])

    def is_stepwise(self, number: int) -> bool:
        return self._way(number) == "stepwise"

    def _way(self, number: int) -> str:
        return "change" if self.brief.code else _WAYS[number % len(_WAYS)]

    @property
    def _opening(self) -> str:
        return f"```python\ndef {self.brief.signature}:\n"

    def _request(self, number: int, examples: Sequence[str]) -> Request:
        way, brief = self._way(number), self.brief
        seed = number if brief.code else number // len(_WAYS)
        text = "\n".join([brief.text, *examples])
        request = make_request(way, seed, signature=brief.signature, text=text, code=brief.code)
        # Given no docstring, the model writes a long one. An indent is one token, but for its last space.
        prefill = self._opening + ('    """As described."""\n   ' if way == "plain" else "   ")
        tokens = 250 + (len(brief.text) + len(brief.code)) // 2
        return request.model_copy(update={"prefill": prefill, "stop": _END, "max_tokens": tokens})

    def _stepwise(self, seed: int, remarks: Collection[str]) -> Completion:
        """The model sees one sentence at a time, so it can leave none out."""
        steps = [each for each in self.brief.sentences if each not in remarks and not self._is_aside(each)]
        text, model = self._opening, ""
        for sentence in steps:
            text += f"    # {sentence}\n"
            step = self._step(text, sentence, seed)
            if step is None:
                return Completion("", model)
            text, model = text + (step.text if sentence is steps[-1] else _overridable(step.text)), step.model
        return Completion(self._finish(text.removeprefix(self._opening)), model, is_stepwise=len(steps) > 1)

    def _finish(self, body: str) -> str:
        """Errors come first, as they do in rules. A sentence about one often comes last, after a `return`."""
        inputs = (each.name for each in getattr(self.brief.signature, "parameters", ()))
        known = {"len", "sum", "min", "max", "abs", *inputs}
        guards = [
            f"    if {test}:\n        {refusal}\n"
            for test, refusal in _GUARD.findall(body)
            if (node := try_expression(test)) and free_names(node) <= known
        ]
        ending = "    return result\n" if re.search(r"\bresult\b.*=", body) else ""
        return "".join([self._opening, *guards, body, ending])

    def _is_aside(self, sentence: str) -> bool:
        """Under such a sentence the model would make code up. The other ways still show it."""
        is_bare = not (quantities(sentence) or re.search(QUOTED, sentence) or ERROR_WORDS.search(sentence))
        return bool(_ILLUSTRATION.match(sentence)) or (is_bare and is_remark(sentence, self.dialogue))

    def _step(self, text: str, sentence: str, seed: int) -> Completion | None:
        """None if the server does not go on from a begun reply."""
        step = None
        for attempt in range(_STEP_TRIES):
            request = make_request("stepwise", seed * _STEP_TRIES + attempt, signature=self.brief.signature)
            options = {"prefill": f"{text}   ", "stop": _STEP_END, "max_tokens": 160}
            reply = self.dialogue.ask_model(request.model_copy(update=options))
            if not reply.text.startswith(text):
                return None
            code = reply.text.removeprefix(text).rstrip().removesuffix("return result").rstrip()
            code += " (" if reply.cut_off else ""  # What was cut off must not lift.
            step = Completion(code and f"{code}\n", reply.model)
            if _has_numbers(code, sentence) and not code.endswith((":", "(")):
                break
        return step


def _has_numbers(code: str, sentence: str) -> bool:
    held = {each.value + step for each in quantities(code.replace("-", " ")) for step in (-1, 0, 1)}
    return all(each.forms & held for each in quantities(sentence) if each.is_significant)


def _overridable(step: str) -> str:
    """A step that always returns would make the later sentences dead code, so it sets the result instead."""
    try:
        statements = ast.parse(dedent(step)).body
    except (SyntaxError, ValueError):
        return re.sub(r"\breturn ", "result = ", step) if re.search(r"(?m)^    else:", step) else step
    if not _always_ends(statements):
        return step
    return indent(ast.unparse(ast.fix_missing_locations(ast.Module(_assigning(statements), []))), "    ") + "\n"


def _always_ends(statements: Sequence[ast.stmt]) -> bool:
    match statements:
        case [*_, ast.If(_, body, orelse)]:
            return _always_ends(body) and _always_ends(orelse)
        case _:
            return bool(statements) and isinstance(statements[-1], ast.Return | ast.Raise)


def _assigning(statements: Sequence[ast.stmt]) -> list[ast.stmt]:
    match statements:
        case [ast.Return(ast.expr() as value), *_]:
            return [ast.Assign([ast.Name("result", ast.Store())], value)]
        case [ast.If(test, body, orelse), *rest] if _always_ends(body):
            return [ast.If(test, _assigning(body), _assigning([*orelse, *rest]))]
        case [first, *rest]:
            return [first, *_assigning(rest)]
        case _:
            return []
