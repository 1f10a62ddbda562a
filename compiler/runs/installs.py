"""What a virtual environment in a project's folder would load: its copy of the project, and what runs at each start."""

import base64
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from ...core.findings import Finding
from .bytecode import unapproved_bytecode
from .tree import environments, hashes_on_disk, is_loadable

_AT_START = ("*.pth", "sitecustomize.*", "usercustomize.*", "sitecustomize/__init__.*", "usercustomize/__init__.*")


def unapproved_installs(root: Path, approved: Mapping[str, str]) -> Iterator[Finding]:
    for environment in environments(root):
        found = (*environment.glob("lib*/*/site-packages"), *environment.glob("Lib/site-packages"))
        # `lib64` is often a link to `lib`.
        for site in {each.resolve(): each for each in sorted(found, reverse=True)}.values():
            yield from _hooks(root, site)
            for package in _packages(approved):
                yield from _copy(root, site / package, _below(approved, f"src/{package}/"))


def _packages(approved: Mapping[str, str]) -> list[PurePosixPath]:
    """The outermost ones, by their paths once installed."""
    fronts = (PurePosixPath(path) for path in _below(approved, "src/"))
    folders = {path.parent for path in fronts if path.name == "__init__.py"}
    return sorted(folder for folder in folders if folders.isdisjoint(folder.parents))


def _below(hashes: Mapping[str, str], folder: str) -> dict[str, str]:
    return {path.removeprefix(folder): value for path, value in hashes.items() if path.startswith(folder)}


def _copy(root: Path, package: Path, approved: Mapping[str, str]) -> Iterator[Finding]:
    namesakes = (each for each in package.parent.glob(f"{package.name}.*") if each.suffix != ".pth")
    paths = list(filter(is_loadable, namesakes))
    if package.is_dir():
        present = hashes_on_disk(package)
        differing = (name for name in sorted({*present, *approved}) if present.get(name) != approved.get(name))
        paths += [package / name for name in differing if name in present or name.endswith(".py")]
        yield from unapproved_bytecode(root, package, present)
    for path in paths:
        yield _finding(
            root, path, "is not the approved code, and would be imported as that", "Install the project again."
        )


def _hooks(root: Path, site: Path) -> Iterator[Finding]:
    records = "".join(each.read_text("utf-8", "replace") for each in site.glob("*.dist-info/RECORD"))
    for path in sorted(path for pattern in _AT_START for path in site.glob(pattern)):
        if path.is_file() and not (_is_listed(site, path, records) or _is_plain(root, path)):
            yield _finding(root, path, "runs whenever Python starts, and no installed package lists it", "Delete it.")


def _is_listed(site: Path, path: Path, records: str) -> bool:
    stamp = base64.urlsafe_b64encode(hashlib.sha256(path.read_bytes()).digest()).decode().rstrip("=")
    return f"{path.relative_to(site).as_posix()},sha256={stamp}," in records


def _is_plain(root: Path, path: Path) -> bool:
    """The line that virtualenv and uv write, or the way to the project's own source."""
    line = path.read_text("utf-8", "replace").strip()
    is_own = "\n" not in line and "\0" not in line and (path.parent / line).resolve() == (root / "src").resolve()
    return path.suffix == ".pth" and ((path.stem, line) == ("_virtualenv", "import _virtualenv") or is_own)


def _finding(root: Path, path: Path, what: str, help: str) -> Finding:
    name = path.relative_to(root).as_posix()
    return Finding(code="install-unapproved", message=f"{name} {what}", help=help, path=name)
