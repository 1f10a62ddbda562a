"""The shape of a gate: one module with explanations, a defect that it must catch and a `run` function."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, TypeVar

from ..core.cache import Cache
from ..core.errors import ServiceError
from ..core.events import Listener
from ..core.findings import Finding
from ..core.settings import Settings
from ..project.model import Project
from ..sandbox.command import Sandbox
from ..sandbox.environments import Environment
from ..sandbox.wheels import Builder
from .shared_work import SharedWork

J = TypeVar("J")
R = TypeVar("R")
PATIENT = '[project]\nname = "patient"\nversion = "1"\n'
"""The pyproject.toml of the project in which `forge doctor` plants each gate's `Defect`."""
Watch = Callable[[Any], None]
Work = Callable[["Context", Any, Watch], Any]


class NotApplicable(Exception):
    """There is nothing for this gate to judge; the argument says why."""


class GateError(ServiceError):
    """The gate could not look."""


class Executor(Protocol):
    """Where jobs run: this machine, or a cluster."""

    size: int

    def map(self, work: Work, context: "Context", jobs: Sequence[Any], watch: Watch) -> list[Any]: ...


@dataclass(frozen=True)
class Draft:
    """A test file that a gate proposes."""

    path: str
    before: bytes | None
    """What it holds now, all of which is in `content` too. None if it is new."""
    content: bytes
    tests: tuple[str, ...] = ()
    """The names of the new ones."""
    killed: int = 0


class Drafts(Protocol):
    """Takes the files that are to be written to the user's folder once the gates have run."""

    def accepts(self, path: str, exists: bool) -> bool: ...

    def add(self, draft: Draft) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Context:
    gate: str = ""
    project: Project
    base: Project | None
    """The merge base. Only a gate with COMPARES_BASE reads it."""
    policy: Project
    """Whose tool settings and rules hold: the base's, unless there is none or the change is trusted."""
    settings: Settings
    sandbox: Sandbox
    scratch: Path
    """An empty folder of this gate's own, removed afterwards."""
    interpreter: Callable[[], Path]
    """A Python that the project supports, found without installing its dependencies."""
    environment: Callable[[], Environment]
    """That Python with the project's dependencies and pytest, but not the project. Built on first use."""
    base_environment: Callable[[], Environment] | None = None
    """The same for `base`."""
    listener: Listener
    executor: Executor
    cache: Cache = field(default_factory=Cache)
    """For reuse finer than a whole outcome. Its keys already depend on Forge, the gate and the kind of sandbox."""
    shared: SharedWork = field(default_factory=SharedWork)
    """For what other gates need too, such as the run of the tests."""
    functions: frozenset[str] | None = None
    """Limits mutation and proofs to these function names, while a coder works on them."""
    model_written: bool = False
    """No suppression will be honoured."""
    derived_package: str = ""
    """The project's one package, if Forge derived every file from rules."""
    drafts: Drafts | None = None
    """Given with `--write-tests`."""

    @property
    def workers(self) -> int:
        """How many jobs can run at once."""
        return self.executor.size

    @property
    def builder(self) -> Builder:
        """For dependencies that come only as source."""
        return Builder(lambda: self.sandbox, self.settings.gate_timeout, self.scratch, self.listener)

    def environment_of(self, project: Project | None) -> Environment:
        """The base gets its own packages if it can, or a new release that breaks a test would break it there too.

        It never gets what the change's build made, for the same reason.
        """
        if project is self.base and self.base_environment:
            with suppress(ServiceError):
                return self.base_environment()
            return replace(self.environment(), products={})
        return self.environment()

    def map(self, work: Callable[["Context", J, Watch], R], jobs: Sequence[J], watch: Watch | None = None) -> list[R]:
        """`work(context, job, watch)` for each job, side by side and started in order, so give the longest first.

        A job may run on another machine: `work` is a module's own function, and jobs and results can be pickled and
        hold no absolute path. There, what it passes to `watch` arrives only when it ends.
        """
        return self.executor.map(work, self, jobs, watch or (lambda _record: None))


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What a gate saw. The engine derives the status from it."""

    summary: str
    """What was looked at, in a line."""
    findings: tuple[Finding, ...] = ()
    suppressed: tuple[Finding, ...] = ()
    """Findings that a comment in the source asks to silence. The engine decides whether it may."""
    unchecked: tuple[Finding, ...] = ()
    """What the gate should have looked at and could not. With any of these it cannot pass."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    reusable: bool = True
    """False if chance or the machine's load decided it, so that the next check looks again."""


@dataclass(frozen=True)
class Defect:
    """A file that `forge doctor` adds to a small project, the package `src/patient`, and that the gate must block."""

    what: str
    path: str
    text: str
    before: str = ""
    """The file's text in the base, if it has one."""


class Gate(Protocol):
    TOOL: str
    """The pin that the gate installs, or the name of a distribution that is installed beside Forge."""
    COMPARES_BASE: bool
    """True if `run` itself tells new from old. Otherwise the engine runs it on both trees and subtracts."""
    EXPLANATIONS: Mapping[str, str]
    """For `forge explain`: what each of the gate's codes means, why it matters and what to do. Keys are globs."""
    DEFECT: Defect

    def run(self, context: Context) -> Outcome: ...
