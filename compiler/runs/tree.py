"""A project as a mapping of files: its hash, and writing it out."""

import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from ...core.errors import UsageError
from ...core.hashing import digest, sha256
from ...gates.source import ATTESTATION

Files = Mapping[str, str]

SIGNATURE = f"{ATTESTATION}.sig"

_CACHES = frozenset({"__pycache__", ".hypothesis", ".pytest_cache", ".ruff_cache", ".mypy_cache"})
_OUTSIDE = frozenset({".git", ".venv", "venv", ATTESTATION, SIGNATURE})
"""Left out at the top alone: deeper down, `venv` could be a package."""


def hashes(files: Files) -> dict[str, str]:
    return {path: sha256(text) for path, text in sorted(files.items())}


def tree_hash(file_hashes: Mapping[str, str]) -> str:
    return digest(dict(file_hashes))


def hashes_on_disk(root: Path) -> dict[str, str]:
    """A link or a device has no hash, and so equals no approved file."""
    return {
        path.relative_to(root).as_posix(): sha256(path.read_bytes()) if stat.S_ISREG(path.lstat().st_mode) else ""
        for top in sorted(root.iterdir())
        if top.name not in _OUTSIDE
        for path in _leaves(top)
    }


def _leaves(path: Path) -> Iterator[Path]:
    if path.is_symlink() or not path.is_dir():
        yield path
    elif path.name not in _CACHES:
        for child in sorted(path.iterdir()):
            yield from _leaves(child)


def write(root: Path, files: Files) -> None:
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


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


def deliver(workdir: Path, files: Files, run: str) -> None:
    """Put `files` in `workdir`, all or nothing. Repeating it after a crash finishes the job."""
    inside = workdir.is_dir()
    parcel = (workdir if inside else workdir.parent) / f".forge-{run}"
    try:
        shutil.rmtree(parcel, ignore_errors=True)
        if not (inside and _holds_only(workdir, files)):
            require_free(workdir)
        write(parcel, files)
        if inside:
            _unpack(parcel, workdir)
        else:
            parcel.rename(workdir)
    except OSError as error:
        raise UsageError(f"{workdir} cannot be written: {error}.", "Name another folder with --workdir.") from error
    finally:
        shutil.rmtree(parcel, ignore_errors=True)


def _holds_only(workdir: Path, files: Files) -> bool:
    attestation = workdir / ATTESTATION
    if attestation.exists() and attestation.read_bytes() != files[ATTESTATION].encode():
        return False
    return hashes_on_disk(workdir).items() <= hashes(files).items()


def _unpack(parcel: Path, workdir: Path) -> None:
    """The folder itself stays, since a shell may be standing in it. The attestation goes last."""
    for source in sorted(_leaves(parcel), key=lambda path: path.name == ATTESTATION):
        target = workdir / source.relative_to(parcel)
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)
