"""A job on a cluster's worker: its context is built again there from what was sent, and it runs in that sandbox."""

import io
import tarfile
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from ....core.errors import ForgeError, ServiceError
from ....core.events import ignore
from ....core.hashing import source_stamp
from ....core.settings import Settings
from ....project.model import Project
from ....project.toolchain import Toolchain, once
from ....sandbox.choose import open_sandbox
from ....sandbox.command import Sandbox
from ....sandbox.environments import Environment, overlay
from ....sandbox.programs import provide_python
from ....sandbox.wheels import Builder
from ...protocol import Context, Work
from ..execution import TimedSandbox
from ..local_executor import LocalExecutor

_sandboxes: dict[Sandbox, str] = {}
"""Those in use on this worker, and the check that each serves."""


@dataclass(frozen=True)
class Packages:
    """An environment as releases, from which another machine can build the same one."""

    python: tuple[int, int]
    pins: tuple[str, ...]
    overlaid: Mapping[str, bytes]
    excludes: tuple[str, ...]
    """The project's siblings, which no index is asked for. Their files are `overlaid`."""
    products: Mapping[str, bytes]

    @staticmethod
    def of(environment: Environment) -> "Packages":
        pins: dict[str, str] = {}
        for each in distributions(path=[str(folder) for folder in environment.site_packages]):
            # What was installed from a folder or an address, such as the project itself, is on no index.
            is_sibling = canonicalize_name(each.name or "") in environment.excludes
            if each.name and not is_sibling and not each.read_text("direct_url.json"):
                pins.setdefault(each.name.lower(), f"{each.name}=={each.version}")
        return Packages(
            environment.version,
            tuple(sorted(pins.values())),
            environment.overlaid,
            environment.excludes,
            environment.products,
        )

    def interpreter(self) -> Path:
        return provide_python("=={}.{}.*".format(*self.python))

    def build(self, builder: Builder) -> Environment:
        installed = builder.install(self.interpreter(), self.pins, excludes=self.excludes)
        return replace(overlay(installed, self.overlaid), products=self.products)


@dataclass(frozen=True, kw_only=True)
class JobSpec:
    check: str
    gate: str
    forge: str
    trees: tuple[Project, ...]
    roles: Mapping[str, int | None]
    """Which of `trees` is the context's `project`, `base` and `policy`."""
    settings: Mapping[str, Any]
    functions: frozenset[str] | None
    model_written: bool
    packages: Packages | tuple[str, str]
    """Or the message and help of the error that the caller's machine gave."""
    base_packages: Packages | None
    """For a gate that runs the base's code."""


@dataclass
class JobResult:
    result: Any = None
    watched: list[Any] = field(default_factory=list)
    error: tuple[str, str] | None = None


def pack(project: Project) -> bytes:
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz", compresslevel=1) as archive:
        for path in project.files:
            archive.add(project.root / path, path)
    return data.getvalue()


def _unpack(project: Project, data: bytes, root: Path) -> Project:
    root.mkdir()
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        archive.extractall(root, filter="data")
    return replace(project, root=root, venv=None)


def run_job(work: Work, job: Any, spec: JobSpec, *archives: bytes) -> JobResult:
    from distributed import get_worker

    answer = JobResult()
    try:
        if spec.forge != source_stamp():
            raise ServiceError("A worker has another version of Forge.", "Install the same one on every machine.")
        settings = Settings.model_validate(spec.settings)
        _sandboxes[sandbox := open_sandbox(settings)] = spec.check
        try:
            # In the worker's folder, which Dask clears if the worker is killed.
            with tempfile.TemporaryDirectory(dir=get_worker().local_directory, ignore_cleanup_errors=True) as folder:
                context = _context(spec, archives, settings, sandbox, Path(folder).resolve())
                answer.result = work(context, job, answer.watched.append)
        finally:
            del _sandboxes[sandbox]
    except ForgeError as error:
        answer.error = error.message, error.help
    return answer


def cancel_jobs(check: str) -> None:
    """Dask cannot stop a task that has started, so its commands are ended."""
    for sandbox, served in _sandboxes.copy().items():
        if served == check:
            sandbox.cancel()


def _context(spec: JobSpec, archives: tuple[bytes, ...], settings: Settings, sandbox: Sandbox, folder: Path) -> Context:
    pairs = enumerate(zip(spec.trees, archives, strict=True))
    trees = [_unpack(project, data, folder / f"tree-{number}") for number, (project, data) in pairs]
    roles: dict[str, Any] = {role: None if at is None else trees[at] for role, at in spec.roles.items()}
    (folder / "scratch").mkdir()
    packages = spec.packages
    python = packages if isinstance(packages, Packages) else Toolchain(roles["project"], ignore, settings=settings)
    builder = Builder(lambda: sandbox, settings.gate_timeout, folder)

    def environment() -> Environment:
        if isinstance(packages, Packages):
            return packages.build(builder)
        raise ServiceError(*packages)

    return Context(
        **roles,
        gate=spec.gate,
        settings=settings,
        sandbox=TimedSandbox(lambda: sandbox, time.monotonic() + settings.gate_timeout, settings.gate_timeout),
        scratch=folder / "scratch",
        interpreter=once(python.interpreter),
        environment=once(environment),
        base_environment=spec.base_packages and once(partial(spec.base_packages.build, builder)),
        listener=ignore,
        executor=LocalExecutor(isolated=False),
        functions=spec.functions,
        model_written=spec.model_written,
    )
