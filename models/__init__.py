"""The models that Forge can ask."""

from ..core.errors import UsageError
from ..core.events import Listener
from ..core.model_settings import ModelSettings
from ..core.text import suggest
from .protocol import Model

__all__ = ["open_model"]

_PROVIDERS = ("client", "embedded", "openai-compatible")


def open_model(settings: ModelSettings, listener: Listener) -> Model:
    """Checks the settings. Nothing is downloaded, started or contacted before the first request."""
    provider = settings.provider or ("openai-compatible" if settings.base_url else "embedded")
    if provider == "embedded":
        from .embedded import EmbeddedModel

        return EmbeddedModel(settings, listener)
    if provider == "openai-compatible":
        from .server import ServerModel, endpoint_from

        return ServerModel(endpoint_from(settings), listener)
    raise UsageError(f"There is no provider `{provider}`.", suggest(provider, _PROVIDERS))
