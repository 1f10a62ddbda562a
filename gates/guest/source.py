"""A Python file, decoded and parsed as the interpreter itself would."""

import ast
import io
import sys
import tokenize
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from ...core.findings import Finding
from .reply import UNREADABLE

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef


@dataclass
class Source:
    path: str
    text: str
    tree: ast.Module

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.tree))

    @cached_property
    def comments(self) -> dict[int, str]:
        """By line. A `#` inside a string starts no comment, so it silences nothing."""
        tokens = tokenize.generate_tokens(io.StringIO(self.text).readline)
        return {token.start[0]: token.string for token in tokens if token.type == tokenize.COMMENT}

    @cached_property
    def definitions(self) -> list[tuple[str, Definition]]:
        """Every function and class with its dotted name, outer ones first."""
        return list(_definitions(self.tree, ""))

    def comments_on(self, lines: Iterable[int]) -> str:
        return "\n".join(self.comments.get(line, "") for line in lines)

    def symbol(self, line: int) -> str:
        return next((name for name, node in reversed(self.definitions) if line in span(node)), "")

    def finding(self, line: int, start: int = 0, end: int = 0, **fields: Any) -> Finding:
        """`start` and `end` are offsets in the line's UTF-8 bytes, as in a syntax tree."""
        data = self.lines[line - 1].encode() if line <= len(self.lines) else b""
        before, marked = (part.decode(errors="ignore") for part in (data[:start], data[start : end or None]))
        place = {"line": line, "column": len(before) + 1, "width": len(marked)}
        return replace(Finding(path=self.path, symbol=self.symbol(line), **fields), **place)

    def finding_at(self, node: ast.stmt | ast.expr | ast.arg | ast.alias, **fields: Any) -> Finding:
        end = node.end_col_offset if node.end_lineno == node.lineno else 0
        return self.finding(node.lineno, node.col_offset, end or 0, **fields)


def read(root: str, paths: Iterable[str], unchecked: list[Finding]) -> Iterator[Source]:
    """The files that parse. The others are added to `unchecked`."""
    for path in paths:
        try:
            text = decode_source(Path(root, path).read_bytes())
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(text)
        except (SyntaxError, ValueError, LookupError, RecursionError, MemoryError, OSError) as error:
            unchecked.append(_unreadable(path, error))
        else:
            yield Source(path, text, tree)


def span(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def last_name(node: ast.AST | None) -> str:
    """`c` for `a.b.c`, `c(…)` and `c[…]`."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "attr", None) or getattr(node, "id", "")


def _definitions(parent: ast.AST, prefix: str) -> Iterator[tuple[str, Definition]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, Definition):
            yield prefix + node.name, node
            yield from _definitions(node, f"{prefix}{node.name}.")
        elif not isinstance(node, ast.expr):
            yield from _definitions(node, prefix)


def _unreadable(path: str, error: Exception) -> Finding:
    cause = getattr(error, "msg", None) or str(error) or "it is nested too deeply"
    return Finding(
        code=UNREADABLE,
        message=f"Python {sys.version_info.major}.{sys.version_info.minor} cannot read this file: {cause}.",
        help="Correct the file. If its syntax is newer than that Python, install a Python that reads it.",
        path=path,
        line=getattr(error, "lineno", None) or 0,
        column=max(getattr(error, "offset", None) or 0, 0),
    )
