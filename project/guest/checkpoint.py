"""Undo what a run did to the folders that it could write, so that the next run cannot fail because of it.

The servers keep their data in the home folder, so they are put back too.
"""

from __future__ import annotations

import os
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...sandbox.guest.protocol import Guest
from .folders import State, WritableFolders, state_of
from .preparation import current


class Checkpoint:
    def __init__(self, guest: Guest[Any]) -> None:
        self._folders, backup = WritableFolders(guest), Path(tempfile.mkdtemp(prefix="backup-", dir=guest.private))
        self._copies: dict[str, Path] = {}
        with current().stop_servers(save=True):
            self._states = self._folders.scan()
            for path, state in self._states.items():
                if stat.S_ISREG(state[0]) or stat.S_ISLNK(state[0]):
                    self._copies[path] = backup / str(len(self._copies))
                    shutil.copy2(path, self._copies[path], follow_symlinks=False)

    def restore(self, *, keep_bytecode: bool = False) -> None:
        with current().stop_servers(save=False):
            self._restore_files(keep_bytecode)

    def _restore_files(self, keep_bytecode: bool) -> None:
        now = self._folders.scan()
        if now == self._states:
            return
        for path in reversed(list(now)):
            if self._is_foreign(path, now[path]) and not (keep_bytecode and "__pycache__" in Path(path).parts):
                with suppress(FileNotFoundError):
                    (shutil.rmtree if stat.S_ISDIR(now[path][0]) else os.unlink)(path)
        for path, state in self._states.items():
            if now.get(path) != state:
                self._put_back(path, state[0])

    def _is_foreign(self, path: str, state: State) -> bool:
        known = self._states.get(path)
        return known is None or known[0] != state[0] or (stat.S_ISLNK(state[0]) and known != state)

    def _put_back(self, path: str, mode: int) -> None:
        if stat.S_ISDIR(mode):
            Path(path).mkdir(exist_ok=True)
        elif path in self._copies:
            if path.endswith(".pyc"):  # Each mutant replaces one, and overwriting a file takes far longer.
                Path(path).unlink(missing_ok=True)
            shutil.copy2(self._copies[path], path, follow_symlinks=False)
            self._states[path] = state_of(os.lstat(path))
