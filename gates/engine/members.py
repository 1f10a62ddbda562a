"""One check of a repository of several projects. Each member is checked as it would be alone, and then the rest."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from pathspec import GitIgnoreSpec

from ...core.errors import UsageError
from ...core.events import Notice
from ...core.settings import Settings
from ...project.discovery.declarations import read_declarations
from ...project.members import Members
from ...project.model import Project
from ..results import GateResult
from .baseline import Baseline, read_baseline
from .merging import excuse, merge, move
from .redaction import SCANNER
from .scheduler import run_gates
from .waivers import hand_down
from .workspace import Workspace, open_part

Select = Callable[[Workspace], list[str]]
"""The gates that are to run on a project."""
_MUTATION = "mutmut"
_WITHOUT_PYTHON = (SCANNER, "pip-audit")
"""The gates that have something to judge in a folder with no Python."""
_NOT_INHERITED = {"waivers", "test_prepare", "test_dependencies"}
"""The root's waivers are applied to the whole report. Commands and requirements are written for one folder."""


@dataclass
class Judged:
    results: dict[str, GateResult]
    parts: list[Workspace] = field(default_factory=list)
    """The members that were checked by themselves."""
    notes: list[str] = field(default_factory=list)


def run_all(whole: Workspace, select: Select, baseline: Baseline) -> Judged:
    """`baseline` is that of the root. Paths in the results count from there."""
    apart = independent_members(whole)
    if not apart:
        return Judged(run_gates(select(whole), whole, baseline))
    return _Repository(whole, select, apart).run(baseline)


def independent_members(whole: Workspace) -> set[str]:
    """A folder that was no such member in the base stays with the root, where its old tests ran.

    An edit is of the whole repository, and is judged so.
    """
    request = whole.request
    if request.origin or request.model_written or (whole.base and not whole.commit):
        return set()
    now = Members(whole.head.project).independent()
    if not (now and whole.base):
        return now
    base = whole.base.project
    new = {folder for folder in now if not any(path.startswith(f"{folder}/") for path in base.files)}
    return now & (Members(base).independent() | new)


