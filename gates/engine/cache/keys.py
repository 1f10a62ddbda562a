"""The hash of an advisory export. It holds no path, so a cache can move between machines."""

import os
from pathlib import Path

from ....core.hashing import digest, file_stamp


def export_stamp(path: Path) -> str:
    """Of an advisory export. Raises OSError if there is none."""
    if not path.is_dir():
        return file_stamp(path)
    # A folder holds tens of thousands of records, too many to read for every check.
    found = ((os.path.relpath(file, path), file.stat()) for file in path.rglob("*.json"))
    return digest(sorted((name, status.st_size, status.st_ctime_ns) for name, status in found))
