"""Running one gate on one tree."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ..sandbox.command import Command, Completed, Sandbox
from .protocol import Context, GateError, NotApplicable, Outcome
from .table import GATES, load
from .workspace import Tree, Workspace


class OutOfTime(GateError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"The gate did not finish in {seconds:g} s.", "Raise `gate_timeout`, or find what hangs.")


@dataclass(frozen=True)
class TimedSandbox:
    """Ends every command at the gates' deadline. It opens on first use, so gates that run nothing need none."""

    open: Callable[[], Sandbox]
    deadline: float
    allowed: float

    @property
    def name(self) -> str:
        return self.open().name

    def run(self, command: Command) -> Completed:
        if (left := self.deadline - time.monotonic()) > 0:
            done = self.open().run(replace(command, timeout=min(command.timeout, left)))
            # A gate may take a time-out of its own for a result, but not this one.
            if not done.timed_out or command.timeout <= left:
                return done
        raise OutOfTime(self.allowed)

    def cancel(self) -> None:
        self.open().cancel()


def run_on(name: str, tree: Tree, workspace: Workspace, sandbox: Sandbox) -> Outcome:
    context = Context(
        project=tree.project,
        base=workspace.base.project if workspace.base and tree is workspace.head else None,
        policy=workspace.policy,
        settings=workspace.settings,
        sandbox=sandbox,
        scratch=Path(tempfile.mkdtemp(prefix=f"{name}-", dir=workspace.scratch)),
        interpreter=tree.toolchain.interpreter,
        environment=tree.toolchain.environment,
        listener=workspace.request.listener,
        functions=workspace.request.functions,
        model_written=workspace.request.model_written,
    )
    unread = tree.project.manifest.unread if GATES[name].judges_dependencies else ()
    try:
        outcome = load(name).run(context)
    except NotApplicable:
        if not unread:
            raise
        outcome = Outcome(summary="no dependency could be read")
    return replace(outcome, unchecked=(*outcome.unchecked, *unread))
