"""A command's files as an archive for another machine, and its changes brought back."""

import hashlib
import tarfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO

from ..core.errors import ServiceError

MAX_RETURNED = 1 << 30
MAX_RETURNED_FILES = 200_000


def _fingerprint(content: IO[bytes]) -> bytes:
    digest = hashlib.sha256()
    while chunk := content.read(1 << 20):
        digest.update(chunk)
    return digest.digest()


def member_name(path: Path) -> str:
    return str(path.relative_to("/"))


class Parcel:
    """Paths are absolute, and the same on both machines."""

    def __init__(self, readable: Iterable[Path], writable: Iterable[Path]) -> None:
        self.writable = tuple(writable)
        self.roots = (*(path for path in readable if not self._root_of(path)), *self.writable)
        self._sent: dict[Path, bytes | None] = {}

    def _root_of(self, path: Path) -> Path | None:
        return next((root for root in self.writable if path.is_relative_to(root)), None)

    def pack(self, archive: tarfile.TarFile, user: str) -> None:
        """What is writable belongs to `user`, and the rest to root."""

        def owned(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
            path = Path("/", member.name)
            if path in self._sent:
                return None
            member.uid = member.gid = 0
            member.uname = member.gname = user if self._root_of(path) else "root"
            member.mode = 0o555 if member.isdir() or member.mode & 0o100 else 0o444
            if self._root_of(path):
                member.mode |= 0o200
                self._remember(path, member)
            return member

        for root in self.roots:
            archive.add(root, member_name(root), filter=owned)

    def _remember(self, path: Path, member: tarfile.TarInfo) -> None:
        self._sent[path] = None
        if member.isfile():
            with path.open("rb") as content:
                self._sent[path] = _fingerprint(content)

    def unpack(self, archive: tarfile.TarFile) -> None:
        """Applies only what the command changed, since others may be using the same folders. Trusts nothing in it."""
        members = _within_limits(archive)
        for path in sorted(self._sent.keys() - {Path("/", member.name) for member in members}, reverse=True):
            with suppress(OSError):
                (path.rmdir if path.is_dir() and not path.is_symlink() else path.unlink)()
        for member in members:
            path = Path("/", member.name)
            if (root := self._root_of(path)) and path != root and self._is_news(archive, member, path):
                with suppress(tarfile.FilterError):
                    archive.extract(member.replace(name=str(path.relative_to(root)), deep=False), root, filter="data")

    def _is_news(self, archive: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> bool:
        content = archive.extractfile(member) if member.isfile() else None
        return self._sent.get(path) != _fingerprint(content) if content else member.isdir() and path not in self._sent


def _within_limits(archive: tarfile.TarFile) -> list[tarfile.TarInfo]:
    members, size = [], 0
    for member in archive:
        members.append(member)
        size += member.size
        if size > MAX_RETURNED or len(members) > MAX_RETURNED_FILES:
            limit = f"{MAX_RETURNED >> 30} GiB or {MAX_RETURNED_FILES:,} files"
            raise ServiceError(f"The command left more than {limit}.", "Have it write less, or use the local sandbox.")
    return members
