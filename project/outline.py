"""A Python file as its named parts: what the blast check compares, and what a coder's reply replaces."""

import ast
import copy
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from ..sandbox.guest.source import DEFINITIONS, FUNCTIONS, Function, Source, first_line, last_name, line_range

IMPORTS = "<imports>"
BODY = "<module body>"


class Outline:
    def __init__(self, text: str, rewrite: Callable[[ast.Module], ast.Module] = lambda tree: tree) -> None:
        self.source = Source("", text)
        self.tree = rewrite(self.source.tree)
        self.parts: defaultdict[str, list[ast.stmt]] = defaultdict(list)
        """A class is a part, and so is each of its members."""
        self._collect(self.tree.body, "")

    def _collect(self, statements: Iterable[ast.stmt], prefix: str) -> None:
        for statement in statements:
            if name := defined_name(statement):
                self.parts[prefix + name].append(statement)
            elif not prefix:
                self.parts[IMPORTS if isinstance(statement, ast.Import | ast.ImportFrom) else BODY].append(statement)
            if isinstance(statement, ast.ClassDef):
                self._collect(statement.body, f"{prefix}{name}.")
            elif not name:
                self._collect(filter(defined_name, _nested(statement)), prefix)

    def meaning(self, name: str) -> list[str]:
        """A part's syntax, without layout, comments and the parts inside it."""
        return [ast.dump(_hollow(statement)) for statement in self.parts.get(name, ())]

    def changed_from(self, other: "Outline") -> list[str]:
        return [name for name in {**other.parts, **self.parts} if self.meaning(name) != other.meaning(name)]

    def lines(self, statement: ast.stmt) -> slice:
        return slice(first_line(statement) - 1, statement.end_lineno)

    def text(self, statement: ast.stmt) -> str:
        return self.source.lines_of(statement)

    def owner(self, line: int) -> str:
        """The innermost part that holds a line."""
        holding = [name for name, nodes in self.parts.items() for node in nodes if line in line_range(node)]
        return holding[-1] if holding else BODY

    def function(self, name: str) -> Function | None:
        return next((node for node in reversed(self.parts.get(name, ())) if isinstance(node, FUNCTIONS)), None)

    def definition(self, name: str) -> Function:
        return [node for node in self.parts[name] if isinstance(node, FUNCTIONS)][-1]

    def constants(self) -> dict[str, ast.expr]:
        """The module's names that are bound once, to plain data."""
        values = {name: getattr(nodes[0], "value", None) for name, nodes in self.parts.items() if len(nodes) == 1}
        return {name: value for name, value in values.items() if value and name.isidentifier() and _is_data(value)}


def defined_name(statement: ast.AST) -> str:
    match statement:
        case ast.Assign([ast.Name(name), *_]) | ast.AnnAssign(ast.Name(name)):
            return name
    return statement.name if isinstance(statement, DEFINITIONS) else ""


def imported_names(node: ast.AST) -> list[str]:
    """The names that an import statement binds, one for each of its aliases. None for any other node."""
    aliases = node.names if isinstance(node, ast.Import | ast.ImportFrom) else []
    return [(alias.asname or alias.name).partition(".")[0] for alias in aliases]


def _nested(statement: ast.AST) -> Iterable[ast.stmt]:
    """The statements under `if`, `try` and `with`."""
    for child in ast.iter_child_nodes(statement):
        if isinstance(child, ast.stmt):
            yield child
        if isinstance(child, ast.stmt | ast.ExceptHandler) and not defined_name(child):
            yield from _nested(child)


def _hollow(node: Any) -> ast.AST:
    if defined_name(node) and not isinstance(node, ast.ClassDef):
        return node
    hollow = copy.copy(node)
    for block in ("body", "orelse", "finalbody", "handlers"):
        if hasattr(node, block):
            setattr(hollow, block, [_hollow(each) for each in getattr(node, block) if not defined_name(each)])
    return hollow


def _is_data(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return last_name(node) in ("Decimal", "frozenset") and all(map(_is_data, node.args))
    return not isinstance(node, ast.Name | ast.Lambda) and all(map(_is_data, ast.iter_child_nodes(node)))
