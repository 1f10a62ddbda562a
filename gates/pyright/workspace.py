"""The copy that pyright reads: laid out as the project installs, with its ignore comments disarmed."""

import json
import posixpath
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ...project.layout import lay_out
from ...project.model import Project
from ..protocol import GateError
from .settings import Settings

_IGNORE = re.compile(r"\b(type|pyright):(\s*)ignore\b")
_FILE_DIRECTIVE = re.compile(r"#(\s*)pyright:(?!\s*strict\s*$)", re.MULTILINE)
_SKIPPED_NAME = re.compile(r"(^|(?<=/))(?=\.|(node_modules|__pycache__)/)|[*?]")
"""pyright passes over these even when a file is named, and takes the last two for wildcards."""
_NOT_PASSED_ON = {"include", "exclude", "ignore", "strict", "venv", "venvPath", "verboseOutput"}


class ProjectCopy:
    def __init__(
        self, project: Project, settings: Settings, files: Iterable[str], folder: Path, products: Mapping[str, bytes]
    ) -> None:
        self.project, self.settings = project, settings
        self.layout = lay_out(project, folder, products)
        self.root = self.layout.root
        self.places = {original: copy for copy, original in self.layout.paths.items()}
        self.copies = {path: self.root / _visible(self.places[path]) for path in files}
        self.originals = {copy: path for path, copy in self.copies.items()}
        self.texts = {path: _text(project, path) for path in self.copies}
        for path, copy in self.copies.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(_disarm(self.texts[path]), encoding="utf-8")
        self._add_neighbours()

    def disarm_whole_file(self, path: str, decorators: Iterable[int]) -> None:
        """Also drop what loosens more than a line. Every position stays as it was."""
        lines = _FILE_DIRECTIVE.sub(r"#\1PYRIGHT ", _disarm(self.texts[path])).split("\n")
        for line in decorators:
            lines[line - 1] = lines[line - 1].replace("@", "#", 1)
        self.copies[path].write_text("\n".join(lines), encoding="utf-8")

    def config(self, name: str, files: list[str]) -> Path:
        values = self.settings.values
        config = {key: value for key, value in self._relocate(values).items() if key not in _NOT_PASSED_ON}
        config |= {
            "include": self._relative(files),
            "strict": self._relative(self.settings.selected("strict", files)),
            "extraPaths": self._extra_paths(values),
        }
        if "executionEnvironments" in values:
            config["executionEnvironments"] = [
                self._relocate(table) | {"extraPaths": self._extra_paths(values | table)}
                for table in values["executionEnvironments"]
            ]
        path = self.root / f"pyright-{name}.json"
        path.write_text(json.dumps(config, default=str), encoding="utf-8")
        return path

    def _add_neighbours(self) -> None:
        """A script whose folder was renamed still imports what lies beside it."""
        folders = {posixpath.dirname(self.places[path]) for path in self.copies}
        for place in self.layout.paths:
            renamed = self.root / _visible(place)
            if place.endswith((".py", ".pyi")) and posixpath.dirname(place) in folders and not renamed.exists():
                renamed.write_bytes((self.root / place).read_bytes())

    def _relative(self, files: Iterable[str]) -> list[str]:
        return [self.copies[path].relative_to(self.root).as_posix() for path in files]

    def _extra_paths(self, table: dict[str, Any]) -> list[str]:
        return [*map(str, self.layout.import_roots), *map(self._folder, table.get("extraPaths", ()))]

    def _relocate(self, table: dict[str, Any]) -> dict[str, Any]:
        return table | {key: self._folder(table[key]) for key in ("root", "stubPath", "typeshedPath") if key in table}

    def _folder(self, folder: str) -> str:
        """Where the project's `folder` is in the copy."""
        prefix = posixpath.normpath(folder) + "/"
        for original, place in self.places.items():
            if original.startswith(prefix) and place.endswith(inner := original.removeprefix(prefix)):
                return _visible(place.removesuffix(inner), suffix="")
        return folder


def _visible(path: str, suffix: str = ".py") -> str:
    return _SKIPPED_NAME.sub("_", path) + ("" if path.endswith((".py", ".pyi")) else suffix)


def _disarm(text: str) -> str:
    return _IGNORE.sub(lambda match: f"{match[1].upper()} {match[2]}ignore", text)


def _text(project: Project, path: str) -> str:
    try:
        return project.source(path)
    except (SyntaxError, ValueError, LookupError) as error:
        raise GateError(f"{path} cannot be decoded: {error}", "Save it as UTF-8.") from error
