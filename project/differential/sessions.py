"""Running the same tests on both versions, each in a sandbox and with a set-up of its own."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ...sandbox.launch import Launcher
from ...sandbox.processes import temporary_folder
from ..guest.differential.records import Input, ObserveJob, Outcome, Subject
from ..launch import installed_copy, tree_of
from ..layout import copy_files
from ..model import Project
from .other_files import serves_tests
from .pairs import Pair

OLD, NEW = 0, 1
Outcomes = dict[Input, Outcome]


@dataclass(frozen=True)
class Revision:
    project: Project
    launcher: Launcher
    """With the set-up of the project's tests."""


@dataclass(frozen=True)
class Sessions:
    revisions: Sequence[Revision]
    subjects: Sequence[dict[str, Subject]]
    """For each version, by their keys."""
    tests: Mapping[str, Sequence[str]]
    """By the subject's key."""
    job: ObserveJob

    def tests_of(self, keys: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(test for key in keys for test in self.tests[key]))

    def tests_for(self, inputs: Sequence[Input]) -> list[str]:
        """A call that is made on import needs the files of all its subject's tests."""
        on_import = {each.subject for each in inputs if not (each.test or each.site.startswith("after"))}
        return list(dict.fromkeys([*(each.test for each in inputs if each.test), *self.tests_of(on_import)]))

    def run(self, version: int, keys: Sequence[str], tests: Sequence[str], seed: int = 0, **options: Any) -> Outcomes:
        """`seed` decides the order of sets, and `options` are fields of the job."""
        project, launcher = self.revisions[version].project, self.revisions[version].launcher
        subjects = [self.subjects[version][key] for key in keys]
        modules = list(project.modules.values())
        modules += [each.function.module for each in subjects if not each.function.path]
        job = replace(self.job, subjects=subjects, tests=tests, test_files=project.tests, modules=modules, **options)
        with installed_copy(project, launcher.environment, launcher.scratch) as (layout, environment):
            done = replace(launcher, environment=environment).run(
                job, tree_of(layout), cwd=layout.root, writable=[layout.root], env={"PYTHONHASHSEED": str(seed)}
            )
        return {each.input: each for each in done.records}

    def replay(self, inputs: Sequence[Input], tests: Sequence[str], seed: int) -> dict[Input, Pair]:
        """The versions run side by side only where they cannot meet at a port or in /tmp."""
        keys = list(dict.fromkeys(each.subject for each in inputs))
        with ThreadPoolExecutor(2 if self.revisions[NEW].launcher.sandbox.name == "bubblewrap" else 1) as pool:
            old, new = pool.map(lambda at: self.run(at, keys, tests, seed, inputs=inputs, replays=True), (OLD, NEW))
        return {each: Pair(old[each], new[each]) for each in inputs if each in old and each in new}


def blank_job(arguments: Sequence[str], one_sided: Sequence[str], secrets: Sequence[str], seconds: float) -> ObserveJob:
    return ObserveJob((), (), arguments, (), (), one_sided, secrets, int(time.time()), seconds)


@contextmanager
def with_tests_of(new: Project, old: Revision) -> Iterator[Revision]:
    """The old code with the new tests, so that both versions get the same calls."""
    taken = [path for path in new.files if serves_tests(path, new)]
    if all(old.project.digests.get(path) == new.digests[path] for path in taken):
        yield old
        return
    with temporary_folder("forge-tests-", old.launcher.scratch) as root:
        copy_files(old.project.root, root, {path: path for path in old.project.files if path not in taken})
        copy_files(new.root, root, {path: path for path in taken})
        files, tests = (
            tuple(dict.fromkeys(each)) for each in ([*old.project.files, *taken], old.project.tests + new.tests)
        )
        yield replace(old, project=replace(old.project, root=root, files=files, tests=tests))
