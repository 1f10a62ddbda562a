"""The Python and the packages that a project's code runs with. Both are found once, when a gate first asks."""

import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cache, partial
from pathlib import Path
from threading import Lock
from typing import TypeVar

from packaging.markers import default_environment
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ..core.cache import Cache
from ..core.errors import ForgeError, ServiceError
from ..core.events import Listener, Notice
from ..core.settings import Settings, load_settings
from ..sandbox import installer
from ..sandbox.command import Sandbox
from ..sandbox.environments import Environment, existing_environment, join, overlay
from ..sandbox.guest.source import PARSE_ERRORS, parse
from ..sandbox.interpreters import describe, find_python
from ..sandbox.programs import provide_python
from ..sandbox.wheels import Builder, BuildFailed
from .distributions import installed_files, shipped_files
from .model import Manifest, Project
from .products import Products, build_products, folders_to_build
from .providers import distributions_in, guess_modules
from .requirements import expand, name_of

T = TypeVar("T")


def once(make: Callable[[], T]) -> Callable[[], T]:
    """`make`, called by only the first thread that asks. The others get the same value, or the same error."""
    lock = Lock()

    @cache
    def attempt() -> T | ForgeError:
        try:
            return make()
        except ForgeError as error:
            return error

    def get() -> T:
        with lock:
            result = attempt()
        if isinstance(result, ForgeError):
            raise result
        return result

    return get


def sandbox_on_demand(settings: Settings, listener: Listener) -> Callable[[], Sandbox]:
    """It opens on first use, so work that runs nothing needs none."""

    def open_now() -> Sandbox:
        from ..sandbox.choose import open_sandbox

        return open_sandbox(settings, listener)

    return once(open_now)


