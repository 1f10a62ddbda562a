"""Docstrings that hold the user's words as text, whatever those words are."""

import re
import textwrap
from collections.abc import Iterable

from ..format import rule_text
from ..model import Rule

_WIDTH = 84
# CrossHair takes a docstring line that starts like this for a contract, but only in lower case.
_CONTRACT = re.compile(r"^(\s*:?)(pre|post|raises|inv)(?=\s*[:\[]|\s+[\w.]+:)")


def docstring(paragraphs: Iterable[str], indent: int = 0) -> str:
    """The source of a docstring, indented."""
    lines = [_escaped(line) for line in _lines("\n\n".join(filter(None, map(str.strip, paragraphs))))]
    body = "\n".join(lines)
    if len(lines) > 1:
        body += "\n"
    elif body.endswith('"'):
        body += " "
    return textwrap.indent(f'"""{body}"""', " " * indent)


def _lines(text: str) -> list[str]:
    lines = []
    for line in text.replace("\r\n", "\n").split("\n"):
        margin = " " * (len(line) - len(line.lstrip(" ")) + (2 if line.startswith("- ") else 0))
        lines += textwrap.wrap(
            line,
            _WIDTH,
            subsequent_indent=margin,
            expand_tabs=False,
            replace_whitespace=False,
            break_long_words=False,
            break_on_hyphens=False,
        ) or [""]
    return lines


def _escaped(line: str) -> str:
    line = _CONTRACT.sub(lambda match: match[1] + match[2].capitalize(), line)
    line = "".join(char if char.isprintable() and char != "\\" else ascii(char)[1:-1] for char in line)
    return line.replace('"""', '\\"\\"\\"')


def rule_line(rule: Rule) -> str:
    """The labelled rule on one line."""
    return f"{rule.label}: " + re.sub(r"\n\s*", " ", rule_text(rule))


def rule_item(rule: Rule) -> str:
    """The rule as an item of a list, with the sentence it came from below it."""
    return "\n".join([f"- {rule_line(rule)}", *textwrap.indent(rule.because.strip(), "  ").split("\n")]).rstrip()
