"""A project's files as syntax: scopes, and the units in which code runs. A file is parsed when it is first needed.

A unit is a statement at a module's top level, a function, or the `field(…)` call of a dataclass.
"""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from ...sandbox.guest.scopes import ScopeTable
from ...sandbox.guest.source import (
    PARSE_ERRORS,
    Function,
    bound_name,
    decorators,
    imported_from,
    last_name,
    package_of,
    parse,
    prefixes,
)

Code = Function | ast.Lambda
Variable = tuple[ast.AST, str]
"""A scope and a name."""


class Unreadable(Exception):
    """The argument is the path of a file that this Python cannot parse."""


@dataclass(eq=False)
class ParsedFile:
    path: str
    name: str
    tree: ast.Module
    binders: dict[str, list[ast.AST]] = field(default_factory=lambda: defaultdict(list))
    """The top-level statements that bind each name."""
    mentions: dict[str, list[ast.AST]] = field(default_factory=lambda: defaultdict(list))
    """The nodes that use each name, as a variable, an attribute, an import or a string."""
    methods: dict[str, list[Function]] = field(default_factory=lambda: defaultdict(list))


@dataclass(frozen=True, slots=True)
class Place:
    file: ParsedFile
    parent: ast.AST
    scope: ast.AST
    unit: ast.AST


