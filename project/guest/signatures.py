"""Digest each test together with the helpers, fixtures, settings and data that it depends on.

Dependence is by name, and errs towards too much: a test that is wrongly thought changed only costs time.
"""

from __future__ import annotations

import ast
import copy
import re
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

from ...sandbox.guest.graphs import closure
from ...sandbox.guest.source import FUNCTIONS, bound_name, is_prose, last_name
from .records import PYTEST_SETTINGS, Outline, digest
from .syntax import fingerprint, identifiers_in

_IMPLICIT = re.compile(r"pytest_|pytestmark|collect_ignore|__test__|(?i:set_?up|tear_?down)")
"""Names that pytest and unittest use without any test mentioning them."""
_EVERYWHERE = ""


class _Definition(NamedTuple):
    path: str
    fingerprint: str
    uses: frozenset[str]
    imported: bool = False
    node: Any = None


class Signatures:
    def __init__(self, tests: Sequence[str], places: Mapping[str, str], digests: Mapping[str, str]) -> None:
        """Everything is read at once, before a test can change it."""
        self._named: dict[str, list[_Definition]] = defaultdict(list)
        self._unnamed: dict[str, list[_Definition]] = defaultdict(list)
        self._paths = {place: path for path, place in places.items()}
        self._contents = {path: "" if path in PYTEST_SETTINGS else each for path, each in digests.items()}
        self._data = _data_beside(tests, places)
        self._closures: dict[_Definition, frozenset[str]] = {}
        self.outlines: dict[str, Outline] = {}
        """For the signatures that `of` has given, where the test is a doctest or one plain function."""
        for path in tests:
            self._index(path, Path(places[path]))

    def of(self, items: list[Any], opened: dict[str, set[str]], scripts: set[str]) -> list[str]:
        """`opened` has the data files that each test, each collected file and the start of the session read.

        `scripts` are the tests' Python files that the session never loaded, such as samples for a type checker. They
        count as data, which is opened by starting a program on it.
        """
        if not items:
            return []
        common = self._sign_shared(items[0].config, {*map(self._path, items), *scripts}, opened)
        return [self._sign(item, common, opened) for item in items]

    def _sign_shared(self, config: Any, apart: set[str], opened: dict[str, set[str]]) -> str:
        """What every test depends on. The statements in the files `apart` are not among it."""
        shared = [each for path, some in self._unnamed.items() if path not in apart for each in some]
        # Data that Python was not seen to open may be read by a database or a child process.
        unseen = self._data.difference(*opened.values())
        return digest(
            sorted(self._reached(shared)),
            sorted(self._contents[path] for path in unseen | opened[_EVERYWHERE]),
            [config.getini(name) for name in ("addopts", "filterwarnings", "usefixtures")],
        )

    def body(self, item: Any) -> str:
        own = [each.fingerprint for each in self._own(item)]
        return digest(own) if own else ""

    def _sign(self, item: Any, common: str, opened: dict[str, set[str]]) -> str:
        data = sorted(self._contents[path] for path in opened[item.nodeid] | opened[item.nodeid.partition("::")[0]])
        code = _examples(item) if hasattr(item, "dtest") else sorted(self._reached(self._roots(item)))
        signature = digest(common, code, data)
        if signature not in self.outlines and (outline := self._outline(item)):
            self.outlines[signature] = outline._replace(frame=digest(common, outline.frame, data))
        return signature

    def _own(self, item: Any) -> list[_Definition]:
        name = getattr(getattr(item, "function", None), "__qualname__", "")
        return [each for each in self._find(name, self._path(item)) if not each.imported]

    def _outline(self, item: Any) -> Outline | None:
        if hasattr(item, "dtest"):
            return Outline("", list(map(digest, _examples(item))), [])
        own = self._own(item)
        if len(own) != 1 or not isinstance(own[0].node, FUNCTIONS):
            return None
        path, function = own[0].path, own[0].node
        header, cases = self._without_cases(path, function)
        around = [_definition(path, header), *(each for each in self._roots(item) if each != own[0])]
        # A later statement changes the earlier ones if it makes the test a generator, or one of their names local.
        yields, local = _yields(function), {*map(bound_name, ast.walk(function))}
        steps = [_definition(path, each) for each in function.body if not is_prose(each)]
        return Outline(
            digest(sorted(self._reached(around)), yields),
            [digest(sorted(self._reached([step])), sorted(step.uses & local)) for step in steps],
            [digest(at, sorted(self._reached([case]))) for at, case in cases],
        )

    def _without_cases(self, path: str, function: Any) -> tuple[Any, list[tuple[int, _Definition]]]:
        """A function's header, and the cases that were taken out of it, each with the number of its decorator."""
        header, cases = copy.copy(function), []
        header.body, header.decorator_list = [], list(map(copy.copy, function.decorator_list))
        for at, mark in enumerate(header.decorator_list):
            is_table = last_name(mark) == "parametrize" and len(getattr(mark, "args", ())) == 2
            if is_table and (listed := self._elements(path, mark.args[1])):
                cases += [(at, _definition(path, each)) for each in listed]
                mark.args, mark.keywords = mark.args[:1], [each for each in mark.keywords if each.arg != "ids"]
        return header, cases

    def _elements(self, path: str, table: ast.expr) -> list[ast.expr]:
        """Those of a list that is written out, in its place or in the one assignment to a name."""
        found = self._find(table.id, path) if isinstance(table, ast.Name) else []
        if len(found) == 1 and isinstance(found[0].node, (ast.Assign, ast.AnnAssign)):
            table = found[0].node.value or table
        return table.elts if isinstance(table, (ast.List, ast.Tuple)) else []

    def _path(self, item: Any) -> str:
        return self._paths.get(item.nodeid.partition("::")[0], "")

    def _roots(self, item: Any) -> list[_Definition]:
        path, function = self._path(item), getattr(item, "function", None)
        names = [getattr(function, "__qualname__", ""), *item.nodeid.partition("[")[0].split("::")[1:]]
        own = [each for name in [*names, *getattr(item, "fixturenames", ())] for each in self._find(name, path)]
        return [*own, *self._unnamed.get(path, ())]

    def _find(self, name: str, path: str) -> list[_Definition]:
        everywhere = self._named.get(name, [])
        local = [each for each in everywhere if each.path == path]
        if local and not any(each.imported for each in local):
            return local
        return local + [each for each in everywhere if not each.imported]

    def _reached(self, roots: list[_Definition]) -> set[str]:
        for root in roots:
            if root not in self._closures:
                self._closures[root] = self._closure(root)
        return {each for root in roots for each in self._closures[root]}

    def _closure(self, root: _Definition) -> frozenset[str]:
        seen = closure([root], lambda user: (each for name in user.uses for each in self._find(name, user.path)))
        return frozenset(each.fingerprint for each in seen if not each.imported)

    def _index(self, path: str, file: Path) -> None:
        try:
            body = ast.parse(file.read_bytes()).body
        except (SyntaxError, ValueError):
            self._data.add(path)
            return
        for statement in body:
            for name, definition in _definitions(path, statement):
                implicit = not name or _IMPLICIT.match(name)
                (self._unnamed[path] if implicit else self._named[name]).append(definition)


