"""The flags of a run, as its journal keeps them."""

from pathlib import Path
from typing import Any

from ...core.errors import UsageError
from ...core.secrets import redacted
from ...core.settings import load_settings
from .journal import Journal
from .session import Overrides


def storable(workdir: str | Path | None, flags: dict[str, object]) -> dict[str, Any]:
    """The given flags as JSON, with paths that mean the same from any folder."""
    overrides = {key: value for key in Overrides.model_fields if (value := flags.pop(key, None))}
    given = {key for key, value in flags.items() if value is not None}
    options = load_settings(None, **flags).model_dump(include=given) | ({"workdir": Path(workdir)} if workdir else {})
    return overrides | {key: _value(key, value) for key, value in options.items()}


def in_force(journal: Journal) -> tuple[dict[str, Any], Overrides]:
    """A later flag replaces an earlier one, but allowed paths add up."""
    entries = [entry.value for entry in journal.entries("options")]
    options = {key: value for entry in entries for key, value in entry.items()}
    options["allow"] = [path for entry in entries for path in entry.get("allow", ())]
    overrides = Overrides.model_validate({key: options.pop(key) for key in Overrides.model_fields if key in options})
    return options, overrides


def _value(key: str, value: Any) -> Any:
    if key.endswith("_url") and redacted(value) != value:
        raise UsageError(
            f"--{key.replace('_', '-')} holds a credential, and flags are kept in the run's journal.",
            f"Set FORGE_{key.upper()} instead.",
        )
    if isinstance(value, Path) or (key == "model" and Path(value).is_file()):
        return str(Path(value).expanduser().absolute())
    return value
