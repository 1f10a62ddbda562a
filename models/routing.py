"""Which model gets which request. No provider is asked that the user did not name."""

import re
import threading
from dataclasses import dataclass

from ..core.errors import UsageError
from ..core.events import Event, Listener, Notice, Streamed
from ..core.model_settings import ModelSettings
from ..core.text import suggest
from .protocol import CLIENT, Model, Reply, Request
from .providers import COMPATIBLE, EMBEDDED, HOSTED, NAMES

ROLES = ("interviewer", "coder", "escalation")


@dataclass(frozen=True)
class Route:
    provider: str
    model: str | None = None

    def __str__(self) -> str:
        return "/".join(filter(None, (self.provider, self.model)))


def main_provider(settings: ModelSettings) -> str:
    """The provider that `model`, `base_url` and `api_key_variable` are about."""
    return _require_provider(settings.provider or (COMPATIBLE if settings.base_url else EMBEDDED))


def routes(settings: ModelSettings) -> dict[str, Route]:
    """The route of each role. Without `escalation`, a coder that is stuck keeps its model."""
    return _preset_routes(settings) | dict(map(_parse_route, settings.model_routing))


def route_for(settings: ModelSettings, request: Request) -> Route:
    chosen = routes(settings)
    return chosen.get("escalation" if request.stuck else request.role, chosen[request.role])


def _preset_routes(settings: ModelSettings) -> dict[str, Route]:
    name = main_provider(settings)
    hosted = HOSTED.get(name)
    if settings.preset and (settings.model or not (hosted or name == EMBEDDED)):
        raise UsageError(
            "A preset picks the models of the embedded runtime or of a hosted provider.",
            "Leave out --model or --preset." if settings.model else "Leave out --preset, and name a --model.",
        )
    if settings.model or not hosted:
        return dict.fromkeys(ROLES[:2], Route(name, settings.model))
    quick, strong = Route(name, hosted.quick), Route(name, hosted.strong)
    # A misread intent passes every gate and wrong code does not, so the interview gets the better model first.
    presets = {"fast": (quick, quick), "balanced": (strong, quick, strong), "premium": (strong, strong)}
    return dict(zip(ROLES, presets[settings.preset or "balanced"], strict=False))


def _parse_route(text: str) -> tuple[str, Route]:
    found = re.fullmatch(r"\s*(\w+)\s*=\s*([\w-]+)(?:/(.+?))?\s*", text)
    if not found:
        raise UsageError("A model routing is not ROLE=PROVIDER/MODEL.", "For example: coder=ollama/qwen3-coder.")
    role, provider, model = found[1].lower(), _require_provider(found[2]), found[3]
    if role not in ROLES:
        raise UsageError(f"There is no role `{role}`.", suggest(role, ROLES))
    return role, Route(provider, model or (HOSTED[provider].strong if provider in HOSTED else None))


def _require_provider(provider: str) -> str:
    name = {"llama.cpp": "llamacpp", "lm-studio": "lmstudio"}.get(provider.lower(), provider.lower())
    if name not in NAMES:
        raise UsageError(f"There is no provider `{provider}`.", suggest(name, NAMES))
    return name


class Router:
    """Of replies that come side by side, one is streamed to the listener, so that their pieces are not mixed."""

    def __init__(self, settings: ModelSettings, listener: Listener) -> None:
        self._settings = settings
        self._listener = listener
        self._routes = routes(settings)
        self._models = {route: self._open(route) for route in set(self._routes.values()) if route.provider != CLIENT}
        self._has_escalated = False
        self._streaming = threading.Lock()
        self._thread = threading.local()

    def complete(self, request: Request) -> Reply:
        route = self._route(request)
        if route != self._routes[request.role] and not self._has_escalated:
            self._has_escalated = True
            self._listener(Notice(f"The coder is stuck. Asking {route}."))
        self._thread.is_streamed = self._streaming.acquire(blocking=False)
        try:
            return self._models[route].complete(request)
        finally:
            if self._thread.is_streamed:
                self._streaming.release()

    def slots(self, request: Request) -> int:
        return self._models[self._route(request)].slots(request)

    def close(self) -> None:
        for model in self._models.values():
            model.close()

    def _route(self, request: Request) -> Route:
        route = route_for(self._settings, request)
        if route.provider == CLIENT:
            raise UsageError("The provider `client` is answered within a run.", "Name another --provider.")
        return route

    def _relay(self, event: Event) -> None:
        if not isinstance(event, Streamed) or self._thread.is_streamed:
            self._listener(event)

    def _open(self, route: Route) -> Model:
        settings = self._settings
        is_main = route.provider == main_provider(settings)
        if route.provider == EMBEDDED:
            from .embedded import EmbeddedModel

            if is_main and settings.base_url:
                raise UsageError("The embedded model takes no base URL.", "Leave out --provider or --base-url.")
            return EmbeddedModel(settings.model_copy(update={"model": route.model}), self._relay)
        from .endpoint import endpoint_for
        from .server import ServerModel

        return ServerModel(endpoint_for(route.provider, route.model, settings, is_main=is_main), self._relay)
