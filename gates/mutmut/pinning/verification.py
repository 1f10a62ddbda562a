"""Trying test files on a copy of the project, before any is written."""

import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ....project.guest.records import Test
from ....project.layout import copy_files
from ....project.model import Project
from ....sandbox.guest.pytest_plugin import PASSED
from ...protocol import Context
from ..guest.records import SURVIVED, Mutant
from ..selection import modules_to_mutate
from ..tree import MutatedTree
from .printing import TestFile

_ROUNDS = 2
Key = tuple[str, str]
"""A file, and the name of a test in it."""


@dataclass
class Verification:
    uncollected: set[str] = field(default_factory=set)
    """The files in which the project's runner does not find the tests."""
    rejected: dict[Key, str] = field(default_factory=dict)
    """Each with the reason."""
    killed: Counter[str] = field(default_factory=Counter)
    """How many mutants each file's tests kill."""


def verify(
    files: Sequence[TestFile],
    extra: Mapping[str, bytes],
    mutants: Sequence[Mutant],
    head: MutatedTree,
    context: Context,
) -> Verification:
    """Each test must pass in the whole suite and twice without it, break no other, and fail with a mutant."""
    project = _with_files(context.project, {each.path: each.content for each in files} | dict(extra), context.scratch)
    tree = MutatedTree(replace(context, project=project, base=None), project, modules_to_mutate(context, project))
    run = tree.suites.head().run
    keys = [(file.path, name) for file in files for name in file.tests]
    collected = {(test.path, test.function): test for test in run.tests}
    if missing := {path for path, _ in keys - collected.keys()}:
        return Verification(uncollected=missing)
    tests = {key: collected[key] for key in keys}
    if broken := _find_broken(head.coverage.run.passed, run.by_id):
        return Verification(rejected=dict.fromkeys(keys, f"with its test in the suite, {broken} no longer passes"))
    if failed := _find_failing(tests, tree):
        return Verification(rejected=dict.fromkeys(failed, "its test does not pass on every run"))
    tree.run_tests()
    return _judge_kills(files, tests, mutants, tree)


def _find_failing(tests: Mapping[Key, Test], tree: MutatedTree) -> list[Key]:
    again = tree.suites.runner(tree.project).repeat([each.id for each in tests.values()], _ROUNDS)
    return [key for key, test in tests.items() if not test.passed or again[test.id] != [PASSED] * _ROUNDS]


def _find_broken(passed: Sequence[Test], now: Mapping[str, Test]) -> str:
    """A test whose name is new with each session cannot be followed."""
    return next((each.id for each in passed if each.id in now and not now[each.id].passed), "")


def _judge_kills(
    files: Sequence[TestFile], tests: Mapping[Key, Test], mutants: Sequence[Mutant], tree: MutatedTree
) -> Verification:
    verdicts = tree.verdicts(mutants)
    killers = list(tree.killers.values())
    reached = {each.name for each in mutants if each.error_text and verdicts[each.name] == SURVIVED}
    found = Verification()
    for file in files:
        for name, examples in file.tests.items():
            found.killed[file.path] += (kills := killers.count(tests[file.path, name].id))
            if not kills and all(reached.isdisjoint(each.mutants) for each in examples):
                found.rejected[file.path, name] = "its test does not fail with it"
    return found


def _with_files(project: Project, files: Mapping[str, bytes], scratch: Path) -> Project:
    root = Path(tempfile.mkdtemp(prefix="pinned-", dir=scratch))
    copy_files(project.root, root, {path: path for path in project.files})
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content)
    paths, tests = (tuple(sorted({*each, *files})) for each in (project.files, project.tests))
    return replace(project, root=root, files=paths, tests=tests)
