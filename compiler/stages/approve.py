"""Asking for approval, and what a rejection does."""

from collections.abc import Iterable
from dataclasses import dataclass

from ...core.errors import BlockedError
from ..results import Approvable, Overreach
from ..runs.session import Session


@dataclass(frozen=True)
class ApprovalRequest:
    of: Approvable
    sha256: str
    """Of what the user is shown. An approval holds for this hash alone."""
    subject: str
    """Such as "The delta"."""
    is_plural: bool = False
    outside: tuple[str, ...] = ()
    """The files and symbols beyond the declared scope that it would accept."""


def approve(session: Session, requests: Iterable[ApprovalRequest]) -> str:
    """Wait for each approval in turn. The first rejection's feedback is returned, and one with none ends the run."""
    for request in requests:
        waits, was = ("wait", "were") if request.is_plural else ("waits", "was")
        session.publish(Overreach(request.outside))
        given = session.ask_approval(request.of, request.sha256, f"{request.subject} {waits} for approval.")
        if not (given.approved or given.feedback):
            raise BlockedError(f"{request.subject} {was} rejected.", session.job.untouched)
        session.publish(Overreach())
        if not given.approved:
            return given.feedback
    return ""
