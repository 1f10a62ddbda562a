"""Asking a model for JSON of a given shape. The reply is checked here, since not every provider enforces a schema."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from ...core.errors import BlockedError
from ...models.protocol import Reply, Request
from ..dialogue import Dialogue
from .extract import Unusable

T = TypeVar("T", bound=BaseModel)

TRIES = 3
_MOST_FAULTS = 12


class StillWrong(BlockedError):
    def __init__(self, what: str, faults: Sequence[str]) -> None:
        help = "Nothing was written. `forge retry` takes a stronger model."
        super().__init__(f"After {TRIES} tries the model's {what} is still wrong: {faults[0]}", help)
        self.faults = faults


def parsed(reply: Reply, shape: type[T]) -> T:
    """Raises Unusable. Prose or a fence around the object is passed over."""
    if reply.cut_off:
        raise Unusable("the reply ran on past its length limit")
    try:
        return shape.model_validate_json(reply.text[reply.text.find("{") : reply.text.rfind("}") + 1])
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc'])) or 'the reply'}: {each['msg']}" for each in error.errors()[:4])
        raise Unusable("; ".join(faults)) from error


def ask_for(dialogue: Dialogue, shape: type[T], request: Request, what: str, faults_of: Callable[[T], list[str]]) -> T:
    """The first reply that has no fault. A retry is shown the last reply, and what is wrong with it."""
    request, faults = request.model_copy(update={"json_schema": shape.model_json_schema(), "demanding": True}), []
    asking = request
    for seed in range(1, TRIES + 1):
        reply = dialogue.ask_model(asking)
        require_capable(reply, f"write a {what}")
        try:
            if not (faults := faults_of(found := parsed(reply, shape))):
                return found
        except Unusable as error:
            faults = [str(error)]
        listed = "\n".join(["Correct these faults, and give the whole reply again:", *faults[:_MOST_FAULTS]])
        asking = request.model_copy(update={"shots": ((request.prompt, reply.text),), "prompt": listed, "seed": seed})
    raise StillWrong(what, faults)


def require_capable(reply: Reply, task: str) -> None:
    if reply.declined:
        raise BlockedError(
            f"{reply.model} is too small to {task}: Forge asks that only of models of 3.5 billion parameters or more.",
            "`forge retry` takes --provider and --model. A small model can still build functions with `forge compile`.",
        )
