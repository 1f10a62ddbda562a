"""The page that a built project's rules came from, and whether it still says what it said."""

import json
import os
from pathlib import Path, PurePath
from typing import Self

from pydantic import BaseModel, Field

from ..core.errors import UsageError
from ..core.files import read_text
from ..core.findings import Finding
from ..core.hashing import sha256

ATTESTATION = "attestation.intoto.json"
_MAX_BYTES = 10_000_000


class SourcePage(BaseModel, frozen=True):
    name: str
    path: str | None
    """From the project's folder, with `/`. None if it would spell out where the page lies on its machine."""
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    """Of its text, without a BOM and with plain line ends."""

    @classmethod
    def of(cls, page: Path, text_hash: str, project: Path) -> Self:
        """A link to the page is not followed, since it may later lead to a newer one."""
        page, project = page.parent.resolve() / page.name, project.resolve()
        shared = next((folder for folder in page.parents if project.is_relative_to(folder)), None)
        is_near = shared is not None and shared != shared.parent and shared not in Path.home().resolve().parents
        path = Path(os.path.relpath(page, project)).as_posix() if is_near else None
        return cls(name=page.name, path=path, sha256=text_hash)


def recorded_source(project: Path) -> SourcePage | None:
    """Whether the attestation itself is whole is for `forge verify` to say."""
    try:
        return SourcePage.model_validate(
            json.loads(read_text(project / ATTESTATION, _MAX_BYTES))["predicate"]["source"]
        )
    except (UsageError, ValueError, LookupError, TypeError, RecursionError):
        return None


def has_changed(page: Path, text_hash: str) -> bool:
    try:
        return sha256(read_text(page, _MAX_BYTES)) != text_hash
    except UsageError:
        return True


def source_warnings(project: Path) -> tuple[Finding, ...]:
    if (source := recorded_source(project)) is None:
        return ()
    if source.path is None or PurePath(source.path).is_absolute():
        message = f"The rules came from {source.name}, which lay far from the project. It may have changed."
        return _warning("source-unchecked", message, "Keep the page near the project, and compile it again.")
    if not os.path.isfile(project / source.path):  # noqa: PTH113 - This one raises for no path.
        message = f"The rules came from {source.path}, which is missing. It may have changed."
        return _warning("source-missing", message, "Put it back; the path counts from the project's folder.")
    if has_changed(project / source.path, source.sha256):
        message = f"{source.path} has changed since its rules were approved."
        return _warning("source-changed", message, "Compile it again with `forge compile --from`, or undo the change.")
    return ()


def _warning(code: str, message: str, help: str) -> tuple[Finding]:
    return (Finding(code=code, message=message, help=help, path=ATTESTATION, blocking=False),)
