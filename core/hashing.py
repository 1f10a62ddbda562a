"""Content hashes."""

import hashlib
import json
import os
import platform
import sys
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

_JUDGING = ("core", "gates", "project", "rules", "sandbox")


def sha256(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def digest(value: object) -> str:
    """The hash of a JSON value, whatever the order of its keys."""
    return sha256(json.dumps(value, sort_keys=True, separators=(",", ":")))


def file_stamp(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def day_stamp() -> str:
    return str(datetime.now(UTC).date())


@cache
def source_stamp() -> str:
    """Forge's own code, with its rule packs and the versions of the tools that it installs."""
    root, stamps = Path(__file__).parents[1], {}
    for name in _JUDGING:
        for folder, folders, files in os.walk(root / name):
            folders[:] = [each for each in folders if each != "__pycache__"]
            stamps |= {os.path.relpath(f"{folder}/{file}", root): file_stamp(Path(folder, file)) for file in files}
    return digest(stamps)


@cache
def installation_stamp() -> str:
    """Forge's code, the tools that are installed beside it, its Python and the kind of machine."""
    libraries = [folder for folder in sys.path if folder.endswith("-packages") and Path(folder).is_dir()]
    releases = sorted(each.name for folder in map(Path, libraries) for each in folder.glob("*-info"))
    return digest([source_stamp(), releases, sys.version_info[:3], sys.platform, platform.machine()])
