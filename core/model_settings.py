"""Settings that choose and bound the model. A project may set none of them."""

from pydantic import BaseModel


class ModelSettings(BaseModel):
    provider: str | None = None
    """Unset means `openai-compatible` when there is a `base_url`, otherwise `embedded`."""
    model: str | None = None
    base_url: str | None = None
