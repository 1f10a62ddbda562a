"""Keeping other people's text inert and short."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

# C0 and C1 controls but tab and newline; bidirectional overrides; lone surrogates.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` with every character that a terminal would obey spelt out as an escape."""
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text)


def tail(text: str, lines: int = 12, width: int = 300) -> str:
    """The end of a tool's output, where the cause usually is."""
    return "\n".join(line[:width] for line in text.strip().splitlines()[-lines:])


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def suggest(word: str, known: Iterable[str]) -> str:
    """The way out of a misspelling."""
    choices = sorted(known)
    near = get_close_matches(word, choices, n=1)
    return f"Did you mean `{near[0]}`?" if near else f"Choose from: {', '.join(choices)}."


def markdown_text(text: str) -> str:
    """`text` on one line that Markdown shows as it is, in a table cell too. It links to and mentions nothing."""
    line = printable(" ".join(text.split()))
    escaped = re.sub(r"[\\`*_\[\]<>|&~#$!]|^[-+=]|(?<=\d)[.)](?= )|:(?=//)", r"\\\g<0>", line)
    # A code host looks for these after it has taken the escapes out.
    return re.sub(r"(?i)@|[#!](?=\d)|\bGH-(?=\d)|\bwww(?=\.)", "\\g<0>\u200b", escaped)


def markdown_code(text: str, *, cell: bool = False) -> str:
    """`text` as one code span. In a table `cell`, a bar would end the cell even there."""
    line = printable(text).replace("\n", " ")
    ticks = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    padding = " " if "`" in line else ""
    return ticks + padding + (line.replace("|", "\\|") if cell else line) + padding + ticks


def markdown_prose(text: str) -> str:
    """As `markdown_text`, but what the writer put in backticks stays a code span."""
    parts = re.split(r"(?<!\S)`([^`]+)`(?!`)", " ".join(text.split()))
    return "".join(
        markdown_code(part) if at % 2 else re.sub(r"\S(.*\S)?", lambda words: markdown_text(words[0]), part)
        for at, part in enumerate(parts)
    )


def markdown_block(text: str, language: str = "") -> str:
    """`text` as a fenced block that nothing in it can close."""
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}{language}\n{printable(text).strip(chr(10))}\n{fence}"
