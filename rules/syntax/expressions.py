"""Handing a run of tokens to Python's parser, and putting the file's positions on the tree.

`lineno` counts from 1 and `col_offset` from 0, in characters.
"""

import ast
import warnings
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from .. import limits
from ..diagnostics import Mistake, quote
from .hints import FIXES, syntax_error
from .tokens import Token

_SPLIT = "Name its parts with LET."


def parse_expression(tokens: Sequence[Token]) -> ast.expr:
    if len(tokens) > limits.EXPRESSION_TOKENS:
        raise syntax_error(tokens[0], f"This expression has more than {limits.EXPRESSION_TOKENS:,} tokens.", _SPLIT)
    source = _Source(tokens)
    try:
        tree = _python(source.text)
    except SyntaxError as error:
        raise _explain(error, source) from None
    except ValueError:
        raise syntax_error(tokens[0], "This holds a character that is not text.", "Type it again.") from None
    if tree is None or _too_deep(tree):
        raise syntax_error(tokens[0], f"This expression is nested more than {limits.NESTING} deep.", _SPLIT)
    for node in ast.walk(tree):
        if isinstance(node, ast.expr | ast.keyword):
            source.relocate(node)
    return tree


class _Source:
    """The tokens as one line of Python."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.tokens = tokens
        self._words = [_on_one_line(token) for token in tokens]
        self.text = " ".join(self._words)
        self._encoded = [word.encode(errors="replace") for word in self._words]
        self._starts = list(accumulate((len(word) + 1 for word in self._encoded[:-1]), initial=0))

    def token_at(self, character: int) -> Token:
        return self.tokens[bisect_right(self._starts, len(self.text[:character].encode(errors="replace"))) - 1]

    def relocate(self, node: ast.expr | ast.keyword) -> None:
        node.end_lineno, node.end_col_offset = self._position(node.end_col_offset or 0)
        node.lineno, node.col_offset = self._position(node.col_offset)

    def _position(self, byte: int) -> tuple[int, int]:
        index = max(bisect_right(self._starts, byte) - 1, 0)
        token, word, within = self.tokens[index], self._encoded[index], byte - self._starts[index]
        characters = within if word.isascii() else len(word[:within].decode(errors="ignore"))
        return token.line, token.column - 1 + characters


def _on_one_line(token: Token) -> str:
    if "\n" not in token.text:
        return token.python
    try:
        text = _python(token.text)
    except (SyntaxError, ValueError):
        text = None
    if not isinstance(text, ast.Constant):
        raise syntax_error(token, "Only plain text can span lines.", "Put it on one line, with `\\n` for a break.")
    return repr(text.value)


def _python(text: str) -> ast.expr | None:
    """None where Python's parser gives up on the nesting."""
    with warnings.catch_warnings(action="ignore"):  # "\d" in a pattern means what its writer thinks
        try:
            return ast.parse(text, mode="eval").body
        except (RecursionError, MemoryError):
            return None
        except SyntaxError as error:
            if "too many nested" in error.msg:
                return None
            raise


def _too_deep(tree: ast.AST) -> bool:
    level = [tree]
    for _ in range(limits.NESTING + 1):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    return bool(level)


def _explain(error: SyntaxError, source: _Source) -> Mistake:
    token = _culprit(error, source)
    if error.msg.startswith("f-string"):
        return syntax_error(token, f"Invalid {error.msg}.", "Write a plain brace twice: `{{`.")
    if token.text in FIXES:
        return syntax_error(token, f"{quote(token.text)} cannot stand here.", FIXES[token.text])
    reason = f"unexpected {quote(token.text)}" if error.msg == "invalid syntax" else error.msg.split(";")[0]
    return syntax_error(token, f"This is not an expression: {reason.rstrip('?.')}.", "Expressions are Python's.")


def _culprit(error: SyntaxError, source: _Source) -> Token:
    """Python's own position is no help within an f-string, or for `=` in place of `==`."""
    token = source.token_at(error.offset - 1) if error.offset else source.tokens[-1]
    if error.msg.startswith("f-string"):
        return next((token for token in source.tokens if token.text.lower().startswith(("f'", 'f"'))), token)
    if "==" in error.msg:
        return next((token for token in source.tokens if token.text == "="), token)
    return token
