"""Asking a model for JSON of a given shape. The reply is checked here, since not every provider enforces a schema."""

from collections.abc import Callable, Sequence
from typing import Annotated, TypeVar

from pydantic import BaseModel, StringConstraints, ValidationError

from ...core.errors import BlockedError
from ...models.protocol import Reply, Request
from ..dialogue import Dialogue
from .replies import whole_text
from .retry import Unusable, retry

T = TypeVar("T", bound=BaseModel)

TRIES = 3
_MOST_FAULTS = 12


Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=600)]


class Doubt(BaseModel, extra="forbid"):
    text: Line
    suggested: Line | None = None


class TooSmall(BlockedError):
    """The model declined a request that needs a large one."""


class StillWrong(BlockedError):
    def __init__(self, what: str, faults: Sequence[str]) -> None:
        help = "Nothing was written. `forge retry` takes a stronger model."
        super().__init__(f"After {TRIES} tries the model's {what} is still wrong: {faults[0]}", help)
        self.faults = faults


def parse_reply(reply: Reply, shape: type[T]) -> T:
    """Raises Unusable. Prose or a fence around the object is passed over."""
    text = whole_text(reply)
    try:
        return shape.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc'])) or 'the reply'}: {each['msg']}" for each in error.errors()[:4])
        raise Unusable("; ".join(faults)) from error


def ask_for(dialogue: Dialogue, shape: type[T], request: Request, what: str, faults_of: Callable[[T], list[str]]) -> T:
    """The first reply that has no fault. A retry is shown the last reply, and what is wrong with it."""
    request = request.model_copy(update={"json_schema": shape.model_json_schema(), "needs_large_model": True})
    replies: list[str] = []

    def attempt(failures: Sequence[Unusable]) -> T:
        asking = request
        if failures:
            listed = ["Correct these faults, and give the whole reply again:", *failures[-1].args[:_MOST_FAULTS]]
            again = {"shots": ((request.prompt, replies[-1]),), "prompt": "\n".join(listed), "seed": len(failures)}
            asking = request.model_copy(update=again)
        reply = dialogue.ask_model(asking)
        replies.append(reply.text)
        require_capable(reply, f"write a {what}")
        if faults := faults_of(found := parse_reply(reply, shape)):
            raise Unusable(*faults)
        return found

    return retry(TRIES, attempt, lambda failures: StillWrong(what, failures[-1].args))


def require_capable(reply: Reply, task: str) -> None:
    if reply.declined:
        raise TooSmall(
            f"{reply.model} is too small to {task}: Forge asks that only of models of 3.5 billion parameters or more.",
            "`forge retry` takes --provider and --model. A small model can still build functions with `forge compile`.",
        )
