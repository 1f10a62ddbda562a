"""Results on disk, each under the hash of all that it depends on.

An entry is written whole or not at all, and carries a checksum, so concurrent checks and damage cost only time.
"""

import json
import os
import secrets
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import Any

from ..project.discovery import git
from .errors import UsageError
from .folders import cache
from .hashing import digest, sha256

FORMAT = 1
LIMIT = 256 << 20
"""Bytes. Beyond it, the entries that were used longest ago are removed."""
_BLOCK = 4096


@dataclass(frozen=True)
class Cache:
    """With no folder it holds nothing. A folder that cannot be read or written behaves the same."""

    folder: Path | None = None
    scope: str = ""
    _grown: Event = field(default_factory=Event)

    def within(self, *scope: object) -> "Cache":
        """The part of the cache whose keys all depend on `scope` as well."""
        return replace(self, scope=digest([self.scope, scope]))

    def get(self, key: object) -> Any:
        """The JSON value that was put under the JSON value `key`, or None."""
        if self.folder:
            path = self.folder / digest([self.scope, key])
            with suppress(OSError, ValueError):
                checksum, _, text = path.read_text("ascii").partition("\n")
                if checksum == sha256(path.name + text):
                    with suppress(OSError):
                        os.utime(path)
                    return json.loads(text)
        return None

    def put(self, key: object, value: object) -> None:
        if self.folder:
            path, text = self.folder / digest([self.scope, key]), json.dumps(value)
            draft = path.with_suffix(f".{secrets.token_hex(8)}")
            self._grown.set()
            with suppress(OSError):
                # Findings quote source code.
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                draft.write_text(f"{sha256(path.name + text)}\n{text}", "ascii")
                draft.replace(path)

    def trim(self, limit: int = LIMIT) -> None:
        if not (self.folder and self._grown.is_set()):
            return
        entries = []
        for path in self.folder.glob("[0-9a-f]" * 64 + "*"):
            with suppress(OSError):
                status = path.stat()
                entries.append((status.st_mtime_ns, max(status.st_size, _BLOCK), path))
        for _, size, path in sorted(entries, reverse=True):
            if (limit := limit - size) < 0:
                with suppress(OSError):
                    path.unlink()


def results_folder() -> Path:
    return Path(os.environ.get("FORGE_RESULTS") or cache() / "results").expanduser().absolute() / f"v{FORMAT}"


def require_caches_outside(folder: Path) -> None:
    """A project that held them could bring its own results, and its own tools."""
    for variable, place in (("FORGE_CACHE", cache()), ("FORGE_RESULTS", results_folder())):
        if any(_is_the_project_s(spelling, folder) for spelling in {place, place.resolve()}):
            raise UsageError(
                f"Forge's cache, {place}, is among the project's files, so the project could supply what is in it.",
                f"Set {variable} to a folder outside the repository.",
            )


def _is_the_project_s(place: Path, folder: Path) -> bool:
    if place.is_relative_to(folder):
        return True
    top = git.top_level(folder)
    # A home folder may itself be a repository, which is harmless while it tracks nothing of the cache.
    tracked = [top / path for path in git.tracked(top)] if top and place.is_relative_to(top) else []
    return any(path.is_relative_to(place) or place.is_relative_to(path) for path in tracked)
