"""From a folder, or a commit of it, to a `Project`: a private snapshot and what is known about it."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from ...core.errors import UsageError
from ..model import Location, Manifest, Project
from . import git, snapshot
from .above import files_above
from .declarations import Declarations, read_declarations
from .direct_sources import Members, read_dependencies
from .neighbours import Neighbours
from .packages import combined_installs, find_installs
from .roles import assign_roles

_VENVS = (".venv", "venv", "env", ".env")


def discover(
    folder: Path,
    destination: Path,
    *,
    ignores_from: Project | None = None,
    output: Path | None = None,
    origin: Path | None = None,
    apart: frozenset[str] = frozenset(),
    also: Iterable[str] = (),
) -> Project:
    """The working tree. Files that `ignores_from` would not ignore are included, whatever the tree says now.

    If `folder` is a copy, `origin` is what it is a copy of: its workspace and path dependencies are found from there.
    The members in the subfolders `apart` are only dependencies, and the files `also` count though they be ignored.
    """
    with _explain_read_errors():
        destination.mkdir(parents=True, exist_ok=True)
        paths = snapshot.list_files(folder).union(also)
        if ignores_from:
            paths |= snapshot.newly_ignored(folder, ignores_from.root)
        if output:
            paths -= _own_report(folder, output)
        files = snapshot.copy(folder, paths, destination)
        declared = read_declarations(destination)
        manifest, members = _dependencies(declared, files, origin or folder, "", apart)
        ignored = snapshot.python_under(folder, _packages(declared, members, files)) - set(files)
        files += snapshot.copy(folder, ignored, destination)
        venv = _own_environment(folder, files) or _workspace_environment(origin or folder, manifest)
        project = _describe(declared, manifest, members, _outside(apart, files), venv)
        return _with_origin(project, origin or folder, "")


def discover_commit(folder: Path, commit: str, destination: Path, apart: frozenset[str] = frozenset()) -> Project:
    with _explain_read_errors():
        destination.mkdir(parents=True, exist_ok=True)
        files = git.export(folder, commit, destination)
        declared = read_declarations(destination)
        manifest, members = _dependencies(declared, files, folder, commit, apart)
        files += snapshot.copy(folder, _generated_modules(folder, declared, members, files), destination)
        project = _describe(declared, manifest, members, _outside(apart, files), None)
        return _with_origin(project, folder, commit)


def discover_dependency(location: Location, project: Project, root: Path) -> Project:
    """A folder that `project` depends on, copied to `root`. Only its files and what it installs are known."""
    with _explain_read_errors():
        folder = (location.under or project.root) / location.path
        if location.under and location.commit:
            files = git.export(location.under, location.commit, root, inner=location.path)
            more = _generated_modules(folder, read_declarations(root), {}, files) if folder.is_dir() else set()
        else:
            files = snapshot.copy(folder, snapshot.list_files(folder), root)
            more = snapshot.python_under(folder, _packages(read_declarations(root), {}, files)) - set(files)
        files += snapshot.copy(folder, more, root) if more else []
        installs = find_installs(read_declarations(root), files)
    origin = replace(project.origin, path=location.path) if project.origin and not location.under else location
    return Project(
        root=root,
        files=tuple(sorted(files)),
        modules={},
        scripts=(),
        tests=(),
        manifest=Manifest(),
        installs=installs,
        origin=origin,
    )


def _dependencies(
    declared: Declarations, files: Sequence[str], folder: Path, commit: str, apart: frozenset[str]
) -> tuple[Manifest, Members]:
    with tempfile.TemporaryDirectory(prefix="forge-workspace-") as scratch:
        around = Neighbours(folder.resolve(), declared.root, commit, Path(scratch))
        return read_dependencies(declared, sorted(files), around, apart)


def _with_origin(project: Project, folder: Path, commit: str) -> Project:
    above = files_above(folder, project.manifest.workspace, commit)
    return replace(project, origin=Location(path=".", under=folder, commit=commit), above=above)


def _outside(folders: Iterable[str], files: Sequence[str]) -> list[str]:
    prefixes = tuple(f"{folder}/" for folder in folders)
    return [path for path in files if not path.startswith(prefixes)]


def _own_report(folder: Path, output: Path) -> set[str]:
    """It differs after every check, so no result could be reused while it counted. A committed one does count."""
    path = os.path.relpath(output.parent.resolve() / output.name, folder)
    return {path} - set(git.tracked(folder) if git.top_level(folder) else ())


def _packages(declared: Declarations, members: Members, files: Sequence[str]) -> set[str]:
    """The shipped folders, and the folders such as src/ that hold nothing but what is shipped."""
    installs = combined_installs(declared, members, files)
    roots = {source.removesuffix(target).rstrip("/") for source, target in installs.items()}
    return {*installs, *roots, "src"} - {"", ".", *members}


def _generated_modules(folder: Path, declared: Declarations, members: Members, files: Sequence[str]) -> set[str]:
    """Modules such as `_version.py`, which a commit imports, ignores and leaves to the build to write."""
    absent = snapshot.python_under(folder, _packages(declared, members, files)) - set(files)
    if not absent:
        return set()
    sources = b"\n".join((declared.root / path).read_bytes() for path in files if path.endswith(".py"))
    imported = set(re.findall(r"\w+", " ".join(re.findall(r".*\bimport\b.*", sources.decode(errors="replace")))))
    unignored = {*git.tracked(folder), *snapshot.walk(folder, ignores_from=declared.root)}
    return {path for path in absent - unignored if PurePosixPath(path).stem in imported}


def _describe(
    declared: Declarations, manifest: Manifest, members: Members, files: Sequence[str], venv: Path | None
) -> Project:
    files = sorted(files)
    installs = combined_installs(declared, members, files)
    entry_points = [module for each in (declared, *members.values()) for module in _entry_points(each)]
    roles = assign_roles(declared.root, files, installs, entry_points)
    return Project(
        root=declared.root,
        files=tuple(files),
        modules=roles.modules,
        scripts=roles.scripts,
        tests=roles.tests,
        manifest=manifest,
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


def _workspace_environment(folder: Path, manifest: Manifest) -> Path | None:
    """A workspace has one environment, at its root."""
    if manifest.workspace in ("", "."):
        return None
    root = (folder / manifest.workspace).resolve()
    return _own_environment(root, git.tracked(root) if git.top_level(root) else [])


@contextmanager
def _explain_read_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, shutil.Error) as error:
        raise UsageError(f"The project cannot be read: {error}", "Make the file readable, or ignore it.") from error
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise UsageError(
            f"A packaging or lock file does not have the shape that its tool documents ({error!r}).",
            "Run the project's own build or lock command, which will name the place.",
        ) from error
