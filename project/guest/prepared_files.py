"""What the tests' preparation wrote, kept so that later steps on the same tree copy it and do not prepare again.

It needs a sandbox with processes of its own, to see that the files are all that the preparation left.
"""

from __future__ import annotations

import os
import shutil
import stat
import sys
import tempfile
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from ...sandbox.guest.protocol import Guest
from .folders import State, WritableFolders

_LIMIT = 512 << 20
"""Bytes. More would take about as long to copy as to make."""


class PreparedFiles:
    def __init__(self, store: str, guest: Guest[Any]) -> None:
        """Make it before anything is prepared. `store` is a folder that the steps share."""
        self._kept, self._folders = Path(store, "prepared"), WritableFolders(guest)
        self.are_kept = self._kept.exists()
        self._before, self._orphans = ({}, set()) if self.are_kept else (self._folders.scan(), _orphans())
        # Every step has other ones.
        self._own_paths = [os.fsencode(each) for each in (Path.cwd(), Path.home(), sys.prefix, guest.private)]

    def restore(self) -> None:
        """The copies are new, so that a generated file is not older than its source."""
        for number, root in enumerate(self._folders.roots):
            for path, _ in self._folders.walk(str(kept := self._kept / str(number))):
                _copy(Path(path), Path(root, Path(path).relative_to(kept)))

    @property
    def left_a_process(self) -> bool:
        return not _orphans() <= self._orphans

    def keep(self) -> None:
        """Nothing is kept if a copy would not do: a file is gone, is special, or names a folder of this step."""
        now = {root: dict(self._folders.walk(root)) for root in self._folders.roots}
        states = dict(chain.from_iterable(map(dict.items, now.values())))
        due = {path: state for path, state in states.items() if self._is_due(path, state)}
        if not self._is_whole(states) or sum(sum(state[1:2]) for state in due.values()) > _LIMIT:
            return
        # Another step may have been quicker, or the disk is full.
        with suppress(OSError), tempfile.TemporaryDirectory(dir=self._kept.parent) as name:
            if all(self._can_move(Path(path), state[0]) for path, state in due.items()):
                self._fill(draft := Path(name, "draft"), {root: [*filter(due.get, now[root])] for root in now})
                draft.rename(self._kept)

    def _is_whole(self, states: dict[str, State]) -> bool:
        return all(path in states and self._is_same_kind(path, states[path]) for path in self._before)

    def _is_due(self, path: str, state: State) -> bool:
        is_written = stat.S_ISDIR(state[0]) or state != self._before.get(path)
        return is_written and "__pycache__" not in Path(path).parts

    def _is_same_kind(self, path: str, state: State) -> bool:
        return stat.S_IFMT(state[0]) == stat.S_IFMT(self._before[path][0])

    def _can_move(self, path: Path, mode: int) -> bool:
        if not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
            return stat.S_ISDIR(mode)
        content = os.fsencode(os.readlink(path)) if stat.S_ISLNK(mode) else path.read_bytes()
        return not any(each in content for each in self._own_paths)

    def _fill(self, draft: Path, paths: dict[str, list[str]]) -> None:
        for number, root in enumerate(self._folders.roots):
            (folder := draft / str(number)).mkdir(parents=True)
            for path in map(Path, paths[root]):
                _copy(path, folder / path.relative_to(root))


def _copy(source: Path, target: Path) -> None:
    if stat.S_ISDIR(source.lstat().st_mode):
        target.mkdir(exist_ok=True)
        shutil.copymode(source, target)
    else:
        target.unlink(missing_ok=True)
        shutil.copy(source, target, follow_symlinks=False)


def _orphans() -> set[str]:
    """The running processes whose parent is the sandbox's first, as that of any is once its own has ended."""
    found = set()
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent = file.read_bytes().rpartition(b")")[2].split()[:2]
            if parent == b"1" and state != b"Z":
                found.add(file.parent.name)
    return found
