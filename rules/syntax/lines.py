"""Grouping tokens into statements: one a line, continued by an open bracket or by a word such as THEN."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from .tokens import BRACKETS, CLOSERS, Token

_CONTINUING = ("THEN", "UNLESS", "BECAUSE", "DO", "EMIT", "FOR", "KEY")
_RULE_WORDS = ("IF", "OTHERWISE", "ALWAYS", "EXAMPLE", "INVARIANT", "STEP")


def split_lines(tokens: Iterable[Token]) -> list[list[Token]]:
    """The tokens of each line. A blank line is an empty list."""
    lines: list[list[Token]] = [[]]
    for token in tokens:
        if token.kind == "newline":
            lines.append([])
        else:
            lines[-1].append(token)
    return lines


def split_statements(tokens: Iterable[Token]) -> list[list[Token]]:
    code = (token for token in tokens if token.kind != "comment")
    lines = [list(line) for is_break, line in groupby(code, lambda token: token.kind == "newline") if not is_break]
    statements, depth = _group(lines, recovering=False)
    return _group(lines, recovering=True)[0] if depth else statements


def depth_change(token: Token) -> int:
    return (token.text in BRACKETS) - (token.text in CLOSERS)


def _group(lines: Iterable[list[Token]], *, recovering: bool) -> tuple[list[list[Token]], int]:
    """`recovering` keeps a bracket that is never closed from swallowing the rest of the file."""
    statements: list[list[Token]] = []
    depth = 0
    for line in lines:
        if recovering and _looks_like_a_statement(line):
            depth = 0
        if not statements or not (depth or _continues(line)):
            statements.append([])
        statements[-1] += line
        if statements[-1][0].text != "|":  # The brackets of a table's `[1..5[` do not pair.
            depth = max(depth + sum(map(depth_change, line)), 0)
    return statements, depth


def _continues(line: Sequence[Token]) -> bool:
    return line[0].word in _CONTINUING and [token.text for token in line[1:2]] != [":"]


def _looks_like_a_statement(line: Sequence[Token]) -> bool:
    if len(line) < 3:
        return False
    if line[1].text == ":":
        return line[2].word in _RULE_WORDS
    return (
        line[0].word in ("OPERATION", "RECORD", "TYPE", "LET", "ASSUME", "ENTITY", "ROUTE", "STEP") and line[1].is_atom
    )
