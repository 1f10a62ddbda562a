"""A request as it is typed in a hurry, put into the spelling that the word lists know."""

import re
from difflib import get_close_matches

_SHORTHAND = {
    "’": "'",  # noqa: RUF001
    r"\s[&+]\s": " and ",
    r"\.{2,}|…": ",",
    r"\s[–—]\s|—": " - ",  # noqa: RUF001
    r"\bw/o\b": "without",
    r"(?<=\s)w/?(?=\s)": "with",
    r"(?<=\s)u(?=\s)": "you",
    r"\bur\b": "your",
    r"\b(?:pls|plz)\b": "please",
    r"\bppl\b": "people",
    r"\bthier\b|\bthere(?= own\b)": "their",
    r"\b(ca|do|does|wo|should|must|is|are)nt\b": r"\1n't",
    r"\bcan not\b": "cannot",
}
_ALIKE = 0.85
_SHORTEST = 6
"""Shorter words are alike by chance."""


def spelt_out(text: str) -> str:
    for short, whole in _SHORTHAND.items():
        text = re.sub(short, whole, text, flags=re.IGNORECASE)
    return " ".join(text.split())


def is_misspelt(word: str, known: list[str]) -> bool:
    """Whether it is one of the `known` words with a slip, or with another ending."""
    alike = [each for each in known if each[0] == word[0]]
    return len(word) >= _SHORTEST and bool(get_close_matches(word, alike, cutoff=_ALIKE))
