"""Settings that choose and bound the model. A project may set none of them."""

from pydantic import BaseModel, Field


class ModelSettings(BaseModel):
    provider: str | None = None
    """Unset means `openai-compatible` when there is a `base_url`, otherwise `embedded`."""
    model: str | None = None
    base_url: str | None = None
    api_key_variable: str = "FORGE_API_KEY"
    """The name of the environment variable that holds the server's key, so that no settings file holds the key."""
    model_timeout: float = Field(default=900, gt=0, le=86_400)
    """Seconds that one reply may take."""
