"""Splitting a file into tokens. Every character lands in one, so this step cannot fail."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from keyword import iskeyword

from ..diagnostics import Span

_TOKEN = re.compile(
    r"""
      (?P<newline>\n)
    | (?P<space>(?:[^\S\n]|[\ufeff\u200b])+)
    | (?P<comment>\#[^\n]*)
    | (?P<string>(?i:[rfbu]|[fb]r|r[fb])?(?:
          \"{3}(?:[^\\]|\\.)*?\"{3} | '{3}(?:[^\\]|\\.)*?'{3}
        | "(?!"")(?:[^"\\\n]|\\[^\n])*+" | '(?!'')(?:[^'\\\n]|\\[^\n])*+'
        | [\u201c\u201d\u201e](?:[^\u201c\u201d\\\n]|\\[^\n])*+[\u201c\u201d]
        | \u2018(?:[^\u2019\\\n]|\\[^\n])*+\u2019))
    | (?P<unclosed>(?:\"{3}|'{3}).* | ["'\u201c\u201d\u201e\u2018\u2019][^\n]*)
    | (?P<number>\.?[0-9](?:[eE][+-][0-9]|\w|\.(?!\.))*)
    | (?P<name>[^\W\d][\w\u0300-\u036f]*)
    | (?P<symbol>\.\.\.?|===|!==|\*\*|//|<<|>>|<>|->|=>|=<|&&|\|\||[<>=!:+-]=|.)
    """,
    re.VERBOSE | re.DOTALL,
)
_CURLY = re.compile("([a-zA-Z]*)[\u201c\u201d\u201e\u2018](.*).")

CONSTANTS = {word.lower(): word for word in ("True", "False", "None")}
EXPRESSION_WORDS = CONSTANTS | {word: word for word in ("and", "or", "not", "in", "is", "if", "else", "for")}
"""Python's own words, which like every keyword are accepted in any letter case."""
BRACKETS = {"(": ")", "[": "]", "{": "}"}
CLOSERS = frozenset(BRACKETS.values())


@dataclass(frozen=True, eq=False)
class Token(Span):
    kind: str
    """The name of a group in `_TOKEN`, or `end` after the last token of a statement."""
    text: str

    @property
    def word(self) -> str:
        """The token as a keyword would be printed. Empty unless it is a name."""
        return self.text.upper() if self.kind == "name" and self.text.isascii() else ""

    @property
    def python(self) -> str:
        """The token as Python spells it within an expression."""
        return EXPRESSION_WORDS.get(self.word.lower(), self.text)

    @property
    def is_atom(self) -> bool:
        """A name or a literal, and not an operator."""
        if self.kind == "name":
            return not iskeyword(self.python) or self.python in CONSTANTS.values()
        return self.kind in ("number", "string") or self.text == "..."

    @property
    def ends_operand(self) -> bool:
        return self.is_atom or self.text in CLOSERS


def normalised(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text.lstrip("\ufeff"))


def tokenize(text: str) -> Iterator[Token]:
    line, line_start = 1, 0
    for match in _TOKEN.finditer(normalised(text)):
        kind, found = str(match.lastgroup), match[0]
        if kind != "space":
            yield Token(line, match.start() - line_start + 1, len(found), kind, _plain(kind, found))
        if "\n" in found:
            line += found.count("\n")
            line_start = match.start() + found.rindex("\n") + 1


def _plain(kind: str, text: str) -> str:
    if kind == "name":
        return unicodedata.normalize("NFKC", text)  # as Python reads names
    curly = _CURLY.fullmatch(text) if kind == "string" else None
    if not curly:
        return text
    body = re.sub(r'\\.|"', lambda match: '\\"' if match[0] == '"' else match[0], curly[2])
    return f'{curly[1]}"{body}"'
