"""Settings that choose and bound the model. A project may set none of them."""

import re
from typing import Literal

from pydantic import BaseModel, Field, field_validator


class ModelSettings(BaseModel):
    provider: str | None = None
    """Unset means `openai-compatible` when there is a `base_url`, otherwise `embedded`."""
    model: str | None = None
    base_url: str | None = None
    api_key_variable: str = "FORGE_API_KEY"
    """The name of the environment variable that holds the server's key, so that no settings file holds the key."""
    model_routing: tuple[str, ...] = ()
    """Each is `ROLE=PROVIDER/MODEL`."""
    preset: Literal["fast", "balanced", "premium"] | None = None
    model_timeout: float = Field(default=900, gt=0, le=86_400)
    """Seconds that one reply may take."""
    model_context: int | None = Field(default=None, ge=1024, le=1_048_576)
    """Tokens that the embedded model holds, prompt and reply together. Unset, the model decides."""
    parallel_requests: int | None = Field(default=None, ge=1, le=16)
    """Unset means several for the embedded model on a GPU, otherwise 1."""
    max_calls: int | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, ge=0)
    max_cost: float | None = Field(default=None, ge=0)
    """In US dollars. Like the two before it, for a whole run."""

    @field_validator("model_routing", mode="before")
    @classmethod
    def _from_table(cls, value: object) -> object:
        return [f"{role}={route}" for role, route in value.items()] if isinstance(value, dict) else value

    @field_validator("base_url")
    @classmethod
    def _holds_no_key(cls, url: str | None) -> str | None:
        """Settings are written to a run's journal."""
        if url and re.search(r"//[^/]*@|\?", url):
            raise ValueError("it may hold no password and no query; a key goes in FORGE_API_KEY")
        return url

    @field_validator("api_key_variable")
    @classmethod
    def _is_a_name(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Z_][A-Z\d_]*", name):
            raise ValueError("it takes the upper-case name of a variable, not the key")
        return name
