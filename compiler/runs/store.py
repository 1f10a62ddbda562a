"""Where runs are kept, and how a name finds one."""

import secrets
from datetime import UTC, datetime
from pathlib import Path

from ...core.errors import UsageError
from ...core.folders import home

JOURNAL = "journal.sqlite"


def new_folder() -> Path:
    folder = home() / "runs" / f"{datetime.now(UTC):%y%m%d}-{secrets.token_hex(3)}"
    try:
        folder.mkdir(mode=0o700, parents=True)
    except OSError as error:
        raise UsageError(f"Forge cannot keep runs in {home()}: {error}.", "Point FORGE_HOME elsewhere.") from error
    return folder


def folders() -> list[Path]:
    """The one last worked on comes first."""
    journals = home().glob(f"runs/*/{JOURNAL}")
    return [path.parent for path in sorted(journals, key=lambda path: path.stat().st_mtime_ns, reverse=True)]


def find_folder(run: str) -> Path:
    """`run` is a run's name, or a part of it that no other has."""
    found = [folder for folder in folders() if run and run in folder.name]
    if len(found) != 1:
        cause = f"{len(found)} runs match" if found else "No run is named"
        raise UsageError(f"{cause} `{run}`.", "`forge runs` lists them.")
    return found[0]
