"""Not asking pyright again about a file whose errors cannot have changed.

They depend on the file's own text, and on the interface of every other: all of it but the bodies that say nothing to
a caller.
"""

import ast
import posixpath
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from ...core.cache import Cache
from ...core.hashing import digest
from ...project.guest.syntax import outermost
from ...project.model import Project
from ...sandbox.environments import Environment
from ...sandbox.guest.source import PARSE_ERRORS, parse
from ...sandbox.stamps import environment_stamp
from .tool import Diagnostic
from .workspace import ProjectCopy

_DECLARING = (ast.Global, ast.Yield, ast.YieldFrom, ast.Import, ast.ImportFrom)
_PYTHON = (".py", ".pyi")
_ROOT = "<project>"


class KnownErrors:
    def __init__(self, cache: Cache, copy: ProjectCopy, environment: Environment) -> None:
        self._cache, self._copy, self._environment = cache, copy, environment

    def fetch(
        self, files: Sequence[str], options: Sequence[str], check: Callable[[list[str]], list[Diagnostic]]
    ) -> list[Diagnostic]:
        """The errors in `files`. `check` is given those of which nothing is known."""
        if not self._cache.folder or "reportImportCycles" in str(self._copy.settings.values):
            return check(list(files))
        key, digests = ["errors", self._surroundings, options], self._copy.project.digests
        stored: dict[str, Any] = self._cache.get(key) or {}
        due = [path for path in files if stored.get(path, [""])[0] != digests[path]]
        if due:
            stored |= {path: [digests[path], []] for path in due}
            self._add(check(due), stored)
            self._cache.put(key, stored)
        return [self._restore(path, fields) for path in files for fields in stored[path][1]]

    def _add(self, errors: Sequence[Diagnostic], stored: Mapping[str, Any]) -> None:
        for error in errors:
            message = error.message.replace(str(self._copy.root), _ROOT)
            stored[self._copy.originals[error.file]][1].append(astuple(replace(error, message=message))[1:])

    def _restore(self, path: str, fields: Sequence[Any]) -> Diagnostic:
        error = Diagnostic(self._copy.copies[path], *fields)
        return replace(error, message=error.message.replace(_ROOT, str(self._copy.root)))

    @cached_property
    def _surroundings(self) -> str:
        copy, project = self._copy, self._copy.project
        interfaces, imported = {}, set[str]()
        for path in copy.copies:
            interfaces[path], names = _read(copy.texts[path])
            imported |= names
        folders = sorted({posixpath.dirname(place) for place in copy.layout.paths})
        others = _others(project, interfaces, imported)
        settings, packages = repr(copy.settings.values), environment_stamp(self._environment)
        return digest([interfaces, others, folders, project.installs, settings, packages])


def _others(project: Project, checked: Mapping[str, str], imported: set[str]) -> dict[str, str]:
    """The digests of the other files that may count. Tests do only if the code may import one."""
    typed = (*_PYTHON, "py.typed", ".so", ".pyd", ".pyc")
    paths = {path for path in project.files if path.endswith(typed) and path not in checked}
    tests = paths.intersection(project.tests)
    if imported.isdisjoint(map(_name_of, tests)) and not any(path.endswith(_PYTHON) for path in paths - tests):
        paths -= {path for path in tests if path.endswith(".py")}
    return {path: project.digests[path] for path in sorted(paths)}


def _name_of(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem == "__init__" else file.stem


def _read(text: str) -> tuple[str, set[str]]:
    """The digest of a module's interface, and each word of its imports."""
    try:
        tree = parse(text)
    except PARSE_ERRORS:
        return digest(text), set(text.replace(".", " ").replace(",", " ").split())
    lines = dict(enumerate(text.split("\n"), 1))
    for function, _ in outermost(tree):
        first = function.body[0]
        if _is_opaque(function) and not lines[first.lineno][: first.col_offset].strip():
            for number in range(first.lineno, function.end_lineno + 1):
                del lines[number]
    return digest(list(lines.values())), {word for name in _imports(tree) for word in name.split(".")}


def _imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (getattr(node, "module", None) or "", *(alias.name for alias in node.names))


def _is_opaque(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """Whether its header says all that others see. A body can also declare names, or mark a method as a stub."""
    is_stub = all(isinstance(each, ast.Pass | ast.Expr | ast.Raise) for each in function.body)
    return bool(function.returns) and not (is_stub or any(map(_declares, ast.walk(function))))


def _declares(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Name("NotImplementedError"):
            return True
    return isinstance(node, _DECLARING)
