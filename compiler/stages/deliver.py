"""Writing an approved change to the user's folder, and taking an edit back."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from ...core.errors import BlockedError, ServiceError, UsageError
from ...core.hashing import digest
from ...core.text import count
from ..change import Change
from ..results import Applied, Destination, Done
from ..runs import tree
from ..runs.journal import Journal
from ..runs.session import Session
from ..runs.swap import replace_files
from ..workspace import Changes, Workspace, from_json, to_json

_Stored = dict[str, str | None]

_APPLIED, _UNDONE = "edit:applied", "edit:undone"


@dataclass(frozen=True)
class AppliedEdit:
    """What an edit wrote, whatever has become of those files since."""

    folder: Path
    before: Changes
    after: Changes
    checked: dict[str, str]
    """The hash of each file of the project as the run found it."""


class _Record(BaseModel):
    """In the journal before the first file is touched."""

    version: Literal[1] = 1
    folder: Path
    before: _Stored
    after: _Stored
    modes: dict[str, int]
    report: dict[str, Any]

    def write(self, wanted: _Stored, verb: str) -> None:
        """Repeating it does no harm."""
        present = _on_disk(self.folder, wanted)
        if foreign := [path for path in wanted if present[path] not in (self.before[path], self.after[path])]:
            raise BlockedError(
                f"{', '.join(foreign[:5])} has other changes than the edit's, so nothing was {verb}.",
                "Take those back first. If another edit made them, undo that one.",
            )
        try:
            replace_files(self.folder, wanted, self.modes)
        except OSError as error:
            way_out = "Check the folder's permissions and the disk."
            raise ServiceError(f"Nothing was {verb}: {error}", way_out) from error


def claim_folder(session: Session, name: str) -> Path:
    """Where a new project will go. That the folder is free is checked before anyone reviews anything."""
    folder = session.workdir or session.job.folder / name
    session.publish(Destination(str(folder)))
    session.remember("free", str(folder), lambda: tree.require_free(folder))
    return folder


def deliver(session: Session, change: Change, attestation: tree.Files, report: dict[str, Any]) -> Done:
    """All or nothing. `report` is stored with an edit, for a pass that finishes or undoes it."""
    if isinstance(base := change.base, Path):
        tree.deliver(base, {**change.contents(), **attestation}, session.run)
        session.journal.record_write("wrote", str(base))
        return Done(f"Wrote {base}")
    # An old signature does not cover a new attestation.
    stale: Changes = {tree.SIGNATURE: None} if attestation and base.read(tree.SIGNATURE) else {}
    record = _record(base, change.files | stale | base.written(attestation), report)
    session.journal.append("result", record.model_dump(mode="json"), _APPLIED)
    return _apply(session, record)


def finish_edit(session: Session) -> Done | None:
    """Complete an edit that was approved and recorded before a crash, if there is one."""
    if not (entry := session.journal.find("result", _APPLIED)):
        return None
    if session.journal.find("result", _UNDONE):
        raise BlockedError("This edit was undone.", "Start it again to make it again.")
    return _apply(session, _Record.model_validate(entry.value))


def read_edit(journal: Journal, run: str) -> AppliedEdit:
    record, found = _standing_record(journal, run), journal.find("result", f"tree:{digest(None)}")
    assert found, "a workspace records its files when it is opened"
    return AppliedEdit(record.folder, from_json(record.before), from_json(record.after), found.value)


def undo(journal: Journal, run: str) -> tuple[Applied, Done]:
    record = _standing_record(journal, run)
    record.write(record.before, "undone")
    journal.append("result", True, _UNDONE)
    journal.record_write("undid the edit in", str(record.folder))
    return Applied(record.report), Done(f"Undone: {count(len(record.before), 'file')} in {record.folder} restored")


def _standing_record(journal: Journal, run: str) -> _Record:
    entry = journal.find("result", _APPLIED)
    if not entry or journal.find("result", _UNDONE):
        state = "was already undone" if entry else "has applied no edit"
        raise UsageError(f"Run {run} {state}.", "`forge runs` lists the runs.")
    return _Record.model_validate(entry.value)


def _record(work: Workspace, changes: Changes, report: dict[str, Any]) -> _Record:
    work.require_unchanged(changes)
    before = _on_disk(work.folder, changes)
    if hidden := [path for path in changes if before[path] is not None and path not in work.project.files]:
        raise BlockedError(f"The edit would overwrite {hidden[0]}, which git ignores.", "Move that file away first.")
    modes = {path: (work.folder / path).stat().st_mode for path in changes if before[path] is not None}
    return _Record(folder=work.folder, before=before, after=to_json(changes), modes=modes, report=report)


def _apply(session: Session, record: _Record) -> Done:
    session.publish(Applied(record.report))
    record.write(record.after, "applied")
    session.journal.record_write("edited", str(record.folder))
    changed = f"Changed {count(len(record.after), 'file')} in {record.folder}"
    return Done(changed, f"`forge undo {session.run}` takes it back.")


def _on_disk(folder: Path, paths: Iterable[str]) -> _Stored:
    return to_json({path: (folder / path).read_bytes() if (folder / path).exists() else None for path in paths})
