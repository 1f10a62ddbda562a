"""The models that Forge can ask."""

from ..core.events import Listener
from ..core.model_settings import ModelSettings
from .protocol import Model

__all__ = ["open_model"]


def open_model(settings: ModelSettings, listener: Listener) -> Model:
    """Checks the settings. Nothing is downloaded, started or contacted before the first request."""
    from .routing import Router

    return Router(settings, listener)
