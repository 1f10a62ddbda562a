"""Teaching a mask the secrets in a project's files."""

import codecs
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path

from ..core.cache import Cache, results_folder
from ..core.hashing import sha256, source_stamp
from ..core.masking import Mask
from .discovery import snapshot
from .model import Project

_LARGEST = 4 << 20
"""Bytes. A larger file is data."""


def learn_project(mask: Mask, project: Project, *, cached: bool = True) -> Mask:
    """With the folders that it depends on, whose lines a traceback may show."""
    learn_files(mask, project.root, project.files, cached=cached)
    for path, content in project.above.items():
        mask.learn(_text(path, content), path)
    for location in (source.location for source in project.manifest.sources.values()):
        if location and location.under:
            learn_folder(mask, location.under / location.path, cached=cached)
    return mask


def learn_folder(mask: Mask, folder: Path, *, cached: bool = True) -> Mask:
    if folder.is_dir():
        learn_files(mask, folder, snapshot.list_files(folder), cached=cached)
    return mask


def learn_files(mask: Mask, root: Path, paths: Iterable[str], *, cached: bool = True, selection: str = "") -> None:
    """Reading takes about a second a megabyte, so the files that hold nothing are remembered by their hashes.

    `selection` names a part of a project, which is remembered apart from the whole.
    """
    paths = sorted(paths, key=lambda path: (not path.endswith(".py"), path))
    cache = without_secrets() if cached else Cache()
    key = [sorted({path.partition("/")[0] for path in paths if "/" in path}), selection]
    known, clean = set(cache.get(key) or ()), set[str]()
    for path in paths:
        if data := _content(root / path):
            stamp = sha256(f"{path!a}\0".encode() + data)[:24]
            if stamp in known or not mask.learn(_text(path, data), path):
                clean.add(stamp)
    if not clean <= known:
        cache.put(key, sorted(clean))


def without_secrets() -> Cache:
    return Cache(results_folder()).within("without secrets", source_stamp())


def _content(file: Path) -> bytes:
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= _LARGEST:
            return file.read_bytes()
    return b""


def _text(path: str, data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if b"\0" in data[:8000]:
        return ""
    try:
        return decode_source(data) if path.endswith(".py") else data.decode("utf-8-sig")
    except (SyntaxError, ValueError, LookupError):
        return data.decode("latin-1")
