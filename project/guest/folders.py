"""The folders that a step can write, and the state of what is in them."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterator, Tuple

from ...sandbox.guest.protocol import Guest

State = Tuple[int, ...]
"""It starts with the mode, and changes when the file does."""


class WritableFolders:
    def __init__(self, guest: Guest[Any]) -> None:
        self.roots = [str(Path.cwd()), str(Path.home()), *guest.temporary]
        self._keep_out = {*guest.mounts, *self.roots}

    def scan(self) -> dict[str, State]:
        """Parents come before what they hold."""
        return {path: state for root in self.roots for path, state in self.walk(root)}

    def walk(self, root: str) -> Iterator[tuple[str, State]]:
        waiting = [root]
        while waiting:
            for path, status in self._list(waiting.pop()):
                yield path, state_of(status)
                if stat.S_ISDIR(status.st_mode):
                    if ~status.st_mode & stat.S_IRWXU:
                        Path(path).chmod(status.st_mode | stat.S_IRWXU)
                    waiting.append(path)

    def _list(self, folder: str) -> Iterator[tuple[str, os.stat_result]]:
        """A process that a test left behind may be removing its files meanwhile."""
        with suppress(FileNotFoundError):
            for entry in list(os.scandir(folder)):
                if entry.path not in self._keep_out:
                    with suppress(FileNotFoundError):
                        yield entry.path, entry.stat(follow_symlinks=False)


def state_of(status: os.stat_result) -> State:
    if stat.S_ISDIR(status.st_mode):
        return (stat.S_IFDIR,)
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns
