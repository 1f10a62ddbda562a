"""Writing an approved edit to the user's folder, and taking it back."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ...core.errors import BlockedError, Exit, ServiceError, UsageError
from ...core.text import count
from ..report.model import RunReport
from ..runs.journal import Journal
from ..runs.session import Session
from ..workspace import Changes, Workspace

_APPLIED, _UNDONE = "edit:applied", "edit:undone"


class _Record(BaseModel):
    """In the journal before the first file is touched."""

    version: Literal[1] = 1
    folder: Path
    before: Changes
    after: Changes
    modes: dict[str, int]
    report: RunReport

    def write(self, wanted: Changes, verb: str) -> None:
        """Repeating it does no harm."""
        if foreign := [
            path for path in wanted if _content(self.folder / path) not in (self.before[path], self.after[path])
        ]:
            raise BlockedError(
                f"{', '.join(foreign[:5])} has other changes than the edit's, so nothing was {verb}.",
                "Take those back first. If another edit made them, undo that one.",
            )
        files = [
            (str((self.folder / path).resolve()), content, self.modes.get(path)) for path, content in wanted.items()
        ]
        files.sort(key=lambda file: file[1] is None)
        argv = [sys.executable, "-I", Path(__file__).with_name("swap.py")]
        with subprocess.Popen(
            argv, start_new_session=True, text=True, stdin=subprocess.PIPE, stderr=subprocess.PIPE
        ) as child:
            _, cause = child.communicate(json.dumps(files))
        if child.returncode:
            raise ServiceError(f"Nothing was {verb}: {cause.strip()}", "Check the folder's permissions and the disk.")


def apply(work: Workspace, changes: Changes) -> None:
    work.require_unchanged(changes)
    before = {path: _content(work.folder / path) for path in changes}
    if hidden := [path for path in changes if before[path] is not None and path not in work.project.files]:
        raise BlockedError(f"The edit would overwrite {hidden[0]}, which git ignores.", "Move that file away first.")
    modes = {path: (work.folder / path).stat().st_mode for path in changes if before[path] is not None}
    record = _Record(folder=work.folder, before=before, after=changes, modes=modes, report=work.session.report)
    work.session.journal.append("result", record.model_dump(mode="json"), _APPLIED)
    finish(work.session)


def finish(session: Session) -> bool:
    """Write an edit that was approved, if there is one. After a crash, this completes it."""
    if not (entry := session.journal.find("result", _APPLIED)):
        return False
    if session.journal.find("result", _UNDONE):
        raise BlockedError("This edit was undone.", "Start it again to make it again.")
    record = _Record.model_validate(entry.value)
    for name, value in record.report:
        setattr(session.report, name, value)
    record.write(record.after, "applied")
    session.journal.record_write("edited", str(record.folder))
    session.report.message = f"Changed {count(len(record.after), 'file')} in {record.folder}"
    session.report.help = f"`forge undo {session.report.run}` takes it back."
    return True


def undo(journal: Journal, report: RunReport) -> RunReport:
    """The report as it stands afterwards."""
    entry = journal.find("result", _APPLIED)
    if not entry or journal.find("result", _UNDONE):
        state = "was already undone" if entry else "has applied no edit"
        raise UsageError(f"Run {report.run} {state}.", "`forge runs` lists the runs.")
    record = _Record.model_validate(entry.value)
    record.write(record.before, "undone")
    journal.append("result", True, _UNDONE)
    journal.record_write("undid the edit in", str(record.folder))
    message = f"Undone: {count(len(record.before), 'file')} in {record.folder} restored"
    edit = record.report.edit and record.report.edit.model_copy(update={"undone": True})
    return record.report.model_copy(update={"status": "done", "exit": Exit.DONE, "message": message, "edit": edit})


def _content(path: Path) -> str | None:
    return path.read_bytes().decode("latin-1") if path.exists() else None
