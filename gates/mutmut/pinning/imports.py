"""Importing names into a test file the way that the project's tests do."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ....project.model import Project
from ....sandbox.guest.source import DEFINITIONS, imported_from, module_name, package_of, parse_expression
from ..guest.pinning.records import IMPORTED
from .style import Style


class _Import(NamedTuple):
    target: str
    """The dotted name of the module or object, as the project is installed."""
    name: str
    """What the file calls it."""
    statement: str


class Imports(ast.NodeTransformer):
    """Replaces the references in examples with names, and collects the statements that bind those."""

    def __init__(
        self, project: Project, path: str, style: Style, homes: Mapping[str, list[str]], existing: ast.Module
    ) -> None:
        """`existing` is what the file at `path` holds already."""
        self._homes = homes
        self._packages = {module.partition(".")[0] for module in project.modules.values()}
        self._installed = {module_name(file): module for file, module in project.modules.items()}
        self._present = list(self._read(existing, path))
        self._habits = [*self._present, *self._read_beside(path, style)]
        self._taken = {name for node in existing.body for name in _bound_by(node)}
        self.statements: list[str] = []
        self.names: set[str] = set()
        """The first part of each name that was handed out."""

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        match node:
            case ast.Subscript(ast.Name(name), ast.Constant(str(key))) if name == IMPORTED:
                return parse_expression(self.resolve(key))
        return self.generic_visit(node)

    def resolve(self, key: str) -> str:
        """The expression for `module:name`, or for `module:`."""
        module, _, name = key.partition(":")
        homes = self._homes.get(key) or [module]
        options = [*self._habitual(homes, name), *self._new(homes[0], name), self._plain(module, name)]
        chosen, rest = next((each for each in options if self._is_free(each[0])), options[-1])
        if chosen not in self._present:
            self._present.append(chosen)
            self.statements.append(chosen.statement)
        self.names.add(chosen.name.partition(".")[0])
        return ".".join(filter(None, [chosen.name, rest]))

    def _is_free(self, wanted: _Import) -> bool:
        others = (each for each in self._present if each.target != wanted.target)
        return wanted.name not in self._taken and all(each.name != wanted.name for each in others)

    def _habitual(self, homes: Sequence[str], name: str) -> Iterator[tuple[_Import, str]]:
        """Imports that the tests have: of the name, of its module, or of another name from that."""
        for habit in self._habits:
            if name and habit.target in (f"{home}.{name}" for home in homes):
                yield habit, ""
            elif habit.target in homes:
                yield habit, name
            elif name and habit.statement.startswith("from ") and (home := habit.target.rpartition(".")[0]) in homes:
                is_module = habit.target in self._installed.values()
                yield from () if is_module else [(_from(habit.statement.split()[1], name, f"{home}.{name}"), "")]

    def _new(self, module: str, name: str) -> Iterator[tuple[_Import, str]]:
        """As the tests import the project's other modules."""
        package, _, last = module.rpartition(".")
        if habit := self._module_habit(module):
            if habit.statement.startswith("from ") and package:
                yield _from(package, last, module), name
            elif "." in habit.target or not package:
                yield self._plain(module, name)
        if name and module != "unittest":
            yield _from(module, name, f"{module}.{name}"), ""

    def _module_habit(self, module: str) -> _Import | None:
        """The tests' first import from the project, if that is of a module and `module` is the project's too."""
        habit = next((each for each in self._habits if each.target.partition(".")[0] in self._packages), None)
        is_own = module.partition(".")[0] in self._packages
        return habit if is_own and habit and habit.target in self._installed.values() else None

    def _plain(self, module: str, name: str) -> tuple[_Import, str]:
        if not self._is_free(_Import(module, module, "")):
            return _Import(module, alias := f"{module.replace('.', '_')}_module", f"import {module} as {alias}"), name
        return _Import(module, module, f"import {module}"), name

    def _read_beside(self, path: str, style: Style) -> Iterator[_Import]:
        for file, tree in style.trees.items():
            if file.rpartition("/")[0] == path.rpartition("/")[0]:
                yield from self._read(tree, file)

    def _read(self, tree: ast.Module, path: str) -> Iterator[_Import]:
        package = package_of(module_name(path), path)
        for node in (each for each in tree.body if isinstance(each, ast.Import | ast.ImportFrom)):
            for alias in (each for each in node.names if each.name != "*"):
                if isinstance(node, ast.Import):
                    target, statement = self._as_installed(alias.name), ast.Import([alias])
                else:
                    target = self._as_installed(f"{imported_from(node, package)}.{alias.name}")
                    statement = ast.ImportFrom(node.module, [alias], node.level)
                yield _Import(target, alias.asname or alias.name, ast.unparse(statement))

    def _as_installed(self, dotted: str) -> str:
        module, _, name = dotted.rpartition(".")
        return self._installed.get(dotted) or (
            f"{self._installed[module]}.{name}" if module in self._installed else dotted
        )


def stored_names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def _bound_by(statement: ast.stmt) -> set[str]:
    return {statement.name} if isinstance(statement, DEFINITIONS) else stored_names(statement)


def _from(module: str, name: str, target: str) -> _Import:
    return _Import(target, name, f"from {module} import {name}")
