"""A third tree: the change's code with the base's tests, fixtures, test data and pytest settings."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ...project.guest.records import Test
from ...project.layout import copy_files
from ...project.model import Project

_PLUGINS = "pytest11"


def transplant(head: Project, base: Project, old: set[str], new: set[str], destination: Path) -> Project:
    """`old` and `new` are the test sides of `base` and `head`."""
    own = {*head.files} - (new - {*base.files}) - old
    for tree, paths in ((head, own), (base, old)):
        copy_files(tree.root, destination, {path: path for path in paths})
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
        if test.doctest and test.path in tree.sources:
            name = f"base_{len(ids)}"
            with (tree.root / test.path).open("a", encoding="ascii") as file:
                file.write(f"\n__test__ = {{**globals().get('__test__', {{}}), {name!a}: {test.doctest!a}}}\n")
            ids[test.id] = f".__test__.{name}"
    return ids
