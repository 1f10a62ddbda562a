"""Reads one streamed reply to its end, or ends it."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from openai import Stream
from openai.types.chat import ChatCompletionChunk
from pydantic import BaseModel

_THOUGHTS = re.compile(
    r"\A\s*<think>(.*?)(?:</think>\s*|\Z)|\A((?:(?!<think>).)*?)^</think>$\s*", re.DOTALL | re.MULTILINE
)
"""Where the chat template opens the thought, the reply holds only its end."""
_NATURAL_END = re.compile(r"stop|end|eos|complete", re.IGNORECASE)
"""Servers name it variously, and have still more names for a reply that they cut short."""
# Far more than an honest server sends for one token, so only one that ignores the token limit is stopped.
_CHARACTERS_A_TOKEN = 32
_CHUNKS_A_TOKEN = 8


class _Message(BaseModel):
    content: str | None = None
    reasoning_content: object = None
    reasoning: object = None


class _Choice(BaseModel):
    delta: _Message | None = None
    message: _Message | None = None
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None

    @property
    def output_tokens(self) -> int:
        """xAI leaves reasoning out of `completion_tokens`, and charges for it."""
        return max(self.completion_tokens or 0, (self.total_tokens or 0) - (self.prompt_tokens or 0))


class _Chunk(BaseModel):
    """What Forge reads of a chunk or of a whole reply. The `openai` library checks no types."""

    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    system_fingerprint: str | None = None


@dataclass
class Received:
    text: str = ""
    finish_reason: str | None = None
    prompt_tokens: int = 0
    output_tokens: int = 0
    is_from_ollama: bool = False
    has_thought: bool = False

    @property
    def is_whole(self) -> bool:
        return bool(_NATURAL_END.match(self.finish_reason or ""))

    def is_lost_in_thought(self, *, may_hide_thoughts: bool) -> bool:
        """A reply that is cut off before its first character was spent on thoughts that the server did not show."""
        is_cut_off = self.finish_reason == "length"
        if self.has_thought:
            return is_cut_off or not self.text.strip()
        return may_hide_thoughts and is_cut_off and not self.text

    def add(self, chunk: _Chunk) -> str:
        self.is_from_ollama |= chunk.system_fingerprint == "fp_ollama"
        if chunk.usage:
            self.prompt_tokens = chunk.usage.prompt_tokens or 0
            self.output_tokens = chunk.usage.output_tokens
        choice = chunk.choices[0] if chunk.choices else _Choice()
        self.finish_reason = choice.finish_reason or self.finish_reason
        return self._add_message(choice.delta or choice.message or _Message())

    def _add_message(self, message: _Message) -> str:
        self.has_thought |= bool(str(message.reasoning_content or message.reasoning or "").strip())
        self.text += message.content or ""
        return message.content or ""


def receive(
    stream: Stream[ChatCompletionChunk], max_tokens: int, seconds: float, show: Callable[[str], None]
) -> Received:
    """Raises TimeoutError after `seconds`, and ValueError for what is not a whole chat completion."""
    # A read time-out alone would never end a server that sends nothing but keep-alive comments.
    deadline = threading.Timer(seconds, stream.close)
    deadline.daemon = True
    deadline.start()
    try:
        return _gather(_chunks(stream), max_tokens, show)
    except Exception as error:
        if deadline.finished.is_set():
            raise TimeoutError from error
        raise
    finally:
        deadline.cancel()
        stream.close()


def _chunks(stream: Stream[ChatCompletionChunk]) -> Iterator[_Chunk]:
    if "json" in stream.response.headers.get("content-type", ""):
        yield _Chunk.model_validate_json(stream.response.read())
        return
    chunks: Iterable[Any] = stream
    for chunk in chunks:
        yield _Chunk.model_validate(chunk, from_attributes=True)


def _gather(chunks: Iterable[_Chunk], max_tokens: int, show: Callable[[str], None]) -> Received:
    received = Received()
    for number, chunk in enumerate(chunks):
        if piece := received.add(chunk):
            show(piece)
        if number > max_tokens * _CHUNKS_A_TOKEN or len(received.text) > max_tokens * _CHARACTERS_A_TOKEN:
            received.finish_reason = "length"
            break
    if not received.finish_reason:
        raise ValueError("the reply has no end")
    if thought := _THOUGHTS.match(received.text):
        received.has_thought |= bool((thought[1] or thought[2] or "").strip())
        received.text = received.text[thought.end() :]
    return received
