"""The members of a repository of several projects: which are checked by themselves, and which a change reaches."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import PurePosixPath

from ..sandbox.guest.graphs import closure
from .guest.records import PYTEST_SETTINGS
from .model import DirectSource, Project
from .requirements import name_of

_PYTEST_SECTION = re.compile(r"(?m)^\[(tool[.:])?pytest\b")
_FORGE_SECTION = re.compile(r"(?m)^\[+tool\.forge\b")
_PROSE = (".md", ".rst")


@dataclass(frozen=True)
class Members:
    """Of the project at the root. A member is known by its folder."""

    project: Project

    @cached_property
    def sources(self) -> Mapping[str, tuple[str, DirectSource]]:
        """Each member's name and declarations."""
        found = self.project.manifest.sources.items()
        return {each.location.path: (name, each) for name, each in found if each.is_member and each.location}

    def owner(self, path: str) -> str:
        """The innermost member that holds `path`, or "" for the root."""
        return next((folder for folder in map(str, PurePosixPath(path).parents) if folder in self.sources), "")

    def tests(self, folder: str) -> list[str]:
        return [path for path in self.project.tests if self.owner(path) == folder and not path.endswith("conftest.py")]

    def independent(self) -> set[str]:
        """All but those whose tests need the root's pytest settings or conftest.py, and can share one session."""
        if not ("conftest.py" in self.project.files or self._has_pytest_settings("")):
            return set(self.sources)
        joined, taken = set[str](), self._test_modules("")
        for folder in sorted(self.sources):
            names = self._test_modules(folder)
            has_settings = self._has_pytest_settings(folder) or self._holds(folder, "pyproject.toml", _FORGE_SECTION)
            if self.tests(folder) and not has_settings and taken.isdisjoint(names):
                joined.add(folder)
                taken |= names
        return self.sources.keys() - joined

    def reached_by(self, paths: Iterable[str]) -> set[str]:
        """The members that hold one of `paths`, and those that depend on them. A file of the root may serve any."""
        owners = {self.owner(path) for path in paths if self.owner(path) or not path.endswith(_PROSE)}
        return set(self.sources) if "" in owners else closure(owners, self.dependents)

    def dependents(self, folder: str) -> list[str]:
        """Those that declare the member, or import it. In a shared environment, a plug-in of pytest serves all."""
        name, source = self.sources[folder]
        if source.entry_points.get("pytest11"):
            return list(self.sources)
        packages = self._packages(folder)
        return [
            other
            for other, (_, each) in self.sources.items()
            if name in map(name_of, chain(each.runtime, each.development, *each.extras.values()))
            or not packages.isdisjoint(self._imported[other])
        ]

    def _packages(self, folder: str) -> set[str]:
        """The last names of its outermost modules, which tell it from the others in a namespace package."""
        modules = {module for path, module in self.project.modules.items() if self.owner(path) == folder}
        return {module.rpartition(".")[2] for module in modules if module.rpartition(".")[0] not in modules}

    @cached_property
    def _imported(self) -> Mapping[str, set[str]]:
        """For each member, the words in its imports."""
        words = {folder: set[str]() for folder in ("", *self.sources)}
        for path in (*self.project.sources, *self.project.tests):
            lines = re.findall(r"(?m)^.*\bimport(?:_module)?\b.*", (self.project.root / path).read_text("latin-1"))
            words[self.owner(path)].update(re.findall(r"\w+", " ".join(lines)))
        return words

    def _has_pytest_settings(self, folder: str) -> bool:
        return any(self._holds(folder, name, _PYTEST_SECTION) for name in PYTEST_SETTINGS)

    def _holds(self, folder: str, name: str, section: re.Pattern[str]) -> bool:
        file = self.project.root / folder / name
        return file.is_file() and bool(section.search(file.read_text("utf-8-sig", "replace")))

    def _test_modules(self, folder: str) -> set[str]:
        """The top-level names under which pytest imports the tests. With `importlib`, no two get the same."""
        if any(self._holds("", name, re.compile(r"import-mode\W+importlib")) for name in PYTEST_SETTINGS):
            return set()
        packages = {PurePosixPath(path).parent for path in self.project.files if path.endswith("/__init__.py")}
        tests = map(PurePosixPath, self.tests(folder))
        return {next(each.name for each in (test, *test.parents) if each.parent not in packages) for test in tests}
