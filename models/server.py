"""A model behind an OpenAI-compatible server."""

from dataclasses import replace
from typing import Any

import httpx2
import openai

from ..core.errors import ServiceError, UsageError
from ..core.events import Listener, Notice, Streamed
from ..core.secrets import MASK, redacted
from .budget import list_price
from .catalogue import is_small
from .dialect import BAD_KEY, TOO_LONG, WireRequest, error_text, until_stop
from .endpoint import Endpoint
from .protocol import Reply, Request
from .stream import Received, receive

_TRIES = 3
_CONNECT_SECONDS = 3
_FAULTS = (openai.APIError, httpx2.HTTPError, TimeoutError, ValueError)


class ServerModel:
    """Safe on several threads. What it has learnt of the server only grows, and a lost update is learnt again."""

    def __init__(self, endpoint: Endpoint, listener: Listener) -> None:
        self._endpoint = endpoint
        self._listener = listener
        self._name = endpoint.model
        self._refused = frozenset(endpoint.hosted.unsupported if endpoint.hosted else ())
        self._thinks = bool(endpoint.hosted)
        # The library retries 408, 409, 429, 5xx and failed connections, and honours Retry-After.
        self._client = openai.OpenAI(
            base_url=endpoint.url,
            api_key=endpoint.key or "none",
            max_retries=_TRIES - 1,
            timeout=httpx2.Timeout(endpoint.timeout / _TRIES, connect=_CONNECT_SECONDS),
            http_client=openai.DefaultHttpxClient(trust_env=not endpoint.is_loopback),
        )

    def complete(self, request: Request) -> Reply:
        try:
            self._name = name = self._name or self._only_model()
            if request.needs_large_model and is_small(name):
                return Reply(text="", model=name, declined=True)
            wire, received = self._answer(WireRequest(self._endpoint, name, request, self._thinks, self._refused))
            if received.is_from_ollama:
                self._require_whole_context(wire, received)
        except _FAULTS as error:
            # The cause is left out because it may quote the key.
            raise self._explain(error) from None
        return self._reply(wire, received)

    def slots(self, request: Request) -> int:
        return self._endpoint.slots

    def close(self) -> None:
        self._client.close()

    def model_names(self) -> list[str]:
        """Empty if the server lists none, or does not answer. LM Studio always lists an embedding model too."""
        try:
            names = [str(model.id) for model in self._client.with_options(max_retries=0).models.list().data]
        except (openai.APIError, ValueError, AttributeError, TypeError):
            return []
        return sorted(name for name in names if "embed" not in name.lower())

    def _only_model(self) -> str:
        """A server that lists no models has only one, and takes any name for it."""
        names = self.model_names()
        if len(names) > 1:
            raise UsageError(
                f"{self._endpoint} has several models.", f"Pick one with --model: {', '.join(names[:20])}."
            )
        return names[0] if names else "default"

    def _answer(self, wire: WireRequest) -> tuple[WireRequest, Received]:
        """Not every model's thinking can be turned off. One that runs out of tokens for it gets room from then on."""
        wire, first = self._receive(wire)
        if wire.thinks or not first.is_lost_in_thought(may_hide_thoughts=not self._endpoint.embedded):
            return wire, first
        self._thinks = True
        self._listener(Notice(f"{wire.model} thinks before it answers. Asking again, with room for that."))
        wire, second = self._receive(replace(wire, thinks=True))
        second.prompt_tokens += first.prompt_tokens
        second.output_tokens += first.output_tokens
        return wire, second

    def _receive(self, wire: WireRequest) -> tuple[WireRequest, Received]:
        """The library does not retry once a reply has begun."""

        def show(piece: str) -> None:
            self._listener(Streamed(wire.request.role, self._without_key(piece)))

        tries_left = _TRIES
        while True:
            wire, stream = self._open(wire)
            tries_left -= 1
            try:
                return wire, receive(stream, wire.limit, self._endpoint.timeout, show)
            except (openai.APIError, httpx2.HTTPError, ValueError):
                if not tries_left:
                    raise
                self._listener(Notice("The model's reply broke off. Asking again."))

    def _open(self, wire: WireRequest) -> tuple[WireRequest, Any]:
        """Gives up, one by one, what the server refuses, and remembers that once it accepts."""
        while True:
            try:
                stream = self._client.chat.completions.create(
                    model=wire.model, messages=wire.messages(wire.prefill), stream=True, extra_body=wire.options()
                )
            except openai.APIStatusError as error:
                if (changed := wire.after(error)) is None:
                    raise
                wire = changed
            else:
                self._refused |= wire.unsupported_options
                return wire, stream

    def _require_whole_context(self, wire: WireRequest, received: Received) -> None:
        """Ollama silently drops what does not fit, also while it answers. Only its own route can refuse instead."""
        messages = wire.messages(received.text if received.is_whole else "")
        body = {"model": wire.model, "messages": messages, "stream": False, "options": {"num_predict": 1}}
        url = httpx2.URL(f"{self._client.base_url}").join("../api/chat")
        try:
            self._client.post(str(url), cast_to=object, body=body | {"truncate": False, "shift": False, "think": False})
        except openai.NotFoundError:
            self._listener(Notice("Ollama's /api/chat is hidden, so a prompt that it cuts short goes unnoticed."))

    def _reply(self, wire: WireRequest, received: Received) -> Reply:
        text = wire.prefill + received.text.removeprefix(wire.prefill)
        stopped = None if wire.sends_stop else until_stop(text, wire.request)
        if received.finish_reason == "length" and 0 < received.output_tokens < wire.limit:
            self._listener(Notice(f"The reply was cut short before its limit. {self._more_context()}"))
        return Reply(
            text=self._without_key(text if stopped is None else stopped),
            model=wire.model,
            cut_off=stopped is None and not received.is_whole,
            prompt_tokens=received.prompt_tokens,
            output_tokens=received.output_tokens,
            cost=self._cost(wire.model, received),
        )

    def _more_context(self) -> str:
        if self._endpoint.hosted:
            return "Pick a --model with a longer context."
        variable = "FORGE_MODEL_CONTEXT" if self._endpoint.embedded else "OLLAMA_CONTEXT_LENGTH or the like"
        return f"Give the model a longer context, with {variable}."

    def _cost(self, name: str, received: Received) -> float | None:
        hosted = self._endpoint.hosted
        if hosted is None:
            return 0 if self._endpoint.is_loopback else None
        is_priced = hosted.prices and received.prompt_tokens
        return list_price(hosted.prices, name, received.prompt_tokens, received.output_tokens) if is_priced else None

    def _without_key(self, text: str) -> str:
        # Local servers are given dummy keys such as "x", which are also ordinary text.
        key = self._endpoint.key
        return text.replace(key, MASK) if len(key) >= 8 else text

    def _explain(self, error: Exception) -> ServiceError:
        server = self._endpoint
        if isinstance(error, openai.APIStatusError):
            return self._explain_status(error)
        if isinstance(error, TimeoutError | httpx2.ReadTimeout) or isinstance(error.__cause__, httpx2.ReadTimeout):
            return ServiceError(f"{server} did not answer in time.", "If it is only slow, raise FORGE_MODEL_TIMEOUT.")
        if isinstance(error, openai.APIConnectionError | httpx2.HTTPError):
            way_out = "It may have run out of memory." if server.embedded else "Start it, or correct --base-url."
            return ServiceError(f"{server} cannot be reached: {self._quote(error.__cause__ or error)}", way_out)
        if isinstance(error, openai.APIError):
            return ServiceError(f"{server} failed while answering: {self._quote(error)}", "See the server's log.")
        return ServiceError(f"{server} sent no whole chat completion.", "Check --base-url; it usually ends in /v1.")

    def _explain_status(self, error: openai.APIStatusError) -> ServiceError:
        code, said = error.status_code, error_text(error)
        return ServiceError(f"{self._endpoint} answered {code}: {self._quote(said)}", self._way_out(code, said))

    def _way_out(self, code: int, said: str) -> str:
        variable = self._endpoint.key_variable
        if code == 413:
            return "The prompt is more than the server or your plan allows. Split the work, or pick another --provider."
        if TOO_LONG.search(said):
            return f"{self._more_context()} Or split the work into smaller operations."
        if code == 404:
            return "Check --model and --base-url, which usually ends in /v1."
        if code in {401, 403} or BAD_KEY.search(said):
            return f"Put a valid key in {variable}." if variable else "Only the main --provider is sent a key."
        return "Try again later, or pick another --model."

    def _quote(self, said: object) -> str:
        return " ".join(redacted(self._without_key(str(said))).split())[:300]
