"""An edit from the request to the user's folder. Like a compile, it is replayed from the top on every pass."""

from ....core.errors import BlockedError
from ...runs.session import Session
from ...stages import deliver
from ...stages.own_rules import OwnRules
from ...stages.request.parse import Refactoring, read_refactoring
from ...workspace import Changes, Workspace
from ..service import service_change


def edit_project(session: Session) -> None:
    if deliver.finish(session):
        return None
    folder = session.workdir or session.job.folder
    session.report.workdir = str(folder)
    if session.job.plan is not None:
        return _carry_out(Workspace(session, folder), session.job.plan)
    return _edit(read_refactoring(session.job.intent), Workspace(session, folder))


def _carry_out(work: Workspace, plan: str) -> None:
    from ..plan.mode import carried_out

    if _release(work, carried_out(work, plan), None):
        raise BlockedError("The edit was rejected.", "Nothing was changed. Edit the plan, and carry it out again.")


def _edit(request: Refactoring | None, work: Workspace) -> None:
    if service := service_change(work, request):
        while feedback := _release(work, service.gated(), service.own):
            service.redraft(feedback)
        return
    if request and work.session.job.rules is None:
        from ..refactor import refactor

        changes, own = refactor(work, request)
        if _release(work, changes, own):
            raise BlockedError("The refactoring was rejected.", "Nothing was changed. Ask for another.")
        return
    from .mode import plan

    change = plan(work)
    while feedback := _release(work, change.gated(), change.delta.own):
        change.feedback.append(feedback)


def _release(work: Workspace, changes: Changes, own: OwnRules | None) -> str:
    """Apply the changes once they are approved. Otherwise returns what the user wants different."""
    given = work.session.ask_approval("release", own.tree_hash(changes) if own else work.key(changes))
    if given.approved:
        deliver.apply(work, changes | (own.attestation(changes) if own else {}))
    elif not given.feedback:
        raise BlockedError("The edit was rejected.", "Nothing was changed.")
    return given.feedback
