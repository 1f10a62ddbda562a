"""A writable copy of a project, laid out as it installs, for tools that only follow src and flat layouts."""

import codecs
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

from .discovery.packages import installed_path
from .model import Project
from .products import is_importable

_PYTEST_SETTINGS = ("pyproject.toml", "pytest.toml", "pytest.ini", "setup.cfg", "tox.ini")


@dataclass(frozen=True)
class Layout:
    root: Path
    import_roots: tuple[Path, ...]
    """With these on sys.path, every shipped module imports under its installed name."""
    paths: Mapping[str, str]
    """For each file in the copy, its path in the project."""
    top: Path
    """It holds `root`, and what the project has above it."""


def lay_out(project: Project, top: Path, products: Mapping[str, bytes] = MappingProxyType({})) -> Layout:
    """Tests and data come along. Whatever is installed from neither src/ nor the root moves to src/.

    `products` are those of the project's build.
    """
    in_place = {source: source for source, target in project.installs.items() if source == target}
    moves = {source: f"src/{target}" for source, target in project.installs.items()} | in_place
    paths = {installed_path(path, moves) or path: path for path in project.files}
    destination = _make_root(project, top)
    copy_files(project.root, destination, paths)
    for settings in map(destination.joinpath, paths.keys() & _PYTEST_SETTINGS):
        # pytest cannot read past the mark that Windows editors add.
        settings.write_bytes(settings.read_bytes().removeprefix(codecs.BOM_UTF8))
    roots = [destination / "src"] if len(moves) > len(in_place) else []
    if in_place or not roots:
        roots.append(destination)
    _add_products(products, roots)
    return Layout(destination, tuple(roots), paths, top)


def _make_root(project: Project, top: Path) -> Path:
    """As far below `top` as the files above the project need it."""
    root = top.joinpath(*["member"] * max((path.count("/") for path in project.above), default=0))
    root.mkdir(parents=True, exist_ok=True)
    for path, content in project.above.items():
        if not (root / path).exists():
            (root / path).write_bytes(content)
    return root


def _add_products(products: Mapping[str, bytes], roots: list[Path]) -> None:
    for path in filter(is_importable, products):
        root = next((each for each in roots if (each / path.partition("/")[0]).is_dir()), roots[0])
        write_product(root / path, products[path])


def write_product(file: Path, content: bytes) -> None:
    """A file that is there already holds. A product may be a program."""
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        file.chmod(0o755)


def copy_files(root: Path, destination: Path, paths: Mapping[str, str]) -> None:
    """`paths` has each copy's path under `destination`, with its original's under `root`."""
    destination.mkdir(parents=True, exist_ok=True)
    for copy, original in paths.items():
        (destination / copy).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(root / original, destination / copy)
