"""The code that a call of some functions can run. While its digest stays the same, so does a proof about them.

It is found by names, in code that uses only the project and a harmless part of the standard library. Any other code
may load or read any file, so its footprint is the whole project.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ...core.hashing import digest, sha256
from ...project.model import Project
from ...sandbox.guest.effects import LOADERS, REFLECTION, REPORTING_MODULES, SELF_CONTAINED_MODULES
from ...sandbox.guest.source import PARSE_ERRORS, imported_from, package_of, parse, prefixes


class _Unbounded(Exception):
    pass


@dataclass(frozen=True)
class _Unit:
    """One plain function's body, or the rest of a module."""

    name: str
    """The function's; empty for the rest, which runs on import."""
    digest: str
    mentions: frozenset[str]
    imports: tuple[ast.Import | ast.ImportFrom, ...]
    loads: bool


class Footprints:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._paths = {name: path for path, name in project.modules.items() if path.endswith(".py")}
        self._parts: dict[str, list[_Unit]] = {}
        self._has_binaries = any(path.endswith((".so", ".pyd", ".pyc")) for path in project.files)

    def of(self, module: str, names: Iterable[str]) -> str:
        """`names` are functions or classes that `module` defines or imports."""
        if self._has_binaries or module not in self._paths:
            return self._project.digest
        try:
            reached = self._reach(module, set(names))
        except (_Unbounded, *PARSE_ERRORS):
            return self._project.digest
        manifest = self._project.manifest
        return digest([sorted(reached), manifest.requires_python, manifest.runtime, manifest.locked])

    def _reach(self, start: str, mentioned: set[str]) -> set[tuple[str, str, str]]:
        loaded, reached = set(self._with_parents(start)), set()
        while due := [
            (module, part)
            for module in loaded
            for part in self._split(module)
            if (module, part.name, part.digest) not in reached and _may_run(part, mentioned)
        ]:
            for module, part in due:
                if part.loads:
                    raise _Unbounded
                reached.add((module, part.name, part.digest))
                mentioned |= part.mentions
                loaded.update(name for node in part.imports for name in self._imported(node, module))
        return reached

    def _split(self, module: str) -> list[_Unit]:
        if module not in self._parts:
            self._parts[module] = list(_parts(self._project.source(self._paths[module])))
        return self._parts[module]

    def _imported(self, node: ast.Import | ast.ImportFrom, importer: str) -> Iterator[str]:
        if isinstance(node, ast.Import):
            yield from (name for alias in node.names for name in self._with_parents(alias.name))
            return
        origin = imported_from(node, package_of(importer, self._paths[importer]))
        for alias in node.names:
            for module in self._submodules(origin, alias.name) or [origin]:
                yield from self._with_parents(module)

    def _submodules(self, package: str, member: str) -> list[str]:
        if member == "*":
            return [name for name in self._paths if name.rpartition(".")[0] == package]
        return [name] if (name := f"{package}.{member}") in self._paths else []

    def _with_parents(self, module: str) -> list[str]:
        """The project's modules that importing `module` runs."""
        if module not in self._paths and module not in SELF_CONTAINED_MODULES | REPORTING_MODULES:
            raise _Unbounded
        return [name for name in prefixes(module) if name in self._paths]


def _may_run(part: _Unit, mentioned: set[str]) -> bool:
    return not part.name or part.name in mentioned or not REFLECTION.isdisjoint(mentioned)


def _parts(source: str) -> Iterator[_Unit]:
    tree = parse(source)
    # Some faults show only now, and keep the whole module from importing.
    compile(tree, "", "exec", dont_inherit=True)
    for node in tree.body:
        # A decorator may call or register its function, and Python itself calls a module's `__getattr__`.
        if isinstance(node, ast.FunctionDef) and not node.decorator_list and not node.name.endswith("__"):
            yield _part(node.name, node.body)
            node.body = []
    yield _part("", tree.body)


def _part(name: str, body: list[ast.stmt]) -> _Unit:
    nodes = [node for statement in body if not _lists_exports(statement) for node in ast.walk(statement)]
    return _Unit(
        name=name,
        digest=sha256("\n".join(map(ast.dump, body))),
        mentions=frozenset(word for node in nodes for word in _words(node)),
        imports=tuple(node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)),
        loads=any(isinstance(node, ast.Name) and node.id in LOADERS for node in nodes),
    )


def _lists_exports(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign([ast.Name("__all__")], ast.List(items) | ast.Tuple(items)):
            return all(isinstance(item, ast.Constant) for item in items)
    return False


def _words(node: ast.AST) -> list[str]:
    """Importing a function does not call it, unless it then goes by another name. Contracts are text."""
    match node:
        case ast.Name(name) | ast.Attribute(attr=name) | ast.alias(name, str()):
            return [name]
        case ast.Constant(str(text)):
            return re.findall(r"\w+", text)
    return []
