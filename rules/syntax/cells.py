"""The grammar of one cell of a decision table. An input's cell holds what DMN calls unary tests."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .cursor import Cursor
from .hints import syntax_error, unexpected
from .lines import depth_change
from .tokens import Token

OPERATORS: dict[str, type[ast.cmpop]] = {
    "<": ast.Lt,
    "<=": ast.LtE,
    ">": ast.Gt,
    ">=": ast.GtE,
    "!=": ast.NotEq,
    "==": ast.Eq,
}
LOWER: dict[str, type[ast.cmpop]] = {"[": ast.GtE, "(": ast.Gt, "]": ast.Gt}
UPPER: dict[str, type[ast.cmpop]] = {"]": ast.LtE, ")": ast.Lt, "[": ast.Lt}
_TEST = 'Write a value, `< 10`, `[10..100)`, a list such as `"a", "b"`, `not(...)`, or `-` for any value.'
_RANGE = "Write `[10..100)`. A square bracket includes its bound, and a round one leaves it out."

Bound = tuple[type[ast.cmpop], ast.expr]
"""How the input compares with a value."""
Spelling = tuple[str | Sequence[Token], ...]
"""A cell in its standard layout: fixed text, and the tokens of its expressions."""


@dataclass(frozen=True)
class InputCell:
    tests: tuple[tuple[Bound, ...], ...]
    """Alternatives, each a comparison or the two bounds of a range. None at all is `-`, which any value passes."""
    negated: bool
    spelling: Spelling


ANY = InputCell((), False, ("-",))


def parse_value(tokens: Sequence[Token], help: str) -> ast.expr:
    """`tokens` are one whole expression."""
    cursor = Cursor(tokens)
    cursor.check_pairs()
    value = cursor.expression("a value", help)
    if cursor.peek().kind != "end":
        raise unexpected(cursor.peek(), "the end of the cell", help)
    return value


def parse_input_cell(tokens: Sequence[Token]) -> InputCell:
    if [token.text for token in tokens] == ["-"]:
        return ANY
    negated = _is_negated(tokens)
    parsed = [_test(item) for item in _items(tokens[2:-1] if negated else tokens)]
    spelling = [part for _, spelt in parsed for part in (", ", *spelt)][1:]
    return InputCell(tuple(test for test, _ in parsed), negated, ("not(", *spelling, ")") if negated else (*spelling,))


def _is_negated(tokens: Sequence[Token]) -> bool:
    if len(tokens) < 4 or (tokens[0].word, tokens[1].text, tokens[-1].text) != ("NOT", "(", ")"):
        return False
    return all(depth >= 0 for depth in _depths(tokens[2:-1]))


def _depths(tokens: Sequence[Token]) -> Iterator[int]:
    """After each token. In `]1..2[` the brackets face outwards."""
    depth, texts = 0, [",", *(token.text for token in tokens), ","]
    for before, token, after in zip(texts, tokens, texts[2:], strict=False):
        outwards = (depth, before, token.text) == (0, ",", "]") or (token.text, after) == ("[", ",")
        depth += -depth_change(token) if outwards else depth_change(token)
        yield depth


def _items(tokens: Sequence[Token]) -> list[list[Token]]:
    items: list[list[Token]] = [[]]
    for token, depth in zip(tokens, _depths(tokens), strict=True):
        if token.text != "," or depth:
            items[-1].append(token)
        elif items[-1] and token is not tokens[-1]:
            items.append([])
        else:
            raise syntax_error(token, "A comma stands between two values.", _TEST)
    return items


def _test(tokens: Sequence[Token]) -> tuple[tuple[Bound, ...], Spelling]:
    first, *rest = tokens
    if any(token.text == ".." for token in tokens):
        return _range(tokens)
    if first.text in OPERATORS and rest:
        return ((OPERATORS[first.text], _operand(rest)),), (f"{first.text} ", rest)
    return ((ast.Eq, _operand(tokens)),), (tokens,)


def _range(tokens: Sequence[Token]) -> tuple[tuple[Bound, ...], Spelling]:
    dots = next(at for at, token in enumerate(tokens) if token.text == "..")
    opener, low, high, closer = tokens[0].text, tokens[1:dots], tokens[dots + 1 : -1], tokens[-1].text
    if not (opener in LOWER and low and high and closer in UPPER):
        raise syntax_error(tokens[dots], "A range has two bounds, in brackets.", _RANGE)
    bounds = (LOWER[opener], _operand(low)), (UPPER[closer], _operand(high))
    return bounds, (opener.replace("]", "("), low, "..", high, closer.replace("[", ")"))


def _operand(tokens: Sequence[Token]) -> ast.expr:
    """`age > 18` under a true-or-false column would be compared with it, which nobody means."""
    value = parse_value(tokens, _TEST)
    if isinstance(value, ast.Compare | ast.BoolOp):
        raise syntax_error(value, "A cell tests its column's value, and is no condition of its own.", _TEST)
    return value
