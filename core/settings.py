"""Settings in layers: defaults, the user's file, the project's table, the environment, flags."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_origin

import yaml
from pydantic import ConfigDict, Field, ValidationError

from .check_settings import CheckSettings, Waiver
from .errors import UsageError
from .folders import home
from .model_settings import ModelSettings
from .suite_settings import SuiteSettings
from .text import suggest

FORMAT = 1


class Settings(ModelSettings, CheckSettings, SuiteSettings):
    model_config = ConfigDict(extra="forbid", frozen=True)

    version: Literal[1] = FORMAT
    advisories: Path | None = None
    """An OSV export, as a zip or a folder. Unset means that the OSV service is asked."""
    osv_url: str = "https://api.osv.dev"
    advisories_url: str = "https://osv-vulnerabilities.storage.googleapis.com/PyPI/all.zip"
    """Where `forge advisories update` fetches the export."""
    isolation: Literal["auto", "bubblewrap", "landlock", "seatbelt", "e2b", "none"] = "auto"
    build_from_source: tuple[str, ...] = ()
    """Packages with no wheel whose build script may run, outside the sandbox."""
    coder: Literal["auto", "model", "rules"] = "auto"
    attempts: int = Field(default=8, ge=1)
    """How often the model may try one function before the run is blocked."""
    profile: bool = True
    """Whether a build ends with time and memory profiles."""
    signing_key: Path | None = None
    """The SSH key that signs attestations."""
    nats_url: str | None = None
    """A NATS server that is told of a run's events."""


PROJECT_KEYS = frozenset({*CheckSettings.model_fields, *SuiteSettings.model_fields, "version", "coder", "attempts"})
"""A checked-out project is not trusted to pick a model, an advisory source or the sandbox."""


def load_settings(project: Path | None = None, **flags: object) -> Settings:
    """The settings in force for the folder `project`. A flag of None was not given."""
    values: dict[str, Any] = {}
    for source, layer in layers(project, flags):
        _validate(source, layer)
        values |= layer
    _validate("the settings", values)
    return Settings.model_validate(values)


def layers(project: Path | None, flags: Mapping[str, object]) -> list[tuple[str, dict[str, Any]]]:
    """Each source's name and values, weakest first."""
    user_file = home() / "config.yaml"
    return [
        (str(user_file), _user_values(user_file)),
        ("[tool.forge] in pyproject.toml", _project_values(project) if project else {}),
        ("the FORGE_* variables", _environment_values()),
        ("the command line", {key: value for key, value in flags.items() if value is not None}),
    ]


def _user_values(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        return _as_table(str(path), yaml.safe_load(path.read_bytes()) or {})
    except (OSError, yaml.YAMLError, RecursionError) as error:
        raise UsageError(f"{path} cannot be read: {error}", "Correct or remove the file.") from error


def _project_values(project: Path) -> dict[str, Any]:
    path = project / "pyproject.toml"
    if not path.is_file():
        return {}
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"pyproject.toml cannot be read: {error}", "Make it valid UTF-8 TOML.") from error
    values = _as_table("[tool.forge]", _as_table("[tool]", document.get("tool", {})).get("forge", {}))
    for key in values:
        if key in Settings.model_fields and key not in PROJECT_KEYS:
            raise UsageError(
                f"A project may not set `{key}` in [tool.forge].",
                f"Set it in {home() / 'config.yaml'} or as FORGE_{key.upper()}.",
            )
    return values


def _environment_values() -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, field in Settings.model_fields.items():
        # FORGE_VERSION is what CI scripts tend to call the release that they install.
        if key != "version" and (text := os.environ.get(f"FORGE_{key.upper()}")):
            is_list = get_origin(field.annotation) is tuple
            values[key] = [item.strip() for item in text.split(",")] if is_list else text
    return values


def _as_table(source: str, table: object) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise UsageError(f"{source} must be a table of settings.", "Write one name and value a line.")
    return {str(key).replace("-", "_"): value for key, value in table.items()}


def _validate(source: str, layer: Mapping[str, Any]) -> None:
    try:
        Settings.model_validate(layer)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            known = Waiver.model_fields if key.startswith("waivers.") else Settings.model_fields
            raise UsageError(f"Unknown setting `{key}` in {source}.", suggest(str(first["loc"][-1]), known)) from error
        if not key:
            raise UsageError(f"In {source}, {first['msg'].removeprefix('Value error, ')}.", "Correct it.") from error
        raise UsageError(f"`{key}` in {source} is wrong: {first['msg']}.", "Correct or remove it.") from error
