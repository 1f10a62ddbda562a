"""Finding the servers that run on this machine, and trying a model out."""

import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass

from ..core.errors import ServiceError
from ..core.events import Event, Listener, Streamed, ignore
from ..core.model_settings import ModelSettings
from . import open_model
from .endpoint import Endpoint, address_of
from .protocol import Request
from .server import ServerModel


@dataclass(frozen=True)
class SpeedReport:
    model: str
    seconds_to_first_token: float
    """With any download, and the loading of the model."""
    output_tokens: int
    tokens_per_second: float | None
    """None where the server does not stream or does not count."""


def running_servers(urls: Iterable[str]) -> dict[str, list[str]]:
    """The models of each server that answers. No key is sent."""
    found: dict[str, list[str]] = {}
    for url in urls:
        with closing(ServerModel(Endpoint(address_of(url), model=None, key="", timeout=6), ignore)) as server:
            if names := server.model_names():
                found[url] = names
    return found


def try_model(settings: ModelSettings, listener: Listener) -> SpeedReport:
    """Has the coder's model write a few lines."""
    moments: list[float] = []

    def relay(event: Event) -> None:
        if isinstance(event, Streamed):
            moments.append(time.monotonic())
        else:
            listener(event)

    request = Request(role="coder", system="", prompt="Write a Python function that reverses a list.", max_tokens=48)
    start = time.monotonic()
    with closing(open_model(settings, relay)) as model:
        reply = model.complete(request)
    if not moments:
        raise ServiceError(f"{reply.model} answered with no text.", "Pick another --model.")
    is_timed = reply.output_tokens > 1 and len(moments) > 1 and moments[-1] > moments[0]
    speed = round((reply.output_tokens - 1) / (moments[-1] - moments[0]), 1) if is_timed else None
    return SpeedReport(reply.model, round(moments[0] - start, 1), reply.output_tokens, speed)
