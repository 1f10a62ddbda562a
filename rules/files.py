"""Rules files on disk."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from ..core.errors import UsageError
from . import limits
from .diagnostics import RulesError, Span
from .syntax.hints import syntax_error
from .syntax.parser import too_large
from .syntax.tokens import normalised

_MOST_BYTES = 4 * limits.FILE_SIZE


def read(path: Path | str) -> str:
    """The text as problems count its lines and columns: no BOM, and `\\n` line ends."""
    return normalised(read_as_saved(path))


def read_as_saved(path: Path | str) -> str:
    if Path(path).suffix.lower() in (".csv", ".tsv", ".xlsx", ".xlsm", ".dmn"):
        help = f"Turn it into one with `forge rules import {path} --output NAME.rules`."
        raise UsageError(f"{path} is not a rules file.", help)
    try:
        with Path(path).open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Give the path of a .rules file.") from None
    if len(data) > _MOST_BYTES:
        raise too_large()
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        lines = normalised(data[: error.start].decode()).split("\n")
        place = Span(len(lines), len(lines[-1]) + 1, 1)
        raise RulesError([syntax_error(place, "The file is not UTF-8 text.", "Save it as UTF-8.").problem]) from None


def rewrite(path: Path, text: str) -> None:
    """All or nothing. The file keeps its permissions, and a link stays a link."""
    target = path.resolve()
    if not os.access(target, os.W_OK):
        raise UsageError(f"{path} is read-only.", "Make it writable, or pass --check.")
    try:
        with TemporaryDirectory(prefix=".forge-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            with draft.open("wb") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())
            shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.", "The file is as it was.") from None
