"""What a change touches beside Python code, and that code may depend on. None of it can be compared."""

import posixpath
from collections.abc import Iterator

from pathspec import GitIgnoreSpec

from ..behaviour import Behaviour
from ..discovery.packages import TEST_FOLDERS
from ..model import Project
from .targets import CODE

_NEVER_READ = GitIgnoreSpec.from_lines(["*.py", "*.pyi", "py.typed", "README*", ".git*"])
_BESIDE_THE_CODE = GitIgnoreSpec.from_lines(
    [
        *(".*", "!.env*", "/doc*/", "/examples/", "/changelog*/", "*.md", "*.rst", "*.rules", "*.png", "*.svg"),
        *("/*.txt", "/*.in", "/*.lock", "/pyproject.toml", "/setup.cfg", "/*.ini", "!/config.ini", "!/settings.ini"),
        *("/LICEN[CS]E*", "/COPYING*", "/NOTICE*", "/AUTHORS*", "/CHANGE*", "/HISTORY*", "/CODEOWNERS", "/CITATION*"),
        *("/Makefile", "/Dockerfile*", "/mkdocs.yml", "/codecov.yml", "/requirements/", "/Pipfile", "/forge-*.json"),
    ]
)
"""Outside a shipped folder, these serve people and tools."""


def other_changes(old: Project, new: Project) -> Iterator[Behaviour]:
    declared = [(each.manifest.runtime, each.manifest.locked, each.manifest.extras) for each in (old, new)]
    if declared[0] != declared[1] and old.files:
        yield _unchecked(
            new.manifest.source or "pyproject.toml", "the dependencies changed, and their code is not compared"
        )
    for path in sorted(old.differing_files(new)):
        if _may_be_read(path, old if path in old.digests else new):
            yield _unchecked(path, "it is not Python, so what its change does cannot be compared")


def _may_be_read(path: str, project: Project) -> bool:
    if _NEVER_READ.match_file(path) or serves_tests(path, project):
        return False
    return any(path.startswith(f"{folder}/") for folder in project.installs) or not _BESIDE_THE_CODE.match_file(path)


def serves_tests(path: str, project: Project) -> bool:
    in_folder = not TEST_FOLDERS.isdisjoint(posixpath.dirname(path).split("/"))
    return path in project.tests or (in_folder and path not in project.sources)


def _unchecked(path: str, reason: str) -> Behaviour:
    return Behaviour(symbol=path, path=path, kind=CODE, status="unchecked", reason=reason)
