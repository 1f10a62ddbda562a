"""Carrying out a plan. The file is what counts, so its code is checked again before it is approved."""

from collections.abc import Iterator

from ....core.errors import BlockedError
from ....core.findings import Finding
from ...change import Change
from ...results import EditSummary, Findings, MarkedDelta, Note, Scope
from ...runs.session import Session
from ...stages.approve import ApprovalRequest
from ...stages.diff import publish_diff
from ...workspace import Changes, Workspace
from .. import Mode, OpenProject
from .document import read_plan
from .proposed import lay_over
from .validate import code_faults


def accept(session: Session, open_project: OpenProject) -> Mode | None:
    return None if session.job.plan is None else CarryOutPlan(open_project(), session.job.plan)


class CarryOutPlan(Mode):
    _files: Changes

    def __init__(self, work: Workspace, text: str) -> None:
        self._work = work
        self._planned, self._phases = read_plan(text)
        self._commands = [command for phase in self._phases for command in phase.verify]

    def specify(self, feedback: str) -> Iterator[ApprovalRequest]:
        work, session = self._work, self._work.session
        if feedback:
            raise BlockedError("The plan was rejected.", "Nothing was changed. Edit the file, and carry it out again.")
        session.publish(EditSummary("plan", "Make exactly the plan's changes."))
        with session.showing("plan check"):
            if faults := code_faults(work, self._planned, self._phases):
                session.publish(Findings([Finding(code="invention", message=each) for each in faults]))
                raise BlockedError(
                    f"The plan does not fit the project: {faults[0]}", "Correct the file, or plan again."
                )
        files = self._files = lay_over(work, self._planned)[0]
        if not files:
            raise BlockedError("The project already is as the plan says.", "Nothing was changed.")
        session.publish(
            Scope({path: sorted(work.changed_parts(path, files)) if work.read(path) else [] for path in files})
        )
        session.publish(MarkedDelta([], [f"To be run in the sandbox: {each}" for each in self._commands]))
        publish_diff(work, files)
        yield ApprovalRequest("rules", work.key(files), "The plan")

    def implement(self) -> Change:
        self._work.session.publish(Note("The evidence for what the plan adds is tests, not proof."))
        return Change(base=self._work, files=self._files, author="model", commands=tuple(dict.fromkeys(self._commands)))
