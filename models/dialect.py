"""What a request looks like on the wire, and what is sent instead when a server refuses it."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any, Self

import openai

from .catalogue import is_small
from .endpoint import Endpoint
from .protocol import Request

TOO_LONG = re.compile(r"context.(size|length|window)|too (long|many tokens)", re.IGNORECASE)
BAD_KEY = re.compile(r"api.?key", re.IGNORECASE)
"""Gemini and xAI answer a wrong key with 400."""
_ABOUT_THE_LIMIT = re.compile(r"max_(completion_)?tokens|in the completion|output tokens", re.IGNORECASE)
_TOKENS_FOR_THOUGHT = 8192
_LOWEST_LIMIT = 256
_OPTIONAL = {
    "grammar": "grammar",
    "chat_template_kwargs": "chat_template_kwargs",
    "reasoning_effort": "reasoning|think",
    "seed": "seed",
    "response_format": "response_format|json_schema",
    "temperature": "temperature",
    "stream_options": "stream_options",
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_completion_tokens",
}
"""What a reply can do without, and how a refusal names it. One that names nothing costs them in this order."""


@dataclass(frozen=True)
class WireRequest:
    """One request, as it is put to one server."""

    endpoint: Endpoint
    model: str
    request: Request
    thinks: bool
    """The model is taken to reason before it answers, which counts against the token limit."""
    refused: frozenset[str]
    """Options that this server is known to refuse."""
    suspected: tuple[str, ...] = ()
    """Options left out after refusals that named none. Only the last is shown to have been at fault."""
    ceiling: int | None = None

    @property
    def prefill(self) -> str:
        """Other servers refuse, ignore or continue a begun reply, and nothing in the answer tells which."""
        # A line break and the indentation after it are one token, so a model handed only the break cannot indent.
        return self.request.prefill.rstrip("\n") if self.endpoint.embedded else ""

    @property
    def sends_stop(self) -> bool:
        """Servers match a stop string in the model's thoughts too, so it is sent only where there are none."""
        return bool(self.prefill) or (self.endpoint.embedded and not self.thinks)

    @property
    def limit(self) -> int:
        return self.ceiling or self.request.max_tokens + (_TOKENS_FOR_THOUGHT if self.thinks else 0)

    @property
    def unsupported_options(self) -> frozenset[str]:
        """What later requests should leave out, once this one has been accepted."""
        return self.refused.union(self.suspected[-1:])

    def messages(self, begun: str) -> list[Any]:
        turns = [("system", self._system())]
        for prompt, reply in self.request.shots:
            turns += [("user", prompt), ("assistant", reply)]
        turns += [("user", self.request.prompt), ("assistant", begun)]
        return [{"role": role, "content": content} for role, content in turns if content]

    def options(self) -> dict[str, Any]:
        left_out = self.refused.union(self.suspected)
        options = {
            **self._local_options(),
            "response_format": self._response_format(),
            "stream_options": {"include_usage": True},
            "seed": self.request.seed,
            "stop": list(self.request.stop) if self.sends_stop and self.request.stop else None,
            "temperature": self.request.temperature,
            "max_completion_tokens" if "max_tokens" in left_out else "max_tokens": self.limit,
        }
        return {
            name: value
            for name, value in options.items()
            if value is not None and left_out.isdisjoint({name, self._mark(name)})
        }

    def after(self, refusal: openai.APIStatusError) -> Self | None:
        """What to try next. None if nothing that can be changed would help."""
        said = error_text(refusal)
        if self.endpoint.embedded or refusal.status_code not in {400, 413, 422}:
            return None
        # Groq counts the limit against its tokens a minute, and vLLM against the context, before either starts.
        if refusal.status_code == 413 or (TOO_LONG.search(said) and _ABOUT_THE_LIMIT.search(said)):
            return replace(self, ceiling=self.limit // 2) if self.limit // 2 >= _LOWEST_LIMIT else None
        return None if TOO_LONG.search(said) or BAD_KEY.search(said) else self._without_culprit(said)

    def _without_culprit(self, said: str) -> Self | None:
        sent = [name for name in _OPTIONAL if name in self.options()]
        if named := [name for name in sent if re.search(_OPTIONAL[name], said, re.IGNORECASE)]:
            return replace(self, refused=self.refused | {self._mark(named[0])})
        return replace(self, suspected=(*self.suspected, self._mark(sent[0]))) if sent else None

    def _mark(self, option: str) -> str:
        """A server that refuses one schema may take the next."""
        return f"{option} {json.dumps(self.request.json_schema)}" if option == "response_format" else option

    def _local_options(self) -> dict[str, Any]:
        """Thinking is turned off: llama.cpp and vLLM read the template's switch, Ollama and LM Studio the effort."""
        if self.endpoint.hosted:
            return {}
        return {
            "grammar": self.request.grammar,
            "chat_template_kwargs": {"enable_thinking": False},
            "reasoning_effort": None if self.endpoint.embedded else "none",
        }

    def _response_format(self) -> dict[str, Any] | None:
        schema = self.request.json_schema
        if not schema or self.request.grammar or (self.endpoint.hosted and schema.get("type") != "object"):
            return None
        return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}

    def _system(self) -> str:
        """`response_format` at most constrains a reply. It does not show the model the schema."""
        # A small embedded model reads slowly, and is held to the schema anyway.
        if not self.request.json_schema or (self.endpoint.embedded and is_small(self.model)):
            return self.request.system
        schema = json.dumps(self.request.json_schema, separators=(",", ":"), ensure_ascii=False)
        return f"{self.request.system}\n\nReply with one JSON value that fits this schema:\n{schema}".lstrip()


def error_text(refusal: openai.APIStatusError) -> str:
    """What a server said. The library reads only `error.message`, but Gemini sends a list, and xAI a string."""
    body = refusal.body
    return str((body.get("message") or body if isinstance(body, dict) else body) or "")


def until_stop(text: str, request: Request) -> str | None:
    """`text` up to its first stop string, if it has one. They count from where the reply begins as it was asked to."""
    begun = request.prefill.strip()
    anchor = next((each for each in (begun, begun.partition("\n")[0]) if each in text), None)
    if anchor is None:
        return None
    start = text.index(anchor) + len(anchor) if anchor else len(text) - len(text.lstrip())
    ends = [text.find(stop, start) for stop in request.stop]
    return next((text[:end] for end in sorted(ends) if end >= 0), None)