class _Repository:
    def __init__(self, whole: Workspace, select: Select, apart: set[str]) -> None:
        self._whole, self._select, self._apart = whole, select, apart
        self._members = Members(whole.head.project)

    def run(self, baseline: Baseline) -> Judged:
        whole, due = self._whole, sorted(self._due())
        parts = {folder: self._open(folder) for folder in (*due, "")}
        by_folder = {folder: self._run_part(folder, part) for folder, part in parts.items()}
        results = {}
        for name in dict.fromkeys([*self._select(whole), *(name for each in by_folder.values() for name in each)]):
            own = {folder: each[name] for folder, each in by_folder.items() if name in each}
            results[name] = excuse(merge(name, own), whole, baseline, own.values())
        return Judged(results, [parts[folder] for folder in due], list(self._notes(due)))

    def _due(self) -> set[str]:
        whole = self._whole
        if not whole.base:
            return self._apart
        reached = self._apart & self._members.reached_by(whole.head.project.differing_files(whole.base.project))
        # Only the scan for secrets is sure to find something to check at the root.
        return reached if reached or SCANNER in self._select(whole) else self._apart

    def _notes(self, due: Sequence[str]) -> Iterator[str]:
        if rest := sorted(self._apart.difference(due)):
            yield f"Not checked, since the change touches neither them nor what they depend on: {', '.join(rest)}."

    def _open(self, folder: str) -> Workspace:
        prefix = f"{folder}/" if folder else ""
        inner = frozenset(each.removeprefix(prefix) for each in self._apart if each.startswith(prefix))
        try:
            return open_part(self._whole, folder, inner, lambda own, project: self._inherit(own, project, folder))
        except UsageError as error:
            raise UsageError(f"In {folder or 'the root'}: {error.message}", error.help) from error

    def _inherit(self, own: Settings, project: Project, folder: str) -> Settings:
        """A member's settings, with the root's for whatever it does not set."""
        whole = self._whole
        if not folder:
            return whole.settings
        keys = _keys(whole.policy) - _keys(project) - _NOT_INHERITED
        values = {key: getattr(whole.settings, key) for key in keys if key in Settings.model_fields}
        # Whether a failing test has judged the change depends on its waivers, so that check must know the root's.
        waivers = () if isinstance(whole.request.settings, Settings) else own.waivers
        values["waivers"] = (*waivers, *hand_down(whole.settings.waivers, "tests", folder))
        for key in ("tests", "mutation_tests"):
            if _names_a_path(values.get(key, ()), whole.policy):
                del values[key]
        inherited = own.model_copy(update=values)
        return self._with_own_patterns(inherited, folder) if values.get("mutate") else inherited

    def _with_own_patterns(self, settings: Settings, folder: str) -> Settings:
        """The root's `mutate`, as it reads from the member's folder."""
        matched = GitIgnoreSpec.from_lines(settings.mutate).match_files(self._files(folder))
        patterns = tuple(_pattern(posixpath.relpath(path, folder)) for path in matched)
        return settings.model_copy(update={"mutate": patterns} if patterns else {"skip": (*settings.skip, _MUTATION)})

    def _files(self, folder: str, *, only_modules: bool = False) -> list[str]:
        """The member's Python in either tree."""
        trees = [tree.project for tree in (self._whole.head, self._whole.base) if tree]
        paths = {path for tree in trees for path in (tree.modules if only_modules else tree.sources)}
        return sorted(path for path in paths if self._members.owner(path) == folder)

    def _run_part(self, folder: str, part: Workspace) -> dict[str, GateResult]:
        part.request.listener(Notice(f"Checking {folder or 'the root'}"))
        names = self._gates(part)
        baseline = read_baseline(part.head.project.root) if folder and part.trusts_head else {}
        results = {}
        if _MUTATION in names and (files := self._tested_by_others(folder, part)):
            names.remove(_MUTATION)
            results[_MUTATION] = excuse(self._mutate_in_whole(folder, part, files), part, baseline)
        results |= run_gates(names, part, baseline)
        return {name: move(each, lambda path: posixpath.join(folder, path)) for name, each in results.items()}

    def _gates(self, part: Workspace) -> list[str]:
        has_python = any(tree.project.sources or tree.project.tests for tree in (part.head, part.base) if tree)
        return [name for name in self._select(part) if has_python or name in _WITHOUT_PYTHON]

    def _tested_by_others(self, folder: str, part: Workspace) -> list[str]:
        """The files to mutate of a member that has no tests, if the root or a dependent has some."""
        if not folder or self._members.tests(folder) or (part.base and part.base.project.tests):
            return []
        if not any(map(self._members.tests, ["", *self._members.reached_by([f"{folder}/pyproject.toml"])])):
            return []
        if not part.settings.mutate:
            return self._files(folder, only_modules=True)
        wanted = GitIgnoreSpec.from_lines(part.settings.mutate)
        return [path for path in self._files(folder) if wanted.match_file(posixpath.relpath(path, folder))]

    def _mutate_in_whole(self, folder: str, part: Workspace, files: Sequence[str]) -> GateResult:
        limits = {"mutate": tuple(map(_pattern, files)), "min_mutation_score": part.settings.min_mutation_score}
        whole = replace(self._whole, settings=self._whole.settings.model_copy(update=limits))
        return move(run_gates([_MUTATION], whole, {})[_MUTATION], lambda path: posixpath.relpath(path, folder))


def _keys(project: Project) -> set[str]:
    return {key.replace("-", "_") for key in read_declarations(project.root).get("tool.forge", {})}


def _names_a_path(arguments: Sequence[str], project: Project) -> bool:
    return any(os.path.lexists(project.root / each.partition("::")[0]) for each in arguments if each)


def _pattern(path: str) -> str:
    """A gitignore pattern for this file alone."""
    return "/" + re.sub(r"[\\*?\[\]]", r"\\\g<0>", path)
