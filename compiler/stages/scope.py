"""The blast check: what a plan or a diff touches beyond the declared files and symbols."""

import builtins
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...core.errors import BlockedError, UsageError
from ...core.hashing import digest
from ...core.text import count
from ...project.index.results import Impact
from ...project.outline import IMPORTS, Outline, imported_names
from ..results import Scope
from ..workspace import Changes, Workspace, to_json
from .approve import ApprovalRequest, approve


def declare(scope: dict[str, list[str]], path: str, *symbols: str) -> None:
    """With no `symbols`, the whole file. Imports and new names are free in any declared file."""
    if scope.get(path) != []:
        scope[path] = sorted({*scope.get(path, ()), *symbols}) if symbols else []


def require_certain(work: Workspace, impact: Impact) -> None:
    if (doubts := impact.uncertain) and not work.session.overrides.accept_uncertain:
        subject = digest([each.model_dump() for each in doubts])
        if approve(work.session, [ApprovalRequest("scope", subject, "The uncertain references", is_plural=True)]):
            raise BlockedError(
                f"{count(len(doubts), 'uncertain reference')} were not accepted.", "Nothing was changed."
            )


def check_scope(work: Workspace, scope: Scope, changes: Changes) -> str:
    """Wait until the user allows what lies beyond the scope. Otherwise returns how they want the change narrowed."""
    declared = scope.scope
    beyond = [
        (path, name)
        for path in sorted(changes)
        if declared.get(path) != []
        for name in _touched(work, path, changes, is_declared=path in declared)
        if name not in declared.get(path, ())
    ]
    return approve(work.session, widening(work, beyond, changes))


def widening(work: Workspace, beyond: Iterable[tuple[str, str]], changes: Changes) -> Iterator[ApprovalRequest]:
    """The approval of these files and symbols, unless `--allow` covers them all."""
    allowed = [_allowed(work, each) for each in work.session.overrides.allow]
    if beyond := [(path, name) for path, name in beyond if not any(map(Path(path).is_relative_to, allowed))]:
        outside = tuple(f"{path}: {name}" for path, name in beyond)
        yield ApprovalRequest("scope", digest([beyond, to_json(changes)]), "The wider scope", outside=outside)


def _touched(work: Workspace, path: str, changes: Changes, *, is_declared: bool) -> list[str]:
    if not path.endswith((".py", ".pyi")):
        return ["the file"]
    old, new = work.outline(path), work.outline(path, changes)
    return touched(old, new) if is_declared else new.changed_from(old) or ["its layout"]


def touched(old: Outline, new: Outline) -> list[str]:
    """The parts that differ, but for imports, new helpers, and the members of a class that comes or goes whole."""
    owners = {"", *(old.parts.keys() & new.parts.keys())}
    changed = (name for name in new.changed_from(old) if name.rpartition(".")[0] in owners)
    return [name for name in changed if name != IMPORTS and not _is_fresh(name, old)]


def _is_fresh(name: str, old: Outline) -> bool:
    """A new helper that hides nothing. A new method could override one."""
    imports = {name for each in old.parts.get(IMPORTS, ()) for name in imported_names(each)}
    return name.isidentifier() and name not in old.parts and name not in imports and not hasattr(builtins, name)


def _allowed(work: Workspace, given: str) -> Path:
    """A path counts from the project, or else from where the command was given."""
    for start in (work.folder, work.session.job.folder):
        path = (start / given).resolve()
        if path.is_relative_to(work.folder) and (path.exists() or not (work.session.job.folder / given).exists()):
            return path.relative_to(work.folder)
    raise UsageError(f"--allow {given} is outside the project.", f"Name a file or a folder under {work.folder}.")
