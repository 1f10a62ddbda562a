"""Running one gate on one tree."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ...sandbox.command import Command, Completed, Sandbox
from ..protocol import Context, Executor, GateError, NotApplicable, Outcome, Watch
from ..registry import REGISTRY, load
from ..shared_work import SharedWork
from .cache.outcomes import Observation, run_cached
from .workspace import Tree, Workspace


class OutOfTime(GateError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"The gate did not finish in {seconds:g} s.", "Raise `gate_timeout`, or find what hangs.")


@dataclass(frozen=True)
class TimedSandbox:
    """Ends every command at the gate's deadline. It opens on first use, so gates that run nothing need none."""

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


@dataclass
class Execution:
    """One gate in one check."""

    name: str
    workspace: Workspace
    sandbox: Sandbox
    executor: Executor
    shared: SharedWork
    cached: bool = False
    """Whether the checked tree's outcome came from the cache."""

    def run_on(self, tree: Tree) -> Outcome:
        seen, cached = run_cached(self._context(tree), self._run)
        self.cached |= cached and tree is self.workspace.head
        unread = tree.project.manifest.unread if REGISTRY[self.name].judges_dependencies else ()
        if isinstance(seen, str):
            if not unread:
                raise NotApplicable(seen)
            seen = Outcome(summary="no dependency could be read")
        return replace(seen, unchecked=(*seen.unchecked, *unread))

    def _run(self, context: Context) -> Observation:
        if self.workspace.request.scheduler and REGISTRY[self.name].distributable:
            return context.map(run_gate, [None])[0]
        return run_gate(context)

    def _context(self, tree: Tree) -> Context:
        workspace = self.workspace
        base = workspace.base if tree is workspace.head else None
        return Context(
            gate=self.name,
            project=tree.project,
            base=base and base.project,
            policy=workspace.policy,
            settings=workspace.settings,
            sandbox=self.sandbox,
            scratch=Path(tempfile.mkdtemp(prefix=f"{self.name}-", dir=workspace.scratch)),
            interpreter=tree.toolchain.interpreter,
            environment=tree.toolchain.environment,
            base_environment=base and base.toolchain.environment,
            listener=workspace.request.listener,
            executor=self.executor,
            cache=workspace.cache.within(self.name),
            shared=self.shared,
            functions=workspace.request.functions,
            model_written=workspace.request.model_written,
            derived_package=workspace.request.derived_package,
            drafts=workspace.request.drafts and workspace.request.drafts(workspace.request.folder),
        )


def run_gate(context: Context, _job: None = None, _watch: Watch | None = None) -> Observation:
    try:
        return load(context.gate).run(context)
    except NotApplicable as reason:
        return str(reason) or "nothing to check"
