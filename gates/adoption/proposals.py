"""A setting that `forge init` works out from the project."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Proposal:
    key: str
    """As it is written in `[tool.forge]`."""
    value: object
    reason: str = ""
    """A sentence, which becomes the comment above the setting."""
