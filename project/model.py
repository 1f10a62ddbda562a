"""What a project is: its files by role, and what it declares."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path

from ..core.findings import Finding
from ..core.hashing import digest, file_stamp, sha256


@dataclass(frozen=True, kw_only=True)
class Location:
    path: str
    under: Path | None = None
    """The folder that `path` starts from, or None for the project's snapshot."""
    commit: str = ""
    """Empty for the files as they are now."""


@dataclass(frozen=True, kw_only=True)
class DirectSource:
    """Where a dependency comes from, if that is no index."""

    location: Location | None = None
    """None if it cannot be had. Then `problem` says why, in words that follow the dependency's name."""
    problem: str = ""
    address: str = ""
    is_member: bool = False
    """It lies within the project, and its code is among the project's `modules`."""
    version: str = ""
    entry_points: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    runtime: tuple[str, ...] = ()
    extras: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    development: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    """Why `runtime` is incomplete."""


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """What the project declares, whichever packaging tool it uses. Requirements are PEP 508 strings."""

    name: str = ""
    version: str = ""
    """Empty if the build computes it."""
    entry_points: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By group, `console_scripts` included: each name and its `module:attribute`."""
    requires_python: str = ""
    runtime: tuple[str, ...] = ()
    extras: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Optional features for the project's users. Extras that serve development are in `development`."""
    development: tuple[str, ...] = ()
    locked: tuple[str, ...] = ()
    """`name==version` for the runtime and extra dependencies, transitive ones too, if a lock file says."""
    constraints: tuple[str, ...] = ()
    """All of that file's versions that an installer can be held to, those for development too."""
    workspace: str = ""
    """The path to the root of the workspace that the project is in, if it is in one."""
    source: str = ""
    """The file that declares the runtime dependencies."""
    unread: tuple[Finding, ...] = ()
    """Declarations of runtime dependencies that could not be read, so that `runtime` is incomplete."""
    sources: Mapping[str, DirectSource] = field(default_factory=dict)
    """By canonical name. A requirement of such a name is never for an index: see `project.requirements.expand`."""

    @property
    def for_users(self) -> list[str]:
        """The runtime requirements, with those of every extra."""
        return [*self.runtime, *(line for lines in self.extras.values() for line in lines)]


@dataclass(frozen=True, kw_only=True)
class Project:
    """Paths are relative to `root`, with `/`."""

    root: Path
    """A private snapshot, never the user's folder. Gates read it and write elsewhere."""
    files: tuple[str, ...]
    """Every regular file that is checked."""
    modules: Mapping[str, str]
    """Shipped code: each file's dotted module name once installed. A package's is its `__init__.py`'s."""
    scripts: tuple[str, ...]
    """Python that is neither shipped nor a test."""
    tests: tuple[str, ...]
    """Tests, their helpers and contracts."""
    manifest: Manifest
    rules: tuple[str, ...] = ()
    """The `rules/*.rules` files."""
    venv: Path | None = None
    """The virtual environment in the user's folder, if there is one."""
    installs: Mapping[str, str] = field(default_factory=dict)
    """Each shipped folder or file, and its path once installed: `{"src/shop": "shop"}`."""
    origin: Location | None = None
    """What the snapshot was taken of. A build may ask its history for a version."""
    above: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """The files that a workspace's member has above it, such as `../.env`. Tests may read them, and no gate does."""

    @property
    def sources(self) -> tuple[str, ...]:
        """All Python files but the tests."""
        return (*self.modules, *self.scripts)

    @cached_property
    def digests(self) -> Mapping[str, str]:
        """For each file, what changes when its content or its executable bit does."""
        files = {path: self.root / path for path in self.files}
        return {path: file_stamp(file) + ("x" if os.access(file, os.X_OK) else "") for path, file in files.items()}

    @cached_property
    def digest(self) -> str:
        """A hash of the files, and of what the workspace around them declares. Its code counts with the environment."""
        manifest = self.manifest
        around = {name: repr(replace(source, location=None)) for name, source in manifest.sources.items()}
        above = {path: sha256(content) for path, content in self.above.items()}
        return digest([self.digests, above, around, manifest.locked, manifest.constraints, manifest.development])

    def differing_files(self, other: "Project") -> set[str]:
        """The files that only one of the two has, or that the two do not have alike."""
        return {path for path, _ in self.digests.items() ^ other.digests.items()}

    def source(self, path: str) -> str:
        """The text of a Python file, decoded as Python would. Raises SyntaxError or ValueError where Python would."""
        return decode_source((self.root / path).read_bytes())
