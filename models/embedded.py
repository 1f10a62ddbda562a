"""The model that Forge runs itself."""

import threading
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from ..core.errors import ServiceError, UsageError
from ..core.events import Listener, Notice
from ..core.model_settings import ModelSettings
from .catalogue import CATALOGUE, Machine, ModelEntry, find_entry, is_small, is_tiny, suitable
from .endpoint import Endpoint
from .hardware import find_gpus, idle_gpu_advice
from .protocol import Reply, Request
from .runtime import Runtime, this_machine
from .server import ServerModel
from .weights import cached, fetch

_CONTEXT_OF_A_FILE = 16_384
_SLOTS_ON_A_GPU = 4
_FEWEST_CHARACTERS_A_TOKEN = 2


@dataclass(frozen=True)
class _Choice:
    name: str
    weights: Path
    context: int
    slots: int


class EmbeddedModel:
    def __init__(self, settings: ModelSettings, listener: Listener) -> None:
        self._settings = settings
        self._wanted = _find_model(settings.model) if settings.model else None
        self._listener = listener
        self._lock = threading.Lock()
        self._choice: _Choice | None = None
        self._runtime: Runtime | None = None
        self._server: ServerModel | None = None

    def complete(self, request: Request) -> Reply:
        choice = self._choose_once()
        if request.needs_large_model and is_small(choice.name):
            return Reply(text="", model=choice.name, declined=True)
        return self._start(choice).complete(request)

    def slots(self, request: Request) -> int:
        """The slots share one context, and all of their requests fail if it fills up."""
        choice = self._choose_once()
        tokens = len(request.model_dump_json()) // _FEWEST_CHARACTERS_A_TOKEN + request.max_tokens
        return max(min(choice.slots, choice.context // tokens), 1)

    def close(self) -> None:
        for part in filter(None, (self._server, self._runtime)):
            part.close()
        self._server = self._runtime = None

    def _choose_once(self) -> _Choice:
        with self._lock:
            self._choice = self._choice or self._choose()
            return self._choice

    def _start(self, choice: _Choice) -> ServerModel:
        with self._lock:
            if self._server is None:
                self._runtime = runtime = Runtime(choice.weights, choice.context, choice.slots)
                timeout = self._settings.model_timeout
                endpoint = Endpoint(f"{runtime.address}/v1", choice.name, runtime.key, timeout, embedded=True)
                self._server = ServerModel(endpoint, self._listener)
            return self._server

    def _choose(self) -> _Choice:
        machine, settings = this_machine(), self._settings
        if not machine.gpu and (gpus := find_gpus()):
            self._listener(Notice(idle_gpu_advice(gpus)))
        name, weights, context = self._weights(machine)
        slots = _SLOTS_ON_A_GPU if weights.stat().st_size < machine.gpu_memory else 1
        return _Choice(name, weights, settings.model_context or context, settings.parallel_requests or slots)

    def _weights(self, machine: Machine) -> tuple[str, Path, int]:
        if isinstance(self._wanted, Path):
            return self._wanted.stem, self._wanted, _CONTEXT_OF_A_FILE
        entries = [self._wanted] if self._wanted else suitable(machine)
        entry, weights = fetch_first(_for_preset(entries, self._settings.preset), self._listener)
        return entry.name, weights, entry.context


def _for_preset(entries: list[ModelEntry], preset: str | None) -> list[ModelEntry]:
    """Unless `premium` is asked for, no run starts with a download that it does not need. A tiny model comes last."""
    if preset == "premium":
        return entries
    tiny = [entry for entry in entries if is_tiny(entry.name)]
    ordered = [entry for entry in (entries[::-1] if preset == "fast" else entries) if entry not in tiny]
    return (list(filter(cached, ordered)) or ordered) + tiny


def fetch_first(entries: list[ModelEntry], listener: Listener) -> tuple[ModelEntry, Path]:
    """The first of the models that is on disk or that the hub gives, and its file."""
    for entry, following in pairwise(entries):
        try:
            return entry, fetch(entry, listener)
        except ServiceError as error:
            listener(Notice(f"{error.message} Trying {following.name}."))
    return entries[-1], fetch(entries[-1], listener)


def _find_model(name: str) -> ModelEntry | Path:
    if entry := find_entry(name):
        return entry
    if (path := Path(name).expanduser()).is_file():
        return path.absolute()
    names = ", ".join(entry.name for entry in CATALOGUE)
    raise UsageError(
        f"`{name}` is neither a file nor a model that Forge knows.", f"Name a GGUF file, or one of {names}."
    )
