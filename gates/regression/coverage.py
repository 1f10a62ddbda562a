"""Changed code that no test judged, by passing or by blocking the change, and that another test would get to."""

import ast
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import repeat
from pathlib import PurePosixPath
from typing import NamedTuple

from ...project.changed_lines import changed_lines
from ...project.guest.records import Test
from ...project.guest.syntax import statements
from ...project.model import Project
from ...project.results import Place, SuiteRun
from ..protocol import Context
from ..suites import Failure
from .extensions import compiled_sources, exported_names, is_built, is_same_code
from .name_graph import NameGraph, Part, parts_of, words_in
from .support_files import files_for_tests

_NEAR = 2
"""Where passing tests run a function and miss only a branch, another test must be within so many calls of it."""
_NEVER_RUN = (".pyi", "py.typed", ".md", ".rst")


class Gap(NamedTuple):
    path: str
    line: int
    symbol: str
    tests: Sequence[Test]
    """The tests that would get there. There are none for a shipped file that is only listed."""


def find_gaps(context: Context, run: SuiteRun, failures: Sequence[Failure], blocking: set[str]) -> list[Gap]:
    """`blocking` has the ids of the tests whose failure blocks the change. A flaky test has been seen to pass."""
    if not context.base:
        return []
    judges = [*run.passed, *(each.test for each in failures if each.test.id in blocking)]
    idle = [*run.idle, *(each.test for each in failures if each.kind != "flaky" and each.test.id not in blocking)]
    compiled = compiled_sources(context.project, context.environment().products, run.record.loaded if judges else ())
    return list(_Coverage(context.project, context.base, run, judges, idle, compiled).gaps())


