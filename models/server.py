"""A model behind an OpenAI-compatible server."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

import httpx2
import openai

from ..core.errors import ServiceError, UsageError
from ..core.events import Listener, Notice, Streamed
from ..core.model_settings import ModelSettings
from .catalogue import is_small
from .protocol import Reply, Request
from .stream import Received, receive

_TRIES = 3
_CONNECT_SECONDS = 3
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
# What a reply can do without, in the order in which it is given up when a refusal names nothing.
_OPTIONAL = ("grammar", "response_format", "stream_options", "seed", "stop", "temperature", "max_tokens")
_TOO_LONG = re.compile(r"context.(size|length|window)|too (long|many tokens)", re.IGNORECASE)
_FAULTS = (openai.APIError, httpx2.HTTPError, TimeoutError, ValueError)


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str | None
    key: str = field(repr=False)
    timeout: float
    key_variable: str = ""
    embedded: bool = False

    def __str__(self) -> str:
        url = httpx2.URL(self.url).copy_with(userinfo=b"", query=None)
        return "The embedded runtime" if self.embedded else f"The model server at {url}"


def endpoint_from(settings: ModelSettings) -> Endpoint:
    url = _http_url(settings.base_url or "")
    variable = settings.api_key_variable
    # OpenAI's own variable is set on many machines, and must not be sent to whichever server is named.
    if url.host == "api.openai.com" and variable not in os.environ:
        variable = "OPENAI_API_KEY"
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds characters that no key has.", "Set it to the key alone.")
    address = str(url.copy_with(path="/v1") if url.path == "/" else url)
    return Endpoint(address, settings.model, key, settings.model_timeout, variable)


def _http_url(text: str) -> httpx2.URL:
    way_out = "Give one such as --base-url http://localhost:11434/v1."
    try:
        url = httpx2.URL(text.strip())
    except httpx2.InvalidURL as error:
        raise UsageError("The base URL is not a URL.", way_out) from error
    if url.scheme not in {"http", "https"} or not url.host:
        raise UsageError("A model server needs a base URL that starts with http:// or https://.", way_out)
    return url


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
            http_client=openai.DefaultHttpxClient(trust_env=httpx2.URL(endpoint.url).host not in _LOOPBACK),
        )

    def complete(self, request: Request) -> Reply:
        try:
            self._name = name = self._name or self._only_model()
            if request.demanding and is_small(name):
                return Reply(text="", model=name, declined=True)
            received = self._receive(name, request)
        except _FAULTS as error:
            # The cause is left out because it may quote the key.
            raise self._explain(error) from None
        prefill = self._prefill(request)
        return Reply(
            text=self._without_key(prefill + received.text.removeprefix(prefill)),
            model=name,
            cut_off=received.finish_reason in {None, "length", "content_filter"},
            prompt_tokens=received.prompt_tokens,
            output_tokens=received.output_tokens,
        )

    def close(self) -> None:
        self._client.close()

    def _only_model(self) -> str:
        try:
            names = sorted(str(model.id) for model in self._client.models.list().data)
        except (openai.APIStatusError, ValueError, AttributeError, TypeError):
            names = []  # A server that lists no models has only one, and takes any name for it.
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
                return receive(stream, request.max_tokens, self._endpoint.timeout, show)
            except (openai.APIError, httpx2.HTTPError, ValueError):
                if not tries_left:
                    raise
                self._listener(Notice("The model's reply broke off. Asking again."))

    def _open(self, name: str, request: Request) -> Any:
        """Gives up, one by one, the options that the server refuses, and remembers them once it accepts."""
        refused = set(self._refused)
        while True:
            options = _options(request, refused)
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

    def _prefill(self, request: Request) -> str:
        """Other servers refuse, ignore or continue a begun reply, and nothing in the answer tells which."""
        # A line break and the indentation after it are one token, so a model handed only the break cannot indent.
        return request.prefill.rstrip() if self._endpoint.embedded else ""

    def _without_key(self, text: str) -> str:
        # Local servers are given dummy keys such as "x", which are also ordinary text.
        key = self._endpoint.key
        return text.replace(key, "[key]") if len(key) >= 8 else text

    def _explain(self, error: Exception) -> ServiceError:
        server = self._endpoint
        if isinstance(error, openai.APIStatusError):
            return self._explain_status(error)
        if isinstance(error, TimeoutError) or isinstance(error.__cause__, httpx2.ReadTimeout):
            return ServiceError(f"{server} did not answer in time.", "If it is only slow, raise FORGE_MODEL_TIMEOUT.")
        if isinstance(error, openai.APIConnectionError | httpx2.HTTPError):
            way_out = "It may have run out of memory." if server.embedded else "Start it, or correct --base-url."
            return ServiceError(f"{server} cannot be reached: {self._quote(error.__cause__ or error)}", way_out)
        if isinstance(error, openai.APIError):
            return ServiceError(f"{server} failed while answering: {self._quote(error)}", "See the server's log.")
        return ServiceError(f"{server} sent no valid chat completion.", "Check --base-url; it usually ends in /v1.")

    def _explain_status(self, error: openai.APIStatusError) -> ServiceError:
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        needs_key = f"Put a valid key in {self._endpoint.key_variable}."
        ways_out = {401: needs_key, 403: needs_key, 404: "Check --model and --base-url, which usually ends in /v1."}
        way_out = ways_out.get(error.status_code, "Try again later, or pick another --model.")
        if _TOO_LONG.search(error.message):
            way_out = "Split the work into smaller operations, or pick a model with a longer context."
        return ServiceError(f"{self._endpoint} answered {error.status_code}: {self._quote(said or '')}", way_out)

    def _quote(self, said: object) -> str:
        return " ".join(self._without_key(str(said)).split())[:300]


def _messages(request: Request, prefill: str) -> list[Any]:
    turns = [("system", request.system)]
    for prompt, reply in request.shots:
        turns += [("user", prompt), ("assistant", reply)]
    turns += [("user", request.prompt), ("assistant", prefill)]
    return [{"role": role, "content": content} for role, content in turns if content]


def _options(request: Request, refused: set[str]) -> dict[str, Any]:
    schema = request.json_schema and {
        "type": "json_schema",
        "json_schema": {"name": "reply", "schema": request.json_schema},
    }
    options = {
        "grammar": request.grammar,
        "response_format": None if request.grammar else schema,
        "stream_options": {"include_usage": True},
        "seed": request.seed,
        "stop": list(request.stop) or None,
        "temperature": request.temperature,
        "max_completion_tokens" if "max_tokens" in refused else "max_tokens": request.max_tokens,
    }
    return {name: value for name, value in options.items() if value is not None and name not in refused}


def _culprit(refusal: str, options: dict[str, Any]) -> str | None:
    if _TOO_LONG.search(refusal):
        return None
    sent = [name for name in _OPTIONAL if name in options]
    return next(iter([name for name in sent if name in refusal] or sent), None)
