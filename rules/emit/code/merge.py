"""Joins the sources of several functions, each written on its own, into one file."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ...names import unused
from ..files import file_source, import_line


@dataclass
class MergedFile:
    """Keeps one copy of a helper that two sources define alike, and renames one that they define differently."""

    reserved: set[str]
    """The names that the rules declare."""
    package: str
    imports: dict[str, str] = field(default_factory=dict)
    """By the name that each binds."""
    constants: list[str] = field(default_factory=list)
    operations: list[str] = field(default_factory=list)
    helpers: list[str] = field(default_factory=list)
    _defined: dict[str, str] = field(default_factory=dict)

    def add(self, operation: str, source: str) -> None:
        source = self._without_clashes(operation, re.sub(r"\r\n?", "\n", source))
        for statement, text in _statements(source):
            if isinstance(statement, ast.Import | ast.ImportFrom):
                self.imports |= {name: line for name, line in _imports(statement) if not self._is_own(name, line)}
            elif not self._is_repeat(statement):
                self._defined |= dict.fromkeys(_bound(statement), ast.dump(statement))
                self._section(operation, statement).append(text)

    def _is_own(self, name: str, line: str) -> bool:
        """A source may import the package's own names, which this file has already."""
        return name in self.reserved and line.split()[1].split(".")[0] in ("", self.package.split(".")[0])

    def _is_repeat(self, statement: ast.stmt) -> bool:
        return any(self._defined.get(name) == ast.dump(statement) for name in _bound(statement))

    def _section(self, operation: str, statement: ast.stmt) -> list[str]:
        if isinstance(statement, ast.FunctionDef) and statement.name == operation:
            return self.operations
        return self.helpers if isinstance(statement, ast.FunctionDef) else self.constants

    def _without_clashes(self, operation: str, source: str) -> str:
        """Renaming one helper changes those that call it, so this goes on until nothing clashes."""
        while clash := next(self._clashes(operation, ast.parse(source)), None):
            taken = {*self._defined, *self.imports, *re.findall(r"\w+", source)}
            source = _renamed(source, clash, unused(f"_{operation}_{clash.lstrip('_')}", taken))
        return source

    def _clashes(self, operation: str, tree: ast.Module) -> Iterator[str]:
        for statement in tree.body:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                yield from (name for name, line in _imports(statement) if self._import_clashes(name, line))
            elif not self._is_repeat(statement):
                others = {*self.reserved, *self._defined, *self.imports} - {operation}
                yield from (name for name in _bound(statement) if name in others)

    def _import_clashes(self, name: str, line: str) -> bool:
        if self._is_own(name, line):
            return False
        return name in self.reserved or name in self._defined or self.imports.get(name, line) != line


def append_definitions(text: str, more: str) -> str:
    """A file that Forge wrote, with the imports and the definitions of another."""
    lines, blocks = set(), []
    for statement, block in (each for source in (text, more) for each in _statements(source)):
        if isinstance(statement, ast.Import | ast.ImportFrom):
            lines.update(line for _, line in _imports(statement))
        elif not isinstance(statement, ast.Expr):
            blocks.append(block)
    return file_source([ast.get_docstring(ast.parse(text)) or ""], blocks, {}, lines)


def _statements(source: str) -> Iterator[tuple[ast.stmt, str]]:
    """Each top-level statement, with the comments above it."""
    lines, start = source.split("\n"), 0
    for statement in ast.parse(source).body:
        text = "\n".join(lines[start : statement.end_lineno]).strip("\n")
        yield statement, text if statement.lineno > start else ast.unparse(statement)
        start = statement.end_lineno or start


def _imports(statement: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str]]:
    source = "." * statement.level + (statement.module or "") if isinstance(statement, ast.ImportFrom) else ""
    for alias in statement.names:
        yield alias.asname or alias.name, import_line(alias.name, source, alias.asname or "")


def _bound(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    targets = statement.targets if isinstance(statement, ast.Assign) else [getattr(statement, "target", None)]
    return [node.id for target in filter(None, targets) for node in ast.walk(target) if isinstance(node, ast.Name)]


def _renamed(source: str, old: str, new: str) -> str:
    """Edits the text in place, so that comments and layout stay."""
    lines = source.encode().split(b"\n")
    edits = [edit for node in ast.walk(ast.parse(source)) for edit in _edits(node, old, new, lines)]
    for line, column, width, text in sorted(edits, reverse=True):
        lines[line - 1] = lines[line - 1][:column] + text.encode() + lines[line - 1][column + width :]
    return b"\n".join(lines).decode()


def _edits(node: ast.AST, old: str, new: str, lines: list[bytes]) -> Iterable[tuple[int, int, int, str]]:
    """Each as a line, a column and a width in bytes, and the text to put there."""
    width = len(old.encode())
    match node:
        case ast.Name(name) | ast.arg(name) if name == old:
            yield node.lineno, node.col_offset, width, new
        case ast.FunctionDef(name) | ast.ClassDef(name) if name == old:
            keyword = node.col_offset + len("def" if isinstance(node, ast.FunctionDef) else "class")
            yield node.lineno, lines[node.lineno - 1].index(old.encode(), keyword), width, new
        case ast.alias(name, alias) if (alias or name) == old:
            yield node.lineno, node.col_offset, (node.end_col_offset or 0) - node.col_offset, f"{name} as {new}"
