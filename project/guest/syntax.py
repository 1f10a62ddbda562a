"""Fingerprints of functions and statements, and a function as a module of its own."""

from __future__ import annotations

import ast
from importlib.util import decode_source
from pathlib import Path
from typing import Any, Iterator

from ...sandbox.guest.source import BLOCKS, FUNCTIONS, is_prose
from .records import digest


def read_lines(path: str | Path) -> list[str]:
    return decode_source(Path(path).read_bytes()).split("\n")


def outermost(node: ast.AST, around: tuple[ast.AST, ...] = ()) -> Iterator[tuple[Any, tuple[ast.AST, ...]]]:
    """Each function that is not inside another, with the classes and blocks around it."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, FUNCTIONS):
            yield child, around
        elif not isinstance(child, ast.expr):
            yield from outermost(child, (*around, child))


def parse_function(lines: list[str]) -> Any:
    """The function that `lines` hold from its `def` on. It stands on line 2."""
    return next(outermost(ast.parse(standalone(lines))))[0]


def standalone(lines: list[str]) -> str:
    """A module of one function. Dedenting a method instead would change its multi-line strings."""
    return "\n".join(["if 1:" if lines[0][:1] in " \t" else "pass", *lines, ""])


def fingerprint(node: ast.AST, without: tuple[str, ...] = ("name",)) -> str:
    return digest(type(node).__name__, [_shape(value) for name, value in ast.iter_fields(node) if name not in without])


def statements(node: ast.AST, depth: int = 0) -> Iterator[tuple[int, int, str]]:
    """The line, depth and fingerprint of a statement and of each within it, without their blocks and annotations."""
    if isinstance(node, ast.stmt) and not is_prose(node):
        yield node.lineno, depth, digest(_header(node))
    for name in BLOCKS:
        for child in getattr(node, name, ()):
            if not isinstance(child, ast.stmt):
                # An `except` or a `case` is known to have matched by its first statement.
                yield child.body[0].lineno, depth + 1, digest(_header(child))
            yield from statements(child, depth + 1)


def _header(node: object) -> object:
    if isinstance(node, ast.Constant):
        return repr(node.value)
    if isinstance(node, ast.AST):
        is_block = not isinstance(node, ast.expr)
        dropped = (
            (*BLOCKS, "annotation", "returns", *(("name",) if isinstance(node, FUNCTIONS) else ())) if is_block else ()
        )
        return [type(node).__name__, *(_header(each) for name, each in ast.iter_fields(node) if name not in dropped)]
    return list(map(_header, node)) if isinstance(node, list) else node


def identifiers_in(node: ast.AST) -> set[str]:
    fields = {ast.Name: "id", ast.Attribute: "attr", ast.arg: "arg", ast.alias: "name"}
    return {getattr(each, fields[type(each)]) for each in ast.walk(node) if type(each) in fields}


def _shape(value: object) -> object:
    if isinstance(value, ast.Constant):
        return repr(value.value)
    if isinstance(value, ast.AST):
        return [type(value).__name__, *(_shape(field) for _, field in ast.iter_fields(value))]
    if isinstance(value, list):
        return [_shape(item) for item in value if not is_prose(item)]
    return value
