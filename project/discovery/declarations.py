"""The packaging files of a project, read as plain data. setup.py is parsed and never run."""

import configparser
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.errors import UsageError
from ...sandbox.guest.source import PARSE_ERRORS, parse
from .setup_script import setup_arguments


@dataclass(frozen=True)
class Declarations:
    root: Path
    pyproject: Mapping[str, Any]
    setup: Mapping[str, Any]
    """setup.cfg and setup.py together, as the arguments of `setup()`."""
    setup_file: str
    """Which of the two gives `install_requires`."""

    def get(self, dotted: str, default: Any) -> Any:
        """A value in pyproject.toml, if it is of the same kind as `default`."""
        value: Any = self.pyproject
        for key in dotted.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, type(default)) else default

    def argument(self, name: str, default: Any) -> Any:
        """An argument of `setup()`, if it is of the same kind as `default`."""
        value = self.setup.get(name)
        return value if isinstance(value, type(default)) else default

    @property
    def name(self) -> str:
        return (
            self.get("project.name", "")
            or self.get("tool.poetry.name", "")
            or self.get("tool.flit.metadata.module", "")
            or self.argument("name", "")
        )

    @property
    def version(self) -> str:
        version = self.get("project.version", "") or self.get("tool.poetry.version", "") or self.argument("version", "")
        return "" if ":" in version else version

    @property
    def entry_points(self) -> dict[str, dict[str, str]]:
        groups = {
            **{group: _pairs(_text(lines)) for group, lines in self.argument("entry_points", {}).items()},
            **self.get("tool.poetry.plugins", {}),
            **self.get("project.entry-points", {}),
        }
        scripts = self.get("tool.poetry.scripts", {}) | self.get("project.scripts", {})
        groups["console_scripts"] = groups.get("console_scripts", {}) | scripts
        groups["gui_scripts"] = groups.get("gui_scripts", {}) | self.get("project.gui-scripts", {})
        return {
            group: {name: target for name, target in table.items() if isinstance(target, str)}
            for group, table in groups.items()
            if table
        }


def read_declarations(root: Path) -> Declarations:
    script = _setup_script(root)
    setup_file = "setup.py" if "install_requires" in script else "setup.cfg"
    return Declarations(root, read_toml(root, "pyproject.toml"), _setup_config(root) | script, setup_file)


def read_toml(root: Path, name: str) -> dict[str, Any]:
    if not (root / name).is_file():
        return {}
    try:
        return tomllib.loads((root / name).read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} cannot be read: {error}", "Make it valid UTF-8 TOML.") from error


def _setup_script(root: Path) -> dict[str, Any]:
    if not (root / "setup.py").is_file():
        return {}
    try:
        return setup_arguments(parse((root / "setup.py").read_bytes()))
    except PARSE_ERRORS:
        return {"install_requires": None}


def _setup_config(root: Path) -> dict[str, Any]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read(root / "setup.cfg", encoding="utf-8-sig")
    except (configparser.Error, ValueError) as error:
        raise UsageError(f"setup.cfg cannot be read: {error}", "Make it a valid UTF-8 INI file.") from error
    sections = {name: dict(parser[name]) for name in parser.sections()}
    options = {key.replace("-", "_"): value for key, value in sections.get("options", {}).items()}
    readers = {
        "install_requires": _requirement_lines,
        "tests_require": _requirement_lines,
        "python_requires": str,
        "packages": _items,
        "py_modules": _items,
        "package_dir": _pairs,
    }
    return {key: read(options[key]) for key, read in readers.items() if key in options} | {
        "name": parser.get("metadata", "name", fallback=""),
        "version": parser.get("metadata", "version", fallback=""),
        "entry_points": sections.get("options.entry_points", {}),
        "where": parser.get("options.packages.find", "where", fallback=""),
        "extras_require": {
            name: _requirement_lines(value) for name, value in sections.get("options.extras_require", {}).items()
        },
    }


def _requirement_lines(value: str) -> list[str]:
    if value.strip().startswith("file:"):
        return [f"-r {name}" for name in _items(value.strip().removeprefix("file:"))]
    return value.splitlines() if "\n" in value else value.split(";")


def _text(lines: list[str] | str | None) -> str:
    return "\n".join(lines) if isinstance(lines, list) else lines or ""


def _items(value: str) -> list[str]:
    return value.replace(",", " ").split()


def _pairs(value: str) -> dict[str, str]:
    pairs = (line.partition("=") for line in value.replace(",", "\n").splitlines())
    return {key.strip(): folder.strip() for key, equals, folder in pairs if equals}
