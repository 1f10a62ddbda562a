"""Reading the tokens of one statement from left to right."""

import ast
from collections.abc import Sequence

from ..diagnostics import Mistake, quote
from .expressions import parse_expression
from .hints import FIXES, syntax_error, unexpected
from .lines import depth_change
from .tokens import BRACKETS, CLOSERS, Token

_CLAUSES = ("THEN", "UNLESS", "BECAUSE", "RAISES")
_SEPARATORS = {",", ":", *CLOSERS, *(symbol for symbol in FIXES if not symbol.isalpha())} - {"//"}
_FORBIDDEN = ("lambda", "import", "yield", "await")


class Cursor:
    def __init__(self, tokens: Sequence[Token]) -> None:
        last = tokens[-1]
        self._tokens = [*tokens, Token(last.line, last.column + last.width, 1, "end", "")]
        self._at = 0
        self.keywords: list[Token] = []
        """The names that turned out to be keywords. None is reserved: a parameter may be called `then`."""
        self.code: list[Token] = []
        """The tokens that turned out to be in expressions."""
        self.paths: list[Token] = []

    def peek(self, ahead: int = 0) -> Token:
        return self._tokens[min(self._at + ahead, len(self._tokens) - 1)]

    def take(self) -> Token:
        token = self.peek()
        self._at += 1
        return token

    def accept(self, spelling: str) -> bool:
        """Takes the next token if it is this keyword or symbol."""
        token = self.peek()
        if spelling not in (token.word, token.text):
            return False
        if token.word:
            self.keywords.append(token)
        self._at += 1
        return True

    def expect(self, spelling: str, help: str) -> None:
        if not self.accept(spelling):
            raise unexpected(self.peek(), f"`{spelling}`", help)

    def name(self, what: str, help: str) -> Token:
        if self.peek().kind != "name" or not self.peek().text.isidentifier():
            raise unexpected(self.peek(), what, help, translate=False)
        return self.take()

    def text(self) -> str:
        """Quoted text, if that comes next."""
        token = self.peek()
        if token.kind != "string":
            return ""
        node = parse_expression([self.take()])
        if not isinstance(node, ast.Constant) or not isinstance(node.value, str):
            raise syntax_error(token, "Only plain text can stand here.", "Remove the letter before the quote.")
        if any("\ud800" <= character <= "\udfff" for character in node.value):
            raise syntax_error(token, "This text holds half of a surrogate pair.", "Type the character itself.")
        return node.value

    def path(self) -> Token:
        """The tokens up to the next space, as one."""
        first = last = self.take()
        self.paths.append(first)
        while self.peek().kind != "end" and (self.peek().line, self.peek().column) == (
            last.line,
            last.column + last.width,
        ):
            self.paths.append(last := self.take())
        text = "".join(token.text for token in self.paths)
        return Token(first.line, first.column, last.column + last.width - first.column, "path", text)

    def expression(self, what: str, help: str, *, until: Sequence[str] = ()) -> ast.expr:
        """Reads up to a separator, or to a word that cannot go on with the expression: that one may be a keyword."""
        start, depth = self._at, 0
        while self.peek().kind != "end" and (depth or not self._ends_expression(start, until)):
            depth += depth_change(self.take())
        tokens = self._tokens[start : self._at]
        _refuse_forbidden(tokens)
        if not tokens:
            raise unexpected(self.peek(), what, help)
        if tokens[-1].word in _CLAUSES and self.peek().is_atom and self.peek().word not in _CLAUSES:
            raise unexpected(tokens[-1], "the rest of the expression" if tokens[1:] else what, help)
        self.code += tokens
        return parse_expression(tokens)

    def end(self) -> None:
        if self.peek().kind != "end":
            raise unexpected(self.peek(), "the end of the line")

    def check_pairs(self) -> None:
        """Quotes and brackets come first, since nothing after a missing one can be read."""
        opened: list[Token] = []
        for token in self._tokens:
            if token.kind == "unclosed":
                raise syntax_error(token, "This text is never closed.", "End it with the quote that starts it.")
            if token.text in BRACKETS:
                opened.append(token)
            elif token.text in CLOSERS:
                _close(opened, token)
        if opened:
            last = opened[-1]
            raise syntax_error(last, f"This `{last.text}` is never closed.", f"Add `{BRACKETS[last.text]}`.")

    def _ends_expression(self, start: int, until: Sequence[str]) -> bool:
        token, before = self.peek(), self.peek(-1)
        if token.text in _SEPARATORS or token.python in until:
            return True
        if self._at == start or not before.ends_operand:
            return False
        if token.python == "else":
            return not any(earlier.python == "if" for earlier in self._tokens[start : self._at])
        return token.is_atom and not token.kind == before.kind == "string"


def _close(opened: list[Token], closer: Token) -> None:
    if not opened:
        raise syntax_error(closer, f"This `{closer.text}` closes nothing.", "Remove it, or add its opening bracket.")
    opener = opened.pop()
    if BRACKETS[opener.text] != closer.text:
        message = f"This `{closer.text}` does not match the `{opener.text}` at {opener.line}:{opener.column}."
        raise syntax_error(closer, message, f"Close that with `{BRACKETS[opener.text]}` first.")


def _refuse_forbidden(tokens: Sequence[Token]) -> None:
    for token in tokens:
        if token.text in _FORBIDDEN:
            help = 'Name a helper with LET, or sort with `by="field"`.' if token.text == "lambda" else ""
            raise Mistake(token, f"Rules cannot use {quote(token.text)}.", help or "A rules file is data.")
