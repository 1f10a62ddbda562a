"""Which files of a folder are the project, and a private copy of them."""

import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from ...core.errors import UsageError
from . import git
from .packages import folders_of

_NEVER = {".git", "__pycache__"}
_ARTEFACTS = {
    *(".hg", ".svn", ".tox", ".nox", ".eggs", "node_modules", "htmlcov", ".ipynb_checkpoints"),
    *(".hypothesis", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".import_linter_cache"),
}
_Ignores = tuple[tuple[str, GitIgnoreSpec], ...]


def list_files(folder: Path) -> set[str]:
    """What git tracks or would add. Where it tracks nothing, the files that no .gitignore names."""
    tracked = git.tracked(folder) if git.top_level(folder) else []
    if not tracked:
        return set(walk(folder, ignores_from=folder))
    paths = {*tracked, *_without_artefacts(folder, git.untracked(folder))}
    nested = {path for path in paths if (folder / path / ".git").exists() and not (folder / path).is_symlink()}
    return (paths - nested) | {f"{path}/{inner}" for path in nested for inner in list_files(folder / path)}


def _without_artefacts(folder: Path, paths: list[str]) -> list[str]:
    debris = tuple(f"{path}/" for path in folders_of(paths) if _is_artefact(folder, path))
    return [path for path in paths if not path.startswith(debris)]


def newly_ignored(folder: Path, base: Path) -> set[str]:
    """The files that the folder's .gitignore files hide, and those of `base` do not."""
    return set(walk(folder, ignores_from=base)) - set(walk(folder, ignores_from=folder))


def python_under(folder: Path, prefixes: Iterable[str]) -> set[str]:
    """All Python in these packages. A build ships it whether or not git ignores it."""
    found = (path for prefix in prefixes if prefix for path in (folder / prefix).rglob("*.py"))
    return {path.relative_to(folder).as_posix() for path in found}


def walk(folder: Path, *, ignores_from: Path, under: str = "", ignores: _Ignores = ()) -> Iterator[str]:
    ignore_file = ignores_from / under / ".gitignore"
    if ignore_file.is_file():
        ignores = ((under, _patterns(ignore_file)), *ignores)
    for entry in os.scandir(folder / under):
        path = under + entry.name
        if not entry.is_dir(follow_symlinks=False):
            if entry.name not in _NEVER and not _is_ignored(path, ignores):
                yield path
        elif not _is_artefact(folder, path) and not _is_ignored(f"{path}/", ignores):
            yield from walk(folder, ignores_from=ignores_from, under=f"{path}/", ignores=ignores)


def _patterns(ignore_file: Path) -> GitIgnoreSpec:
    lines = ignore_file.read_text(encoding="utf-8-sig", errors="surrogateescape").splitlines()
    try:
        return GitIgnoreSpec.from_lines(lines)
    except ValueError as error:
        raise UsageError(f"A .gitignore cannot be read: {error}", "Correct that pattern.") from error


def _is_ignored(path: str, ignores: _Ignores) -> bool:
    answers = (spec.check_file(path.removeprefix(under)).include for under, spec in ignores)
    return next((answer for answer in answers if answer is not None), False)


def _is_artefact(folder: Path, path: str) -> bool:
    place = folder / path
    if place.name in _NEVER or place.name in _ARTEFACTS or place.suffix == ".egg-info" or path == "build/lib":
        return True
    return is_environment(place) or (place / "conda-meta" / "history").is_file()


def is_environment(place: Path) -> bool:
    return (place / "pyvenv.cfg").is_file() and os.path.lexists(place / "bin" / "python")


def copy(folder: Path, paths: Iterable[str], destination: Path) -> list[str]:
    """Copy the regular files among `paths`. A link is replaced by its target, if that is in the repository."""
    boundary = (git.top_level(folder) or folder).resolve()
    copied = []
    for path in _follow_links(folder, sorted(paths), boundary):
        target = destination / path
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / path, target)
        if os.access(folder / path, os.X_OK):
            target.chmod(0o755)
        copied.append(path)
    return copied


def _follow_links(folder: Path, paths: Iterable[str], boundary: Path) -> Iterator[str]:
    for path in paths:
        real = Path(os.path.realpath(folder / path))
        if not real.is_relative_to(boundary):
            _refuse_outside_code(path, real)
        elif real.is_file():
            yield path
        elif real.is_dir() and not _leads_back(folder, path, real) and not is_environment(real):
            yield from _follow_links(folder, [f"{path}/{inner}" for inner in walk(real, ignores_from=real)], boundary)


def _leads_back(folder: Path, path: str, real: Path) -> bool:
    return any((folder / parent).resolve().is_relative_to(real) for parent in PurePosixPath(path).parents)


def _refuse_outside_code(path: str, real: Path) -> None:
    """Other people's files are not Forge's to read, but code that it did not read cannot pass."""
    if (path.endswith(".py") and real.exists()) or (real / "__init__.py").exists():
        raise UsageError(
            f"{path} is a link to code outside the project, which Forge does not read.",
            "Put the code in the repository, or declare it as a dependency.",
        )
