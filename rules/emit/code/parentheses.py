"""Removes the brackets that `ast.unparse` adds and no person would: `any((x for ...))`, `a and (not b)`."""

import ast
from collections.abc import Iterator

_NEED_THEIRS = (ast.BoolOp, ast.IfExp, ast.Lambda, ast.Tuple, ast.GeneratorExp)


def without_spare_brackets(source: str) -> str:
    lines = source.encode().split(b"\n")
    for line, column in sorted(_spare(ast.parse(source), lines), reverse=True):
        lines[line] = lines[line][:column] + lines[line][column + 1 :]
    return b"\n".join(lines).decode()


def _spare(node: ast.AST, lines: list[bytes]) -> Iterator[tuple[int, int]]:
    match node:
        case ast.JoinedStr():
            return
        case ast.Call(_, [ast.GeneratorExp() as only], []) if only.end_col_offset != node.end_col_offset:
            yield from _pair(only, lines, 0)
        case ast.Return(ast.Tuple([_, _, *_]) as items):
            yield from _pair(items, lines, 0)
        case ast.BoolOp(_, values):
            yield from (
                place for each in values if not isinstance(each, _NEED_THEIRS) for place in _pair(each, lines, 1)
            )
    for child in ast.iter_child_nodes(node):
        yield from _spare(child, lines)


def _pair(node: ast.expr, lines: list[bytes], margin: int) -> list[tuple[int, int]]:
    """The brackets at the ends of the node, or `margin` beyond them."""
    line, start, end = node.lineno - 1, node.col_offset - margin, (node.end_col_offset or 0) - 1 + margin
    bracketed = node.end_lineno == node.lineno and lines[line][start : start + 1] + lines[line][end : end + 1] == b"()"
    return [(line, start), (line, end)] if bracketed else []
