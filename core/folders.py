"""Where Forge keeps its own files."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def home() -> Path:
    """What the user would miss: settings, skills and journals."""
    return Path(os.environ.get("FORGE_HOME") or "~/.forge").expanduser().absolute()


def cache() -> Path:
    """What Forge can fetch or build again: tools, environments, models and results."""
    return Path(os.environ.get("FORGE_CACHE") or user_cache_path("forge")).expanduser().absolute()
