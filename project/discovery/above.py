"""The files above a workspace's member that its tests may read, such as a shared `.env`."""

import os
import re
import tempfile
from pathlib import Path, PurePosixPath

from ..guest.records import PYTEST_SETTINGS
from . import git, snapshot

_LARGEST = 1 << 20
_LEFT_OUT = "|".join([*map(re.escape, PYTEST_SETTINGS), r"[^/]*\.(py|md|rst|lock)"])
"""Code and pytest's settings would have a say in the tests unchecked. The others would only spoil the cache."""


def files_above(folder: Path, workspace: str, commit: str) -> dict[str, bytes]:
    """By path from `folder`: the tracked files of each folder up to `workspace`. An ignored one may be a secret."""
    if set(PurePosixPath(workspace).parts) != {".."} or not git.top_level(folder):
        return {}
    root = (folder / workspace).resolve()
    inner = PurePosixPath(folder.resolve().relative_to(root))
    levels = "|".join(re.escape("".join(f"{part}/" for part in parent.parts)) for parent in inner.parents)
    wanted = re.compile(rf"({levels})(?!({_LEFT_OUT})$)[^/]+")
    with tempfile.TemporaryDirectory(prefix="forge-above-") as name:
        copy = Path(name)
        if commit:
            paths = git.export(root, commit, copy, only=wanted)
        else:
            paths = snapshot.copy(root, filter(wanted.fullmatch, git.tracked(root)), copy)
        small = (path for path in paths if wanted.fullmatch(path) and (copy / path).stat().st_size <= _LARGEST)
        return {os.path.relpath(path, inner): (copy / path).read_bytes() for path in small}
