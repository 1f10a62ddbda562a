"""The projects in a folder that no workspace lists, and that path dependencies join to each other or to the folder."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ...core.errors import UsageError
from .neighbours import Neighbours
from .packages import TEST_FOLDERS

_DECLARATIONS = {"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"}
_NO_PRODUCTS = TEST_FOLDERS | {
    *("docs", "doc", "examples", "example", "samples", "demo", "demos", "benchmarks", "benchmark", "bench"),
    *("fixtures", "testdata", "templates", "requirements", "ci", "binder", "notebooks"),
}


def joined_projects(
    files: Sequence[str], around: Neighbours, needs: Callable[[Path], Iterable[Path | str]]
) -> dict[str, Path]:
    """By name. `needs` gives the places and addresses of a project's direct sources.

    If the folder is no project itself, the other projects beside the joined ones count too.
    """
    places = {around.folder / folder for folder in _project_folders(files)}
    joined: dict[str, Path] = {}
    for place in sorted(places):
        # It may be a template, or a test's data.
        with suppress(UsageError):
            targets = set(needs(place)).intersection([*places, around.folder]) - {place}
            inside = {place, *targets} - {around.folder} if targets and _has_python(place, files, around) else ()
            joined |= {around.name(each): each for each in sorted(inside)}
    return _named(places, around) | joined if joined and _only_holds_projects(around) else joined


def _project_folders(files: Sequence[str]) -> Iterable[PurePosixPath]:
    return filter(_may_be_product, {file.parent for file in map(PurePosixPath, files) if file.name in _DECLARATIONS})


def _only_holds_projects(around: Neighbours) -> bool:
    return not (around.declarations(around.folder).name or around.workspace(around.folder).members)


def _named(places: Iterable[Path], around: Neighbours) -> dict[str, Path]:
    named = {}
    for place in sorted(places):
        with suppress(UsageError):
            named |= {around.name(place): place} if around.declarations(place).name else {}
    return named


def _may_be_product(folder: PurePosixPath) -> bool:
    return bool(folder.parts) and not any(part in _NO_PRODUCTS or part.startswith(".") for part in folder.parts)


def _has_python(place: Path, files: Sequence[str], around: Neighbours) -> bool:
    prefix = f"{place.relative_to(around.folder).as_posix()}/"
    return any(path.startswith(prefix) and path.endswith(".py") for path in files)
