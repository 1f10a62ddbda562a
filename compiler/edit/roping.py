"""rope's refactorings, on a copy. It only computes the new text; the bytes are put back by `text`."""

import codecs
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rope.base.exceptions import RopeError
from rope.base.project import NoProject, Project
from rope.refactor import extract, inline, move, occurrences, rename

from ...core.errors import BlockedError
from .impact.names import Source
from .request import Refactoring
from .workspace import Changes, Workspace


def rename_at(text: str, offsets: Collection[int], old: str, new: str) -> str:
    """rope's own search would miss strings and inferred receivers, so it is told which occurrences are meant."""
    project: Any = NoProject()
    finder = occurrences.Finder(project, old, [lambda each: each.offset in offsets], docs=True)
    return rename.rename_in_module(finder, new, pymodule=_Text(text)) or text


class _Text:
    """As much of a module as rope needs to rewrite it, which a README or a settings file can be too."""

    def __init__(self, text: str) -> None:
        self.source_code, self.resource = text, None


def move_to(work: Workspace, place: tuple[str, int], destination: str, paths: Sequence[str]) -> Changes:
    created: Changes = {} if destination in work.project.files else {destination: ""}
    with _rope(work, created) as project:
        mover = move.MoveGlobal(project, project.get_file(place[0]), place[1])
        resources = [project.get_file(path) for path in dict.fromkeys([*paths, destination])]
        return _changes(work, mover.get_changes(project.get_file(destination), resources=resources), place[0])


def inline_at(work: Workspace, place: tuple[str, int], paths: Sequence[str]) -> Changes:
    with _rope(work, {}) as project:
        inliner: Any = inline.create_inline(project, project.get_file(place[0]), place[1])
        return _changes(work, inliner.get_changes(resources=list(map(project.get_file, paths))), place[0])


def extract_from(work: Workspace, source: Source, span: tuple[int, int], request: Refactoring) -> Changes:
    extractor = extract.ExtractVariable if request.as_variable else extract.ExtractMethod
    with _rope(work, {}) as project:
        return _changes(
            work, extractor(project, project.get_file(source.path), *span).get_changes(request.to), source.path
        )


@contextmanager
def _rope(work: Workspace, created: Changes) -> Iterator[Any]:
    with work.staged(created) as root:
        for path in (root / each for each in work.project.files if each.endswith(".py")):
            path.write_bytes(path.read_bytes().removeprefix(codecs.BOM_UTF8))
        folders = {source.removesuffix(target).rstrip("/") for source, target in work.project.installs.items()}
        settings: dict[str, Any] = {
            "ropefolder": None,
            "source_folders": sorted(folders),
            "ignore_syntax_errors": True,
            "automatic_soa": False,
        }
        project = Project(str(root), prefer_module_from_imports=True, **settings)
        try:
            yield project
        except RopeError as error:
            raise BlockedError(f"rope cannot do this: {error}", "Nothing was changed.") from error
        finally:
            project.close()


def _changes(work: Workspace, planned: Any, like: str) -> Changes:
    return work.written({change.resource.path: change.new_contents for change in planned.changes}, like)
