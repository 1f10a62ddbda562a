"""From a folder, or a commit of it, to a `Project`: a private snapshot and what is known about it."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from ...core.errors import UsageError
from ..project import Project
from . import git, snapshot
from .declarations import Declarations, read_declarations
from .manifest import read_manifest
from .packages import find_installs
from .roles import assign_roles

_VENVS = (".venv", "venv", "env", ".env")


def discover(
    folder: Path, destination: Path, *, ignores_from: Project | None = None, output: Path | None = None
) -> Project:
    """The working tree. Files that `ignores_from` would not ignore are included, whatever the tree says now."""
    with _reading():
        destination.mkdir(parents=True, exist_ok=True)
        paths = snapshot.listed(folder)
        if ignores_from:
            paths |= snapshot.newly_ignored(folder, ignores_from.root)
        if output:
            paths -= _own_report(folder, output)
        files = snapshot.copy(folder, paths, destination)
        declared = read_declarations(destination)
        ignored = snapshot.python_under(folder, _packages(declared, files)) - set(files)
        files += snapshot.copy(folder, ignored, destination)
        return _describe(declared, files, _own_environment(folder, files))


def discover_commit(folder: Path, commit: str, destination: Path) -> Project:
    with _reading():
        destination.mkdir(parents=True, exist_ok=True)
        files = git.export(folder, commit, destination)
        declared = read_declarations(destination)
        files += snapshot.copy(folder, _generated(folder, declared, files), destination)
        return _describe(declared, files, None)


def _own_report(folder: Path, output: Path) -> set[str]:
    """It differs after every check, so no result could be reused while it counted. A committed one does count."""
    path = os.path.relpath(output.parent.resolve() / output.name, folder)
    return {path} - set(git.tracked(folder) if git.top_level(folder) else ())


def _packages(declared: Declarations, files: Sequence[str]) -> set[str]:
    """The shipped folders, and the folders such as src/ that hold nothing but what is shipped."""
    installs = find_installs(declared, files)
    roots = {source.removesuffix(target).rstrip("/") for source, target in installs.items()}
    return {*installs, *roots, "src"} - {"", "."}


def _generated(folder: Path, declared: Declarations, files: Sequence[str]) -> set[str]:
    """Modules such as `_version.py`, which a commit imports, ignores and leaves to the build to write."""
    absent = snapshot.python_under(folder, _packages(declared, files)) - set(files)
    if not absent:
        return set()
    sources = b"\n".join((declared.root / path).read_bytes() for path in files if path.endswith(".py"))
    imported = set(re.findall(r"\w+", " ".join(re.findall(r".*\bimport\b.*", sources.decode(errors="replace")))))
    unignored = {*git.tracked(folder), *snapshot.walk(folder, ignores_from=declared.root)}
    return {path for path in absent - unignored if PurePosixPath(path).stem in imported}


def _describe(declared: Declarations, files: Sequence[str], venv: Path | None) -> Project:
    files = sorted(files)
    installs = find_installs(declared, files)
    roles = assign_roles(declared.root, files, installs, _entry_points(declared))
    return Project(
        root=declared.root,
        files=tuple(files),
        modules=roles.modules,
        scripts=roles.scripts,
        tests=roles.tests,
        manifest=read_manifest(declared, files),
        rules=tuple(path for path in files if re.fullmatch(r"rules/[^/]+\.rules", path)),
        venv=venv,
        installs=installs,
    )


def _entry_points(declared: Declarations) -> list[str]:
    return [target.partition(":")[0].strip() for table in declared.entry_points.values() for target in table.values()]


def _own_environment(folder: Path, files: Sequence[str]) -> Path | None:
    """A committed environment is part of the change, and its programs are not to be trusted."""
    usable = (name for name in _VENVS if not any(path.startswith(f"{name}/") for path in files))
    return next((folder / name for name in usable if snapshot.is_environment(folder / name)), None)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (OSError, shutil.Error) as error:
        raise UsageError(f"The project cannot be read: {error}", "Make the file readable, or ignore it.") from error
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise UsageError(
            f"A packaging or lock file does not have the shape that its tool documents ({error!r}).",
            "Run the project's own build or lock command, which will name the place.",
        ) from error
