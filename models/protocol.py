"""What Forge asks of a model, and what comes back."""

from collections.abc import Callable
from typing import Any, Literal, Protocol

from pydantic import BaseModel


class Request(BaseModel, frozen=True):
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
    demanding: bool = False
    """Beyond a small model. One that is known to be small declines, at no cost."""


class Reply(BaseModel, frozen=True):
    text: str
    """The whole reply, with the prefill where it was applied."""
    model: str
    cut_off: bool = False
    declined: bool = False
    prompt_tokens: int = 0
    output_tokens: int = 0


class Model(Protocol):
    def complete(self, request: Request) -> Reply:
        """Raises ServiceError when there is no reply to be had."""
        ...

    def close(self) -> None: ...


Ask = Callable[[Request], Reply]
