"""Carrying a rewrite over to the old text, so that comments and layout stay wherever the code does."""

import ast
import io
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

_LAYOUT = (tokenize.NL, tokenize.COMMENT, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)
_DOCSTRING = ("docstring",)


@dataclass
class _Line:
    """A logical line."""

    above: list[str]
    """Comments and blank lines."""
    rows: list[str]
    first: int
    depth: int
    tokens: list[tokenize.TokenInfo]
    comments: list[str]
    prose_counts: bool = False

    @property
    def key(self) -> tuple[str, ...]:
        is_prose = all(token.type == tokenize.STRING for token in self.tokens)
        return _DOCSTRING if is_prose and not self.prose_counts else tuple(map(_meaning, self.tokens))

    @property
    def indent(self) -> str:
        return self.rows[0][: self.tokens[0].start[1]]

    def at(self, indent: str) -> list[str]:
        """The later rows of a string are not moved."""
        inside = {row for token in self.tokens for row in range(token.start[0] + 1, token.end[0] + 1)}
        return [
            indent + row.removeprefix(self.indent)
            if number not in inside and row.startswith(self.indent) and row
            else row
            for number, row in enumerate(self.rows, self.first)
        ]


def graft(old: str, new: str, *, with_docstring: bool = False) -> str:
    """`new`'s code in `old`'s layout. Each is one statement, at any indentation.

    The old docstring stays, unless `new` has one and it is taken `with_docstring`.
    """
    before, after = list(_lines(old)), list(_lines(new))
    if with_docstring and _DOCSTRING in (line.key for line in after):
        before, after = ([replace(line, prose_counts=True) for line in lines] for lines in (before, after))
    indents = {line.depth: line.indent for line in before}
    step = indents.get(1, indents[0] + "    ").removeprefix(indents[0])
    rows: list[str] = []
    for was, now in _pairs(before, after):
        depth = next(filter(None, [now, was])).depth
        indent = indents[depth] if depth in indents else indents[0] + step * depth
        rows += _changed(was, now, indent) if was else _added(now, indent, old)
    return "\n".join(rows)


def _pairs(before: list[_Line], after: list[_Line]) -> Iterator[tuple[Any, Any]]:
    """A line that is simply dropped takes its comments along."""
    keys = [[line.key for line in lines] for lines in (before, after)]
    for _, start, stop, first, last in SequenceMatcher(None, keys[0], keys[1], autojunk=False).get_opcodes():
        lost = [line for line in before[start:stop] if line.key == _DOCSTRING and _DOCSTRING not in keys[1][first:last]]
        yield from _paired(before[start:stop], after[first:last], lost)


def _paired(old: list[_Line], new: list[_Line], kept: list[_Line]) -> list[tuple[Any, Any]]:
    pairs: list[tuple[Any, Any]] = list(zip_longest([line for line in old if new and line not in kept], new))
    for line in kept:
        pairs.insert(old.index(line), (line, line))
    return pairs


def _added(now: _Line, indent: str, old: str) -> list[str]:
    return [*(indent + row.strip() for row in now.above if row.strip() not in old), *now.at(indent)]


def _changed(was: _Line, now: _Line | None, indent: str) -> list[str]:
    if now and (rows := _retouched(was, now)):
        return [*was.above, *replace(was, rows=rows).at(indent)]
    rows = now.at(indent) if now else []
    lost = [comment for comment in was.comments if comment not in "\n".join(rows)]
    if len(lost) == len(rows) == 1 and "#" not in rows[0]:
        rows[0] += f"  {lost.pop()}"
    return [*was.above, *(indent + comment for comment in lost), *rows]


def _retouched(was: _Line, now: _Line) -> list[str]:
    """The old rows with the tokens that differ, if those are only values and names on one row."""
    rows = list(was.rows)
    if was.key == now.key:
        return rows
    if len(was.tokens) != len(now.tokens):
        return []
    for old, new in zip(was.tokens[::-1], now.tokens[::-1], strict=True):
        if _meaning(old) != _meaning(new):
            if old.type != new.type or "\n" in old.string + new.string or old.string in "()[]{},:.":
                return []
            row = old.start[0] - was.first
            rows[row] = rows[row][: old.start[1]] + new.string + rows[row][old.end[1] :]
    return rows


def _meaning(token: tokenize.TokenInfo) -> str:
    is_literal = token.type in (tokenize.STRING, tokenize.NUMBER)
    return ast.dump(ast.parse(token.string)) if is_literal else token.string


def _lines(text: str) -> Iterator[_Line]:
    rows, done, depth, base = text.split("\n"), 0, 0, None
    tokens: list[tokenize.TokenInfo] = []
    comments: list[str] = []
    for token in tokenize.generate_tokens(io.StringIO(text + "\n").readline):
        depth += (token.type == tokenize.INDENT) - (token.type == tokenize.DEDENT)
        if token.type == tokenize.NEWLINE:
            base = depth if base is None else base
            first = tokens[0].start[0]
            yield _Line(rows[done : first - 1], rows[first - 1 : token.start[0]], first, depth - base, tokens, comments)
            tokens, comments, done = [], [], token.start[0]
        elif token.type not in _LAYOUT:
            _append(tokens, token)
        elif token.type == tokenize.COMMENT and tokens:
            comments.append(token.string)


def _append(tokens: list[tokenize.TokenInfo], token: tokenize.TokenInfo) -> None:
    """A comma that ends a row before a closing bracket is layout."""
    if token.string in (")", "]", "}") and tokens[-1].string == "," and tokens[-1].start[0] != token.start[0]:
        tokens.pop()
    tokens.append(token)
