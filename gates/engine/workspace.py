"""Everything that one check works on: the snapshots, whose policy holds, and a folder that is removed afterwards."""

import posixpath
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ...core import folders
from ...core.cache import Cache, results_folder
from ...core.errors import UsageError
from ...core.events import Listener, ignore
from ...core.hashing import installation_stamp
from ...core.settings import Settings, load_settings
from ...project.discovery import discover, discover_commit, git
from ...project.model import Project
from ...project.toolchain import Toolchain, sandbox_on_demand
from ...sandbox.command import Sandbox
from ...sandbox.processes import temporary_folder
from ..protocol import Drafts
from ..registry import require_known

Adjust = Callable[[Settings, Project], Settings]
"""From the settings that a tree gives, to those that it is checked with."""


@dataclass(frozen=True, kw_only=True)
class CheckRequest:
    folder: Path
    settings: Settings | Mapping[str, object] | None = None
    base: str | Path | None = None
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    trust_change: bool = False
    same_behaviour: bool = False
    model_written: bool = False
    derived_package: str = ""
    functions: frozenset[str] | None = None
    renamed: frozenset[str] = frozenset()
    listener: Listener = ignore
    cache: bool = True
    scheduler: str | None = None
    output: Path | None = None
    origin: Path | None = None
    drafts: Callable[[Path], Drafts] | None = None
    """From a project's folder to what takes the tests that are proposed for it."""


@dataclass(frozen=True)
class Tree:
    project: Project
    toolchain: Toolchain


@dataclass(frozen=True, kw_only=True)
class Workspace:
    request: CheckRequest
    head: Tree
    base: Tree | None
    commit: str
    """The merge base."""
    policy: Project
    settings: Settings
    scratch: Path
    cache: Cache
    sandbox: Callable[[], Sandbox]
    proposed: Settings
    """The checked tree's own settings, which hold only if it is trusted."""

    @property
    def trusts_head(self) -> bool:
        """Whether the checked tree's own suppressions and baseline count."""
        return self.policy is self.head.project and not self.request.model_written


@contextmanager
def open_workspace(request: CheckRequest) -> Iterator[Workspace]:
    if not request.folder.is_dir():
        raise UsageError(f"{request.folder} is not a folder.", "Name the project's folder.")
    _require_caches_outside(request.folder.resolve())
    with temporary_folder("forge-check-") as scratch:
        yield _prepare(request, request.folder.resolve(), scratch)


def _prepare(request: CheckRequest, folder: Path, scratch: Path) -> Workspace:
    commit = git.merge_base(folder, request.base) if isinstance(request.base, str) else ""
    base = _discover_base(request, commit, scratch / "base")
    authority = None if request.trust_change else base
    head = discover(folder, scratch / "head", ignores_from=authority, output=request.output, origin=request.origin)
    if not (head.sources or head.tests):
        raise UsageError(f"There is no Python in {folder}.", "Name the project's folder, and look at its .gitignore.")
    return _assemble(request, head, base, commit, scratch, lambda settings, _project: settings)


def open_part(whole: Workspace, folder: str, apart: frozenset[str], adjust: Adjust) -> Workspace:
    """The project in a `folder` of `whole`, less the members in its subfolders `apart`. It lasts as long as `whole`."""
    request = replace(whole.request, folder=whole.request.folder.resolve() / folder)
    scratch, outer = Path(tempfile.mkdtemp(prefix="part-", dir=whole.scratch)), whole.head.project
    base = _discover_base(request, whole.commit, scratch / "base", apart)
    # Whatever the root's .gitignore says now, no file that the whole has may go unchecked.
    known = [
        posixpath.relpath(path, folder or ".") for path in outer.files if path.startswith(posixpath.join(folder, ""))
    ]
    head = discover(request.folder, scratch / "head", output=request.output, apart=apart, also=known)
    return _assemble(request, replace(head, venv=head.venv or outer.venv), base, whole.commit, scratch, adjust)


def _assemble(
    request: CheckRequest, head: Project, base: Project | None, commit: str, scratch: Path, adjust: Adjust
) -> Workspace:
    authority = None if request.trust_change else base
    # Settings that a change misspells are refused now, and not by the next change's check.
    proposed = adjust(_load_settings(request, head), head)
    settings = adjust(_load_base_settings(request, authority), authority) if authority else proposed
    cache = _cache(request, settings)
    sandbox = sandbox_on_demand(settings, request.listener)

    def tree(project: Project) -> Tree:
        return Tree(
            project, Toolchain(project, request.listener, cache, settings=settings, sandbox=sandbox, scratch=scratch)
        )

    return Workspace(
        request=request,
        head=tree(head),
        base=base and tree(replace(base, venv=head.venv)),
        commit=commit,
        policy=authority or head,
        settings=settings,
        scratch=scratch,
        cache=cache,
        sandbox=sandbox,
        proposed=proposed,
    )


def _cache(request: CheckRequest, settings: Settings) -> Cache:
    if not request.cache:
        return Cache()
    # What a cluster reports is only as trustworthy as the cluster, so it does not pass for this machine's.
    return Cache(results_folder()).within(installation_stamp(), settings.isolation, bool(request.scheduler))


def _discover_base(
    request: CheckRequest, commit: str, destination: Path, apart: frozenset[str] = frozenset()
) -> Project | None:
    origin = request.origin or request.folder.resolve()
    try:
        if isinstance(request.base, Path):
            return discover(request.base.resolve(), destination, origin=origin)
        return None if request.base is None else discover_commit(origin, commit, destination, apart)
    except UsageError as error:
        raise UsageError(f"In the base commit: {error.message}", f"{error.help} Or check without --base.") from error


def _load_base_settings(request: CheckRequest, base: Project) -> Settings:
    try:
        return _load_settings(request, base)
    except UsageError as error:
        raise UsageError(f"In the base commit: {error.message}", "Use the change's with --trust-change.") from error


def _load_settings(request: CheckRequest, project: Project) -> Settings:
    given = request.settings
    settings = given if isinstance(given, Settings) else load_settings(project.root, **(given or {}))
    require_known(settings.skip, "in the setting `skip`")
    require_known((waiver.gate for waiver in settings.waivers if waiver.gate), "in a waiver")
    if not request.model_written:
        return settings
    # An edit is checked with its user's own settings. In a new project, a model may have written them too.
    excuses = {} if request.base and isinstance(given, Settings) else {"skip": (), "waivers": (), "tests": ()}
    return settings.model_copy(update={"strict": True, **excuses})


def _require_caches_outside(folder: Path) -> None:
    """A project that held them could bring its own results, and its own tools."""
    for variable, place in (("FORGE_CACHE", folders.cache()), ("FORGE_RESULTS", results_folder())):
        if any(_is_in_project(spelling, folder) for spelling in {place, place.resolve()}):
            raise UsageError(
                f"Forge's cache, {place}, is among the project's files, so the project could supply what is in it.",
                f"Set {variable} to a folder outside the repository.",
            )


def _is_in_project(place: Path, folder: Path) -> bool:
    if place.is_relative_to(folder):
        return True
    top = git.top_level(folder)
    # A home folder may itself be a repository, which is harmless while it tracks nothing of the cache.
    tracked = [top / path for path in git.tracked(top)] if top and place.is_relative_to(top) else []
    return any(path.is_relative_to(place) or place.is_relative_to(path) for path in tracked)
