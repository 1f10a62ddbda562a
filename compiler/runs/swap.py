"""Replaces files, all or none. A process of its own does it, which finishes even if Forge is killed meanwhile."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path


def replace_files(root: Path, contents: Mapping[str, str | None], modes: Mapping[str, int]) -> None:
    """Each content is bytes as Latin-1, or None to delete the file. After an OSError, nothing has changed."""
    files = [(str((root / path).resolve()), content, modes.get(path)) for path, content in contents.items()]
    files.sort(key=lambda file: file[1] is None)
    argv = [sys.executable, "-I", __file__, root.resolve()]
    with subprocess.Popen(
        argv, start_new_session=True, text=True, stdin=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        _, cause = child.communicate(json.dumps(files))
    if child.returncode:
        raise OSError(cause.strip())


def main(root: Path) -> None:
    files = [(Path(path), content, mode) for path, content, mode in json.load(sys.stdin)]
    done: list[tuple[Path, bytes | None, int | None]] = []
    try:
        for path, content, mode in files:
            before = (path, path.read_bytes(), path.stat().st_mode) if path.exists() else (path, None, None)
            _put(root, path, None if content is None else content.encode("latin-1"), before[2] or mode)
            done.append(before)
    except OSError as error:
        for before in reversed(done):
            _put(root, *before)
        sys.exit(str(error))


def _put(root: Path, path: Path, data: bytes | None, mode: int | None) -> None:
    if data is None:
        path.unlink(missing_ok=True)
        _prune(root, path.parent)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".forge-") as folder:
        new = Path(folder, "new")
        new.write_bytes(data)
        if mode:
            new.chmod(mode)
        new.replace(path)


def _prune(root: Path, folder: Path) -> None:
    """A folder that is left empty would still import, as a namespace package."""
    with suppress(OSError):
        while folder != root and all(each.name == "__pycache__" for each in folder.iterdir()):
            shutil.rmtree(folder)
            folder = folder.parent


if __name__ == "__main__":
    main(Path(sys.argv[1]))
