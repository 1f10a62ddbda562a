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
