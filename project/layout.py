"""A writable copy of a project, laid out as it installs, for tools that only follow src and flat layouts."""

import codecs
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .discovery.packages import installed_path
from .model import Project

_PYTEST_SETTINGS = ("pyproject.toml", "pytest.toml", "pytest.ini", "setup.cfg", "tox.ini")


@dataclass(frozen=True)
class Layout:
    root: Path
    import_roots: tuple[Path, ...]
    """With these on sys.path, every shipped module imports under its installed name."""
    paths: Mapping[str, str]
    """For each file in the copy, its path in the project."""


def lay_out(project: Project, destination: Path) -> Layout:
    """Tests and data come along. Whatever is installed from neither src/ nor the root moves to src/."""
    in_place = {source: source for source, target in project.installs.items() if source == target}
    moves = {source: f"src/{target}" for source, target in project.installs.items()} | in_place
    paths = {installed_path(path, moves) or path: path for path in project.files}
    copy_files(project.root, destination, paths)
    for settings in map(destination.joinpath, paths.keys() & _PYTEST_SETTINGS):
        # pytest cannot read past the mark that Windows editors add.
        settings.write_bytes(settings.read_bytes().removeprefix(codecs.BOM_UTF8))
    roots = [destination / "src"] if len(moves) > len(in_place) else []
    if in_place or not roots:
        roots.append(destination)
    return Layout(destination, tuple(roots), paths)


def copy_files(root: Path, destination: Path, paths: Mapping[str, str]) -> None:
    """`paths` has each copy's path under `destination`, with its original's under `root`."""
    destination.mkdir(parents=True, exist_ok=True)
    for copy, original in paths.items():
        (destination / copy).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(root / original, destination / copy)
