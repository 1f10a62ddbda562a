"""Masking credentials in text that is about to be shown or sent."""

import os
import re
from typing import Any

from .masking import MASK

_SHORTEST = 8
"""A shorter value would match ordinary words."""
_NAMED = re.compile(r"(^|_)(KEY|APIKEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(_|$)")
_SHAPES = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*PRIVATE KEY-----)?",
    r"\b(?:sk-|xai-|gsk_|gh[pousr]_|github_pat_|glpat-|hf_|e2b_|xox[abprs]-|AKIA|ASIA|AIza)[\w-]{16,}",
    r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}",
    r"(?<=://)(?![^\s/@]*\[secret:)[^\s/@]+(?=@)",
)
_ASSIGNED = re.compile(
    r"""(?i)((?:passw(?:or)?d|secret|token|api[_-]?key|[?&]key)["']?\s{0,3}[:=]\s{0,3}["']?|Bearer )"""
    r"""(?<!\[secret:)(?![^\s"'&]{0,200}\[secret:)"""
    r"""(?=[^\s"'&]{0,200}\d)[^\s"'&]{8,}"""
)


def redacted(value: Any) -> Any:
    """A JSON value, less the values of credential variables and whatever has a well-known key's shape."""
    match value:
        case str():
            held = [text for name, text in os.environ.items() if _NAMED.search(name) and len(text) >= _SHORTEST]
            pattern = "|".join([*map(re.escape, sorted(held, key=len, reverse=True)), *_SHAPES])
            return _ASSIGNED.sub(rf"\1{MASK}", re.sub(pattern, MASK, value))
        case dict():
            return {key: redacted(item) for key, item in value.items()}
        case list() | tuple():
            return [redacted(item) for item in value]
    return value
