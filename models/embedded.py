"""The model that Forge runs itself."""

from itertools import pairwise
from pathlib import Path

from ..core.errors import ServiceError, UsageError
from ..core.events import Listener, Notice
from ..core.model_settings import ModelSettings
from .catalogue import CATALOGUE, Entry, find_entry, is_small, suitable
from .endpoint import Endpoint
from .hardware import find_gpus, idle_gpu_advice
from .protocol import Reply, Request
from .runtime import Runtime, this_machine
from .server import ServerModel
from .weights import cached, fetch

_CONTEXT_OF_A_FILE = 8192


class EmbeddedModel:
    def __init__(self, settings: ModelSettings, listener: Listener) -> None:
        self._preset = settings.preset
        self._wanted = _named(settings.model) if settings.model else None
        self._timeout = settings.model_timeout
        self._listener = listener
        self._chosen: tuple[str, Path, int] | None = None
        self._runtime: Runtime | None = None
        self._server: ServerModel | None = None

    def complete(self, request: Request) -> Reply:
        self._chosen = self._chosen or self._choose()
        name, weights, context = self._chosen
        if request.demanding and is_small(name):
            return Reply(text="", model=name, declined=True)
        if self._server is None:
            self._runtime = runtime = Runtime(weights, context)
            endpoint = Endpoint(f"{runtime.address}/v1", name, runtime.key, self._timeout, embedded=True)
            self._server = ServerModel(endpoint, self._listener)
        return self._server.complete(request)

    def close(self) -> None:
        for part in filter(None, (self._server, self._runtime)):
            part.close()
        self._server = self._runtime = None

    def _choose(self) -> tuple[str, Path, int]:
        machine = this_machine()
        if not machine.gpu and (gpus := find_gpus()):
            self._listener(Notice(idle_gpu_advice(gpus)))
        if isinstance(self._wanted, Path):
            return self._wanted.stem, self._wanted, _CONTEXT_OF_A_FILE
        entries = [self._wanted] if self._wanted else suitable(machine)
        entry, weights = best_to_be_had(_for_preset(entries, self._preset), self._listener)
        return entry.name, weights, entry.context


def _for_preset(entries: list[Entry], preset: str | None) -> list[Entry]:
    """Unless `premium` is asked for, no run starts with a download that it does not need."""
    if preset == "premium":
        return entries
    ordered = entries[::-1] if preset == "fast" else entries
    return [entry for entry in ordered if cached(entry)] or ordered


def best_to_be_had(entries: list[Entry], listener: Listener) -> tuple[Entry, Path]:
    """The first that is on disk or that the hub gives."""
    for entry, following in pairwise(entries):
        try:
            return entry, fetch(entry, listener)
        except ServiceError as error:
            listener(Notice(f"{error.message} Trying {following.name}."))
    return entries[-1], fetch(entries[-1], listener)


def _named(name: str) -> Entry | Path:
    if entry := find_entry(name):
        return entry
    if (path := Path(name).expanduser()).is_file():
        return path.absolute()
    names = ", ".join(entry.name for entry in CATALOGUE)
    raise UsageError(
        f"`{name}` is neither a file nor a model that Forge knows.", f"Name a GGUF file, or one of {names}."
    )
