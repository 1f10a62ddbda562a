"""Carrying a rewrite over to the old text, so that comments and layout stay wherever the code does."""

import ast
import io
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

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

    @property
    def key(self) -> tuple[str, ...]:
        return (
            _DOCSTRING
            if all(token.type == tokenize.STRING for token in self.tokens)
            else tuple(map(_meaning, self.tokens))
        )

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


def graft(old: str, new: str) -> str:
    """`new`'s code in `old`'s layout. Each is one statement, at any indentation. The old docstring stays."""
    before, after = list(_lines(old)), list(_lines(new))
    steps = [line.indent.removeprefix(before[0].indent) for line in before if line.depth == 1]
    indents = {line.depth: line.indent for line in before}
    matcher = SequenceMatcher(None, [line.key for line in before], [line.key for line in after], autojunk=False)
    rows: list[str] = []
    for _, start, stop, first, last in matcher.get_opcodes():
        kept = [
            line
            for line in before[start:stop]
            if line.key == _DOCSTRING and _DOCSTRING not in (each.key for each in after[first:last])
        ]
        rows += [row for line in kept for row in (*line.above, *line.rows)]
        for was, now in zip_longest([line for line in before[start:stop] if line not in kept], after[first:last]):
            depth = (now or was).depth
            indent = indents.get(depth, before[0].indent + (steps or ["    "])[0] * depth)
            rows += _merged(was, now, indent, old) if first < last else []
    return "\n".join(rows)


def _merged(was: _Line | None, now: _Line | None, indent: str, old: str) -> list[str]:
    if was is None and now:
        return [*(indent + row.strip() for row in now.above if row.strip() and row.strip() not in old), *now.at(indent)]
    if was and now and (was.key == now.key or len(was.tokens) == len(now.tokens)) and (rows := _retouched(was, now)):
        return [*was.above, *_Line([], rows, was.first, was.depth, was.tokens, []).at(indent)]
    rows = now.at(indent) if now else []
    lost = [comment for comment in was.comments if comment not in "\n".join(rows)] if was else []
    if now and len(lost) == 1 and not now.comments:
        rows[-1] += f"  {lost.pop()}"
    return [*(was.above if was else ()), *(indent + comment for comment in lost), *rows]


def _retouched(was: _Line, now: _Line) -> list[str]:
    """The old rows with the tokens that differ, if those are only values and names on one row."""
    rows = list(was.rows)
    pairs = zip(was.tokens[::-1], now.tokens[::-1], strict=False) if was.key != now.key else ()
    for old, new in (pair for pair in pairs if _meaning(pair[0]) != _meaning(pair[1])):
        if old.type != new.type or old.start[0] != old.end[0] or "\n" in new.string or old.string in "()[]{},:.":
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