class _Coverage:
    def __init__(
        self, head: Project, base: Project, run: SuiteRun, judges: list[Test], idle: list[Test], compiled: set[str]
    ) -> None:
        self._judges, self._compiled = judges, compiled
        self._head, self._base, self._run, self._idle = head, base, run, idle
        differing = head.differing_files(base)
        self._differing = sorted(differing - files_for_tests(head, run) - files_for_tests(base, SuiteRun()))
        self._tests = set(head.tests)

    def gaps(self) -> Iterator[Gap]:
        for path in self._differing:
            if path in self._head.sources:
                yield from (gap for gap in self._in_python(path) if gap.tests) if self._idle else ()
            elif path not in self._base.sources:
                yield from self._in_other_file(path)

    @cached_property
    def _judged(self) -> set[Place]:
        return self._run.find_exercised(self._judges)

    @cached_property
    def _graph(self) -> NameGraph:
        return NameGraph(self._head)

    @cached_property
    def _earlier(self) -> list[Part]:
        """The base's parts in all the files that differ, since code that only moves is no change."""
        paths = [path for path in self._differing if path in self._base.sources]
        return [part for path in paths for part in parts_of(self._base, path) or ()]

    def _in_python(self, path: str) -> Iterator[Gap]:
        if parts_of(self._head, path) is None and (path, 0) not in self._judged:
            yield Gap(path, 0, "", self._idle)
        known = {part.fingerprint for part in self._earlier}
        for part in self._graph.parts[path]:
            if part.is_function and not self._is_carried_over(part):
                yield from self._in_function(part)
            elif not part.is_function and part.fingerprint not in known:
                yield from self._in_statement(part)

    def _is_carried_over(self, function: Part) -> bool:
        """Whether a function is as it was, or renamed, or moved. Taking on another's code is a change."""
        namesakes = [each for each in self._earlier if each.is_function and each.symbol == function.symbol]
        return function.fingerprint in {each.fingerprint for each in namesakes or self._earlier}

    def _in_function(self, part: Part) -> Iterator[Gap]:
        namesakes = [each for each in self._earlier if each.is_function and each.symbol == part.symbol]
        earlier = max(namesakes, key=lambda each: each.path == part.path, default=None)
        old = list(statements(earlier.node)) if earlier else []
        lines = changed_lines(old, list(statements(part.node)), deletions=True) or {part.node.lineno}
        if missed := [line for line in lines if (part.path, line) not in self._judged]:
            is_run = (part.path, part.node.lineno) in self._judged
            yield Gap(part.path, min(missed), part.symbol, self._reaching([part], _NEAR if is_run else math.inf))

    def _in_statement(self, part: Part) -> Iterator[Gap]:
        """A statement runs on import, which shows nothing: what counts is the code that uses what it defines."""
        own = part.names - {*part.classes}
        users = list(self._graph.users(part, own)) or list(self._graph.users(part, part.names))
        only_runs = all(name.startswith('"') for name in part.names)
        if not ((only_runs and (part.path, 0) in self._judged) or self._is_used(users)):
            starts = self._graph.parts[part.path] if only_runs else [user for user, _ in users]
            symbol = ".".join([*part.classes, *(sorted(own)[:1] if not only_runs else ())])
            yield Gap(part.path, part.node.lineno, symbol, self._reaching(starts))

    def _in_other_file(self, path: str) -> Iterator[Gap]:
        readers = {reader for reader, paths in self._run.opened.items() if path in paths}
        if any(test.id in readers for test in self._judges) or is_same_code(path, self._head, self._base):
            return
        if path in self._compiled or is_built(path, self._head):
            yield from self._in_extension(path)
        elif self._idle or self._is_shipped(path):
            yield from self._in_data(path, readers)

    def _in_extension(self, path: str) -> Iterator[Gap]:
        if path in self._compiled:
            yield from self._in_exports(path) if self._idle else ()
        # If it was deleted, what is left of the extension was built without it, and tested.
        elif path in self._head.files or not self._compiled:
            yield Gap(path, 0, "", self._idle)

    def _in_exports(self, path: str) -> Iterator[Gap]:
        """Which of its lines ran is not known, so each function that it gives to Python is taken to have changed."""
        for name in exported_names(path, self._head):
            users = [(part, word) for word in (name, f".{name}") for part in self._graph.having(word)]
            if not self._is_used(users) and (tests := self._reaching(part for part, _ in users)):
                yield Gap(path, 0, name, tests)

    def _is_shipped(self, path: str) -> bool:
        return path.startswith(tuple(f"{each}/" for each in self._head.installs)) and not path.endswith(_NEVER_RUN)

    def _in_data(self, path: str, readers: set[str]) -> Iterator[Gap]:
        word, is_shipped = f'"{PurePosixPath(path).name}', self._is_shipped(path)
        named = self._graph.having(word)
        # What is read on import is judged by its users, where it can be told who those are.
        if self._is_used(zip(named, repeat(word))) if named else readers - self._run.by_id.keys():
            return
        starts = named or self._may_open(PurePosixPath(path), is_shipped)
        tests = self._readers(readers) or (self._reaching(starts) if starts or is_shipped else [])
        if tests or is_shipped:
            yield Gap(path, 0, "", tests)

    def _readers(self, ids: set[str]) -> list[Test]:
        return [test for test in self._idle if test.id in ids]

    def _may_open(self, file: PurePosixPath, is_shipped: bool) -> list[Part]:
        """The parts that could put the file's name together."""
        is_package = any(PurePosixPath(path).parent == file.parent for path in self._head.sources)
        pieces = {file.stem, file.suffix[1:], "" if is_package else file.parent.name} - {""}
        found = Counter(part for piece in pieces for part in self._graph.having(f'"{piece}'))
        return [part for part, number in found.items() if is_shipped or number > 1]

    def _is_used(self, users: Iterable[tuple[Part, str]]) -> bool:
        """Whether a judging test, or a statement that it runs, has one of these words or what is made from them."""
        waiting, seen = list(users), set()
        while waiting:
            part, word = waiting.pop()
            if self._is_code(part):
                if any(word in words_in(each, blocks=False) for each in self._exercised(part)):
                    return True
            elif part in self._judging:
                return True
            elif part not in seen:
                seen.add(part)
                waiting += self._graph.users(part, part.names)
        return False

    def _exercised(self, function: Part) -> Iterator[ast.stmt]:
        inner = (each for each in ast.walk(function.node) if isinstance(each, ast.stmt))
        return (each for each in inner if (function.path, each.lineno) in self._judged)

    def _is_code(self, part: Part) -> bool:
        return part.is_function and part.path not in self._tests

    def _reaching(self, starts: Iterable[Part], limit: float = math.inf) -> list[Test]:
        """The idle tests that may get to one of `starts`. If no test judged, all of them are taken to."""
        parts = self._graph.leading_to(starts, self._is_code, limit)
        names = {name for part in parts if part.path not in self._tests for name in part.names}
        found = [
            test
            for test in self._idle
            if not parts.isdisjoint(self._entries(test)) or not names.isdisjoint(re.findall(r"\w+", test.doctest))
        ]
        return found if found or self._judges else self._idle

    @cached_property
    def _judging(self) -> set[Part]:
        return {part for test in self._judges for part in self._entries(test)}

    @cached_property
    def _test_functions(self) -> dict[str, list[Part]]:
        named = defaultdict(list)
        for part in (each for path in self._tests for each in self._graph.parts[path] if each.is_function):
            named[part.symbol.rpartition(".")[2]].append(part)
        return named

    def _entries(self, test: Test) -> list[Part]:
        """Where a test starts: its function, its class and its fixtures, or all of a file that was not collected."""
        if not test.function:
            paths = [path for path in self._tests if f"{path}/".startswith(f"{test.path}/")]
            return [part for path in paths for part in self._graph.parts[path]]
        *classes, name = test.function.split("::")
        around = [each for each in self._graph.parts.get(test.path, ()) if not each.names.isdisjoint(classes)]
        fixtures = [each for fixture in test.fixtures.split() for each in self._nearest(fixture, test.path, classes)]
        return [*self._nearest(name, test.path, classes), *around, *fixtures]

    def _nearest(self, name: str, path: str, classes: list[str]) -> list[Part]:
        namesakes = self._test_functions.get(name, [])
        here = [each for each in namesakes if each.path == path]
        return [each for each in here if [*each.classes] == classes] or here or namesakes