class Program(ScopeTable):
    """`modules` has each file's dotted name, which is empty for a script."""

    def __init__(self, modules: Mapping[str, str], read: Callable[[str], str]) -> None:
        super().__init__()
        self._read = read
        self._scripts = {path for path, name in modules.items() if not name}
        self._names = {path: name or path.removesuffix(".py").replace("/", ".") for path, name in modules.items()}
        self._paths = {name: path for path, name in self._names.items() if self._is_importable(path)}
        self._packages = {package for name in self._paths for package in prefixes(name)}
        self._files: dict[str, ParsedFile] = {}
        self.places: dict[ast.AST, Place] = {}

    def _is_importable(self, path: str) -> bool:
        """A script does not take the place of the standard library."""
        is_hidden = path in self._scripts and self._names[path].partition(".")[0] in sys.stdlib_module_names
        return not (is_hidden or path.endswith(".pyi"))

    def file(self, path: str) -> ParsedFile:
        if path not in self._files:
            try:
                tree = parse(self._read(path))
            except PARSE_ERRORS as error:
                raise Unreadable(path) from error
            self._files[path] = file = ParsedFile(path, self._names[path], tree)
            self._index(file)
        return self._files[path]

    def module(self, name: str) -> ParsedFile | None:
        return self.file(self._paths[name]) if name in self._paths else None

    def has(self, name: str) -> bool:
        """Whether it is a module or a package of the project."""
        return name in self._packages

    def absolute(self, imported: ast.ImportFrom | str, importer: ParsedFile) -> str:
        """The module that an import names. A script can also import what lies beside it."""
        package = package_of(importer.name, importer.path)
        name = imported if isinstance(imported, str) else imported_from(imported, package)
        is_plain = importer.path in self._scripts and not getattr(imported, "level", 0)
        return f"{package}.{name}" if is_plain and self.has(f"{package}.{name}") else name

    def starred(self, file: ParsedFile) -> list[str]:
        """The modules from which it imports `*`."""
        found = (self.places[node].parent for node in file.mentions.get("*", ()) if isinstance(node, ast.alias))
        return [self.absolute(each, file) for each in found if isinstance(each, ast.ImportFrom)]

    def mentions(self, name: str, pattern: str = "") -> Iterator[ast.AST]:
        """The nodes that use a name, in the files whose text also matches `pattern`."""
        for path in self._words.get(name, ()):
            if re.search(pattern, self._texts[path]):
                yield from self.file(path).mentions.get(name, ())

    def methods(self, name: str) -> list[Function]:
        paths = (path for path in self._words.get(name, ()) if re.search(rf"def\s+{name}\b", self._texts[path]))
        return [method for path in paths for method in self.file(path).methods.get(name, ())]

    @cached_property
    def _texts(self) -> dict[str, str]:
        texts = {}
        for path in self._names:
            # What cannot be decoded cannot be imported.
            with suppress(SyntaxError, ValueError):
                texts[path] = self._read(path)
        return texts

    @cached_property
    def _words(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path, text in self._texts.items():
            for word in set(re.findall(r"\w+", text)):
                found[word].append(path)
        return found

    def binds(self, owner: ast.ClassDef, name: str) -> bool:
        return name in self.inside(owner).names

    def scope_of(self, name: str, at: ast.AST, *, outer: bool = False) -> ast.AST:
        """Where the name lives, seen from a node. With `outer`, a class body is passed over as a method would."""
        return self.scope_at[at].home(name, enclosing=outer).node

    def is_built_in(self, node: ast.Name) -> bool:
        file = self.places[node].file
        return self.scope_of(node.id, node) is file.tree and node.id not in file.binders

    def scopes(self, node: ast.AST) -> Iterator[ast.AST]:
        """The scopes around a node, from the inside out, without the module."""
        while not isinstance(node := self.places[node].scope, ast.Module):
            yield node

    def runs_on_import(self, unit: ast.AST) -> bool:
        """Whether only its module's own import runs it: a top-level statement, or a private function of such."""
        if not (isinstance(unit, Function) and unit.name.startswith("_") and not unit.decorator_list):
            return isinstance(unit, TopLevel)
        home = self.places[unit]
        uses = list(self.mentions(unit.name)) if home.scope is home.file.tree else []
        return bool(uses) and all(self._is_called_on_import(use, home.file) for use in uses)

    def _is_called_on_import(self, use: ast.AST, file: ParsedFile) -> bool:
        place = self.places[use]
        is_called = use in (getattr(place.parent, "func", None), *decorators(place.parent))
        return is_called and place.file is file and isinstance(place.unit, TopLevel)

    def _index(self, file: ParsedFile) -> None:
        file.tree.body = [part for statement in file.tree.body for part in _split_import(statement)]
        for node in self.add(file.tree):
            parent = self.parents.get(node, node)
            place = self.places[node] = Place(file, parent, self.scope_at[node].node, self._unit(node, parent))
            self.places.setdefault(place.unit, place)
            for name in _mentioned(node):
                file.mentions[name].append(node)
            if isinstance(node, Function) and isinstance(place.scope, ast.ClassDef):
                file.methods[node.name].append(node)
            if place.scope is file.tree and (name := bound_name(node)):
                file.binders[name].append(place.unit)

    def _unit(self, node: ast.AST, parent: ast.AST) -> ast.AST:
        """A function's defaults are followed with it, though they are evaluated outside it."""
        if isinstance(parent, ast.Module):
            return TopLevel(node) if isinstance(node, ast.stmt) else parent
        around = self.places[parent]
        if isinstance(parent, Code):
            is_own = self.scope_at[node].node is parent or node in (*parent.args.defaults, *parent.args.kw_defaults)
            return parent if is_own else around.unit
        return parent if is_field(parent, around.parent, around.scope) else around.unit


class TopLevel(ast.AST):
    """A top-level statement as a unit. For a `def` that is its decorators, while the function is a unit apart."""

    def __init__(self, node: ast.stmt) -> None:
        super().__init__()
        self.node = node
        self.lineno = node.lineno


def is_field(node: ast.AST, parent: ast.AST, scope: ast.AST) -> bool:
    """A dataclass evaluates its default anew for each instance."""
    is_default = isinstance(node, ast.Call) and isinstance(parent, ast.AnnAssign) and isinstance(scope, ast.ClassDef)
    return is_default and last_name(node) in ("field", "Field", "ib")


def _split_import(statement: ast.stmt) -> list[ast.stmt]:
    """To use one name of an import is not to use the others."""
    if not isinstance(statement, ast.ImportFrom):
        return [statement]
    single = (ast.ImportFrom(statement.module, [alias], statement.level) for alias in statement.names)
    return [ast.copy_location(each, statement) for each in single]


def _mentioned(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(name) | ast.Attribute(_, name) | ast.alias(name) | ast.Constant(str(name)):
            return [name]
        case ast.Global(names):
            return names
    return []
