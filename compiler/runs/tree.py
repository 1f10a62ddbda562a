"""A project as a mapping of files: its hash, and writing it out."""

import os
import re
import shutil
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from ...core.errors import UsageError
from ...core.hashing import digest, sha256
from ...gates.source_page import ATTESTATION
from .swap import replace_files

Files = Mapping[str, str]
Contents = Mapping[str, str | bytes]

SIGNATURE = f"{ATTESTATION}.sig"
SPEC = "SPEC.md"

_CACHES = frozenset({"__pycache__", ".hypothesis", ".pytest_cache", ".ruff_cache", ".mypy_cache"})
_OUTSIDE = frozenset({".git", ATTESTATION, SIGNATURE})
_ENVIRONMENTS = (".venv", "venv")
"""At the top alone: deeper down, `venv` could be a package."""
_LOADABLE = frozenset({".py", ".pyw", ".pyc", ".pyo", ".so", ".pyd", ".pth", ".zip", ".egg", ".whl"})
CACHED = re.compile(r"(?P<stem>[^.]+)\.(?P<python>[a-z]+-?\d+)(-pytest-(?P<pytest>.+?))?(\.opt-(?P<level>\d))?\.pyc")
"""The name of a file in `__pycache__` that Python loads in place of a source file, and not by itself."""


def hashes(files: Contents) -> dict[str, str]:
    return {path: sha256(text) for path, text in sorted(files.items())}


def tree_hash(file_hashes: Mapping[str, str]) -> str:
    return digest(dict(file_hashes))


def hashes_on_disk(root: Path) -> dict[str, str]:
    """A link or a device has no hash, and so equals no approved file.

    Of a tool's cache, and of the top of a virtual environment, only what Python could import counts.
    """
    apart = environments(root)
    paths = [
        path for top in sorted(root.iterdir()) if top.name not in _OUTSIDE and top not in apart for path in _own(top)
    ]
    paths += [path for folder in apart for path in sorted(folder.iterdir()) if is_loadable(path)]
    return {
        path.relative_to(root).as_posix(): sha256(path.read_bytes()) if stat.S_ISREG(path.lstat().st_mode) else ""
        for path in paths
    }


def environments(root: Path) -> list[Path]:
    folders = (root / name for name in _ENVIRONMENTS)
    return [each for each in folders if (each / "pyvenv.cfg").is_file() or (each / "conda-meta").is_dir()]


def is_loadable(path: Path) -> bool:
    return path.suffix.lower() in _LOADABLE


def _own(path: Path) -> Iterator[Path]:
    if path.is_symlink() or not path.is_dir():
        yield path
    elif path.name in _CACHES:
        yield from filter(_is_stray, _leaves(path))
    else:
        for child in sorted(path.iterdir()):
            yield from _own(child)


def _is_stray(path: Path) -> bool:
    """Whether a file in a cache is one that no tool puts there, and that Python might load."""
    is_cached = path.parent.name == "__pycache__" and CACHED.fullmatch(path.name)
    return not stat.S_ISREG(path.lstat().st_mode) or (is_loadable(path) and not is_cached)


def _leaves(path: Path) -> Iterator[Path]:
    if path.is_symlink() or not path.is_dir():
        yield path
    else:
        for child in sorted(path.iterdir()):
            yield from _leaves(child)


def write(root: Path, files: Contents) -> None:
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def require_free(workdir: Path) -> None:
    """A new project needs a folder that is missing, or empty but for `.git`."""
    way_out = "Name a new or empty folder with --workdir."
    existing = next(path for path in (workdir, *workdir.parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise UsageError(f"{existing} is not a folder.", way_out)
    if not os.access(existing, os.R_OK | os.W_OK | os.X_OK):
        raise UsageError(f"{existing} is not writable.", way_out)
    if existing == workdir and any(path.name != ".git" for path in workdir.iterdir()):
        raise UsageError(f"{workdir} is not empty, and Forge will not overwrite it.", way_out)


def deliver(workdir: Path, files: Contents, run: str) -> None:
    """Put `files` in `workdir`, all or nothing. Repeating it after a crash finishes the job."""
    inside = workdir.is_dir()
    parcel = (workdir if inside else workdir.parent) / f".forge-{run}"
    try:
        shutil.rmtree(parcel, ignore_errors=True)
        if not (inside and _holds_only(workdir, files)):
            require_free(workdir)
        if inside:  # The folder itself stays, since a shell may be standing in it. The attestation goes last.
            paths = sorted(files, key=lambda path: path == ATTESTATION)
            replace_files(workdir, {path: _as_latin_1(files[path]) for path in paths}, {})
        else:
            write(parcel, files)
            parcel.rename(workdir)
    except OSError as error:
        raise UsageError(f"{workdir} cannot be written: {error}.", "Name another folder with --workdir.") from error
    finally:
        shutil.rmtree(parcel, ignore_errors=True)


def _holds_only(workdir: Path, files: Contents) -> bool:
    attestation = workdir / ATTESTATION
    if attestation.exists() and sha256(attestation.read_bytes()) != sha256(files.get(ATTESTATION, "")):
        return False
    return hashes_on_disk(workdir).items() <= hashes(files).items()


def _as_latin_1(content: str | bytes) -> str:
    return (content.encode() if isinstance(content, str) else content).decode("latin-1")
