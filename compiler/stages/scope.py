"""The blast check: what a plan or a diff touches beyond the declared files and symbols."""

import builtins
from collections.abc import Iterable
from pathlib import Path

from ...core.errors import BlockedError, UsageError
from ...core.hashing import digest
from ...core.text import count
from ...project.outline import IMPORTS, Outline
from ..workspace import Changes, Workspace


def declare(work: Workspace, path: str, *symbols: str) -> None:
    """With no `symbols`, the whole file. Imports and new names are free in any declared file."""
    scope = work.report.scope
    if scope.get(path) != []:
        scope[path] = sorted({*scope.get(path, ()), *symbols}) if symbols else []


def require_certain(work: Workspace) -> None:
    doubts = work.report.impact.uncertain if work.report.impact else []
    if doubts and not work.session.leave.accept_uncertain:
        given = work.session.ask_approval("scope", digest([each.model_dump() for each in doubts]))
        if not given.approved:
            raise BlockedError(
                f"{count(len(doubts), 'uncertain reference')} were not accepted.", "Nothing was changed."
            )


def outside(work: Workspace, changes: Changes) -> list[tuple[str, str]]:
    """Each a file and a symbol in it."""
    scope = work.report.scope
    touched = (
        (path, name) for path in sorted(changes) if scope.get(path) != [] for name in _touched(work, path, changes)
    )
    return [(path, name) for path, name in touched if name not in scope.get(path, ())]


def settle(work: Workspace, beyond: Iterable[tuple[str, str]], changes: Changes) -> str:
    """Wait until the user allows what lies beyond the scope. Otherwise returns how they want the change narrowed."""
    allowed = [_allowed(work, each) for each in work.session.leave.allow]
    beyond = [(path, name) for path, name in beyond if not any(map(Path(path).is_relative_to, allowed))]
    if not beyond:
        return ""
    work.report.outside = [f"{path}: {name}" for path, name in beyond]
    given = work.session.ask_approval("scope", digest([beyond, changes]))
    if not (given.approved or given.feedback):
        raise BlockedError("The wider scope was rejected.", "Nothing was changed.")
    work.report.outside = []
    return given.feedback


def _touched(work: Workspace, path: str, changes: Changes) -> list[str]:
    if not path.endswith((".py", ".pyi")):
        return ["the file"]
    old, new = work.outline(path), work.outline(path, changes)
    changed = new.changed_from(old)
    if path not in work.report.scope:
        return changed or ["its layout"]
    return [name for name in changed if name != IMPORTS and not _is_fresh(name, old)]


def _is_fresh(name: str, old: Outline) -> bool:
    """A new helper that hides nothing. A new method could override one."""
    imports = {
        alias.asname or alias.name for each in old.parts.get(IMPORTS, ()) for alias in getattr(each, "names", ())
    }
    return name.isidentifier() and name not in old.parts and name not in imports and not hasattr(builtins, name)


def _allowed(work: Workspace, given: str) -> Path:
    """A path counts from the project, or else from where the command was given."""
    for start in (work.folder, work.session.job.folder):
        path = (start / given).resolve()
        if path.is_relative_to(work.folder) and (path.exists() or not (work.session.job.folder / given).exists()):
            return path.relative_to(work.folder)
    raise UsageError(f"--allow {given} is outside the project.", f"Name a file or a folder under {work.folder}.")
