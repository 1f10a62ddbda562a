"""The folders around a project that its dependencies may come from, as they are now or as a commit has them."""

import glob
import os
import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from packaging.utils import canonicalize_name

from ...core.errors import UsageError
from ..model import Location
from . import git
from .declarations import Declarations, read_declarations

_PACKAGING = re.compile(
    r"(.*/)?(pyproject\.toml|setup\.(py|cfg)|Pipfile|pylock\.toml|(uv|poetry|pdm)\.lock)|.*(req|dep).*\.(txt|in)"
)
_TABLES = ("tool.uv.workspace", "tool.pdm.workspace", "tool.rye.workspace")
_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?")


@dataclass(frozen=True)
class Workspace:
    root: Path
    members: dict[str, Path]
    """By canonical name. The root is one if it has a name."""


@dataclass
class Neighbours:
    """A *place* is an absolute path among the user's own folders. Its files may be read from a copy."""

    folder: Path
    """The project's place."""
    snapshot: Path
    commit: str
    scratch: Path
    """An empty folder, for the commit's packaging files."""
    _declared: dict[Path, Declarations] = field(default_factory=dict)
    _workspaces: dict[Path, Workspace] = field(default_factory=dict)

    def place(self, beside: Path, path: str) -> Path:
        return Path(os.path.realpath(beside / path.replace("\0", "")))

    def locate(self, place: Path) -> Location | None:
        """Where its code is to be had. What git ignores is in neither the snapshot nor the commit."""
        if place.is_relative_to(self.folder) and self._view(place).is_dir():
            return Location(path=place.relative_to(self.folder).as_posix())
        if not self.is_within_reach(place):
            return None
        if self.commit and self._top and self._view(place).is_dir():
            return Location(path=place.relative_to(self._top).as_posix(), under=self._top, commit=self.commit)
        return Location(path=".", under=place) if _is_project(place) else None

    def is_within_reach(self, place: Path) -> bool:
        """A repository is not trusted, so it cannot have Forge take code from the rest of the machine."""
        return self._top is None or place.is_relative_to(self._top)

    def declarations(self, place: Path) -> Declarations:
        if place not in self._declared:
            try:
                self._declared[place] = read_declarations(self._readable(place))
            except UsageError as error:
                raise UsageError(f"In {os.path.relpath(place, self.folder)}: {error.message}", error.help) from error
        return self._declared[place]

    def name(self, place: Path) -> str:
        """The project's own, or else that of its folder or archive."""
        declared = self.declarations(place).name if self._readable(place).is_dir() else ""
        bare = re.sub(r"-\d.*\.(whl|zip|tar\.gz)$", "", place.name)
        names = (declared, re.sub(r"[^A-Za-z0-9]+", "-", bare).strip("-"))
        return canonicalize_name(next(filter(_NAME.fullmatch, names), "unnamed"))

    def workspace(self, place: Path) -> Workspace:
        """The nearest that has `place` for its root or a member. Any other project is a workspace of its own."""
        for root in filter(self.is_within_reach, (place, *place.parents)):
            if self._has_members(root):
                if root not in self._workspaces:
                    self._workspaces[root] = Workspace(root, self._members(root))
                if root == place or place in self._workspaces[root].members.values():
                    return self._workspaces[root]
        return Workspace(place, {})

    def _has_members(self, root: Path) -> bool:
        file = self._view(root) / "pyproject.toml"
        if not file.is_file() or b"workspace" not in file.read_bytes():
            return False
        return any(self.declarations(root).get(table, {}) for table in _TABLES)

    def _members(self, root: Path) -> dict[str, Path]:
        declared = self.declarations(root)
        included, excluded = _patterns(declared, "members"), _patterns(declared, "exclude")
        paths = {path for pattern in included for path in self._matches(root, pattern)}
        kept = sorted(path for path in paths if not any(fnmatchcase(path, pattern) for pattern in excluded))
        places = ([root] if declared.name else []) + [self.place(root, path) for path in kept]
        return {self.name(place): place for place in places if _is_project(self._readable(place))}

    def _matches(self, root: Path, pattern: str) -> list[str]:
        # The snapshot has nothing beside it.
        view = self._repository_view(root) if pattern.startswith("..") else self._view(root)
        return [os.path.normpath(path) for path in glob.glob(pattern, root_dir=view, recursive=True)]  # noqa: PTH207

    def _readable(self, place: Path) -> Path:
        return view if (view := self._view(place)).is_dir() else place

    def _view(self, place: Path) -> Path:
        inside = place.is_relative_to(self.folder)
        return self.snapshot / place.relative_to(self.folder) if inside else self._repository_view(place)

    def _repository_view(self, place: Path) -> Path:
        if self.commit and self._top and place.is_relative_to(self._top):
            return self._exported / place.relative_to(self._top)
        return place

    @cached_property
    def _exported(self) -> Path:
        git.export(self._top or self.folder, self.commit, self.scratch, only=_PACKAGING)
        return self.scratch

    @cached_property
    def _top(self) -> Path | None:
        return (top := git.top_level(self.folder)) and top.resolve()


def _patterns(declared: Declarations, key: str) -> list[str]:
    return [os.path.normpath(pattern) for table in _TABLES for pattern in declared.get(f"{table}.{key}", [])]


def _is_project(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("pyproject.toml", "setup.py", "setup.cfg"))