def _examples(item: Any) -> list[object]:
    return [(each.source, each.want, sorted(each.options.items())) for each in item.dtest.examples]


def _data_beside(tests: Sequence[str], places: Mapping[str, str]) -> set[str]:
    folders = {PurePosixPath(path).parent for path in tests} - {PurePosixPath()}
    return {path for path in places if not path.endswith(".py") and folders.intersection(PurePosixPath(path).parents)}


def _definitions(path: str, node: ast.stmt) -> Iterator[tuple[str, _Definition]]:
    """What a top-level statement defines, by name. The name is empty for a statement that just runs."""
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        for alias in node.names:
            yield alias.asname or alias.name, _Definition(path, "", frozenset([alias.name]), imported=True)
    elif isinstance(node, ast.ClassDef):
        yield from _class_parts(path, node)
    elif not is_prose(node):
        yield from ((name, _definition(path, node)) for name in _bound(node))


def _class_parts(path: str, node: ast.ClassDef) -> Iterator[tuple[str, _Definition]]:
    """Each test method stands alone, so that changing one does not change its siblings."""
    tests = [each for each in node.body if isinstance(each, FUNCTIONS) and each.name.startswith("test")]
    node.body = [each for each in node.body if each not in tests]
    yield node.name, _definition(path, node)
    for test in tests:
        yield f"{node.name}.{test.name}", _definition(path, test)


def _bound(node: ast.stmt) -> list[str]:
    if isinstance(node, FUNCTIONS):
        renamed = any(each.arg == "name" for mark in node.decorator_list for each in getattr(mark, "keywords", ()))
        return ["" if renamed else node.name]
    targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
    return [getattr(target, "id", "") for target in targets]


def _definition(path: str, node: ast.AST) -> _Definition:
    return _Definition(path, fingerprint(node), frozenset(identifiers_in(node)), node=node)


def _yields(function: ast.AST) -> bool:
    return any(isinstance(each, (ast.Yield, ast.YieldFrom)) for each in ast.walk(function))
