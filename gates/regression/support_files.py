"""Which files of a project are there for its tests, and which are what the tests judge."""

import re
import tomllib
from contextlib import suppress
from pathlib import PurePosixPath

from ...project.guest.records import PYTEST_SETTINGS
from ...project.model import Project
from ...project.results import SuiteRun

_HELPER_NAME = re.compile(r"helper|support|fixture|test|assert")
_ASSERTS = re.compile(r"(?m)^\s*(assert\b|(import|from) pytest\b)")
_PYTEST_SECTION = re.compile(r"(?ms)^\[[^\]\n]*pytest[^\]\n]*\].*?(?=^\[|\Z)")


def files_for_tests(project: Project, run: SuiteRun) -> set[str]:
    settings = {path for path in project.files if PurePosixPath(path).name in PYTEST_SETTINGS}
    collected = {test.path for test in run.tests if not (test.doctest and test.path in project.sources)}
    support = _beside_tests(project) | _helpers(project) | _read_by_tests(project, run)
    return {*project.tests, *collected, *settings, *support}.intersection(project.files)


def _beside_tests(project: Project) -> set[str]:
    folders = {PurePosixPath(path).parent for path in project.tests}
    folders -= {PurePosixPath(), *(parent for path in project.modules for parent in PurePosixPath(path).parents)}
    return {path for path in project.files if not folders.isdisjoint(PurePosixPath(path).parents)}


def _read_by_tests(project: Project, run: SuiteRun) -> set[str]:
    shipped = tuple(f"{source}/" for source in project.installs)
    opened = {path for paths in run.opened.values() for path in paths if not path.startswith(shipped)}
    return opened - run.opened_by_code


def _helpers(project: Project) -> set[str]:
    """The test helpers outside the tests' folders and outside the packages, which no other code imports."""
    helpers = {path for path in project.sources if _looks_like_helper(project, path)}
    code = "\n".join(_text(project, path) for path in project.sources if path not in helpers) if helpers else ""
    return {path for path in helpers if not _is_the_product(project, PurePosixPath(path).stem, code)}


def _looks_like_helper(project: Project, path: str) -> bool:
    is_named = "." not in project.modules.get(path, "") and _HELPER_NAME.search(PurePosixPath(path).stem)
    return bool(is_named and _ASSERTS.search(_text(project, path)))


def _is_the_product(project: Project, module: str, code: str) -> bool:
    is_imported = re.search(rf"(?m)^\s*(import|from)\b.*\b{re.escape(module)}\b", code)
    return bool(is_imported) or not code or module == project.manifest.name.replace("-", "_")


def same_settings(one: Project, other: Project) -> set[str]:
    """The files of settings that say the same to pytest in both, whatever else they say."""
    paths = {path for path in {*one.files} & {*other.files} if PurePosixPath(path).name in PYTEST_SETTINGS}
    return {path for path in paths if _pytest_settings(one, path) == _pytest_settings(other, path)}


def _pytest_settings(project: Project, path: str) -> object:
    text = _text(project, path)
    if PurePosixPath(path).name == "pyproject.toml":
        with suppress(tomllib.TOMLDecodeError, AttributeError):
            return tomllib.loads(text).get("tool", {}).get("pytest")
    return text if path.endswith(".toml") else _PYTEST_SECTION.findall(text)


def _text(project: Project, path: str) -> str:
    return (project.root / path).read_text("utf-8-sig", "replace")
