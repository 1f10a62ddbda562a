"""What each test of a package that Forge derived depends on, as a digest that is the same in any such package.

A test depends on the definitions that it names, on those that they name, and on the statements that merely run in the
modules that it imports. That holds only for derived code, in which no definition alters another unless it is named.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePosixPath

from ...core.hashing import digest
from ...project.guest.records import Test
from ...project.guest.syntax import fingerprint
from ...project.model import Project
from ...project.outline import defined_name
from ...sandbox.guest.graphs import closure
from ...sandbox.guest.source import is_prose
from .guest.records import Function

Name = tuple[str, str]
"""A module, and a name in it."""

_PACKAGE = "<package>"
_UNNAMED = ""
"""As a name, it stands for the statements that merely run. As a module, for any that is imported whole."""


@dataclass
class _Module:
    parts: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The fingerprints of the statements that bind each name."""
    uses: dict[str, set[Name]] = field(default_factory=lambda: defaultdict(set))
    imports: set[str] = field(default_factory=set)
    imports_whole: set[str] = field(default_factory=set)


class Inputs:
    def __init__(self, project: Project, package: str) -> None:
        self._project, self._package = project, package
        tests = {PurePosixPath(path).stem: path for path in project.tests}
        self._paths = tests | {self.neutral(module): path for path, module in project.modules.items()}
        self._read = cache(self._parse)

    def neutral(self, dotted: str) -> str:
        """A dotted name without that of the package."""
        is_inside = f"{dotted}.".startswith(f"{self._package}.")
        return _PACKAGE + dotted.removeprefix(self._package) if is_inside else dotted

    def of(self, test: Test, ran: Iterable[Function]) -> str:
        """Nothing, if one of the functions that the test `ran` is not among what it names, as a route is not."""
        named = self._named(PurePosixPath(test.path).stem, [test.function, *test.fixtures.split()])
        if not named >= {(self.neutral(each.module), each.symbol.partition(".")[0]) for each in ran}:
            return ""
        parts = ((module, name, self._read(module).parts[name]) for module, name in sorted(named))
        return digest([test.id, [each for each in parts if each[-1]]])

    def _named(self, start: str, names: list[str]) -> set[Name]:
        imported = closure([start], lambda module: self._read(module).imports)
        whole = {each for module in imported for each in self._read(module).imports_whole}

        def used_by(user: Name) -> Iterator[Name]:
            for module, name in self._read(user[0]).uses[user[1]]:
                yield from ((each, name) for each in ([module] if module else whole))

        return closure([*((start, name) for name in names), *((module, _UNNAMED) for module in imported)], used_by)

    def _parse(self, name: str) -> _Module:
        module, tree = _Module(), ast.parse(self._project.source(self._paths[name]))
        home = name if self._paths[name].endswith("/__init__.py") else name.rpartition(".")[0]
        for node in ast.walk(tree):
            for bound, source, member in self._imported(node, home):
                module.parts[bound].append(f"{source} {member}")
                if source in self._paths:
                    module.imports.add(source)
                    module.imports_whole.update([] if member else [source])
                    module.uses[bound].add((source, member))
        for statement in tree.body:
            if not (is_prose(statement) or isinstance(statement, ast.Import | ast.ImportFrom)):
                module.parts[defined_name(statement)].append(fingerprint(statement))
                module.uses[defined_name(statement)].update(_mentions(statement, name))
        return module

    def _imported(self, node: ast.AST, home: str) -> Iterator[tuple[str, str, str]]:
        """Each name that a node binds, the module that it imports, and the member unless it takes the whole."""
        match node:
            case ast.Call(ast.Name("import_module"), [ast.Constant(str(name)) as text]):
                text.value = self.neutral(name)  # For the fingerprint of its statement.
                yield _PACKAGE, text.value, ""
            case ast.Import(aliases):
                yield from (
                    (each.asname or each.name.partition(".")[0], self.neutral(each.name), "") for each in aliases
                )
            case ast.ImportFrom(name, aliases, level):
                start = home.rsplit(".", level - 1)[0] if level else ""
                source = self.neutral(".".join(filter(None, [start, name])))
                yield from ((each.asname or each.name, *self._member(source, each.name)) for each in aliases)

    def _member(self, source: str, name: str) -> tuple[str, str]:
        return (f"{source}.{name}", "") if f"{source}.{name}" in self._paths else (source, name)


def _mentions(statement: ast.stmt, module: str) -> Iterator[Name]:
    """A parameter may name a fixture, and an attribute a member of a module."""
    for node in ast.walk(statement):
        match node:
            case ast.Name(name) | ast.arg(name):
                yield module, name
            case ast.Attribute(attr=name):
                yield _UNNAMED, name
