"""The project's own pyright settings."""

import json
import posixpath
import re
import tomllib
from dataclasses import dataclass
from typing import Any

from pathspec import GitIgnoreSpec

from ...project.model import Project
from ..protocol import GateError

_FILES = ("include", "exclude", "ignore", "strict")
_FOLDERS = ("extraPaths", "stubPath", "typeshedPath")
_JSON_EXTRAS = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_TRAILING_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*[\]}])')
_DEEPEST = 10
"""Files that extend one another."""


@dataclass(frozen=True)
class Settings:
    source: str
    values: dict[str, Any]
    """Paths in them are relative to the project."""

    def selected(self, key: str, paths: list[str]) -> list[str]:
        """Those of `paths` that the patterns of the setting `key` cover."""
        patterns = (re.sub(r"[\[\]]", r"\\\g<0>", pattern) for pattern in self.values.get(key, ()))
        spec = GitIgnoreSpec.from_lines("*" if pattern == "." else f"/{pattern}" for pattern in patterns)
        return list(map(str, spec.match_files(paths)))

    def checked(self, paths: list[str]) -> list[str]:
        if self.values.get("typeCheckingMode") == "off" and not self._rules("error", True):
            return self.selected("strict", paths)
        included = self.selected("include", paths) if self.values.get("include") else paths
        dropped = {*self.selected("exclude", paths), *self.selected("ignore", paths)}
        return [path for path in included if path not in dropped]

    @property
    def relaxed(self) -> list[str]:
        """The rules that the project reports as less than an error."""
        return self._rules(False, "none", "warning", "information")

    def _rules(self, *levels: object) -> list[str]:
        tables = [self.values, *self.values.get("executionEnvironments", ())]
        return sorted({key for table in tables for key in table if key.startswith("report") and table[key] in levels})


def load(project: Project) -> Settings:
    """Read the settings as pyright does, but never from a folder above the project."""
    source = "pyrightconfig.json" if "pyrightconfig.json" in project.files else "pyproject.toml"
    try:
        return Settings(source, _read(project, source, 0) if source in project.files else {})
    except (ValueError, TypeError, AttributeError) as error:
        raise GateError(f"The pyright settings in {source} cannot be read: {error}", "Correct them.") from error


def _read(project: Project, path: str, depth: int) -> dict[str, Any]:
    if path not in project.files or depth > _DEEPEST:
        raise ValueError(f"they extend {path}, which is not in the project or extends itself")
    text = (project.root / path).read_text(encoding="utf-8-sig")
    if path.endswith(".toml"):
        values = tomllib.loads(text).get("tool", {}).get("pyright", {})
    else:
        values = json.loads(_TRAILING_COMMA.sub(r"\1", _JSON_EXTRAS.sub(r"\1", text)))
    folder = posixpath.dirname(path)
    values |= {key: _rebase(folder, values[key]) for key in (*_FILES, *_FOLDERS, "extends") if key in values}
    if wrong := [key for key in _FILES if not isinstance(values.get(key, []), list)]:
        raise ValueError(f"`{wrong[0]}` must be a list")
    inherited = _read(project, values.pop("extends"), depth + 1) if "extends" in values else {}
    return inherited | values


def _rebase(folder: str, paths: str | list[str]) -> Any:
    if isinstance(paths, list):
        return [_rebase(folder, path) for path in paths]
    return posixpath.normpath(posixpath.join(folder, paths))
