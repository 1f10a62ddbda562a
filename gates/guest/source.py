"""The files that a static gate reads, and findings at places in them."""

import ast
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from ...core.findings import Finding
from ...sandbox.guest.source import PARSE_ERRORS, Source, parse
from .reply import UNREADABLE


class CheckedFile(Source):
    def comments_on(self, lines: Iterable[int]) -> str:
        return "\n".join(self.comments.get(line, "") for line in lines)

    def symbol(self, line: int) -> str:
        return next((name for name, node in reversed(self.definitions) if line in own_lines(node)), "")

    def finding(self, line: int, start: int = 0, end: int = 0, **fields: Any) -> Finding:
        """`start` and `end` are offsets in the line's UTF-8 bytes, as in a syntax tree."""
        data = self.lines[line - 1].encode() if line <= len(self.lines) else b""
        before, marked = (part.decode(errors="ignore") for part in (data[:start], data[start : end or None]))
        place = {"line": line, "column": len(before) + 1, "width": len(marked)}
        return replace(Finding(path=self.path, symbol=self.symbol(line), **fields), **place)

    def finding_at(self, node: ast.stmt | ast.expr | ast.arg | ast.alias, **fields: Any) -> Finding:
        end = node.end_col_offset if node.end_lineno == node.lineno else 0
        return self.finding(node.lineno, node.col_offset, end or 0, **fields)


def read(root: str, paths: Iterable[str], unchecked: list[Finding]) -> Iterator[CheckedFile]:
    """The files that parse. The others are added to `unchecked`."""
    for path in paths:
        try:
            file = CheckedFile(path, decode_source(Path(root, path).read_bytes()))
            file.tree = parse(file.text)
        except (OSError, *PARSE_ERRORS) as error:
            unchecked.append(_unreadable(path, error))
        else:
            yield file


def own_lines(node: ast.stmt | ast.expr) -> range:
    """The lines of a node, without its decorators."""
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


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
