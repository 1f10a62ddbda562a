"""Replaces files, all or none. Run as a process of its own, which finishes even if Forge is killed meanwhile.

Reads a JSON list of [path, content as Latin-1 or null, mode or null] from stdin.
"""

import json
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path


def main() -> None:
    files = [(Path(path), content, mode) for path, content, mode in json.load(sys.stdin)]
    done: list[tuple[Path, bytes | None, int | None]] = []
    try:
        for path, content, mode in files:
            before = (path, path.read_bytes(), path.stat().st_mode) if path.exists() else (path, None, None)
            _put(path, None if content is None else content.encode("latin-1"), before[2] or mode)
            done.append(before)
    except OSError as error:
        for before in reversed(done):
            _put(*before)
        sys.exit(str(error))


def _put(path: Path, data: bytes | None, mode: int | None) -> None:
    if data is None:
        path.unlink(missing_ok=True)
        _prune(path.parent)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".forge-") as folder:
        new = Path(folder, "new")
        new.write_bytes(data)
        if mode:
            new.chmod(mode)
        new.replace(path)


def _prune(folder: Path) -> None:
    """A folder that is left empty would still import, as a namespace package."""
    with suppress(OSError):
        while all(each.name == "__pycache__" for each in folder.iterdir()):
            shutil.rmtree(folder)
            folder = folder.parent


if __name__ == "__main__":
    main()
