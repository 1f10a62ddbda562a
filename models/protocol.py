"""What Forge asks of a model, and what comes back."""

from typing import Any, Literal, Protocol

from pydantic import BaseModel, Field

CLIENT = "client"
"""The provider that is whoever calls `forge answer`, and the model's name in its replies."""


class Request(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    role: Literal["interviewer", "coder"]
    system: str
    prompt: str
    shots: tuple[tuple[str, str], ...] = ()
    """Worked pairs of prompt and reply, sent as earlier turns."""
    prefill: str = ""
    """How the reply should begin. A provider that cannot force this leaves it to the prompt."""
    json_schema: dict[str, Any] | None = None
    grammar: str | None = None
    """GBNF. Not every provider enforces a schema or a grammar, so the caller checks each reply."""
    stop: tuple[str, ...] = ()
    max_tokens: int = 512
    temperature: float = 0
    seed: int = 0
    needs_large_model: bool = Field(default=False, validation_alias="demanding", serialization_alias="demanding")
    """A model that is known to be small declines, at no cost. Journals and JSON hold it under the alias."""
    stuck: bool = False
    """Earlier attempts have failed, so a stronger model is asked if the user named one."""


class Reply(BaseModel, frozen=True):
    text: str
    """The whole reply, with the prefill where it was applied."""
    model: str
    cut_off: bool = False
    declined: bool = False
    prompt_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """In US dollars at list price, where that is known. A model on this machine costs 0."""


class Model(Protocol):
    def complete(self, request: Request) -> Reply:
        """Raises ServiceError when there is no reply to be had."""
        ...

    def slots(self, request: Request) -> int:
        """How many requests like this one may be in `complete` at once, each on its own thread."""
        ...

    def close(self) -> None: ...
