"""The ways to make a change. A mode only produces a `Change`; `compiler.pipeline` checks and delivers it."""

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import Protocol

from ..change import Change
from ..results import GateRun
from ..runs.jobs import Kind
from ..runs.session import Session
from ..stages.approve import ApprovalRequest
from ..workspace import Workspace

MODES: dict[str, Kind] = {
    "compile": "compile",
    "new": "new",
    "plan": "edit",
    "service": "edit",
    "refactor": "edit",
    "edit": "edit",
}
"""Each folder of this package, with the kind of job that it may take. The first that accepts a job has it.

Its `mode.py` has `accept(session, open_project)`, which returns a `Mode`, or None for a job that is not its own.
"""

OpenProject = Callable[[], Workspace]
"""Reads the project in the run's folder, once for all who ask."""


class Mode(Protocol):
    """One pass's work on one job. Subclass it to get the defaults."""

    repairs: int = 0
    """How many rounds of the gates' findings `repair` is given."""

    def specify(self, feedback: str, /) -> Iterable[ApprovalRequest]:
        """Work out what is wanted, and yield each approval of that. A rejection's feedback comes back here."""
        ...

    def implement(self) -> Change:
        """The change that does what was approved."""
        ...

    def repair(self, _gates: GateRun, /) -> Change | None:
        """The last change, improved by what the gates found. None if there is nothing that this mode can mend."""
        return None

    def advise(self, _change: Change, /) -> None:
        """Publish remarks for the approver. They pass nothing and block nothing."""

    def revise(self, _feedback: str, /) -> Change | None:
        """The change as a reviewer of its code wants it. None sends the feedback to `specify` instead."""
        return None


def choose_mode(session: Session) -> Mode:
    open_project = cache(lambda: Workspace.open(session))
    modules = (import_module(f".{name}.mode", __name__) for name, kind in MODES.items() if kind == session.job.kind)
    return next(filter(None, (module.accept(session, open_project) for module in modules)))
