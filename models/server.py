"""A model behind an OpenAI-compatible server."""

import re
from typing import Any

import httpx2
import openai

from ..core.errors import ServiceError, UsageError
from ..core.events import Listener, Notice, Streamed
from ..core.secrets import MASK, redacted
from .budget import list_price
from .catalogue import is_small
from .endpoint import Endpoint
from .protocol import Reply, Request
from .stream import Received, receive

_TRIES = 3
_CONNECT_SECONDS = 3
_TOKENS_FOR_THOUGHT = 8192
"""Most hosted models reason before they answer, and that counts against the limit."""
# What a reply can do without, in the order in which it is given up when a refusal names nothing.
_OPTIONAL = ("grammar", "response_format", "stream_options", "seed", "stop", "temperature", "max_tokens")
_TOO_LONG = re.compile(r"context.(size|length|window)|too (long|many tokens)", re.IGNORECASE)
_BAD_KEY = re.compile(r"api.?key", re.IGNORECASE)
"""Gemini and xAI answer a wrong key with 400."""
_FAULTS = (openai.APIError, httpx2.HTTPError, TimeoutError, ValueError)


class ServerModel:
    def __init__(self, endpoint: Endpoint, listener: Listener) -> None:
        self._endpoint = endpoint
        self._listener = listener
        self._name = endpoint.model
        self._refused: set[str] = set()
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
            if request.demanding and is_small(name):
                return Reply(text="", model=name, declined=True)
            received = self._receive(name, request)
            if received.is_from_ollama:
                self._require_whole_prompt(name, request)
        except _FAULTS as error:
            # The cause is left out because it may quote the key.
            raise self._explain(error) from None
        prefill = self._prefill(request)
        return Reply(
            text=self._without_key(prefill + received.text.removeprefix(prefill)),
            model=name,
            cut_off=received.finish_reason in {"length", "content_filter"},
            prompt_tokens=received.prompt_tokens,
            output_tokens=received.output_tokens,
            cost=self._cost(name, received),
        )

    def close(self) -> None:
        self._client.close()

    def model_names(self) -> list[str]:
        """Empty if the server lists none, or does not answer."""
        try:
            return sorted(str(model.id) for model in self._client.with_options(max_retries=0).models.list().data)
        except (openai.APIError, ValueError, AttributeError, TypeError):
            return []

    def _only_model(self) -> str:
        """A server that lists no models has only one, and takes any name for it."""
        names = self.model_names()
        if len(names) > 1:
            raise UsageError(
                f"{self._endpoint} has several models.", f"Pick one with --model: {', '.join(names[:20])}."
            )
        return names[0] if names else "default"

    def _receive(self, name: str, request: Request) -> Received:
        """The library does not retry once a reply has begun."""

        def show(piece: str) -> None:
            self._listener(Streamed(request.role, self._without_key(piece)))

        tries_left = _TRIES
        while True:
            stream = self._open(name, request)
            tries_left -= 1
            try:
                return receive(
                    stream,
                    request.max_tokens + _TOKENS_FOR_THOUGHT * bool(self._endpoint.hosted),
                    self._endpoint.timeout,
                    show,
                )
            except (openai.APIError, httpx2.HTTPError, ValueError):
                if not tries_left:
                    raise
                self._listener(Notice("The model's reply broke off. Asking again."))

    def _open(self, name: str, request: Request) -> Any:
        """Gives up, one by one, the options that the server refuses, and remembers them once it accepts."""
        refused = set(self._refused)
        while True:
            options = _options(request, refused, is_hosted=bool(self._endpoint.hosted))
            try:
                stream = self._client.chat.completions.create(
                    model=name, messages=_messages(request, self._prefill(request)), stream=True, extra_body=options
                )
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                culprit = None if self._endpoint.embedded else _culprit(error.message, options)
                if culprit is None:
                    raise
                refused.add(culprit)
            else:
                self._refused = refused
                return stream

    def _require_whole_prompt(self, name: str, request: Request) -> None:
        """Ollama silently cuts a prompt that is too long. Only its own route can be told to refuse one instead."""
        body = {"model": name, "messages": _messages(request, ""), "stream": False, "options": {"num_predict": 1}}
        url = httpx2.URL(f"{self._client.base_url}").join("../api/chat")
        try:
            self._client.post(str(url), cast_to=object, body=body | {"truncate": False, "shift": False})
        except openai.NotFoundError:
            self._listener(Notice("Ollama's /api/chat is hidden, so a prompt that it cuts short goes unnoticed."))

    def _cost(self, name: str, received: Received) -> float | None:
        hosted = self._endpoint.hosted
        if hosted is None:
            return 0 if self._endpoint.is_loopback else None
        is_priced = hosted.prices and received.prompt_tokens
        return list_price(hosted.prices, name, received.prompt_tokens, received.output_tokens) if is_priced else None

    def _prefill(self, request: Request) -> str:
        """Other servers refuse, ignore or continue a begun reply, and nothing in the answer tells which."""
        # A line break and the indentation after it are one token, so a model handed only the break cannot indent.
        return request.prefill.rstrip() if self._endpoint.embedded else ""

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
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        variable = self._endpoint.key_variable
        needs_key = f"Put a valid key in {variable}." if variable else "Only the main --provider is sent a key."
        ways_out = {401: needs_key, 403: needs_key, 404: "Check --model and --base-url, which usually ends in /v1."}
        otherwise = needs_key if _BAD_KEY.search(error.message) else "Try again later, or pick another --model."
        way_out = ways_out.get(error.status_code, otherwise)
        if _TOO_LONG.search(error.message):
            way_out = "Split the work into smaller operations, or give the model a longer context."
        return ServiceError(f"{self._endpoint} answered {error.status_code}: {self._quote(said or '')}", way_out)

    def _quote(self, said: object) -> str:
        return " ".join(redacted(self._without_key(str(said))).split())[:300]


def _messages(request: Request, prefill: str) -> list[Any]:
    turns = [("system", request.system)]
    for prompt, reply in request.shots:
        turns += [("user", prompt), ("assistant", reply)]
    turns += [("user", request.prompt), ("assistant", prefill)]
    return [{"role": role, "content": content} for role, content in turns if content]


def _options(request: Request, refused: set[str], *, is_hosted: bool) -> dict[str, Any]:
    schema = {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.json_schema}}
    limit = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
    options = {
        "grammar": None if is_hosted else request.grammar,
        "response_format": schema if request.json_schema and not request.grammar else None,
        "stream_options": {"include_usage": True},
        "seed": request.seed,
        "stop": list(request.stop) or None,
        "temperature": request.temperature,
        limit: request.max_tokens + _TOKENS_FOR_THOUGHT * is_hosted,
    }
    return {name: value for name, value in options.items() if value is not None and name not in refused}


def _culprit(refusal: str, options: dict[str, Any]) -> str | None:
    if _TOO_LONG.search(refusal) or _BAD_KEY.search(refusal):
        return None
    sent = [name for name in _OPTIONAL if name in options]
    return next(iter([name for name in sent if name in refusal] or sent), None)