class Toolchain:
    def __init__(
        self,
        project: Project,
        listener: Listener,
        results: Cache | None = None,
        *,
        settings: Settings | None = None,
        sandbox: Callable[[], Sandbox] | None = None,
        scratch: Path | None = None,
    ) -> None:
        """Builds run in `sandbox`. By default that is a new one, and `settings` are the project's own."""
        self._settings = settings = settings or load_settings(project.root)
        sandbox = sandbox or sandbox_on_demand(settings, listener)
        self._builder = Builder(sandbox, settings.gate_timeout, scratch, listener)
        self._cache = results or Cache()
        self._project = project
        self._listener = listener
        self.interpreter = once(self._find_interpreter)
        self.environment = once(self._find_environment)

    def _find_interpreter(self) -> Path:
        project = self._project
        # Where the project states its Pythons, syntax that they lack is a fault and not a hint.
        if not project.manifest.requires_python and not all(map(self._parses, project.sources)):
            for minor in range(sys.version_info.minor + 9, sys.version_info.minor, -1):
                with suppress(ServiceError):
                    return find_python(f"==3.{minor}.*")
        return provide_python(project.manifest.requires_python, project.venv, self._listener)

    def _parses(self, path: str) -> bool:
        try:
            parse(self._project.source(path))
        except PARSE_ERRORS:
            return False
        return True

    def _find_environment(self) -> Environment:
        """A package from an index may itself need a member of the workspace, and with that what the member needs."""
        manifest, indirect = self._project.manifest, _imported_siblings(self._project)
        while True:
            runtime = (*manifest.runtime, *sorted(indirect))
            environment = self._own_environment(runtime) or self._build_environment(runtime)
            wanted = [*runtime, *manifest.for_users, *manifest.development]
            members = (name for name, source in manifest.sources.items() if source.is_member)
            folders = {*expand(wanted, manifest.sources).folders, *members}
            unmet = {name for name, source in manifest.sources.items() if source.location} - folders
            if not (more := _required_by_installed(environment, unmet)):
                break
            indirect |= more
        build = partial(self._build, describe(environment.python).executable)
        complete = overlay(environment, installed_files(self._project, folders, build))
        return replace(complete, products=build(self._project))

    def _build(self, python: Path, tree: Project) -> Products:
        """`tree` is the project, or a folder that it depends on."""
        products, install = Products(), partial(self._install_for_build, python)
        for folder in folders_to_build(tree, self._settings.build):
            products |= build_products(tree, folder, python, self._builder, install)
        return products

    def _install_for_build(self, python: Path, requires: Sequence[str]) -> Environment:
        """A plug-in of the backend may itself be a folder of the repository."""
        sources = self._project.manifest.sources
        requirements, folders = expand(installer.checked(requires), sources)
        files = installed_files(self._project, folders, lambda _: {})
        for location in filter(None, (sources[name].location for name in folders if sources[name].is_member)):
            files |= shipped_files(location, self._project, lambda _: {})
        return overlay(self._build_tools(python, requirements, folders), files)

    def _build_tools(self, python: Path, requirements: Sequence[str], excludes: Sequence[str]) -> Environment:
        """From an index, or else from the user's virtual environment, which may have a private plug-in."""
        try:
            _require_within_reach(requirements, self._project.manifest)
            return self._builder.install(python, requirements, excludes=excludes)
        except ServiceError:
            own = self._project.venv and existing_environment(self._project.venv)
            if own and own.version == describe(python).version and not _unmet(own, requirements):
                return own
            raise

    def _own_environment(self, runtime: Sequence[str]) -> Environment | None:
        """The user's virtual environment, unless it has fallen behind what the project declares."""
        if not (venv := self._project.venv):
            return None
        try:
            environment = existing_environment(venv)
        except ServiceError as error:
            self._listener(Notice(f"{venv.name} is not used: {error.message}"))
            return None
        if missing := _unmet(environment, expand(runtime, self._project.manifest.sources).requirements):
            self._listener(Notice(f"{venv.name} is not used: it lacks {', '.join(missing)}."))
            return None
        if self._project.manifest.workspace and (stale := _at_other_versions(environment, self._project.manifest)):
            self._listener(Notice(f"{venv.name} is not used: it does not have the locked {', '.join(stale)}."))
            return None
        return self._add_test_dependencies(environment)

    def _add_test_dependencies(self, own: Environment) -> Environment:
        """Beside the user's environment, what the tests need and it lacks in every version."""
        manifest, runners = self._project.manifest, _unmet(own, _test_runners(self._project))
        wanted = _for_tests(_from_indexes(manifest.development, manifest), self._project)
        if missing := [line for line in wanted if _unmet(own, [line]) and _unmet(own, [name_of(line)])]:
            try:
                return join(own, self._install(own.python, [*runners, *missing]))
            except ServiceError as error:
                self._listener(Notice(f"Going on without the tests' dependencies. {error.message}"))
        return join(own, self._install(own.python, runners)) if runners else own

    def _build_environment(self, runtime: Sequence[str]) -> Environment:
        """Extras and tools for development may exclude each other, or have no wheel; then less has to do."""
        manifest, python = self._project.manifest, self.interpreter()
        *fuller, (_, least) = _install_attempts(self._project, runtime)
        _require_within_reach(least, manifest)
        today = str(date.today())
        for what, requirements in fuller:
            # Finding out takes the installer longer than a check of an unchanged project takes in all.
            key = ["unsolvable", str(python), requirements, manifest.constraints, sorted(manifest.sources), today]
            if not (cause := self._cache.get(key)):
                try:
                    return self._install(python, requirements)
                except ServiceError as error:
                    cause = error.message
                    if "No solution" in cause or isinstance(error, BuildFailed):
                        self._cache.put(key, cause)
            self._listener(Notice(f"Going on without {what}. {cause}"))
        return self._install(python, least)

    def _install(self, python: Path, requirements: Sequence[str]) -> Environment:
        manifest = self._project.manifest
        return self._builder.install(python, requirements, manifest.constraints, list(manifest.sources))


