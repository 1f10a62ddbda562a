"""Syntax errors, and what people mean when they type something from another language."""

import ast

from ..diagnostics import Mistake, Span, quote
from .tokens import Token

_SPELLINGS = {
    "==": ("=", "===", "equals"),
    "!=": ("<>", "!==", "\u2260"),
    "<=": ("=<", "\u2264"),
    ">=": ("=>", "\u2265"),
    "and": ("&&",),
    "or": ("||",),
    "not": ("!",),
    "-": ("\u2212", "\u2013", "\u2014"),
    "*": ("\u00d7",),
    "/": ("\u00f7",),
    "%": ("mod",),
    "->": ("\u2192", "returns"),
    "RAISES": ("raise", "throw", "throws"),
}
FIXES = {typed: f"Write `{meant}`." for meant, spellings in _SPELLINGS.items() for typed in spellings} | {
    "?": "Write `a if condition else b`, and `T | None` for an optional type.",
    ";": "Put each rule on a line of its own, with no `;`.",
    "\\": "To go on in the next line, put the expression in brackets.",
    "`": "Put text in double quotes, and leave out Markdown's backticks.",
    "$": "Write an amount as a plain number.",
    "//": "A comment starts with `#`.",
}
_AFTER_AN_EXPRESSION = {
    ",": "Join conditions with `and`, put a tuple in brackets, and write numbers without commas.",
    "else": "Write the other case as a rule of its own, with OTHERWISE.",
}


def syntax_error(at: Span | ast.AST, message: str, help: str = "") -> Mistake:
    return Mistake(at, message, help, "syntax")


def unexpected(token: Token, expected: str, help: str = "", *, translate: bool = True) -> Mistake:
    """With `translate`, a symbol or a word of another language gets its own advice."""
    found = "the line ends" if token.kind == "end" else f"found {quote(token.text)}"
    typed = token.text.lower() if translate else ""
    fix = FIXES.get(typed) or help or _AFTER_AN_EXPRESSION.get(typed, "")
    return syntax_error(token, f"Expected {expected}, but {found}.", fix)
