"""Results on disk, each under the hash of all that it depends on.

An entry is written whole or not at all, and carries a checksum, so concurrent checks and damage cost only time.
"""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import Any

from .files import replace_file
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
            self._grown.set()
            with suppress(OSError), replace_file(path) as draft:
                # Findings quote source code.
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                draft.write_text(f"{sha256(path.name + text)}\n{text}", "ascii")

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