def _require_within_reach(requirements: Sequence[str], manifest: Manifest) -> None:
    for requirement in map(Requirement, requirements):
        if source := manifest.sources.get(canonicalize_name(requirement.name)):
            raise ServiceError(
                f"The dependency {requirement.name} {source.problem}. Forge takes no namesake from an index.",
                "Install it into a `.venv` in the project yourself, and not as editable. "
                "An index can also be added to your own uv settings.",
            )


def _imported_siblings(project: Project) -> set[str]:
    """In a workspace's one environment, a test can import a member that its own project does not declare."""
    manifest = project.manifest
    siblings = [name for name, source in manifest.sources.items() if source.location and not source.is_member]
    return set() if manifest.workspace in ("", ".") else set(_for_tests(siblings, project))


def _required_by_installed(environment: Environment, names: set[str]) -> set[str]:
    """Those of `names` that an installed package requires, whatever its extras."""
    found = distributions_in(environment.site_packages) if names else ()
    lines = (line for each in found for line in each.requires or () if "extra" not in line.partition(";")[2])
    return names.intersection(canonicalize_name(re.split(r"[^\w.-]", line)[0]) for line in lines)


def _test_runners(project: Project) -> tuple[str, ...]:
    """The tests that are compiled from rules use Hypothesis, whether or not the project declares it."""
    return ("pytest", "hypothesis") if project.rules else ("pytest",)


def _install_attempts(project: Project, runtime: Sequence[str]) -> list[tuple[str, tuple[str, ...]]]:
    """What to install, most first, each with what is given up if it fails."""
    manifest = project.manifest
    least = expand([*runtime, *_test_runners(project)], manifest.sources).requirements
    extras = _from_indexes([line for lines in manifest.extras.values() for line in lines], manifest)
    development = _from_indexes(manifest.development, manifest)
    for_tests = _for_tests(development, project)
    choices = {
        (*least, *extras, *development): "some optional dependencies",
        (*least, *development): "most development dependencies",
        (*least, *extras, *for_tests): "the extras",
        (*least, *for_tests): "the tests' dependencies",
        least: "",
    }
    return [(what, requirements) for requirements, what in choices.items()]


def _from_indexes(lines: Sequence[str], manifest: Manifest) -> tuple[str, ...]:
    return tuple(line for line in expand(lines, manifest.sources).requirements if not Requirement(line).url)


def _for_tests(lines: Sequence[str], project: Project) -> list[str]:
    """pytest's plug-ins, and what the tests import."""
    text = "\n".join((project.root / path).read_text("latin-1") for path in project.tests) if lines else ""
    imported = set(re.findall(r"(?m)^\s*(?:from|import)\s+(\w+)", text))
    names = {line: name_of(line) for line in lines}
    return [
        line for line, name in names.items() if name.startswith("pytest") or imported.intersection(guess_modules(name))
    ]


def _at_other_versions(environment: Environment, manifest: Manifest) -> list[str]:
    names = {name_of(pin) for pin in manifest.locked}
    found = {
        canonicalize_name(each.name): each.version for each in distributions_in(environment.site_packages) if each.name
    }
    return sorted(
        name for name, version in found.items() if name in names and f"{name}=={version}" not in manifest.locked
    )


def _unmet(environment: Environment, requirements: Sequence[str]) -> list[str]:
    found = distributions_in(environment.site_packages)
    installed = {canonicalize_name(each.name): each.version for each in found if each.name}
    python = ".".join(map(str, environment.version))
    markers = {**default_environment(), "python_version": python, "python_full_version": f"{python}.99"}

    def is_met(requirement: Requirement) -> bool:
        if requirement.marker and not requirement.marker.evaluate({key: str(value) for key, value in markers.items()}):
            return True
        version = installed.get(canonicalize_name(requirement.name))
        return version is not None and requirement.specifier.contains(version, prereleases=True)

    return [requirement.name for requirement in map(Requirement, requirements) if not is_met(requirement)]
