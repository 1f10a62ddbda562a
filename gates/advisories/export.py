"""An OSV export on disk: a zip or a folder of JSON records."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from packaging.version import Version
from pydantic import BaseModel, ValidationError

from ...core.errors import ServiceError
from ...core.files import replace_file
from ...core.folders import cache
from ...core.hashing import sha256
from ...core.text import count
from .records import Record

FORMAT = 1
_HELP = "Give --advisories an OSV export, or run `forge advisories update` to fetch one."


class _Index(BaseModel):
    """Which files to open, so that only the first check reads the whole export."""

    newest: str = ""
    by_package: dict[str, list[str]] = {}
    by_id: dict[str, str] = {}


class Export:
    def __init__(self, path: Path, archive: zipfile.ZipFile | None) -> None:
        self.path, self.archive = path, archive
        self.index = self._load_index()
        if not self.index.by_package:
            raise ServiceError(f"{path} holds no advisories for Python packages.", _HELP)

    @property
    def description(self) -> str:
        return f"{count(len(self.index.by_id), 'advisory', 'advisories')} as of {self.index.newest[:10] or 'no date'}"

    def affecting(self, name: str, version: Version) -> list[Record]:
        records = map(self._read_record, self.index.by_package.get(name, ()))
        return [record for record in records if record.affects(name, version)]

    def named(self, id: str) -> Record | None:
        return self._read_record(self.index.by_id[id]) if id in self.index.by_id else None

    def _read_record(self, member: str) -> Record:
        try:
            data = self.archive.read(member) if self.archive else (self.path / member).read_bytes()
            return Record.model_validate_json(data.decode("utf-8-sig"))
        except (OSError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            raise ServiceError(f"{member} in {self.path} is not a readable OSV record: {cause}.", _HELP) from error

    def _members(self) -> dict[str, object]:
        """Each record's file, with what changes when it does."""
        if self.archive:
            found: dict[str, object] = {each.filename: each.CRC for each in self.archive.infolist()}
        else:
            files = {str(file.relative_to(self.path)): file.stat() for file in sorted(self.path.rglob("*.json"))}
            found = {name: (stat.st_ino, stat.st_size, stat.st_ctime_ns) for name, stat in files.items()}
        # macOS leaves a `._` twin beside each file that it archives.
        return {name: mark for name, mark in found.items() if name.endswith(".json") and "/." not in f"/{name}"}

    def _load_index(self) -> _Index:
        members = self._members()
        saved = cache() / "advisories" / f"{sha256(repr([FORMAT, members]))[:24]}.json"
        with suppress(OSError, ValueError):
            return _Index.model_validate_json(saved.read_bytes())
        index = _Index()
        for member in members:
            record = self._read_record(member)
            index.newest, index.by_id[record.id] = max(index.newest, record.modified), member
            for name in record.packages:
                index.by_package.setdefault(name, []).append(member)
        with suppress(OSError), replace_file(saved) as draft:
            saved.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(index.model_dump_json(), "utf-8")
        return index


@contextmanager
def open_export(path: Path) -> Iterator[Export]:
    if path.is_dir():
        yield Export(path, None)
        return
    try:
        archive = zipfile.ZipFile(path)
    except (OSError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or "it is neither a zip nor a folder"
        raise ServiceError(f"The advisories in {path} cannot be read: {cause}.", _HELP) from error
    with archive:
        yield Export(path, archive)
