"""The words of a request, a name or a note, for matching one with another."""

import re

_FILLER = re.compile(
    "an?|the|of|to|from|for|in|on|at|by|and|or|is|its?|be|should|please|change|set|make|update|raise|lower|increase|"
    "decrease|reduce|bump|add|new|now|instead|percent|per|cent|value|with|so|that|if|then|def|return|self"
)


def words(text: str) -> set[str]:
    """Split at `_` and at capitals too, and cut to five letters, which does for stemming."""
    found = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+", text)
    return {word.lower().removesuffix("s")[:5] for word in found if not _FILLER.fullmatch(word.lower())}
