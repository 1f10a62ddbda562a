"""A third tree: the change's code with the base's tests, fixtures, test data and pytest settings."""

import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePosixPath

from ...project.guest.records import PYTEST_SETTINGS, Test
from ...project.results import SuiteRun
from ..project import Project

_PLUGINS = "pytest11"


def test_side(project: Project, run: SuiteRun) -> set[str]:
    """The files that are there for the tests."""
    settings = {path for path in project.files if PurePosixPath(path).name in PYTEST_SETTINGS}
    collected = {test.path for test in run.tests if not (test.doctest and test.path in project.judged)}
    found = {*project.tests, *collected, *settings, *_beside_tests(project), *_read_by_tests(project, run)}
    return found.intersection(project.files)


def _beside_tests(project: Project) -> set[str]:
    folders = {PurePosixPath(path).parent for path in project.tests}
    folders -= {PurePosixPath(), *(parent for path in project.modules for parent in PurePosixPath(path).parents)}
    return {path for path in project.files if not folders.isdisjoint(PurePosixPath(path).parents)}


def _read_by_tests(project: Project, run: SuiteRun) -> set[str]:
    shipped = tuple(f"{source}/" for source in project.installs)
    return {
        path for paths in run.opened.values() for path in paths if not path.startswith(shipped)
    } - run.opened_by_code


def transplant(head: Project, base: Project, old: set[str], new: set[str], destination: Path) -> Project:
    """`old` and `new` are the test sides of `base` and `head`."""
    own = {*head.files} - (new - {*base.files}) - old
    for tree, paths in ((head, own), (base, old)):
        for path in paths:
            (destination / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(tree.root / path, destination / path)
    entry_points = {**head.manifest.entry_points, _PLUGINS: base.manifest.entry_points.get(_PLUGINS, {})}
    return replace(
        head,
        root=destination,
        files=tuple(sorted(own | old)),
        modules={path: head.modules[path] for path in own & head.modules.keys()},
        scripts=tuple(sorted(own.intersection(head.scripts))),
        tests=tuple(sorted(path for path in old if path.endswith(".py"))),
        manifest=replace(head.manifest, entry_points=entry_points),
    )


def add_doctests(tree: Project, tests: Iterable[Test]) -> dict[str, str]:
    """Put the base's doctests beside those that their modules have now. Returns the id of each there."""
    ids = {}
    for test in tests:
        if test.doctest and test.path in tree.judged:
            name = f"base_{len(ids)}"
            with (tree.root / test.path).open("a", encoding="ascii") as file:
                file.write(f"\n__test__ = {{**globals().get('__test__', {{}}), {name!a}: {test.doctest!a}}}\n")
            ids[test.id] = f".__test__.{name}"
    return ids
