"""Small questions to the model, each with its reply checked: not every provider enforces a grammar."""

import re
from collections.abc import Callable
from typing import TypeVar

from ...core.errors import ServiceError
from ...core.text import printable
from ...models.protocol import Request
from ...skills.loader import load_skill
from ..dialogue import Dialogue

T = TypeVar("T")

TRIES = 3
NO_USABLE_REPLY = "The model gave no usable reply"
RETRY_TEMPERATURE = 0.6
_FENCED = re.compile(r"^```\w*\n(.*?)^```", re.DOTALL | re.MULTILINE)


def ask_step(dialogue: Dialogue, step: str, grammar: str, read: Callable[[str], T | None], **values: object) -> T:
    """What `read` makes of the first usable reply to the skill's section `step`."""
    skill = load_skill("interviewer-steps")
    examples = [block.rpartition("\n") for block in skill.render(f"{step} examples").split("\n\n")]
    text = ""
    for attempt in range(TRIES):
        request = Request(
            role="interviewer",
            system=skill.render(f"{step} system"),
            shots=tuple((prompt, reply) for prompt, _, reply in examples),
            prompt=skill.render(step, **values),
            grammar=grammar,
            max_tokens=160,
            temperature=RETRY_TEMPERATURE if attempt else 0,
            seed=attempt,
        )
        reply = dialogue.ask_model(request)
        text = unfenced(reply.text)
        if not reply.cut_off and (value := read(text)) is not None:
            return value
    raise unusable(f"The last was: {printable(text[:120])!r}")


def unfenced(reply: str) -> str:
    fenced = _FENCED.search(reply)
    return (fenced[1] if fenced else reply).strip()


def unusable(detail: str) -> ServiceError:
    return ServiceError(
        f"{NO_USABLE_REPLY} in {TRIES} tries. {detail}",
        "Try another model with --model or --base-url, or write the rules yourself and pass --rules FILE.",
    )
