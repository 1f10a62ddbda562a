"""Building wheels. What a build needs is fetched first, and its code then runs in the sandbox, with no network."""

import re
import shutil
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from ..core.errors import ServiceError
from ..core.events import Listener, ignore
from ..core.hashing import digest
from ..core.text import printable, tail
from . import installer, source_archives
from .command import Sandbox
from .environments import Environment, build_environment, task
from .guest.build_backend import BuildJob, BuildRecord
from .guest.protocol import Tree
from .interpreters import describe
from .launch import EndedEarly, JobResult, Launcher
from .processes import temporary_folder
from .programs import fill_once

_LEGACY_BACKEND = "setuptools.build_meta:__legacy__"
_COMPILER_ERROR = re.compile(r"(?m)^\S+:\d+:(\d+:)? (fatal )?error: .*")
_OTHER_ERROR = re.compile(r"(?m)^(\S*(Error|Exception)|error): .*")
_BUILD_FOLDER = re.compile(r"/\S*/home/source/")


class BuildFailed(ServiceError):
    """A backend ran, and gave no wheel."""


@dataclass(frozen=True)
class Source:
    name: str
    root: Path
    folder: str = ""
    """Where the project lies under `root`."""
    prefix: str = ""
    """Where `root` lies in its repository."""
    tags: Sequence[str] | None = None
    """The tags that the build finds in git. With None, it finds no repository."""
    help: str = installer.OWN_VENV
    """The way out if the build fails."""


class Wheel(NamedTuple):
    path: Path
    read: Sequence[str]
    """The files that the build's Python code opened and did not just copy, by their paths in the sandbox."""
    compiler_error: str
    """The first one, in a build that went on without an optional extension."""


@dataclass(frozen=True)
class Builder:
    sandbox: Callable[[], Sandbox]
    timeout: float
    scratch: Path | None = None
    listener: Listener = ignore
    _waiting: tuple[str, ...] = ()
    """The packages whose builds need the one at hand."""
    _installing: tuple[list[str], ...] = ()
    """The requirements of the environments that wait for it."""
    _failures: dict[str, BuildFailed] = field(default_factory=dict)

    def install(
        self, python: Path, requirements: Sequence[str], constraints: Sequence[str] = (), excludes: Sequence[str] = ()
    ) -> Environment:
        """As `build_environment`, also for packages that come only as source."""
        if (wanted := installer.checked(requirements)) in self._installing:
            raise self._circle(self._waiting[0])
        supply = partial(replace(self, _installing=(*self._installing, wanted)).build_release, python)
        return build_environment(
            python, requirements, self.listener, constraints=constraints, excludes=excludes, supply=supply
        )

    def build_release(self, python: Path, requirement: str) -> Path:
        """A folder in the cache with the wheel of the newest release that meets `requirement`, and no other."""
        interpreter = describe(python)
        archive = source_archives.locate(requirement, interpreter.executable)
        if archive.name in self._waiting:
            raise self._circle(archive.name)
        made_by = [archive.sha256 or archive.url, str(interpreter.executable), interpreter.release]
        name = f"{archive.name}-{archive.version}-{digest(made_by)[:16]}"
        if name in self._failures:
            raise self._failures[name]
        inner = replace(self, _waiting=(*self._waiting, archive.name))
        try:
            return fill_once(name, partial(inner._build_archive, python, archive), under="wheels")
        except BuildFailed as error:
            self._failures[name] = error
            raise

    def _circle(self, name: str) -> BuildFailed:
        circle = ", which needs ".join([*self._waiting, name])
        return BuildFailed(f"No wheel can be built of {circle}.", installer.OWN_VENV)

    def _build_archive(self, python: Path, archive: source_archives.SourceArchive, destination: Path) -> None:
        with temporary_folder("forge-source-", self.scratch) as folder:
            root = source_archives.unpack(archive, folder)
            source = Source(f"the dependency {archive.name} {archive.version}", root)
            with self.build(source, partial(self.install, python)) as wheel:
                # Under another name, it could take the place of any package.
                if _release_of(wheel.path) != (canonicalize_name(archive.name), Version(archive.version)):
                    raise BuildFailed(f"The build of {source.name} gave {printable(wheel.path.name)}.", source.help)
                shutil.copyfile(wheel.path, destination / wheel.path.name)

    @contextmanager
    def build(self, source: Source, install: Callable[[Sequence[str]], Environment]) -> Iterator[Wheel]:
        """`install` gives an environment with the build's requirements."""
        requires, backend, backend_path = _build_system(source)
        with temporary_folder("forge-wheel-", self.scratch) as output:
            job = BuildJob(backend, backend_path, source.prefix, source.folder, source.tags, str(output))
            with task(f"build {source.name}", self.listener):
                done = self._run(job, source, _prepare(source, install, requires))
                if more := done.records[-1].requirements:
                    environment = _prepare(source, install, [*requires, *more])
                    done = self._run(replace(job, has_requirements=True), source, environment)
            wheels = [path for path in output.glob("*.whl") if path.is_file() and not path.is_symlink()]
            if len(wheels) != 1:
                raise BuildFailed(f"The build of {source.name} did not give one wheel.", source.help)
            error = _COMPILER_ERROR.search(done.output)
            yield Wheel(wheels[0], done.records[-1].read, _BUILD_FOLDER.sub("", error[0]) if error else "")

    def _run(self, job: BuildJob, source: Source, environment: Environment) -> JobResult[BuildRecord]:
        launcher = Launcher(self.sandbox(), environment, self.scratch, self.timeout)
        headers = describe(environment.python).prefix / "include"
        try:
            return launcher.run(job, Tree(str(source.root)), readable=[headers], writable=[Path(job.output)])
        except EndedEarly as error:
            if error.done.timed_out:
                late = f"The build of {source.name} did not end in {self.timeout:g} s."
                raise BuildFailed(late, f"Raise `gate_timeout`. {source.help}") from error
            output = _BUILD_FOLDER.sub("", error.done.stdout + error.done.stderr)
            raise BuildFailed(f"The build of {source.name} failed: {_cause(output)}", source.help) from error


def _prepare(source: Source, install: Callable[[Sequence[str]], Environment], requires: Sequence[str]) -> Environment:
    try:
        return install(requires)
    except BuildFailed:
        raise
    except ServiceError as error:
        raise ServiceError(f"The build of {source.name} lacks its tools. {error.message}", source.help) from error


def _build_system(source: Source) -> tuple[list[str], str, list[str]]:
    """The requirements, the backend and its path, with the defaults of PEP 517."""
    file = source.root / source.folder / "pyproject.toml"
    try:
        table = tomllib.loads(file.read_text("utf-8-sig")).get("build-system", {}) if file.is_file() else {}
        requires = [*table.get("requires", ()), *([] if "build-backend" in table else ["setuptools>=40.8"])]
        backend, path = table.get("build-backend", _LEGACY_BACKEND), list(table.get("backend-path", ()))
        return list(map(str, requires)), str(backend), list(map(str, path))
    except (ValueError, TypeError, AttributeError) as error:
        raise BuildFailed(f"The [build-system] of {source.name} cannot be read: {error}", source.help) from error


def _cause(output: str) -> str:
    """The line that names the error, and then the end of the output."""
    named = [*list(_COMPILER_ERROR.finditer(output))[:1], *list(_OTHER_ERROR.finditer(output))[-1:]]
    return f"{tail(named[0][0])}\n{tail(output, 6)}" if named else tail(output) or "it printed nothing."


def _release_of(wheel: Path) -> tuple[str, Version] | None:
    try:
        return parse_wheel_filename(wheel.name)[:2]
    except ValueError:
        return None
