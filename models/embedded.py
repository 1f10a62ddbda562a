"""The model that Forge runs itself."""

from itertools import pairwise
from pathlib import Path

from ..core.errors import ServiceError, UsageError
from ..core.events import Listener, Notice
from ..core.model_settings import ModelSettings
from .catalogue import CATALOGUE, Entry, find_entry, is_small, suitable
from .protocol import Reply, Request
from .runtime import Runtime, this_machine
from .server import Endpoint, ServerModel
from .weights import cached, fetch

_CONTEXT_OF_A_FILE = 8192


class EmbeddedModel:
    def __init__(self, settings: ModelSettings, listener: Listener) -> None:
        if settings.base_url:
            raise UsageError("The embedded model takes no base URL.", "Leave out --provider or --base-url.")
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
        if isinstance(self._wanted, Path):
            return self._wanted.stem, self._wanted, _CONTEXT_OF_A_FILE
        entries = [self._wanted] if self._wanted else suitable(this_machine())
        entry, weights = first_available(entries, self._listener)
        return entry.name, weights, entry.context


def first_available(entries: list[Entry], listener: Listener) -> tuple[Entry, Path]:
    """A model on disk comes before a better one on the hub: no run starts with a download that it does not need."""
    for entry in entries:
        if weights := cached(entry):
            return entry, weights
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
